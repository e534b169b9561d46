"""Flaws in how gangs are started, completed and preempted."""

from collections.abc import Sequence
from dataclasses import replace

from reference_impl.flaws.flaw import BLACK_BOX, NO_ORIGIN, Flaw, Parts
from reference_impl.gangs import Gangs
from reference_impl.objects import Gang, Pod, World
from reference_impl.objects.kinds import Kind
from reference_impl.scheduler.batch import Members
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.core import Scheduler
from reference_impl.scheduler.store import Delta
from reference_impl.scheduler.view import View


class CountsMembersThatExist(Members):
    def start(self, gang: Gang, world: World) -> None:
        waiting = [pod for pod in world.members(gang.name) if pod.waiting]
        if self.gangs.quorum(gang, [*self.gangs.placed(gang, world), *waiting]):
            for pod in (pod for pod in waiting if not self.scheduler.occupied(pod)):
                self.attempt_alone(pod, self.scheduler.view.world())


class IgnoresRoles(Gangs):
    def quorum(self, gang: Gang, members: Sequence[Pod]) -> bool:
        return len(members) >= gang.minimum


class QuorumOnlyOnce(Members):
    started: frozenset[str | None] = frozenset()

    def bind(self, placement: list[Pod]) -> None:
        self.started |= {placement[0].spec.gang}
        super().bind(placement)

    def attempt(self, pod: Pod, world: World) -> None:
        (self.attempt_alone if pod.spec.gang in self.started else super().attempt)(pod, world)


class AbandonsGang(Scheduler):
    abandoned: frozenset[str] = frozenset()

    def bind_answered(self, pod: Pod, reply: Reply) -> None:
        super().bind_answered(pod, reply)
        if pod.spec.gang and not reply.ok:
            self.abandoned |= {pod.spec.gang}

    def occupied(self, pod: Pod) -> bool:
        return pod.spec.gang in self.abandoned or super().occupied(pod)


class CountsOwnBindsOnly(Members):
    bound: frozenset[str] = frozenset()

    def bind(self, placement: list[Pod]) -> None:
        self.bound |= {pod.uid for pod in placement}
        super().bind(placement)

    def start(self, gang: Gang, world: World) -> None:
        strangers = (pod for pod in self.gangs.placed(gang, world) if pod.uid not in self.bound)
        apart = [replace(pod, spec=replace(pod.spec, gang=None)) for pod in strangers]
        super().start(gang, world.with_pods(apart))


class NodesWakeNoGang(View):
    def node_changed(self, change: Delta) -> None:
        awake = set(self.awake)
        super().node_changed(change)
        self.awake -= {uid for uid, pod in self.queue.items() if pod.spec.gang} - awake


class GangsWakeNobody(View):
    def other_changed(self, kind: Kind, change: Delta) -> None:
        awake = set(self.awake)
        super().other_changed(kind, change)
        if kind.type is Gang:
            self.awake = awake


class KeepsRoomOfDeletedMembers(View):
    kept: tuple[Pod, ...] = ()

    def pod_changed(self, change: Delta) -> list[str]:
        pod = self.queue.get((change.old or {}).get("metadata", {}).get("uid", ""))
        gone = super().pod_changed(change)
        if pod and pod.spec.gang and pod.uid not in self.queue and self.cache.nodes():
            after = self.cache.pod(pod.uid)
            if after is None or after.node is None:
                plain = replace(pod.spec, gang=None, queue=None, priority=2**31)
                held = replace(pod, uid=f"held-{pod.uid}", spec=plain)
                self.kept = (*self.kept[-20:], held.on(self.cache.nodes()[0].name))
        return gone

    def world(self) -> World:
        world = super().world()
        return world.with_pods(pod for pod in self.kept if world.node(pod.node))


class PreemptsForOneMember(Gangs):
    def victims(self, gang: Gang, waiting: Sequence[Pod], world: World) -> list[Pod]:
        return super().victims(replace(gang, minimum=1, roles={}), waiting, world)


