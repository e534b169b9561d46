"""Which pods may be removed to make room for another, and which choice is cheapest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from reference_impl.constraints.fit import FIT, Fit
from reference_impl.objects import Node, Pod, World


@dataclass(frozen=True, order=True)
class Cost:
    """What a set of victims costs. Lower is cheaper, and the fields compare in this order."""

    budget_violations: int
    highest_priority: int


@dataclass(frozen=True)
class Choice:
    """The victims on one node that make room for a pod."""

    node: str
    victims: tuple[Pod, ...]
    cost: Cost


class Preemption:
    """The rules of preemption, one method each, so that a flaw can override one."""

    def __init__(self, fit: Fit = FIT) -> None:
        self.fit = fit

    def choose(self, pod: Pod, world: World) -> Choice | None:
        """A cheapest way to make room for a pod that fits nowhere, if it may preempt now."""
        if not self.may_preempt(pod, world):
            return None
        choices = (next(self.choices(pod, node, world), None) for node in world.nodes)
        return min(filter(None, choices), key=lambda choice: choice.cost, default=None)

    def may_preempt(self, pod: Pod, world: World) -> bool:
        """A preemptor waits for the victims on its nominated node before it takes others."""
        node = world.node(pod.nominated)
        leaving = (
            node is not None
            and self.helps(pod, node, world)
            and any(other.terminating for other in self.candidates(pod, node, world))
        )
        return pod.spec.may_preempt and not leaving

    def candidates(self, pod: Pod, node: Node, world: World) -> list[Pod]:
        """Only pods of strictly lower priority may be victims."""
        return [other for other in world.pods_on(node.name) if other.priority < pod.priority]

    def helps(self, pod: Pod, node: Node, world: World) -> bool:
        """Whether the pod fits on the node once every candidate is gone."""
        candidates = self.candidates(pod, node, world)
        return bool(candidates) and self.fit.fits_with_nominees(
            pod, node, world.without(candidates)
        )

    def choices(self, pod: Pod, node: Node, world: World) -> Iterator[Choice]:
        """The victims on one node, once for each order in which equal priorities may be taken."""
        if not self.helps(pod, node, world):
            return
        for order in self.orders(self.candidates(pod, node, world)):
            protected = self.protected(order, world)
            ordinary = [other for other in order if other not in protected]
            victims = self.reprieve(pod, node, world, protected + ordinary)
            if victims:
                yield Choice(node.name, tuple(victims), self.cost(victims, protected))

    def orders(self, pods: Sequence[Pod]) -> Iterator[list[Pod]]:
        """Every order of the pods from the highest priority to the lowest."""
        if not pods:
            yield []
            return
        highest = max(pod.priority for pod in pods)
        for tie in permutations(pod for pod in pods if pod.priority == highest):
            for rest in self.orders([pod for pod in pods if pod.priority < highest]):
                yield [*tie, *rest]

    def protected(self, order: Sequence[Pod], world: World) -> list[Pod]:
        """The pods whose removal, in this order, would take a budget below zero."""
        left = [budget.allowed for budget in world.budgets]
        protected = []
        for pod in order:
            covering = [
                index
                for index, each in enumerate(world.budgets)
                # The budget's allowance has already been lowered for a disrupted pod.
                if each.covers(pod) and pod.name not in each.disrupted
            ]
            for index in covering:
                left[index] -= 1
            if any(left[index] < 0 for index in covering):
                protected.append(pod)
        return protected

    def reprieve(self, pod: Pod, node: Node, world: World, order: Sequence[Pod]) -> list[Pod]:
        """Take every candidate away, then put each back if the pod still fits. The rest go."""
        remaining = world.without(order)
        victims = []
        for candidate in order:
            spared = remaining.with_pods([candidate])
            if self.fit.fits_with_nominees(pod, node, spared):
                remaining = spared
            else:
                victims.append(candidate)
        return victims

    def cost(self, victims: Sequence[Pod], protected: Sequence[Pod]) -> Cost:
        return Cost(
            budget_violations=sum(victim in protected for victim in victims),
            highest_priority=max(victim.priority for victim in victims),
        )

    def displaced(self, pod: Pod, node: str, world: World) -> list[Pod]:
        """The nominees that lose their claim to a node when `pod` is nominated to it."""
        return [
            other
            for other in world.pods
            if other.nominated == node and other.waiting and other.priority < pod.priority
        ]


PREEMPTION = Preemption()
