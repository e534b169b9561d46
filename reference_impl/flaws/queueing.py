"""Flaws in which pods are tried, and when."""

from reference_impl.flaws.flaw import BLACK_BOX, Flaw, Parts
from reference_impl.objects import Pod
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.core import Scheduler
from reference_impl.scheduler.outbox import Call, Purpose
from reference_impl.scheduler.store import Delta
from reference_impl.scheduler.view import View


class BindsForeignPods(View):
    def is_ours(self, pod: Pod) -> bool:
        return pod.waiting


class BindsGatedPods(View):
    def is_ours(self, pod: Pod) -> bool:
        return pod.scheduler == self.cache.scheduler and pod.node is None


class DropsFailedBind(Scheduler):
    dropped: frozenset[str] = frozenset()

    def bind_answered(self, pod: Pod, reply: Reply) -> None:
        super().bind_answered(pod, reply)
        if not reply.ok:
            self.dropped |= {pod.uid}

    def occupied(self, pod: Pod) -> bool:
        return pod.uid in self.dropped or super().occupied(pod)


class RebindsForEver(Scheduler):
    failed: tuple[Call, ...] = ()

    def answered(self, call: Call, reply: Reply, now: float) -> None:
        super().answered(call, reply, now)
        if call.purpose is Purpose.BIND:
            others = tuple(each for each in self.failed if each.uid != call.uid)
            self.failed = others if reply.ok else (*others, call)

    def report(self) -> None:
        self.failed = tuple(call for call in self.failed if call.uid in self.view.versions)
        for call in self.failed:
            if call.uid not in self.view.queue:
                self.outbox.send_once(Purpose.BIND, call.uid, call.request)
        super().report()


class NodeDeletionWakesNobody(View):
    def node_changed(self, change: Delta) -> None:
        awake = set(self.awake)
        super().node_changed(change)
        if change.new is None:
            self.awake = awake


class NomineeDeletionWakesNobody(View):
    def affects_others(self, before: Pod | None, after: Pod | None) -> bool:
        # The apiserver stores a pod as terminating just before it deletes it.
        if before and not before.node and (after is None or after.terminating):
            return False
        return super().affects_others(before, after)


FLAWS = (
    Flaw(
        "binds-foreign-pods",
        "coreos/ksched#164",
        "Every pod without a node is scheduled, whichever scheduler it names.",
        BLACK_BOX,
        ("binds-own-pods", "victims-allowed"),
        Parts(view=BindsForeignPods),
    ),
    Flaw(
        "binds-gated-pods",
        "YUNIKORN-3031",
        "Scheduling gates are ignored.",
        BLACK_BOX,
        ("binds-own-pods", "victims-allowed"),
        Parts(view=BindsGatedPods),
    ),
    Flaw(
        "drops-failed-bind",
        "kubernetes#49314",
        "A pod whose bind failed is never queued again.",
        BLACK_BOX,
        ("fits-gets-bound", "preemptor-progresses", "within-share-gets-bound"),
        Parts(scheduler=DropsFailedBind),
    ),
    Flaw(
        "rebinds-for-ever",
        "kubernetes#96579",
        "A bind that was applied but answered with an error is tried again without end.",
        BLACK_BOX,
        ("settles", "binds-own-pods", "constraints-hold", "no-overcommit"),
        Parts(scheduler=RebindsForEver),
    ),
    Flaw(
        "node-deletion-wakes-nobody",
        "kubernetes#127464",
        "A pod blocked by topology spread is not tried again when a node is deleted.",
        BLACK_BOX,
        ("fits-gets-bound", "preemptor-progresses", "nomination-released"),
        Parts(view=NodeDeletionWakesNobody),
    ),
    Flaw(
        "nominee-deletion-wakes-nobody",
        "kubernetes#129058",
        "A pod blocked by a nomination is not tried again when the nominee is deleted.",
        BLACK_BOX,
        ("nomination-released", "fits-gets-bound", "preemptor-progresses"),
        Parts(view=NomineeDeletionWakesNobody),
    ),
)
