"""The baseline: another target, on which a failure may turn out to be inherited."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import cycle, islice

from conformance.cluster.endpoint import Endpoint
from conformance.drivers.driver import Setting
from conformance.errors import HarnessError, SubjectError
from conformance.findings.replayer import Replayer, Sighting
from conformance.findings.ties import without_ties
from conformance.invariants.catalogue import Failure, applicable
from conformance.lane.lane import Lane, open_lane
from conformance.machines.catalogue import machines_for
from conformance.targets.model import Target
from conformance.targets.rule import rule_in_force
from strategies.features import Features
from strategies.steps.features_used import features_used


@dataclass(frozen=True)
class BaselineResult:
    """Whether a failure is `inherited`. If it is not, `note` says how the baseline fared."""

    inherited: bool
    note: str = ""


class Baseline:
    """Runs a target in a lane of its own, which it opens at its first use.

    `abandoned` is asked while that lane waits.
    """

    def __init__(
        self, endpoint: Endpoint, target: Target, run: str, abandoned: Callable[[], bool]
    ) -> None:
        self.target = target
        self._endpoint = endpoint
        self._run = run
        self._abandoned = abandoned
        self._opened = ExitStack()
        self._current: tuple[tuple[str, Features], Lane, Replayer] | None = None

    def close(self) -> None:
        self._current = None
        self._opened.close()

    @rule_in_force(None)
    def check_start(self, machines: list[str]) -> None:
        """Raise a SubjectError unless it does one plain job for one of these machines."""
        offered = [each.name for each in machines_for(self.target) if each.name in machines]
        if not offered:
            raise SubjectError(
                f"the baseline {self.target.label} can run none of {', '.join(machines)}"
            )
        self._replayer(offered[0], self.target.features)

    @rule_in_force(None)
    def compare(self, sighting: Sighting, tries: int) -> BaselineResult:
        """Replay a failure's steps until the baseline fails in the same way, or `tries` times."""
        failure, label = sighting.failure, self.target.label
        if reason := self._unfit(sighting):
            return BaselineResult(False, f"the baseline {label} could not be judged: {reason}")
        features = failure.history.features & self.target.features
        replayer = self._replayer(failure.history.machine, features)
        passed = 0
        # The baseline breaks ties between nodes in its own way, so every other try leaves it none.
        for steps in islice(cycle((without_ties(failure), sighting.steps)), tries):
            try:
                result = replayer.run(steps, fresh=False)
            except HarnessError:
                replayer.recover()
                continue
            if result.failure:
                replayer.driver.renew()
                if result.failure.key == failure.key:
                    return BaselineResult(True)
            passed += result.failure is None or result.failure.non_fatal
        if not passed:
            problem = "each replay failed in another way, or was inconclusive"
            return BaselineResult(False, f"the baseline {label} could not be judged: {problem}")
        return BaselineResult(False, f"the baseline {label} passed {passed} of {tries} replays")

    def _unfit(self, sighting: Sighting) -> str | None:
        failure = sighting.failure
        if failure.history.machine not in (each.name for each in machines_for(self.target)):
            return f"it cannot run the machine {failure.history.machine}"
        lacking = (features_used(sighting.steps) | _needs(failure)) - self.target.features
        return f"it does not declare {', '.join(sorted(lacking))}" if lacking else None

    def _replayer(self, name: str, features: Features) -> Replayer:
        if self._current is None or self._current[0] != (name, features):
            self.close()
            lane = self._opened.enter_context(open_lane(self._endpoint, self._run))
            lane.recorder.abandoned = self._abandoned
            machine = next(each for each in machines_for(self.target) if each.name == name)
            try:
                driver = machine.driver(Setting(lane, self.target, features))
            except SubjectError as error:
                raise SubjectError(f"the baseline did not start: {error}") from None
            self._opened.enter_context(closing(driver))
            self._current = (name, features), lane, Replayer(driver, lane.clear)
        return self._current[2]


def _needs(failure: Failure) -> Features:
    return next(each.needs for each in applicable(failure.history) if each.id == failure.invariant)
