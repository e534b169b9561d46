"""From a breach to a finding: confirm it, save it, reduce it, and count how often it recurs."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from conformance.drivers.driver import Driver, Setting
from conformance.errors import HarnessError, RejectedStepError
from conformance.findings import explanation
from conformance.findings.reducer import Steps, reduce, steps_of
from conformance.history import file as history_file
from conformance.invariants.catalogue import CheckResult, Failure, judge
from conformance.machines.base import Machine
from reports.model import Evidence, Finding, Reproduced
from strategies.steps import trace_file
from strategies.steps.trace import Trace

# Ties between nodes are broken at random, so one replay that passes shows little.
TRIES = 5
# Multiples of the usual patience.
CONFIRMING, EXCUSING, REDUCING = 4.0, 1.2, 0.6
REDUCTION_SECONDS = 120.0
COUNTING_SECONDS = 20.0


@dataclass(frozen=True)
class Candidate:
    """A breach, with the subject's log and how its steps have fared on fresh processes."""

    failure: Failure
    log: str
    failed: int = 0
    of: int = 0


class Triage:
    def __init__(self, setting: Setting, machine: Machine, driver: Driver) -> None:
        self._setting = setting
        self.machine = machine
        self._driver = driver

    def run(self, steps: Steps, patience: float = 1.0, fresh: bool = True) -> CheckResult:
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
        self, case: Candidate, excuse: Callable[[str, str], bool] = lambda invariant, cause: False
    ) -> Candidate | None:
        """Replay until it fails again. A timed breach that never does is no finding.

        The finding is the replay's: on a fresh process, nothing is left over to mislead its cause.
        One that has an `excuse` fails no run, and so is given less of the search's time.
        """
        timed, key = case.failure.violation.timed, case.failure.key
        patience = (EXCUSING if excuse(*key) else CONFIRMING) if timed else 1.0
        for attempt in range(1, TRIES + 1):
            found = self._attempt(steps_of(case.failure), patience)
            if found and (found.key == key or patience == CONFIRMING):
                return Candidate(found, self._driver.log(), 1, attempt)
        return None if timed else Candidate(case.failure, case.log, 0, TRIES)

    def reduce(self, case: Candidate, seconds: float) -> Candidate:
        """The shortest trace found in time, if it fails as surely as the one that it came from."""
        key, end = case.failure.key, time.monotonic() + seconds

        def fails(steps: Steps) -> Failure | None:
            found = self._attempt(steps, REDUCING, fresh=False)
            return found if found and found.key == key else None

        best = reduce(case.failure, fails, lambda: time.monotonic() < end)
        confirmed = self.confirm(Candidate(best, case.log)) if best is not case.failure else None
        return (
            confirmed if confirmed and confirmed.failed and confirmed.failure.key == key else case
        )

    def count(self, case: Candidate) -> Candidate:
        failed, of, end = case.failed, case.of, time.monotonic() + COUNTING_SECONDS
        while of < TRIES and time.monotonic() < end:
            found = self._attempt(steps_of(case.failure), REDUCING)
            failed, of = failed + bool(found and found.key == case.failure.key), of + 1
        return Candidate(case.failure, case.log, failed, of)

    def evidence(self, case: Candidate, found_after: float) -> Evidence:
        failure, violation = case.failure, case.failure.violation
        trace = Trace(
            tuple(steps_of(failure)),
            self.machine.name,
            self._setting.target.spec,
            tuple(sorted(failure.history.features)),
            *failure.key,
        )
        finding = Finding(
            invariant=failure.invariant,
            cause=violation.cause,
            level=self.machine.level,
            steps=len(trace.steps),
            reproduced=Reproduced(failed=case.failed, of=case.of),
            found_after=round(found_after, 1),
            expected=violation.expected,
            observed=violation.observed,
            story=explanation.step_lines(failure),
            timeline=explanation.marks(failure),
            usage=explanation.usage(failure),
        )
        history = history_file.dumps(failure.history)
        return Evidence(
            finding=finding, trace=trace_file.dumps(trace), history=history, log=case.log
        )

    def _attempt(self, steps: Steps, patience: float, fresh: bool = True) -> Failure | None:
        try:
            return self.run(steps, patience, fresh).failure
        except RejectedStepError:
            return None
        except HarnessError:
            self._setting.lane.clear()  # This raises in its turn if the cluster is gone.
            return None
