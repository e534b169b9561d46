"""Flaws in what is counted against a queue, and in what is taken from it."""

from dataclasses import replace

from reference_impl.constraints.requests import amounts
from reference_impl.flaws.flaw import BLACK_BOX, NO_ORIGIN, Flaw, Parts
from reference_impl.objects import Node, Pod, Queue, World
from reference_impl.objects.kinds import Kind
from reference_impl.queues import Queues
from reference_impl.scheduler.batch import Members
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.core import Scheduler
from reference_impl.scheduler.store import Delta
from reference_impl.scheduler.view import View


class QuotaSkipsAssumedPods(Members):
    def fits(self, pod: Pod, node: Node, world: World) -> bool:
        scheduler = self.scheduler
        seen = world.without(each for each in world.pods if scheduler.cache.is_assumed(each.uid))
        return self.queues.admits(pod, seen) and scheduler.fit.fits_with_nominees(pod, node, world)


class IgnoresParents(Queues):
    def lineage(self, name: str | None, world: World) -> list[Queue]:
        return super().lineage(name, world)[:1]


class FailedBindKeepsQuota(Scheduler):
    def bind_answered(self, pod: Pod, reply: Reply) -> None:
        super().bind_answered(pod, reply)
        if pod.spec.queue and not reply.ok and isinstance(self.view, KeepsQuota):
            self.view.keep(pod)


class KeepsQuota(View):
    kept: tuple[Pod, ...] = ()

    def keep(self, pod: Pod) -> None:
        spec = replace(pod.spec, gang=None)
        held = replace(pod, uid=f"held-{pod.uid}", spec=spec, node="nowhere", phase="Running")
        self.kept = (*self.kept[-20:], held)

    def world(self) -> World:
        return super().world().with_pods(self.kept)


class FinishedPodKeepsQuota(KeepsQuota):
    def affects_others(self, before: Pod | None, after: Pod | None) -> bool:
        if before and after and after.spec.queue and after.finished and not before.finished:
            self.keep(after)
        return super().affects_others(before, after)


class QueuesWakeNobody(View):
    def other_changed(self, kind: Kind, change: Delta) -> None:
        awake = set(self.awake)
        super().other_changed(kind, change)
        if kind.type is Queue:
            self.awake = awake


class NeverBorrows(Queues):
    def admits(self, pod: Pod, world: World) -> bool:
        return self.within(pod, world, "share")


class ReclaimsFromAnyQueue(Queues):
    def can_spare(self, victim: Pod, world: World) -> bool:
        return True


class ReclaimsPastTheShare(Queues):
    def can_spare(self, victim: Pod, world: World) -> bool:
        return any(
            self.used(queue, world)[name] > share
            for queue in self.lineage(victim.spec.queue, world)[:1]
            for name, share in amounts(queue.share).items()
        )


class ReclaimIgnoresFreeRoom(Members):
    def attempt_alone(self, pod: Pod, world: World) -> None:
        def fits_in_room_of_victims(pod: Pod, node: Node, rest: World) -> bool:
            fit = self.scheduler.fit
            freed = fit.free(node, rest) - +fit.free(node, world)
            return self.fits(pod, node, rest) and not fit.requests(pod.spec) - freed

        if any(self.fits(pod, node, world) for node in world.nodes) or any(
            self.queues.victims(pod, node, world, fits_in_room_of_victims) for node in world.nodes
        ):
            super().attempt_alone(pod, world)


_STUCK = ("within-share-gets-bound", "gang-fits-gets-bound", "gang-completes", "share-reclaimed")

FLAWS = (
    Flaw(
        "quota-skips-assumed-pods",
        NO_ORIGIN,
        "A pod counts against its queue only once the watch shows it bound.",
        BLACK_BOX,
        ("queue-max-holds", "gang-needs-quorum"),
        Parts(batch=QuotaSkipsAssumedPods),
    ),
    Flaw(
        "ignores-parent-queues",
        NO_ORIGIN,
        "Only the ceiling of a pod's own queue is checked, and none above it.",
        BLACK_BOX,
        ("queue-max-holds",),
        Parts(queues=IgnoresParents),
    ),
    Flaw(
        "failed-bind-keeps-quota",
        NO_ORIGIN,
        "A pod whose bind failed is forgotten on its node, but stays counted against its queue.",
        BLACK_BOX,
        ("quota-released", "share-is-safe", "share-floor-holds", *_STUCK),
        Parts(view=KeepsQuota, scheduler=FailedBindKeepsQuota),
    ),
    Flaw(
        "finished-pod-keeps-quota",
        NO_ORIGIN,
        "A pod that has finished stays counted against its queue.",
        BLACK_BOX,
        ("quota-released", "share-is-safe", "share-floor-holds", *_STUCK),
        Parts(view=FinishedPodKeepsQuota),
    ),
    Flaw(
        "queues-wake-nobody",
        NO_ORIGIN,
        "Pods are not tried again when their queue's object comes late or changes.",
        BLACK_BOX,
        _STUCK,
        Parts(view=QueuesWakeNobody),
    ),
    Flaw(
        "never-borrows",
        NO_ORIGIN,
        "A queue's share is taken for its ceiling.",
        BLACK_BOX,
        ("quota-released", *_STUCK),
        Parts(queues=NeverBorrows),
    ),
    Flaw(
        "reclaims-from-any-queue",
        "volcano#5896",
        "Victims are taken from other queues whether or not those are over their share.",
        BLACK_BOX,
        ("share-is-safe", "share-floor-holds"),
        Parts(queues=ReclaimsFromAnyQueue),
    ),
    Flaw(
        "reclaims-past-the-share",
        NO_ORIGIN,
        "The last victim may take its queue below its share.",
        BLACK_BOX,
        ("share-floor-holds",),
        Parts(queues=ReclaimsPastTheShare),
    ),
    Flaw(
        "reclaim-ignores-free-room",
        "YUNIKORN-3449",
        "A pod reclaims only if its victims alone free all that it needs.",
        BLACK_BOX,
        ("share-reclaimed",),
        Parts(batch=ReclaimIgnoresFreeRoom),
    ),
)
