"""Aim: try random steps on the reference first, and keep those that lead somewhere.

Nothing that aims knows a bug. It knows the kinds of constraint and of change, and prefers the
combinations of them that the run has seen least.
"""

from collections.abc import Sequence

from reference_impl.constraints.fit import FIT
from reference_impl.objects import World
from strategies import constraints
from strategies.director import Director
from strategies.steps import Change, CreatePod

TRIES = 6


def after(world: World, steps: Sequence[Change]) -> World:
    for step in steps:
        world = step.applied(world) or world
    return world


def fitting(director: Director, world: World) -> CreatePod | None:
    """A pod that fits somewhere, often only just."""
    dice = director.dice
    for _ in range(TRIES if world.nodes else 0):
        demand = director.share(dice.choice(world.nodes), world) if dice.chance(0.7) else None
        trait = dice.choice(constraints.blockers(director.features)) if dice.chance(0.4) else None
        pod = director.pod(world, demand, trait)
        if not pod.spec.gates and FIT.nodes_for(pod.made(), world):
            return pod
    return None
