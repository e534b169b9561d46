"""The black-box machine for a one-shot evictor: generated limits, budgets and faults."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from conformance.drivers.one_shot_evictor import OneShotEvictorDriver
from conformance.history import History
from conformance.history.calls import Removal
from conformance.history.timeline import timeline
from conformance.machines.base import Coverage, EpisodeMachine, Machine
from strategies import draining, draws
from strategies.draining import Drainer, Fault
from strategies.steps.evictor import RunEvictor


class EvictorMachine(EpisodeMachine):
    @initialize(seed=draws.seeds, nodes=st.integers(2, 3))
    def first_world(self, seed: int, nodes: int) -> None:
        example = self.example
        self.drainer = Drainer(example.dice(seed), example.features, example.driver)
        self.play(draining.nodes(nodes))

    @rule(victims=st.integers(2, 6), run=draining.runs, faults=draining.faults)
    def fill_then_drain(self, victims: int, run: RunEvictor, faults: list[Fault]) -> None:
        self.play(self.drainer.fill(victims))
        self.play(self.drainer.drain(run, faults))


def survey(history: History) -> Coverage:
    removals = timeline(history).exchanges(Removal)
    answers = [each.answer for each in removals if each.answer]
    happened = {
        "evict": bool(removals),
        "eviction-held": any(each.held for each in removals),
        "eviction-failed": any(each.outcome != "pass" for each in answers),
        "eviction-refused": any(each.outcome == "pass" and each.status == 429 for each in answers),
    }
    return Coverage({action for action, did in happened.items() if did})


EVICTOR = Machine(
    "evictor", "black-box", OneShotEvictorDriver, EvictorMachine, episodes=2, survey=survey
)
