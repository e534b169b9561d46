"""Why a violation happened, as a short stable label worked out from the history alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Answered, Arrived, Barrier, Delivered, Relisted
from conformance.history.timeline import Timeline
from conformance.invariants.debts import Debt, debts, with_assumptions
from reference_impl.fit import FIT, Blocker
from reference_impl.objects import Node, Pod, World
from reference_impl.preemption import PREEMPTION
from strategies.features import Features
from strategies.situations import node_change, pod_change

HAUNTED = "held-bind-of-deleted-pod"
REUSED = (
    "`name-reused-in-relist/OLD-to-NEW` if a relist replaced a pod with another of its name, "
    "each being `pending`, `assumed` or `bound`"
)


def reused_name(line: Timeline, position: int) -> str | None:
    """A relist shows a pod that was deleted and made again as a mere update, with a new UID."""
    pods = line.states["pods"]
    for at, relist in enumerate(line.entries):
        if not isinstance(relist, Relisted) or relist.watch != "pods":
            continue
        lost = pods.up_to(relist.since)
        if line.process(at) != line.process(position) or pods.positions[lost] > position:
            continue
        for name, new in pods.objects[pods.up_to(relist.version)].items():
            old = pods.objects[lost].get(name)
            if old and old.uid != new.uid and line.births[new.uid][0] < position:
                binds = (each for each in line.own(Bind, at) if line.uid_of(each) == old.uid)
                assumed = any(each.pending(at) or each.succeeded for each in binds)
                before = "bound" if old.node else "assumed" if assumed else "pending"
                return f"name-reused-in-relist/{before}-to-{'bound' if new.node else 'pending'}"
    return None


def ghosts(line: Timeline, position: int, since: int | None = None) -> list[Pod]:
    """The pods that were deleted while their binds were held, on the nodes of those binds."""
    living = {pod.uid for pod in line.truth(position).pods if not pod.terminating}
    return [
        pod.on(bind.call.node)
        for bind in line.own(Bind, position)
        if bind.answered >= (position if since is None else since)
        and (pod := line.pod_of(bind))
        and pod.uid not in living
    ]


def stuck(line: Timeline, position: int, debt: Debt, features: Features) -> str:
    """What had blocked a stuck pod, and which change unblocked it; or else what went wrong."""
    if reused := reused_name(line, position):
        return reused
    if haunting := ghosts(line, position):
        remaining = debts(line, position, features, haunting)
        if not any((each.pod, each.preempts) == (debt.pod, debt.preempts) for each in remaining):
            return HAUNTED
    lifted, unblocking = _Blockage(line, position, debt).lifting() or (-1, "never-blocked")
    failed, failure = max(_failures(line, position, debt), default=(-1, ""))
    return failure if failed > lifted else unblocking


def _failures(line: Timeline, position: int, debt: Debt) -> Iterator[tuple[int, str]]:
    for each in line.every_exchange():
        if not each.failed or each.answered > position or each.process != line.process(position):
            continue
        call, own = each.call, line.uid_of(each) == debt.pod.uid
        if isinstance(call, Bind) and own:
            yield each.answered, "after-failed-bind"
        elif isinstance(call, Removal) and debt.preempts:
            yield each.answered, "after-failed-removal"
        elif isinstance(call, StatusWrite) and call.marks_victim and debt.preempts:
            yield each.answered, "after-failed-victim-mark"


@dataclass
class _Blockage:
    """The story of one debt, in the order in which the subject was told of it."""

    line: Timeline
    position: int
    debt: Debt

    def lifting(self) -> tuple[int, str] | None:
        """When and how the first obstacle that the pod met at its last attempt was lifted.

        An earlier obstacle that comes and goes after that attempt is not to blame.
        """
        telling = (Delivered, Relisted, Barrier, Arrived, Answered)
        states = [
            (at, with_assumptions(self.line, at + 1, self.line.told(at + 1)))
            for at, entry in enumerate(self.line.entries[: self.position])
            if isinstance(entry, telling)
        ]
        blockers = [self._blockers(world) for _, world in states]
        blocked = [index for index, each in enumerate(blockers) if each]
        if not blocked:
            return None
        attempt = self._last_attempt()
        met = next((index for index in blocked if states[index][0] >= attempt), blocked[-1])
        blocker = blockers[met][0]
        last = max(index for index in blocked if blocker in blockers[index])
        if last + 1 == len(states):
            return None
        (_, before), (at, after) = states[last], states[last + 1]
        name = self._elsewhere(states[met][1]) if blocker is Blocker.NO_NODE else blocker
        return at, f"{name}/{self._change(blocker, before, after)}"

    def _last_attempt(self) -> int:
        return max(
            (
                each.position
                for each in self.line.every_exchange()
                if isinstance(each.call, Bind | StatusWrite)
                and each.position < self.position
                and self.line.uid_of(each) == self.debt.pod.uid
            ),
            default=-1,
        )

    def _blockers(self, world: World, name: str | None = None) -> list[Blocker]:
        pod, node = world.pod(self.debt.pod.name), world.node(name or self.debt.node)
        if pod is None or pod.uid != self.debt.pod.uid or pod.node:
            return []
        if pod.spec.gates:
            return [Blocker.GATE]
        if node is None:
            return [Blocker.NO_NODE]
        if self.debt.preempts:
            world = world.without(PREEMPTION.candidates(pod, node, world))
        return [each.blocker for each in FIT.obstacles_with_nominees(pod, node, world)]

    def _elsewhere(self, world: World) -> str:
        """A node that is yet to come blocks nothing: what kept the pod off the others did."""
        firsts = {each for node in world.nodes for each in self._blockers(world, node.name)[:1]}
        return "+".join(sorted(firsts)) or Blocker.NO_NODE

    def _change(self, blocker: Blocker, before: World, after: World) -> str:
        """The change between two states; of several, one that lifts the blocker by itself."""
        changes = [*self._pod_changes(before, after), *_node_changes(before, after)]
        enough = (label for label, world in changes if blocker not in self._blockers(world))
        return next(enough, changes[0][0])

    def _pod_changes(self, before: World, after: World) -> Iterator[tuple[str, World]]:
        final = self.line.truth(self.position)
        for name in sorted({pod.name for pod in (*before.pods, *after.pods)}):
            old, new = before.pod(name), after.pod(name)
            if old != new:
                # A pod that is deleted at once is still stored as terminating first.
                gone = new and new.terminating and all(new.uid != each.uid for each in final.pods)
                label = pod_change(old, None if gone else new, own=name == self.debt.pod.name)
                others = tuple(pod for pod in before.pods if pod.name != name)
                yield label, replace(before, pods=others + ((new,) if new else ()))


def _node_changes(before: World, after: World) -> Iterator[tuple[str, World]]:
    for name in sorted({node.name for node in (*before.nodes, *after.nodes)}):
        old, new = before.node(name), after.node(name)
        if old != new:
            others: tuple[Node, ...] = tuple(node for node in before.nodes if node.name != name)
            yield node_change(old, new), replace(before, nodes=others + ((new,) if new else ()))
