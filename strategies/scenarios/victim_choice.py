"""Preemptions in which two nodes cost nearly the same, so that the rules of choice matter."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import quantity
from reference_impl.objects import Container, Node, Pod, PodSpec, Selector, World
from reference_impl.preemption import PREEMPTION, Choice, Cost
from strategies.constraints.generation import Blockage
from strategies.features import Feature
from strategies.step_factory import StepFactory
from strategies.steps import Change, CreatePod, SetBudget
from strategies.vocabulary import PRIORITIES

_LAYOUTS = 12
_SUMMARIES: tuple[Callable[[list[int]], int], ...] = (len, min, max, sum)


@dataclass(frozen=True)
class _Layout:
    """Pods that fill a node, and what it would cost to preempt there."""

    pods: list[CreatePod]
    cost: Cost
    measures: dict[tuple[str, str], int]


def close_costs(factory: StepFactory, world: World) -> Blockage | None:
    """Steps after which a pod has to choose, against a decoy that the run has seldom seen."""
    rng = factory.rng
    setup: list[Change] = []
    if Feature.DISRUPTION_BUDGETS in factory.features and rng.chance(0.85):
        setup.append(SetBudget("b1", Selector({"app": "a"}), rng.below(2)))
    world = factory.after(world, setup)
    sizes = [FIT.free(node, World())["cpu"] for node in world.nodes]
    need = min(sizes, default=0) // rng.weighted({1: 3, 2: 1})
    preemptor = CreatePod("preemptor", _plain(need, PRIORITIES[-1]))
    nodes = rng.shuffled(world.nodes)
    usable = [node for node in nodes if FIT.fits(preemptor.made(), node, World())]
    if len(usable) < 2:
        return None
    layouts = (_layouts(factory, world, preemptor.made(), node) for node in usable[:2])
    options = (
        (("decoy", decoy), one.pods + other.pods)
        for one, other in product(*layouts)
        for decoy in _decoys(one, other)
    )
    if (pods := rng.rarest(options, factory.seen)) is None:
        return None
    # Any other node is taken by a pod that cannot be preempted.
    for node in usable[2:]:
        if (room := FIT.free(node, world)["cpu"]) > 0:
            pods.append(CreatePod("", _plain(room, PRIORITIES[-1]), node=node.name))
    for pod in pods:
        setup.append(replace(pod, pod=factory.pod_name(world)))
        world = factory.after(world, setup[-1:])
    return Blockage(setup, replace(preemptor, pod=factory.pod_name(world)))


def _layouts(factory: StepFactory, world: World, pod: Pod, node: Node) -> Iterator[_Layout]:
    """The node is full of plain pods, about half of which a budget covers."""
    rng, room = factory.rng, FIT.free(node, world)["cpu"]
    filler = []
    if (spare := room - FIT.requests(pod.spec)["cpu"]) > 0 and rng.chance(0.7):
        # With this taken for good, the node is one whose pods all have to go.
        filler.append(CreatePod("filler", _plain(spare, pod.priority), node=node.name))
        room -= spare
    for _ in range(_LAYOUTS if room > 0 else 1):
        count = min(rng.weighted({1: 3, 2: 5, 3: 1}), room)
        pods = filler + [
            CreatePod(
                f"victim-{number}",
                _plain(room // count, rng.choice(PRIORITIES[:-1])),
                {"app": rng.choice("ab")},
                node=node.name,
            )
            for number in range(count)
        ]
        future = factory.after(world, pods)
        if choice := next(PREEMPTION.choices(pod, node, future), None):
            yield _Layout(pods, choice.cost, _measures(choice, future))


def _plain(cpu: int, priority: int) -> PodSpec:
    return PodSpec((Container({"cpu": quantity("cpu", cpu)}),), priority=priority)


def _decoys(one: _Layout, other: _Layout) -> Iterator[Hashable]:
    """Each measure by which the dearer looks the better. A tie is no test: either is allowed."""
    if one.cost == other.cost:
        return
    best, rival = (one, other) if one.cost < other.cost else (other, one)
    by_budget = best.cost.budget_violations < rival.cost.budget_violations
    yield by_budget
    for name, ours in best.measures.items():
        if rival.measures.get(name, ours) < ours:
            yield by_budget, name


def _measures(choice: Choice, world: World) -> dict[tuple[str, str], int]:
    """What a scheduler might compare: any summary of the priorities of any kind of victim."""
    covered = [pod for pod in choice.victims if any(each.covers(pod) for each in world.budgets)]
    others = [pod for pod in choice.victims if pod not in covered]
    return {
        (kind, summary.__name__): summary([pod.priority for pod in victims])
        for kind, victims in (("all", choice.victims), ("covered", covered), ("others", others))
        for summary in _SUMMARIES
        if victims
    }
