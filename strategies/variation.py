"""New examples from one that reached something rare: go on from there, disturb it, or splice it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from strategies.features import AREAS, Feature, Features
from strategies.scenarios import areas, setup, wakeup
from strategies.scenarios.interleavings import at_times
from strategies.scenarios.setup import Steps
from strategies.step_factory import StepFactory
from strategies.steps import Step

# How many steps of an original are taken on either side of the rare one.
_AROUND = 6


@dataclass(frozen=True)
class Original:
    """An example's steps, the features that they were made from, and the number of the rare one."""

    steps: Sequence[Step]
    features: Features
    rare: int


def vary(factory: StepFactory, original: Original, other: Original | None) -> Steps:
    """The factory has to have the original's features. A step that no longer applies is skipped."""
    rng, steps, after = factory.rng, original.steps, original.rare + 1
    focus = [name for each in steps[:after][-3:] if (name := getattr(each, "pod", None))]
    ways = {"go on": 3, "disturb": 4, "fail": 2, "splice": 2 * _may_follow(original, other)}
    way = rng.weighted(ways)
    cut = after if way in ("go on", "splice") else max(after - rng.randint(1, 3), 0)
    yield from _again(factory, steps[:cut])
    if way == "splice" and other:
        yield from _again(factory, other.steps[: other.rare + 3][-2 * _AROUND :])
    elif way == "go on":
        yield from at_times(factory, 1, focus)
        yield from at_times(factory, 0.5, focus)
        yield from areas.scenario(factory) or wakeup.wake_up(factory, ())
    elif way == "disturb":
        yield from at_times(factory, 1, focus)
        yield from _again(factory, steps[cut : after + _AROUND])
    else:
        preempts = Feature.PREEMPTION in factory.features and rng.chance(0.4)
        yield from setup.intercepted(factory, "removal" if preempts else "bind", 1)
        yield from _again(factory, steps[cut:after])
        yield from at_times(factory, 0.7, focus)
        yield from setup.release_all(factory)
        yield from _again(factory, steps[after : after + _AROUND])


def _may_follow(original: Original, other: Original | None) -> bool:
    """An area's objects are made to suit each other, and its pods may have to leave others be."""
    if other is None or other.features & frozenset(AREAS):
        return False
    return Feature.PREEMPTION not in other.features - original.features


def _again(factory: StepFactory, steps: Iterable[Step]) -> Steps:
    for step in steps:
        factory.take_over(step)
        yield step
