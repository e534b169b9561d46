"""Contests in which two nodes cost nearly the same, so that the rules for choosing one matter."""

from collections.abc import Callable, Hashable, Iterator

from reference_impl.fit import FIT
from reference_impl.objects import Container, Pod, PodSpec, Selector, World
from reference_impl.preemption import PREEMPTION, Choice
from reference_impl.requests import quantity
from strategies.aiming import after
from strategies.director import PRIORITIES, Director
from strategies.features import Feature
from strategies.steps import Change, CreatePod, SetBudget

_PROPOSALS = 16
_SUMMARIES: tuple[Callable[[list[int]], int], ...] = (len, min, max, sum)


def close_call(director: Director, world: World) -> tuple[list[Change], CreatePod] | None:
    """Steps after which a pod has to choose, against a lure that the run has seldom seen."""
    proposals = (_proposal(director, world) for _ in range(_PROPOSALS if world.nodes else 0))
    options = (
        (("close call", lure), (setup, pod))
        for setup, pod in proposals
        for lure in _lures(pod.made(), after(world, setup))
    )
    return director.dice.rarest(options, director.seen)


def _proposal(director: Director, world: World) -> tuple[list[Change], CreatePod]:
    """Every node is full of plain pods, and a budget covers about half of them."""
    dice = director.dice
    setup: list[Change] = []
    if Feature.DISRUPTION_BUDGETS in director.features and dice.chance(0.8):
        setup.append(SetBudget("b1", Selector({"app": "a"}), dice.weighted({0: 3, 1: 1})))
        world = after(world, setup)
    for node in world.nodes:
        room = FIT.free(node, world)["cpu"]
        count = dice.weighted({1: 3, 2: 4, 3: 1}) if room > 0 else 0
        for _ in range(count):
            spec = _plain(room // count, dice.choice(PRIORITIES[:-1]))
            labels = {"app": dice.choice("ab")}
            setup.append(CreatePod(director.pod_name(world), spec, labels, node=node.name))
            world = after(world, setup[-1:])
    smallest = min(FIT.free(node, World())["cpu"] for node in world.nodes)
    need = dice.choice([smallest, smallest, smallest // 2])
    return setup, CreatePod(director.pod_name(world), _plain(need, PRIORITIES[-1]))


def _plain(cpu: int, priority: int) -> PodSpec:
    return PodSpec((Container({"cpu": quantity("cpu", cpu)}),), priority=priority)


def _lures(pod: Pod, world: World) -> Iterator[Hashable]:
    """Each measure by which a dearer node looks the better. A tie is no test: either is allowed."""
    if FIT.nodes_for(pod, world):
        return
    choices = (next(PREEMPTION.choices(pod, node, world), None) for node in world.nodes)
    ranked = sorted(filter(None, choices), key=lambda choice: choice.cost)
    if len(ranked) < 2 or ranked[0].cost == ranked[1].cost:
        return
    best, rival = ranked[:2]
    by_budget = best.cost.budget_violations < rival.cost.budget_violations
    yield by_budget
    ours, theirs = _measures(best, world), _measures(rival, world)
    yield from ((by_budget, name) for name in ours if theirs.get(name, ours[name]) < ours[name])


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