class TakesOneVictimAtMost(Gangs):
    def victims(self, gang: Gang, waiting: Sequence[Pod], world: World) -> list[Pod]:
        found = super().victims(gang, waiting, world)
        return found if len(found) == 1 else []


class SparesEveryMember(Gangs):
    def spare(self, gang: Gang, world: World) -> list[Pod]:
        return self.placed(gang, world)


class NeverTearsDown(Members):
    def tear_down(self, now: float) -> None:
        pass


class SparesBrokenGangs(Members):
    def evict(self, victims: list[Pod], reason: str) -> None:
        broken = {pod.spec.gang for pod in self.scheduler.evictor.evicted} - {None}
        super().evict([pod for pod in victims if pod.spec.gang not in broken], reason)


_STUCK = ("gang-fits-gets-bound", "gang-completes")

FLAWS = (
    Flaw(
        "counts-members-that-exist",
        NO_ORIGIN,
        "A gang starts once enough members exist, whether or not there is room for all.",
        BLACK_BOX,
        ("gang-needs-quorum", "gang-fits-gets-bound"),
        Parts(batch=CountsMembersThatExist),
    ),
    Flaw(
        "ignores-roles",
        NO_ORIGIN,
        "Any members make a quorum, whatever their roles.",
        BLACK_BOX,
        ("gang-needs-quorum", "gang-torn-down", "gang-victims-whole", "gang-preempts-whole"),
        Parts(gangs=IgnoresRoles),
    ),
    Flaw(
        "quorum-only-once",
        NO_ORIGIN,
        "Once a gang has started, its members are bound one by one for ever.",
        BLACK_BOX,
        ("gang-needs-quorum",),
        Parts(batch=QuorumOnlyOnce),
    ),
    Flaw(
        "abandons-gang",
        NO_ORIGIN,
        "After one member's bind has failed, no member of that gang is tried again.",
        BLACK_BOX,
        _STUCK,
        Parts(scheduler=AbandonsGang),
    ),
    Flaw(
        "counts-own-binds-only",
        NO_ORIGIN,
        "Members that this process has not bound, as after a restart, do not count for a quorum.",
        BLACK_BOX,
        _STUCK,
        Parts(batch=CountsOwnBindsOnly),
    ),
    Flaw(
        "nodes-wake-no-gang",
        NO_ORIGIN,
        "A waiting gang is not tried again when a node comes or changes.",
        BLACK_BOX,
        _STUCK,
        Parts(view=NodesWakeNoGang),
    ),
    Flaw(
        "gangs-wake-nobody",
        NO_ORIGIN,
        "Members are not tried again when their gang's object comes late or changes.",
        BLACK_BOX,
        _STUCK,
        Parts(view=GangsWakeNobody),
    ),
    Flaw(
        "keeps-room-of-deleted-members",
        NO_ORIGIN,
        "Room stays set aside for a member that was deleted while it waited.",
        BLACK_BOX,
        ("gang-leaves-nothing", "fits-gets-bound", "within-share-gets-bound", *_STUCK),
        Parts(view=KeepsRoomOfDeletedMembers),
    ),
    Flaw(
        "preempts-for-one-member",
        NO_ORIGIN,
        "A gang preempts as soon as one of its members would fit.",
        BLACK_BOX,
        ("gang-preempts-whole",),
        Parts(gangs=PreemptsForOneMember),
    ),
    Flaw(
        "gang-takes-one-victim",
        NO_ORIGIN,
        "A gang preempts only if a single victim makes room for it.",
        BLACK_BOX,
        ("gang-fits-gets-bound",),
        Parts(gangs=TakesOneVictimAtMost),
    ),
    Flaw(
        "breaks-gangs",
        NO_ORIGIN,
        "A preemptor takes any member of a gang, and the rest are left running.",
        BLACK_BOX,
        ("gang-victims-whole", "gang-torn-down"),
        Parts(gangs=SparesEveryMember, batch=SparesBrokenGangs),
    ),
    Flaw(
        "never-tears-down",
        NO_ORIGIN,
        "A gang that has lost its quorum is left running.",
        BLACK_BOX,
        ("gang-torn-down",),
        Parts(batch=NeverTearsDown),
    ),
)
