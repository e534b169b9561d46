"""What had blocked a stuck pod, and which change unblocked it, in the order it was told."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from conformance.history.calls import Bind, Call, StatusWrite
from conformance.history.entries import Barrier, Delivered, Relisted
from conformance.history.timeline import Exchange, Timeline
from conformance.invariants.models.assumptions import allocations, assumptions, with_assumptions
from conformance.invariants.models.outlook import Obligation
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Claim, Pod, World
from reference_impl.objects.kinds import KINDS, kind_named
from reference_impl.preemption import PREEMPTION
from strategies.situations import object_change, pod_change

_TELLING = (Delivered, Relisted, Barrier)
_NOMINATION_ENDS = ("nominee-deleted", "nominee-bound", "nomination-withdrawn")


@dataclass(frozen=True)
class Stall:
    """Why a pod is stuck. `ended` is the blocker, if that was a reservation and has ended."""

    cause: str
    ended: Blocker | None = None


@dataclass
class MissedWakeup:
    """The search for the change that should have woken a stuck pod.

    If the pod `preempts`, pods of lower priority do not block it. If it also `waits`, those that
    are terminating do, until they are gone. If a deleted pod `lingers`, it blocks until its bind
    is answered. If the pod was born while its watch was `delayed_since` a position, it is tried
    before the subject has digested what became of other pods during that delay.
    """

    line: Timeline
    position: int
    obligation: Obligation
    preempts: bool
    waits: bool = False
    lingers: bool = False
    delayed_since: int | None = None

    def lifting(self) -> tuple[int, Stall] | None:
        """When and how the first obstacle that the pod met at its last attempt was lifted.

        An obstacle that comes and goes after that attempt is not to blame.
        """
        snapshots = [at + 1 for at in self._tellings() if at < self.position]
        worlds = [self._known(snapshot) for snapshot in snapshots]
        if self.delayed_since is not None:
            first = max(bisect_right(snapshots, self.delayed_since) - 1, 0)
            worlds = self._with_early_pod(worlds, first)
        blockers = [self._blockers(world) for world in worlds]
        blocked = [index for index, each in enumerate(blockers) if each]
        if not blocked:
            return None
        attempt = self._last_attempt()
        met = next((index for index in blocked if snapshots[index] > attempt), blocked[-1])
        blocker = blockers[met][0]
        last = max(index for index in blocked if blocker in blockers[index])
        if blocker is Blocker.NOMINATION:
            # A later nominee that is in the way by another constraint is another obstacle.
            by = {*self._by_nominees(worlds[met])[:1]}
            alike = (index for index in blocked if blocker in blockers[index])
            last = max(index for index in alike if by <= {*self._by_nominees(worlds[index])})
            if last + 1 in blocked and blocker not in blockers[last + 1]:
                # The nominee has arrived, and is in the way as before.
                blocker, met = blockers[last + 1][0], last + 1
                last = max(index for index in blocked if blocker in blockers[index])
        if last + 1 == len(worlds):
            return None
        change = self._change(blocker, worlds[last], worlds[last + 1])
        ended = blocker if blocker is Blocker.NOMINATION and change in _NOMINATION_ENDS else None
        cause = self._cause(blocker, change, worlds[met])
        return snapshots[last + 1], Stall(cause, ended)

    def kept_reservation(self) -> Stall | None:
        """The stall, if the only room for the pod is that of a nominee which is terminating.

        The pod may have come, or been tried for the last time, long after that was deleted.
        """
        known = self._known(self.position)
        deleted = (pod for pod in known.pods if pod.terminating and pod.nominated and not pod.node)
        world = known.with_pods(replace(pod, terminating=False) for pod in deleted)
        if self._blockers(known) or Blocker.NOMINATION not in self._blockers(world):
            return None
        if not all(self._blockers(world, node.name) for node in world.nodes):
            return None
        return Stall(self._cause(Blocker.NOMINATION, "nominee-deleted", world), Blocker.NOMINATION)

    @cached_property
    def _allocations(self) -> list[tuple[int, int, Claim]]:
        return list(allocations(self.line))

    def _with_early_pod(self, worlds: list[World], first: int) -> list[World]:
        """The pod is there from the `first` of these worlds on."""
        own = self.obligation.pod
        told = (at for at, each in enumerate(worlds) if any(p.uid == own.uid for p in each.pods))
        if (came := next(told, None)) is None:
            return worlds
        arrived = worlds[came]
        pod = [each for each in arrived.pods if each.uid == own.uid]
        others = ([p for p in each.pods if p.name != own.name] for each in worlds[first:came])
        early = (replace(arrived, pods=(*each, *pod)) for each in others)
        return [*worlds[:first], *early, *worlds[came:]]

    def _tellings(self) -> list[int]:
        """Where what the subject knows may change. Its other writes can number thousands."""
        line = self.line
        told = (at for at, entry in enumerate(line.entries) if isinstance(entry, _TELLING))
        writes = (each for each in line.exchanges(StatusWrite) if each.call.nominates is not None)
        calls: list[Exchange[Call]] = [*line.exchanges(Bind), *writes]
        ends = (at for each in calls for at in (each.position, each.answered))
        allocated = (at for at, _, _ in self._allocations)
        return sorted({*told, *ends, *allocated, max(self._last_attempt(), 0)})

    def _cause(self, blocker: Blocker, change: str, met: World) -> str:
        if blocker is Blocker.NO_NODE:
            # A node that is yet to come blocks nothing: what kept the pod off the others did.
            firsts = (self._blockers(met, node.name, as_it_is=True)[:1] for node in met.nodes)
            kinds = sorted({each for first in firsts for each in first}) or [blocker]
            return f"{'+'.join(kinds)}/{change}"
        by = self._by_nominees(met)[:1] if blocker is Blocker.NOMINATION else []
        return "/".join([blocker, change, *by])

    def _by_nominees(self, world: World) -> list[Blocker]:
        """What would block the pod, were the nominees of its node there."""
        pod, node = world.pod(self.obligation.pod.name), world.node(self.obligation.node)
        assert pod and node
        arrived = (each.on(node.name) for each in FIT.nominees(pod, node, world))
        return self._blockers(world.with_pods(arrived))

    def _known(self, position: int) -> World:
        """What the subject had been told, with its own assumptions, allocations and nominations."""
        world = with_assumptions(self.line, position, self.line.told(position))
        for bind in assumptions(self.line, position) if self.lingers else ():
            pod = self.line.pod_of(bind)
            if pod and bind.pending(position) and not world.pod(pod.name):
                world = world.with_pods([pod.on(bind.call.node)])
        for began, index, claim in self._allocations:
            if began < position and self.line.told_index("claims", position) < index:
                world = world.with_object(claim)
        unwritten = self._unwritten(position)
        return world.with_pods(
            replace(pod, nominated=unwritten[pod.uid]) for pod in world.pods if pod.uid in unwritten
        )

    def _unwritten(self, position: int) -> dict[str | None, str | None]:
        """The nominations that the subject has made, but not stored."""
        last = {
            self.line.uid_of(write): write
            for write in self.line.own(StatusWrite, position)
            if write.call.nominates is not None
        }
        return {
            uid: write.call.nominates
            for uid, write in last.items()
            if write.call.nominates and not write.applied
        }

    def _last_attempt(self) -> int:
        return max(
            (
                each.position
                for each in self.line.every_exchange()
                if isinstance(each.call, Bind | StatusWrite)
                and each.position < self.position
                and self.line.uid_of(each) == self.obligation.pod.uid
            ),
            default=-1,
        )

    def _blockers(
        self, world: World, name: str | None = None, as_it_is: bool = False
    ) -> list[Blocker]:
        """For a preemptor, what blocks it once the lower priorities are gone, unless `as_it_is`."""
        pod, node = world.pod(self.obligation.pod.name), world.node(name or self.obligation.node)
        if pod is None or pod.uid != self.obligation.pod.uid or pod.node:
            return []
        if pod.spec.gates:
            return [Blocker.GATE]
        if node is None:
            return [Blocker.NO_NODE]
        if self.preempts and not as_it_is:
            lower = PREEMPTION.candidates(pod, node, world)
            world = world.without(each for each in lower if not (self.waits and each.terminating))
        # The subject may not have minded a disputed obstacle at all.
        obstacles = FIT.obstacles_with_nominees(pod, node, world)
        return [each.blocker for each in sorted(obstacles, key=lambda each: each.disputed)]

    def _change(self, blocker: Blocker, before: World, after: World) -> str:
        """The change between two states; of several, one that lifts the blocker by itself."""
        changes = [*self._pod_changes(before, after), *_other_changes(before, after)]
        enough = (label for label, world in changes if blocker not in self._blockers(world))
        return next(enough, changes[0][0])

    def _pod_changes(self, before: World, after: World) -> Iterator[tuple[str, World]]:
        living = {pod.uid for pod in self.line.truth(self.position).pods}
        for name in sorted({pod.name for pod in (*before.pods, *after.pods)}):
            old, new = before.pod(name), after.pod(name)
            if old != new:
                # A pod that is deleted at once is still stored as terminating first.
                gone = new and new.terminating and new.uid not in living
                gone = gone or (old and new and old.uid != new.uid)
                shown = None if gone or new is None else _without_copied_labels(new, old)
                label = pod_change(old, shown, own=name == self.obligation.pod.name)
                pods: list[Pod] = [pod for pod in before.pods if pod.name != name]
                yield label, replace(before, pods=(*pods, new) if new else tuple(pods))


def _without_copied_labels(new: Pod, old: Pod | None) -> Pod:
    if old is None or new.node is None:
        return new
    copied = set(kind_named("pods").added_labels) - set(old.labels)
    return replace(new, labels={k: value for k, value in new.labels.items() if k not in copied})


def _other_changes(before: World, after: World) -> Iterator[tuple[str, World]]:
    """Each change to an object that is not a pod, with the world after that change alone."""
    for kind in (each.type for each in KINDS if each.type is not Pod):
        olds, news = ({each.name: each for each in world.each(kind)} for world in (before, after))
        for name in sorted(olds.keys() | news.keys()):
            old, new = olds.get(name), news.get(name)
            if old != new:
                changed = filter(None, {**olds, name: new}.values())
                yield object_change(old, new), before.having(kind, changed)
