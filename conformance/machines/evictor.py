"""The machine for an evictor behind an adapter. In traces its name is `eviction`."""

from typing import Literal

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from conformance.drivers.adapter_evictor import AdapterEvictorDriver
from conformance.machines import component_coverage
from conformance.machines.base import Machine, Rules
from strategies import outlines
from strategies.features import Feature
from strategies.scenarios import eviction, setup
from strategies.scenarios.eviction import EvictionOutline
from strategies.scenarios.interleavings import Interleavings
from strategies.steps.component import SetLimits
from strategies.vocabulary import Vocabulary


class EvictorMachine(Rules):
    @initialize(seed=outlines.seeds, nodes=st.integers(1, 3))
    def add_nodes(self, seed: int, nodes: int) -> None:
        # What a pod asks for is nothing to an evictor.
        features = self.example.vocabulary.features & {Feature.DISRUPTION_BUDGETS}
        self.aim(seed, Vocabulary(features, rule=None))
        self.stopped = True
        self.play(setup.enough_nodes(self.factory, nodes))

    @rule(
        limits=outlines.limits,
        evictions=outlines.evictions,
        between=outlines.during_evictions,
        shutdown=outlines.shutdowns,
    )
    def evict(
        self,
        limits: SetLimits,
        evictions: list[EvictionOutline],
        between: Interleavings,
        shutdown: Literal["during", "after"] | None,
    ) -> None:
        if self.stopped or self.factory.rng.chance(0.4):
            limited = Feature.EVICTION_LIMITS in self.example.vocabulary.features
            self.play([limits if limited else SetLimits()])
        self.stopped = shutdown is not None
        self.play(eviction.batch(self.factory, evictions, between, shutdown))


EVICTOR = Machine(
    "eviction", "component", AdapterEvictorDriver, EvictorMachine, 3, component_coverage.eviction
)
