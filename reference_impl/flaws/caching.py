"""Flaws in keeping track of which pod is where."""

from dataclasses import replace

from reference_impl.cache import SchedulerCache
from reference_impl.flaws.flaw import BLACK_BOX, BOTH, COMPONENT, Flaw, Parts
from reference_impl.objects import Json, Pod, Uid
from reference_impl.scheduler.handlers import Handlers


class ForgetKeepsNode(SchedulerCache):
    def forget(self, uid: Uid) -> None:
        self._assumed.discard(uid)


class UpdateResurrectsNode(SchedulerCache):
    def __init__(self, scheduler: str = "") -> None:
        super().__init__(scheduler)
        self._assigned: dict[Uid, str] = {}

    def assume(self, uid: Uid, node: str) -> None:
        super().assume(uid, node)
        self._assigned[uid] = node

    def set_pod(self, pod: Pod) -> None:
        if pod.node is None and not self.is_assumed(pod.uid):
            pod = pod.on(self._assigned.get(pod.uid))
        super().set_pod(pod)


class MutatesInput(Handlers):
    def update_pod(self, old: Json, new: Json) -> None:
        super().update_pod(old, new)
        cached = self.cache.pod(new["metadata"]["uid"])
        if cached and cached.node:
            new["spec"]["nodeName"] = cached.node


class RecoveryCountsTwice(SchedulerCache):
    def __init__(self, scheduler: str = "") -> None:
        super().__init__(scheduler)
        self._recovered: set[Uid] = set()

    def recover(self, pod: Pod) -> None:
        super().recover(pod)
        if pod.scheduler != self.scheduler and pod.charged and pod.phase == "Pending":
            self._recovered.add(pod.uid)

    def set_pod(self, pod: Pod) -> None:
        super().set_pod(pod)
        if pod.phase == "Running" and pod.uid in self._recovered:
            self._recovered.remove(pod.uid)
            self._charge(pod)


class ResizeNotRecharged(SchedulerCache):
    def set_pod(self, pod: Pod) -> None:
        cached = self.pod(pod.uid)
        if cached and cached.charged and pod.node and not self.is_assumed(pod.uid):
            pod = replace(pod, spec=replace(pod.spec, containers=cached.spec.containers))
        super().set_pod(pod)


class RecoversFinishedPods(SchedulerCache):
    def recover(self, pod: Pod) -> None:
        super().recover(replace(pod, phase="Running") if pod.finished else pod)


class UpdateDropsAssumption(SchedulerCache):
    def set_pod(self, pod: Pod) -> None:
        self._assumed.discard(pod.uid)
        super().set_pod(pod)


class ForgetUnbinds(SchedulerCache):
    def forget(self, uid: Uid) -> None:
        if uid in self._pods:
            self._assumed.add(uid)
        super().forget(uid)


class NodeReturnsEmpty(SchedulerCache):
    def remove_node(self, name: str) -> None:
        super().remove_node(name)
        self._charges.pop(name, None)


class NodeRemovalConfirms(SchedulerCache):
    def remove_node(self, name: str) -> None:
        super().remove_node(name)
        self._assumed -= {pod.uid for pod in self.pods_on(name)}


class ReusedNameLeaks(SchedulerCache):
    def _namesakes(self, pod: Pod) -> list[Pod]:
        return []


class IgnoresTombstones(Handlers):
    def delete_pod(self, raw: Json, missed: bool = False) -> None:
        if not missed:
            super().delete_pod(raw)


class MissesCordon(Handlers):
    def update_node(self, old: Json, new: Json) -> None:
        watched = (("status", "allocatable"), ("spec", "taints"), ("metadata", "labels"))
        if any(old[part].get(field) != new[part].get(field) for part, field in watched):
            super().update_node(old, new)


