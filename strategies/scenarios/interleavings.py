"""Interleavings: what may happen in the middle of a scenario, mostly to the pods in its `focus`."""

from collections.abc import Callable, Sequence
from typing import Literal

from strategies.scenarios import changes, faults
from strategies.scenarios.setup import Steps
from strategies.step_factory import StepFactory

Interleaving = Literal[
    "update",
    "change",
    "delete",
    "bystander",
    "twin",
    "last-room",
    "unblock",
    "setback",
    "reuse-name",
    "place",
    "lag",
    "restart",
    "unusual",
]
Interleavings = Sequence[Interleaving]
_AT_TIMES: dict[Interleaving, float] = {
    "change": 4,
    "unusual": 3,
    "delete": 2,
    "bystander": 1.5,
    "twin": 2,
    "lag": 3,
    "restart": 1.5,
    "update": 1,
    "last-room": 1,
    "reuse-name": 1,
    "place": 0.5,
    "setback": 0.5,
}


def at_times(factory: StepFactory, chance: float, focus: Sequence[str] = ()) -> Steps:
    """Perhaps one interleaving, for a scenario whose length depends on the cluster."""
    if factory.rng.chance(chance):
        yield from interleave(factory, [factory.rng.weighted(_AT_TIMES)], focus)


def interleave(factory: StepFactory, kinds: Interleavings, focus: Sequence[str] = ()) -> Steps:
    for kind in kinds:
        yield from _INTERLEAVINGS[kind](factory, focus)


_INTERLEAVINGS: dict[Interleaving, Callable[[StepFactory, Sequence[str]], Steps]] = {
    "update": changes.update,
    "change": changes.change,
    "delete": changes.delete,
    "bystander": changes.bystander,
    "twin": changes.twin,
    "last-room": changes.last_room,
    "unblock": changes.unblock,
    "setback": changes.setback,
    "reuse-name": changes.reuse_name,
    "place": changes.place,
    "lag": faults.lag,
    "restart": faults.restart,
    "unusual": faults.unusual,
}
