"""The black-box machine for a one-shot evictor. In traces its name is `evictor`."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from conformance.drivers.one_shot_evictor import OneShotEvictorDriver
from conformance.machines import coverage
from conformance.machines.base import Machine, Rules
from strategies import outlines
from strategies.scenarios import drain
from strategies.scenarios.preemption import WriteFault
from strategies.steps.evictor import RunEvictor


class OneShotEvictorMachine(Rules):
    @initialize(seed=outlines.seeds, nodes=st.integers(2, 3))
    def add_nodes(self, seed: int, nodes: int) -> None:
        example = self.example
        self.drainer = drain.Drainer(example.rng(seed), example.vocabulary.features, example.driver)
        self.play(drain.nodes(nodes))

    @rule(victims=st.integers(2, 6), run=outlines.evictor_runs, faults=outlines.drain_faults)
    def fill_then_drain(self, victims: int, run: RunEvictor, faults: list[WriteFault]) -> None:
        self.play(self.drainer.fill(victims))
        self.play(self.drainer.drain(run, faults))


ONE_SHOT_EVICTOR = Machine(
    "evictor",
    "black-box",
    OneShotEvictorDriver,
    OneShotEvictorMachine,
    3,
    coverage.one_shot_evictor,
)
