"""Lets Hypothesis generate a batch of examples for one machine."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, cast
from unittest.mock import patch

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants
from hypothesis.stateful import run_state_machine_as_test

from conformance.drivers.driver import Driver
from conformance.machines.base import Machine
from strategies.features import Features
from strategies.rng import Rng, SeededRng, Seen
from strategies.steps import Step
from strategies.steps.trace import AnyStep

# From its tenth example on, Hypothesis mostly mutates the last one: a lane would then stay with one
# set of features for a minute.
_BATCH = 9
# Each batch opens with the simplest example, which is the same every time.
_PASSED_OVER = 1


@dataclass
class Batch:
    """A few examples of one machine, from one seed.

    `wanted` says whether to run one more example, and `ended` is given its step count and error.

    A clock in a precondition would make Hypothesis's draws inconsistent, so once no more examples
    are wanted the rules still draw, but do nothing. For the same reason nothing is raised through
    it: a failure that does not recur would be reported as flaky.
    """

    machine: Machine
    driver: Driver
    features: Features
    seen: Seen
    seed: int
    wanted: Callable[[], bool]
    ended: Callable[[int, Exception | None], None]
    areas: dict[int, Features] = field(default_factory=dict)
    count: int = 0
    failure: Exception | None = None

    def run(self) -> None:
        settings = hypothesis.settings(
            max_examples=_BATCH,
            stateful_step_count=self.machine.length,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            derandomize=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        factory = hypothesis.seed(self.seed)(lambda: self.machine.rules(_Example(self)))
        # Hypothesis would parse all of our source for numbers to try, which takes each lane seconds
        # and makes a seed's examples depend on unrelated code. It has no setting for that.
        with patch.object(providers, "_get_local_constants", Constants, create=True):
            run_state_machine_as_test(factory, settings=settings)  # type: ignore[arg-type]
        if self.failure:
            raise self.failure


class _Example:
    def __init__(self, batch: Batch) -> None:
        self.driver: Any = batch.driver
        self.vocabulary = batch.machine.vocabulary(batch.features)
        self.seen = batch.seen
        self.areas = batch.areas
        self._batch = batch
        self._taken: list[AnyStep] = []
        self._error: Exception | None = None
        self._begun = batch.count >= _PASSED_OVER and not batch.failure and batch.wanted()
        batch.count += 1
        if self._begun:
            self._guarded(self.driver.begin)

    def rng(self, seed: int) -> Rng:
        """Hypothesis often repeats a draw from one example to the next; an Rng should not."""
        return SeededRng(f"{self._batch.seed}/{self._batch.count}/{seed}")

    def play(self, steps: Iterable[Step]) -> None:
        self._guarded(lambda: self._take(cast(Iterable[AnyStep], steps)))

    def close(self) -> None:
        if self._begun:
            try:
                self._batch.ended(len(self._taken), self._error)
            except Exception as error:
                self._batch.failure = error

    def _take(self, steps: Iterable[AnyStep]) -> None:
        left = iter(steps)
        while self._live and (step := next(left, None)):
            if self.driver.take(step):
                self._taken.append(step)

    @property
    def _live(self) -> bool:
        return self._begun and self._error is None and not self.driver.over

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            self._error = error
