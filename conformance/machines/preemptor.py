"""The machine for a preemptor, whose rules stand in for the rest of the scheduler."""

from hypothesis.stateful import initialize, rule

from conformance.drivers.preemptor import PreemptorDriver
from conformance.machines import component_coverage
from conformance.machines.base import Machine, Rules, vocabularies, within
from strategies import outlines
from strategies.features import Feature
from strategies.scenarios import preemptor, setup
from strategies.scenarios.interleavings import Interleavings
from strategies.scenarios.preemption import WriteFault
from strategies.steps import AddNode
from strategies.vocabulary import Vocabulary

# A preemptor has neither watches nor a process of its own to disturb.
_between = outlines.interleavings(
    {0: 5, 1: 4, 2: 1}, {"reuse-name": 12, "lag": 0, "restart": 0, "unusual": 0}
)


class PreemptorMachine(Rules):
    @initialize(seed=outlines.seeds, vocabulary=vocabularies, nodes=within(outlines.first_nodes))
    def add_nodes(self, seed: int, vocabulary: Vocabulary, nodes: list[AddNode]) -> None:
        self.aim(seed, vocabulary)
        self.play(setup.first_nodes(nodes))
        chooses = Feature.CHEAPEST_VICTIMS in vocabulary.features and 1 < len(nodes) < 4
        if chooses and self.factory.rng.chance(0.7):
            self.play(preemptor.choose(self.factory))

    @rule(
        fault=outlines.preemption_faults,
        between=_between,
        constrained=outlines.weighted({False: 2, True: 1}),
    )
    def preempt(self, fault: WriteFault | None, between: Interleavings, constrained: bool) -> None:
        if constrained:
            self.play(preemptor.constrained(self.factory))
        else:
            self.play(preemptor.preempt(self.factory, fault, between))


PREEMPTOR = Machine(
    "preemption",
    "component",
    PreemptorDriver,
    PreemptorMachine,
    3,
    component_coverage.preemption,
    needs=frozenset({Feature.PREEMPTION}),
)
