"""The scenarios of each area: the features that bring kinds of object of their own."""

from collections.abc import Callable, Mapping

from strategies.features import Feature
from strategies.scenarios import gangs, queues
from strategies.scenarios.setup import Steps, enough_nodes
from strategies.step_factory import StepFactory

Scenario = Callable[[StepFactory], Steps]

# How often an example is about each area. One whose examples are slow has less.
AREA_WEIGHTS: Mapping[Feature, int] = {Feature.GANGS: 9, Feature.QUEUES: 9}
# Each scenario, with the feature that it needs and its weight.
_SCENARIOS: tuple[tuple[Scenario, Feature, float], ...] = (
    (gangs.start, Feature.GANGS, 5),
    (gangs.go_on, Feature.GANGS, 2),
    (gangs.preempt, Feature.GANG_PREEMPTION, 1),
    (gangs.be_preempted, Feature.GANG_VICTIMS, 1),
    (queues.fill, Feature.QUEUES, 5),
    (queues.claim_share, Feature.QUEUE_RECLAIM, 4),
)


def scenario(factory: StepFactory) -> Steps:
    """One scenario of the example's areas."""
    weights = {each: weight for each, needed, weight in _SCENARIOS if needed in factory.features}
    yield from enough_nodes(factory)
    yield from factory.rng.weighted(weights)(factory)