FLAWS = (
    Flaw(
        "forget-keeps-node",
        "YUNIKORN-3355",
        "Forgetting a pod ends its assumption, but leaves it charged to the node.",
        BOTH,
        (
            "forget-reverts",
            "fits-gets-bound",
            "no-phantom-usage",
            "preemptor-progresses",
            "within-share-gets-bound",
        ),
        Parts(cache=ForgetKeepsNode),
    ),
    Flaw(
        "update-resurrects-node",
        "YUNIKORN-3355",
        "An update of a forgotten pod puts it back on the node that it was assumed on.",
        COMPONENT,
        ("forget-reverts",),
        Parts(cache=UpdateResurrectsNode),
    ),
    Flaw(
        "mutates-input",
        "YUNIKORN-3355",
        "An assumed pod's node is written into the informer's own object.",
        COMPONENT,
        ("input-untouched",),
        Parts(handlers=MutatesInput),
    ),
    Flaw(
        "recovery-counts-twice",
        "YUNIKORN-741",
        "A foreign pod that was bound but Pending at start-up is charged again when it runs.",
        BOTH,
        ("counted-once", "no-phantom-usage", "fits-gets-bound"),
        Parts(cache=RecoveryCountsTwice),
    ),
    Flaw(
        "recovers-finished-pods",
        "YUNIKORN-1555",
        "A pod that had finished before start-up is charged to its node.",
        BOTH,
        (
            "counted-once",
            "matches-apiserver",
            "no-phantom-usage",
            "fits-gets-bound",
            "preemptor-progresses",
        ),
        Parts(cache=RecoversFinishedPods),
    ),
    Flaw(
        "update-drops-assumption",
        "volcano#1857",
        "An update that arrives during a bind takes the pod off its node.",
        BOTH,
        ("update-keeps-assumption", "no-overcommit", "constraints-hold", "binds-own-pods"),
        Parts(cache=UpdateDropsAssumption),
    ),
    Flaw(
        "forget-unbinds",
        "YUNIKORN-3355, the case that its fix guards against",
        "Forgetting a pod that is already bound takes it off its node.",
        COMPONENT,
        ("forget-spares-bound",),
        Parts(cache=ForgetUnbinds),
    ),
    Flaw(
        "node-returns-empty",
        "volcano#4888",
        "A node that is deleted and added again has lost its pods' charges.",
        BOTH,
        ("matches-apiserver", "counted-once", "no-overcommit", "constraints-hold"),
        Parts(cache=NodeReturnsEmpty),
    ),
    Flaw(
        "node-removal-confirms",
        "YUNIKORN-3374",
        "A pod assumed on a node that goes and returns is taken for bound.",
        COMPONENT,
        ("forget-reverts", "update-keeps-assumption"),
        Parts(cache=NodeRemovalConfirms),
    ),
    Flaw(
        "reused-name-leaks",
        "kubernetes#91126",
        "When a relist shows a new pod under an old name, the old pod stays charged.",
        BOTH,
        (
            "matches-apiserver",
            "counted-once",
            "no-phantom-usage",
            "fits-gets-bound",
            "preemptor-progresses",
        ),
        Parts(cache=ReusedNameLeaks),
    ),
    Flaw(
        "ignores-tombstones",
        "volcano@3300868c9, there for jobs",
        "A deletion that only a relist reveals is dropped.",
        BOTH,
        (
            "matches-apiserver",
            "counted-once",
            "no-phantom-usage",
            "fits-gets-bound",
            "preemptor-progresses",
        ),
        Parts(handlers=IgnoresTombstones),
    ),
    Flaw(
        "resize-not-recharged",
        "kueue#13733",
        "A bound pod that is resized in place stays charged at its old size.",
        BOTH,
        (
            "matches-apiserver",
            "counted-once",
            "no-overcommit",
            "no-phantom-usage",
            "fits-gets-bound",
            "preemptor-progresses",
            "victims-allowed",
        ),
        Parts(cache=ResizeNotRecharged),
    ),
    Flaw(
        "misses-cordon",
        "volcano@bfedd131e",
        "A node update that only cordons or uncordons it is skipped.",
        BLACK_BOX,
        ("constraints-hold", "no-phantom-usage", "fits-gets-bound", "preemptor-progresses"),
        Parts(handlers=MissesCordon),
    ),
)
