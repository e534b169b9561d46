"""When the members of a gang may be bound.

The rules:

1. A gang has its quorum when at least its minimum of members is placed, and of each role too.
2. A member is placed from when it has a node until it fails or terminates. One that has succeeded
   has done its part, and still counts.
3. No member is bound unless those that are placed, and those that can be placed with it, make a
   quorum. That is one decision, but each bind is a call of its own and may fail alone.
4. A gang that cannot have its quorum holds no room.
5. A gang preempts only if its whole quorum then fits, and gives up only members that it can spare.
6. A gang that has lost its quorum, and cannot get it back, is evicted.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from reference_impl.capped import Cap
from reference_impl.objects import Gang, Node, Pod, World

Fits = Callable[[Pod, Node, World], bool]


class Gangs:
    """The rules of gangs, one method each. `fits` says whether one pod may go on a node."""

    def __init__(self, fits: Fits) -> None:
        self.fits = fits

    def counts(self, pod: Pod) -> bool:
        return pod.node is not None and not pod.terminating and pod.phase != "Failed"

    def placed(self, gang: Gang, world: World) -> list[Pod]:
        return [pod for pod in world.members(gang.name) if self.counts(pod)]

    def quorum(self, gang: Gang, members: Sequence[Pod]) -> bool:
        roles = Counter(pod.spec.role for pod in members)
        return len(members) >= gang.minimum and all(
            roles[role] >= least for role, least in gang.roles.items()
        )

    def placement(self, gang: Gang, waiting: Sequence[Pod], world: World) -> list[Pod] | None:
        """Some of the waiting members, on nodes on which they give the gang its quorum.

        It is empty if the gang has that already. A search that is too long raises UndecidedError.
        """
        placed, cap = self.placed(gang, world), Cap("placements of a gang")
        shapes = [(pod.spec, pod.labels) for pod in waiting]
        shape_of = {pod.uid: shapes.index((pod.spec, pod.labels)) for pod in waiting}
        tried = set()

        def extended(chosen: list[Pod], rest: Sequence[Pod]) -> list[Pod] | None:
            if self.quorum(gang, [*placed, *chosen]):
                return chosen
            # Which of two members that are alike is on a node makes no difference.
            state = (len(rest), *sorted((shape_of[pod.uid], pod.node or "") for pod in chosen))
            if state in tried or not self.quorum(gang, [*placed, *chosen, *rest]):
                return None
            tried.add(state)
            cap.count()
            (pod, *others), now = rest, world.with_pods(chosen)
            for node in (node for node in now.nodes if self.fits(pod, node, now)):
                if found := extended([*chosen, pod.on(node.name)], others):
                    return found
            return extended(chosen, others)

        return extended([], waiting)

    def victims(self, gang: Gang, waiting: Sequence[Pod], world: World) -> list[Pod]:
        """Pods of lower priority without which the quorum fits, none of which could be spared."""
        lower = [pod for pod, _ in world.placed if pod.priority < gang.priority and not pod.member]
        if self.placement(gang, waiting, world.without(lower)) is None:
            return []
        for spared in sorted(lower, key=lambda pod: (pod.terminating, -pod.priority)):
            rest = [pod for pod in lower if pod is not spared]
            if self.placement(gang, waiting, world.without(rest)) is not None:
                lower = rest
        return lower

    def spare(self, gang: Gang, world: World) -> list[Pod]:
        """Members that can all go and leave the gang its quorum."""
        kept = self.placed(gang, world)
        for pod in list(kept):
            if self.quorum(gang, rest := [each for each in kept if each is not pod]):
                kept = rest
        return [pod for pod in self.placed(gang, world) if pod not in kept]

    def stranded(self, gang: Gang, world: World) -> list[Pod]:
        """The members that still take room, if too few are left to make a quorum."""
        placed = self.placed(gang, world)
        waiting = [pod for pod in world.members(gang.name) if pod.waiting]
        hopeful = self.quorum(gang, [*placed, *waiting])
        return [] if hopeful else [pod for pod in placed if pod.charged]
