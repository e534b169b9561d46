"""Flaws in keeping track of which pod is where."""

from reference_impl.cache import Cache
from reference_impl.decode import Json
from reference_impl.flaws.flaw import BOTH, COMPONENT, Flaw, Parts
from reference_impl.handlers import Handlers
from reference_impl.objects import Pod, Uid


class ForgetKeepsNode(Cache):
    def forget(self, uid: Uid) -> None:
        self._assumed.discard(uid)


class UpdateResurrectsNode(Cache):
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


class RecoveryCountsTwice(Cache):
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


FLAWS = (
    Flaw(
        "forget-keeps-node",
        "YUNIKORN-3355",
        "Forgetting a pod ends its assumption, but leaves it charged to the node.",
        BOTH,
        ("forget-reverts", "fits-gets-bound", "no-phantom-usage", "preemptor-progresses"),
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
)
