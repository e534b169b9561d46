"""The machines of the component level, where the rules decide what a scheduler would."""

from typing import Literal

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from conformance.drivers.adapter import offers
from conformance.drivers.adapter_evictor import AdapterEvictorDriver
from conformance.drivers.cache import CacheDriver
from conformance.drivers.preemptor import PreemptorDriver
from conformance.errors import InputError
from conformance.machines import component_coverage as surveys
from conformance.machines.base import EpisodeMachine, Machine
from conformance.targets.model import Target
from strategies import (
    cache_episodes,
    component_draws,
    draws,
    episodes,
    eviction_episodes,
    preemption_episodes,
)
from strategies.cache_episodes import CacheDirector, Happenings
from strategies.director import Director
from strategies.eviction_episodes import Shot
from strategies.features import Feature, Features
from strategies.interludes import Interludes
from strategies.steps import Outcome, Write
from strategies.steps.component import BindOutcome, SetLimits

_subsets = st.runner().flatmap(lambda machine: draws.feature_subsets(machine.example.features))


class CacheMachine(EpisodeMachine):
    @initialize(seed=draws.seeds, features=_subsets, nodes=component_draws.node_counts)
    def first_world(self, seed: int, features: Features, nodes: int) -> None:
        example = self.example
        # No other feature changes what a pod is charged.
        features &= {Feature.POD_SHAPES, Feature.IN_PLACE_RESIZE}
        self.director = CacheDirector(example.dice(seed), features, example.driver, example.seen)
        self.play(episodes.opening(self.director, nodes))

    @rule(
        between=component_draws.happenings({0: 2, 1: 4, 2: 3, 3: 1}),
        outcome=component_draws.bind_outcomes,
        then=component_draws.happenings({0: 1, 1: 4, 2: 3, 3: 1}),
    )
    def assume_then_bind_or_forget(
        self, between: Happenings, outcome: BindOutcome | None, then: Happenings
    ) -> None:
        self.play(cache_episodes.cycle(self.director, between, outcome, then))

    @rule(events=component_draws.happenings({2: 2, 3: 2, 4: 1}, lag=10, restart=8))
    def update_and_disturb(self, events: Happenings) -> None:
        self.play(cache_episodes.happenings(self.director, events))


class PreemptionMachine(EpisodeMachine):
    @initialize(seed=draws.seeds, features=_subsets, nodes=draws.node_counts)
    def first_world(self, seed: int, features: Features, nodes: int) -> None:
        example = self.example
        self.director = Director(example.dice(seed), features, example.driver, example.seen)
        self.play(episodes.opening(self.director, nodes))
        if (
            Feature.CHEAPEST_VICTIMS in features
            and 1 < nodes < 4
            and self.director.dice.chance(0.7)
        ):
            self.play(preemption_episodes.choose(self.director))

    @rule(
        fault=draws.preemption_faults,
        between=draws.interludes({0: 5, 1: 4, 2: 1}, recycle=12, lag=0, restart=0, unusual=0),
        constrained=draws.weighted({False: 2, True: 1}),
    )
    def preempt(
        self, fault: tuple[Write, Outcome, bool] | None, between: Interludes, constrained: bool
    ) -> None:
        if constrained:
            self.play(preemption_episodes.blockade(self.director))
        else:
            self.play(preemption_episodes.contest(self.director, fault, between))


class EvictionMachine(EpisodeMachine):
    @initialize(seed=draws.seeds, nodes=component_draws.node_counts)
    def first_world(self, seed: int, nodes: int) -> None:
        example = self.example
        # What a pod asks for is nothing to an evictor.
        features = example.features & {Feature.DISRUPTION_BUDGETS}
        self.director = Director(example.dice(seed), features, example.driver, example.seen)
        self.stopped = True
        self.play(episodes.opening(self.director, nodes))

    @rule(
        limits=component_draws.limits,
        shots=component_draws.shots,
        between=component_draws.during_evictions,
        shutdown=component_draws.shutdowns,
    )
    def evict(
        self,
        limits: SetLimits,
        shots: list[Shot],
        between: Interludes,
        shutdown: Literal["during", "after"] | None,
    ) -> None:
        if self.stopped or self.director.dice.chance(0.4):
            self.play([limits if Feature.EVICTION_LIMITS in self.example.features else SetLimits()])
        self.stopped = shutdown is not None
        self.play(eviction_episodes.volley(self.director, shots, between, shutdown))


CACHE = Machine("cache", "component", CacheDriver, CacheMachine, episodes=5, survey=surveys.cache)
PREEMPTION = Machine(
    "preemption",
    "component",
    PreemptorDriver,
    PreemptionMachine,
    episodes=2,
    survey=surveys.preemption,
    needs=frozenset({Feature.PREEMPTION}),
)
EVICTION = Machine(
    "eviction",
    "component",
    AdapterEvictorDriver,
    EvictionMachine,
    episodes=2,
    survey=surveys.eviction,
)


def component_machines(target: Target) -> list[Machine]:
    if target.adapter is None:
        return []
    machines = {"cache": CACHE, "preemptor": PREEMPTION, "evictor": EVICTION}
    offered = offers(target)
    if Feature.PREEMPTION not in target.features:
        if offered & machines.keys() == {"preemptor"}:
            raise InputError(
                f'{target.spec}: features: its adapter offers only a preemptor: add "preemption"'
            )
        offered -= {"preemptor"}
    return [machine for component, machine in machines.items() if component in offered]
