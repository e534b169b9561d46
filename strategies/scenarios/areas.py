"""The scenarios of each area: the features that only some examples are about."""

from collections.abc import Callable, Mapping

from strategies.features import Feature
from strategies.scenarios import devices, failover, gangs, queues, resizing, volumes
from strategies.scenarios.setup import Steps, enough_nodes
from strategies.step_factory import StepFactory

Scenario = Callable[[StepFactory], Steps]

# How often an example is about each area. One whose examples are slow has less.
AREA_WEIGHTS: Mapping[Feature, float] = {
    Feature.GANGS: 9,
    Feature.QUEUES: 8,
    Feature.DEVICES: 6,
    Feature.VOLUMES: 6,
    Feature.FAILOVER: 1.5,
    Feature.PENDING_RESIZES: 0.7,
    Feature.POD_FINALIZERS: 1,
}
# Each scenario, with the feature that it needs and its weight.
_SCENARIOS: tuple[tuple[Scenario, Feature, float], ...] = (
    (gangs.start, Feature.GANGS, 5),
    (gangs.go_on, Feature.GANGS, 2),
    (gangs.preempt, Feature.GANG_PREEMPTION, 1),
    (gangs.preempt, Feature.GANG_DISPLACES, 2),
    (gangs.be_preempted, Feature.GANG_VICTIMS, 1),
    (queues.fill, Feature.QUEUES, 5),
    (queues.claim_share, Feature.QUEUE_RECLAIM, 4),
    (devices.compete, Feature.DEVICES, 5),
    (devices.wake_up, Feature.DEVICES, 4),
    (volumes.mount, Feature.VOLUMES, 3),
    (volumes.bind_late, Feature.VOLUME_BINDING, 7),
    (volumes.wake_up, Feature.VOLUMES, 4),
    (resizing.resize, Feature.PENDING_RESIZES, 3),
)


def _name(scenario: Scenario) -> str:
    return f"{scenario.__module__}.{scenario.__name__}"


_BY_NAME = {_name(each): each for each, _, _ in _SCENARIOS}


def opening(factory: StepFactory) -> Steps:
    """What an example begins with. A takeover is too slow to come twice."""
    yield from scenario(factory) or ()
    if Feature.FAILOVER in factory.features:
        yield from enough_nodes(factory)
        yield from failover.take_over(factory)


def scenario(factory: StepFactory) -> Steps | None:
    """One scenario of the example's areas, if they have any."""

    def steps() -> Steps:
        yield from enough_nodes(factory)
        yield from _BY_NAME[factory.rng.due(weights, factory.seen)](factory)

    possible = (each for each in _SCENARIOS if each[1] in factory.features)
    weights = {_name(each): weight for each, _, weight in possible}
    return steps() if weights else None
