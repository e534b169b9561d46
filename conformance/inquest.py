"""From a breach to a finding: confirm it, save it, reduce it, and count how often it recurs."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from conformance import story
from conformance.errors import HarnessError, RejectedStepError
from conformance.history import file as history_file
from conformance.invariants.catalogue import Breach, Judgement, judge
from conformance.machines.base import Machine, Setting
from conformance.machines.driver import Driver
from conformance.reducer import Steps, reduce, steps_of
from reports.model import Evidence, Finding, Reproduced
from strategies import trace_file
from strategies.trace import Trace

# Ties between nodes are broken at random, so one replay that passes shows little.
TRIES = 5
# Multiples of the usual patience.
CONFIRMING, EXCUSING, REDUCING = 4.0, 1.2, 0.6
REDUCTION_SECONDS = 120.0
COUNTING_SECONDS = 20.0


@dataclass(frozen=True)
class Case:
    """A breach, with the subject's log and how its steps have fared on fresh processes."""

    breach: Breach
    log: str
    failed: int = 0
    of: int = 0


class Inquest:
    def __init__(self, setting: Setting, machine: Machine, driver: Driver) -> None:
        self._setting = setting
        self.machine = machine
        self._driver = driver

    def run(self, steps: Steps, patience: float = 1.0, fresh: bool = True) -> Judgement:
        driver = self._driver
        if fresh:
            driver.renew()
        driver.begin(patience)
        try:
            for step in steps:
                driver.take(step)
        except BaseException:
            driver.renew()
            self._setting.lane.clear()
            raise
        return judge(driver.finish())

    def confirm(
        self, case: Case, excuse: Callable[[str, str], bool] = lambda invariant, cause: False
    ) -> Case | None:
        """Replay until it fails again. A timed breach that never does is no finding.

        The finding is the replay's: on a fresh process, nothing is left over to mislead its cause.
        One that has an `excuse` fails no run, and so is given less of the search's time.
        """
        timed, key = case.breach.violation.timed, case.breach.key
        patience = (EXCUSING if excuse(*key) else CONFIRMING) if timed else 1.0
        for attempt in range(1, TRIES + 1):
            found = self._attempt(steps_of(case.breach), patience)
            if found and (found.key == key or patience == CONFIRMING):
                return Case(found, self._driver.log(), 1, attempt)
        return None if timed else Case(case.breach, case.log, 0, TRIES)

    def reduce(self, case: Case, seconds: float) -> Case:
        """The shortest trace found in time, if it fails as surely as the one that it came from."""
        key, end = case.breach.key, time.monotonic() + seconds

        def fails(steps: Steps) -> Breach | None:
            found = self._attempt(steps, REDUCING, fresh=False)
            return found if found and found.key == key else None

        best = reduce(case.breach, fails, lambda: time.monotonic() < end)
        confirmed = self.confirm(Case(best, case.log)) if best is not case.breach else None
        return confirmed if confirmed and confirmed.failed and confirmed.breach.key == key else case

    def count(self, case: Case) -> Case:
        failed, of, end = case.failed, case.of, time.monotonic() + COUNTING_SECONDS
        while of < TRIES and time.monotonic() < end:
            found = self._attempt(steps_of(case.breach), REDUCING)
            failed, of = failed + bool(found and found.key == case.breach.key), of + 1
        return Case(case.breach, case.log, failed, of)

    def evidence(self, case: Case, found_after: float) -> Evidence:
        breach, violation = case.breach, case.breach.violation
        trace = Trace(
            tuple(steps_of(breach)),
            self.machine.name,
            self._setting.target.spec,
            tuple(sorted(breach.history.features)),
            *breach.key,
        )
        finding = Finding(
            invariant=breach.invariant,
            cause=violation.cause,
            level=self.machine.level,
            steps=len(trace.steps),
            reproduced=Reproduced(failed=case.failed, of=case.of),
            found_after=round(found_after, 1),
            expected=violation.expected,
            observed=violation.observed,
            story=story.step_lines(breach),
            timeline=story.marks(breach),
            usage=story.usage(breach),
        )
        history = history_file.dumps(breach.history)
        return Evidence(
            finding=finding, trace=trace_file.dumps(trace), history=history, log=case.log
        )

    def _attempt(self, steps: Steps, patience: float, fresh: bool = True) -> Breach | None:
        try:
            return self.run(steps, patience, fresh).breach
        except RejectedStepError:
            return None
        except HarnessError:
            self._setting.lane.clear()  # This raises in its turn if the cluster is gone.
            return None
