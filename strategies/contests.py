"""Contests: a pod has to preempt, and has a choice of victims."""

from collections.abc import Hashable
from dataclasses import replace

from reference_impl.constraints.fit import FIT
from reference_impl.objects import Pod, World
from reference_impl.preemption import PREEMPTION
from strategies import constraints
from strategies.aiming import after
from strategies.director import PRIORITIES, Director
from strategies.features import Feature
from strategies.steps import Change, CreatePod


def contest(director: Director, world: World) -> tuple[list[Change], CreatePod] | None:
    """Steps after which a pod has to preempt, with a choice of victims that is new to the run."""
    proposals = (_contest(director, world) for _ in range(4 if world.nodes else 0))
    options = (
        (shape, (setup, pod))
        for setup, pod in proposals
        if (shape := _dilemma(pod.made(), after(world, setup)))
    )
    return director.dice.rarest(options, director.seen)


def _contest(director: Director, world: World) -> tuple[list[Change], CreatePod]:
    dice = director.dice
    rank = dice.weighted({len(PRIORITIES) - 1: 4, len(PRIORITIES) - 2: 4, 2: 2, 1: 1})
    smallest = min(FIT.free(node, World())["cpu"] for node in world.nodes)
    need = max(dice.choice([smallest, smallest, smallest * 3 // 4, smallest // 2]), 1)
    trait = dice.choice(constraints.blockers(director.features)) if dice.chance(0.2) else None
    pod = director.pod(world, {"cpu": need}, trait)
    spec = replace(pod.spec, priority=PRIORITIES[rank], may_preempt=True, gates=())
    pod = replace(pod, pod="preemptor", spec=spec)
    setup: list[Change] = []
    if Feature.DISRUPTION_BUDGETS in director.features and dice.chance(0.6):
        setup.append(director.budget())
    for node in world.nodes:
        if not FIT.fits(pod.made(), node, after(world, setup)):
            continue
        room = FIT.free(node, after(world, setup))["cpu"]
        taken = dice.choice([room, room, min(room, room - need + max(need // 2, 1))])
        count = dice.weighted({1: 4, 2: 4, 3: 1}) if len(setup) < 5 else 1
        for _ in range(count):
            other = director.pod(after(world, setup), {"cpu": -(-taken // count)}, trait)
            priority = dice.choice(PRIORITIES[: rank + dice.chance(0.2)])
            other = replace(other, spec=replace(other.spec, priority=priority))
            setup.append(director.resident(other, node))
    return setup, replace(pod, pod=director.pod_name(after(world, setup)))


def _dilemma(pod: Pod, world: World) -> Hashable:
    """What a preemptor has to choose between: each node's victims, by rank and protection."""
    if FIT.nodes_for(pod, world):
        return None
    ranks = sorted({other.priority for other in world.pods})
    choices = (next(PREEMPTION.choices(pod, node, world), None) for node in world.nodes)
    cheapest = sorted(filter(None, choices), key=lambda choice: choice.cost)[:2]
    return tuple(
        tuple(
            (ranks.index(victim.priority), bool(PREEMPTION.protected([victim], world)))
            for victim in choice.victims
        )
        for choice in cheapest
    )
