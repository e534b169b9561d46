"""What had blocked a stuck pod, and which change unblocked it, in the order it was told."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from conformance.history.calls import Bind, StatusWrite
from conformance.history.entries import Answered, Arrived, Barrier, Delivered, Relisted
from conformance.history.timeline import Timeline
from conformance.invariants.models.assumptions import (
    assumptions,
    deleted_while_assumed,
    with_assumptions,
)
from conformance.invariants.models.obligations import Obligation
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Pod, World
from reference_impl.preemption import PREEMPTION
from strategies.situations import node_change, pod_change

_TELLING = (Delivered, Relisted, Barrier, Arrived, Answered)


_NOMINATION_ENDS = ("nominee-deleted", "nominee-bound", "nomination-withdrawn")


@dataclass(frozen=True)
class Unblocked:
    """Why a pod is stuck. `ended` is the blocker, if that was a reservation and has ended."""

    cause: str
    ended: Blocker | None = None


@dataclass
class MissedWakeup:
    """A preemptor that `waits` is blocked by the pods that are terminating, until they are gone."""

    line: Timeline
    position: int
    obligation: Obligation
    waits: bool = False

    def lifting(self) -> tuple[int, Unblocked] | None:
        """When and how the first obstacle that the pod met at its last attempt was lifted.

        An obstacle that comes and goes after that attempt is not to blame.
        """
        entries = self.line.entries[: self.position]
        snapshots = [at + 1 for at, entry in enumerate(entries) if isinstance(entry, _TELLING)]
        worlds = [self._known(snapshot) for snapshot in snapshots]
        blockers = [self._blockers(world) for world in worlds]
        blocked = [index for index, each in enumerate(blockers) if each]
        if not blocked:
            return None
        attempt = self._last_attempt()
        met = next((index for index in blocked if snapshots[index] > attempt), blocked[-1])
        blocker = blockers[met][0]
        last = max(index for index in blocked if blocker in blockers[index])
        if blocker is Blocker.NOMINATION and last + 1 in blocked:
            # The nominee has arrived, and is in the way as before.
            blocker, met = blockers[last + 1][0], last + 1
            last = max(index for index in blocked if blocker in blockers[index])
        if last + 1 == len(worlds):
            return None
        change = self._change(blocker, worlds[last], worlds[last + 1])
        if self._lost_in_relist(snapshots[last + 1]):
            return snapshots[last + 1], Unblocked("assumed-pod-lost-in-relist")
        ended = blocker if blocker is Blocker.NOMINATION and change in _NOMINATION_ENDS else None
        if blocker is Blocker.NOMINATION and self._unwritten(snapshots[last]):
            return snapshots[last + 1], Unblocked(f"nomination/unwritten/{change}", ended)
        cause = self._spelt(blocker, change, worlds[met], worlds[last])
        return snapshots[last + 1], Unblocked(cause, None if self._behind(cause) else ended)

    def _behind(self, cause: str) -> bool:
        return cause.startswith("behind-victims")

    def at_nomination(self) -> tuple[str, ...]:
        """What first stood in a nominee's way when it preempted, and in which form."""
        snapshots = (
            write.position
            for write in self.line.own(StatusWrite, self.position)
            if write.call.nominates and self.line.uid_of(write) == self.obligation.pod.uid
        )
        blockers = self._blockers(self._known(max(snapshots, default=0)))
        return (blockers[0].value, self._form(blockers[0])) if blockers else ()

    def _lost_in_relist(self, snapshot: int) -> bool:
        """Whether a relist has just taken away a pod that the subject knew only as assumed."""
        line = self.line
        relisted = line.entries[snapshot - 1]
        if not isinstance(relisted, Relisted) or relisted.watch != "pods":
            return False
        unbound = {pod.uid for pod in line.told(snapshot - 1).pods if pod.node is None}
        staying = {pod.uid for pod in line.told(snapshot).pods if not pod.finished}
        return any(line.uid_of(bind) in unbound - staying for bind in assumptions(line, snapshot))

    def _spelt(self, blocker: Blocker, change: str, met: World, before: World) -> str:
        if change == "pod-bound-elsewhere":
            return change
        if blocker is Blocker.NO_NODE:
            # A node that is yet to come blocks nothing: what kept the pod off the others did.
            firsts = (self._blockers(met, node.name, as_it_is=True)[:1] for node in met.nodes)
            kinds = sorted({each for first in firsts for each in first}) or [blocker]
            return f"{'+'.join(kinds)}/{change}"
        parts = [blocker.value, "" if change == "pod-terminating" else self._form(blocker), change]
        if blocker is Blocker.NOMINATION:
            pod, node = before.pod(self.obligation.pod.name), before.node(self.obligation.node)
            assert pod and node
            arrived = before.with_pods(
                each.on(node.name) for each in FIT.nominees(pod, node, before)
            )
            parts += self._blockers(arrived)[:1]
        if self._blockers(met, as_it_is=True)[:1] not in ([blocker], parts[3:]):
            parts.insert(0, "behind-victims")
        return "/".join(filter(None, parts))

    def _form(self, blocker: Blocker) -> str:
        """What sets the pod's constraint apart from the plainest of its kind."""
        pod, world = self.obligation.pod, self.line.truth(self.position)
        if blocker is Blocker.SPREAD:
            rules = [rule for rule in pod.spec.spread if rule.hard]
            choosy = pod.spec.node_selector or pod.spec.node_affinity
            forms = {
                "node-policy": bool(choosy) and any(rule.honor_affinity for rule in rules),
                "several-terms": len(rules) > 1,
            }
        elif blocker in (Blocker.POD_AFFINITY, Blocker.ANTI_AFFINITY):
            attracts = blocker is Blocker.POD_AFFINITY
            terms = pod.spec.affinity if attracts else pod.spec.anti_affinity
            alone = not any(
                all(FIT.selects(pod, term, other, world) for term in terms)
                for other, home in world.placed
                if any(term.topology_key in home.labels for term in terms)
            )
            forms = {
                "first-of-group": attracts and alone,
                "namespace-selector": any(term.namespace_selector for term in terms),
                "several-terms": len(terms) > 1,
            }
        else:
            return ""
        return next((form for form, has in forms.items() if has), "")

    def _known(self, position: int) -> World:
        world = with_assumptions(self.line, position, self.line.told(position))
        deleted = deleted_while_assumed(self.line, position)
        world = world.with_pods(replace(pod, name=f"deleted {pod.name}") for pod in deleted)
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
        if self.obligation.preempts and not as_it_is:
            lower = PREEMPTION.candidates(pod, node, world)
            world = world.without(each for each in lower if not (self.waits and each.terminating))
        # The subject may not have minded a disputed obstacle at all.
        obstacles = FIT.obstacles_with_nominees(pod, node, world)
        return [each.blocker for each in sorted(obstacles, key=lambda each: each.disputed)]

    def _change(self, blocker: Blocker, before: World, after: World) -> str:
        """The change between two states; of several, one that lifts the blocker by itself."""
        changes = [*self._pod_changes(before, after), *_node_changes(before, after)]
        enough = (label for label, world in changes if blocker not in self._blockers(world))
        return next(enough, changes[0][0])

    def _pod_changes(self, before: World, after: World) -> Iterator[tuple[str, World]]:
        living = {pod.uid for pod in self.line.truth(self.position).pods}
        for name in sorted({pod.name for pod in (*before.pods, *after.pods)}):
            old, new = before.pod(name), after.pod(name)
            if old != new:
                # A pod that is deleted at once is still stored as terminating first.
                gone = new and new.terminating and new.uid not in living
                label = pod_change(old, None if gone else new, own=name == self.obligation.pod.name)
                pods: list[Pod] = [pod for pod in before.pods if pod.name != name]
                yield label, replace(before, pods=(*pods, new) if new else tuple(pods))


def _node_changes(before: World, after: World) -> Iterator[tuple[str, World]]:
    for name in sorted({node.name for node in (*before.nodes, *after.nodes)}):
        old, new = before.node(name), after.node(name)
        if old != new:
            nodes = [node for node in before.nodes if node.name != name]
            yield (
                node_change(old, new),
                replace(before, nodes=(*nodes, new) if new else tuple(nodes)),
            )
