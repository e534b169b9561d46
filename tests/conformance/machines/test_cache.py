"""The cache machine under plain Hypothesis, with none of our own reduction."""

from contextlib import closing

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.stateful import run_state_machine_as_test

from conformance.drivers.driver import Setting
from conformance.invariants.catalogue import judge
from conformance.lane.lane import open_lane
from conformance.machines.cache import CACHE, CacheMachine
from conformance.machines.scheduler import SchedulerMachine
from conformance.targets.loading import load_target
from strategies.vocabulary import Vocabulary


class Judged:
    """An example that raises its failure. It has no rng, so a rule that wants one cannot run."""

    vocabulary = Vocabulary(frozenset())

    def __init__(self, driver, failures):
        self.driver, self.failures, self.steps = driver, failures, []

    def play(self, steps):
        self.steps += steps

    def close(self):
        # The shrinker often comes to the same steps by other choices.
        key = repr(self.steps)
        if key not in self.failures:
            self.driver.begin()
            for step in self.steps:
                self.driver.take(step)
            self.failures[key] = judge(self.driver.finish()).failure
        if self.failures[key]:
            raise AssertionError(self.failures[key])


def test_hypothesis_shrinks_a_failure_and_replays_it_from_its_database(endpoint):
    target = load_target("reference+forget-keeps-node")
    database, failures = InMemoryExampleDatabase(), {}

    @seed(1)
    def machine():
        return CacheMachine(Judged(driver, failures))

    def failing_steps(*phases):
        chosen = settings(
            database=database,
            phases=phases,
            stateful_step_count=6,
            deadline=None,
            derandomize=False,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        with pytest.raises(AssertionError) as raised:
            run_state_machine_as_test(machine, settings=chosen)
        return raised.value.args[0].history.steps()

    with (
        open_lane(endpoint) as lane,
        closing(CACHE.driver(Setting(lane, target, target.features))) as driver,
    ):
        shrunk = failing_steps(Phase.generate, Phase.shrink)
        assert failing_steps(Phase.reuse) == shrunk
    first = next(each for each in failures.values() if each).history.steps()
    assert [step.do for step in shrunk[:3]] == ["add-node", "create-pod", "assume"]
    assert len(shrunk) <= 4 < len(first)
    assert not (shrunk[0].labels or shrunk[1].labels)


@pytest.mark.parametrize(
    ("machine", "more"), [(CacheMachine, set()), (SchedulerMachine, {"evict"})]
)
def test_the_rules_are_named_for_the_operations(machine, more):
    names = {rule.function.__name__ for rule in machine.setup_state().rules}
    assert {"assume", "bind_fail", "forget", "update", *more} <= names
