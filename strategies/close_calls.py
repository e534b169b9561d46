"""Contests in which two nodes cost nearly the same, so that the rules for choosing one matter."""

from collections.abc import Hashable

from reference_impl.fit import FIT
from reference_impl.objects import Container, Pod, PodSpec, Selector, World
from reference_impl.preemption import PREEMPTION
from reference_impl.requests import quantity
from strategies.aiming import after
from strategies.director import PRIORITIES, Director
from strategies.features import Feature
from strategies.steps import Change, CreatePod, SetBudget

_PROPOSALS = 12


def close_call(director: Director, world: World) -> tuple[list[Change], CreatePod] | None:
    """Steps after which a pod has to choose, by a margin of a kind that the run has seldom seen."""
    proposals = (_proposal(director, world) for _ in range(_PROPOSALS if world.nodes else 0))
    options = (
        (("close call", margin), (setup, pod))
        for setup, pod in proposals
        if (margin := _margin(pod.made(), after(world, setup)))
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


def _margin(pod: Pod, world: World) -> Hashable:
    """How the two cheapest choices differ. A tie is no test, since either is allowed."""
    if FIT.nodes_for(pod, world):
        return None
    choices = (next(PREEMPTION.choices(pod, node, world), None) for node in world.nodes)
    cheapest = sorted(filter(None, choices), key=lambda choice: choice.cost)[:2]
    if len(cheapest) < 2 or cheapest[0].cost == cheapest[1].cost:
        return None
    best, next_best = cheapest
    lowest = [min(victim.priority for victim in choice.victims) for choice in cheapest]
    # Each is a way in which the loser might look the better of the two.
    return (
        best.cost.budget_violations > 0,
        best.cost.budget_violations == next_best.cost.budget_violations,
        best.cost.highest_priority > next_best.cost.highest_priority,
        lowest[0] > lowest[1],
        len(best.victims) > len(next_best.victims),
    )
