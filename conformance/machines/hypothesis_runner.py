"""Lets Hypothesis generate a batch of examples for one machine."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.stateful import run_state_machine_as_test

from conformance.drivers.driver import Driver
from conformance.machines.base import Machine
from strategies.dice import Dice
from strategies.features import Features
from strategies.steps.trace import AnyStep

# From its tenth example on, Hypothesis mostly mutates the last one: a lane would then stay with one
# set of features for a minute.
_BATCH = 9
# Each batch opens with the simplest example, which is the same every time.
_PASSED_OVER = 1


@dataclass
class Batch:
    """`wanted` says whether to run one more example; `ended` is given its step count or error.

    A clock in a precondition would make Hypothesis's draws inconsistent, so once no more examples
    are wanted the rules still draw, but do nothing. For the same reason nothing is raised through
    it: a failure that does not recur would be reported as flaky.
    """

    machine: Machine
    driver: Driver
    features: Features
    seen: Counter[Hashable]
    seed: int
    wanted: Callable[[], bool]
    ended: Callable[[int, Exception | None], None]
    count: int = 0
    failure: Exception | None = None

    def run(self) -> None:
        settings = hypothesis.settings(
            max_examples=_BATCH,
            stateful_step_count=self.machine.episodes + 1,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            derandomize=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        factory = hypothesis.seed(self.seed)(lambda: self.machine.rules(_Example(self)))
        run_state_machine_as_test(factory, settings=settings)  # type: ignore[arg-type]
        if self.failure:
            raise self.failure


class _Example:
    def __init__(self, batch: Batch) -> None:
        self.driver: Any = batch.driver
        self.features = batch.features
        self.seen = batch.seen
        self._batch = batch
        self._steps = 0
        self._error: Exception | None = None
        self._begun = batch.count >= _PASSED_OVER and not batch.failure and batch.wanted()
        batch.count += 1
        if self._begun:
            self._guarded(self.driver.begin)

    def dice(self, seed: int) -> Dice:
        """Hypothesis often repeats a draw from one example to the next; the dice should not."""
        return Dice(f"{self._batch.seed}/{self._batch.count}/{seed}")

    @property
    def live(self) -> bool:
        return self._begun and self._error is None and not self.driver.over

    def take(self, step: AnyStep) -> None:
        self._steps += bool(self._guarded(lambda: self.driver.take(step)))

    def close(self) -> None:
        if self._begun:
            try:
                self._batch.ended(self._steps, self._error)
            except Exception as error:
                self._batch.failure = error

    def _guarded(self, action: Callable[[], object]) -> object:
        try:
            return action()
        except Exception as error:
            self._error = error
            return None
