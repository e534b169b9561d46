"""Runs examples on one subject, judges them, and remembers what its process has been through."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from conformance.drivers.driver import Driver
from conformance.errors import HarnessError
from conformance.findings.edits import Steps
from conformance.history import History
from conformance.history.entries import Restarted, Waited
from conformance.invariants.catalogue import CheckResult, Failure, judge
from strategies.steps.trace import AnyStep

# The multiple of the usual patience with which a violation that rests on time has to stand.
CONFIRMING = 4.0
# How much of a process's life a trace keeps.
_LIFE_EXAMPLES, _LIFE_STEPS = 100, 900


@dataclass(frozen=True)
class Sighting:
    """A failure with its log, and the examples that the same process had run before it.

    Its steps have `failed` again in so many `of` the replays on a fresh process.
    """

    failure: Failure
    log: str = ""
    earlier: tuple[Steps, ...] = ()
    patience: float = 1.0
    failed: int = 0
    of: int = 0

    @property
    def steps(self) -> list[AnyStep]:
        return self.failure.steps

    @property
    def proven(self) -> bool:
        return not self.failure.violation.timed

    @property
    def stuck(self) -> bool:
        """Whether it is a deadline that passed."""
        return isinstance(self.failure.history.entries[self.failure.violation.position], Waited)

    @property
    def stands(self) -> bool:
        """Whether it is proven, or has had all the patience that it is owed."""
        if self.proven or self.patience >= CONFIRMING:
            return True
        *earlier, last = self.failure.history.entries[: self.failure.violation.position + 1]
        return isinstance(last, Waited) and any(
            isinstance(each, Waited) and each.expired and each.seconds < last.seconds
            for each in earlier
        )


class Replayer:
    """Runs traces on a driver. `clear` empties the lane after an example that broke off."""

    def __init__(self, driver: Driver, clear: Callable[[], None]) -> None:
        self.driver = driver
        self._clear = clear
        self._past: deque[Steps] = deque(maxlen=_LIFE_EXAMPLES)
        self._latest: History | None = None

    def run(self, steps: Steps, patience: float = 1.0, *, fresh: bool = True) -> CheckResult:
        if fresh:
            self.driver.renew()
        self.driver.begin(patience)
        try:
            for step in steps:
                self.driver.take(step)
        except Exception:
            self.recover()
            raise
        return self.finish()

    def results(
        self, steps: Steps, earlier: list[Steps], patience: float = 1.0, *, fresh: bool = True
    ) -> Iterator[CheckResult]:
        """The result of each of the `earlier` examples that fails, and last that of the steps.

        One that fails is taken out of the list, and what follows it goes to a fresh process.
        The steps are run only by a process that has had all the others, and passed them.
        """
        if fresh:
            self.driver.renew()
        while True:
            given = tuple(earlier)
            for example in given:
                result = self.run(example, patience, fresh=False)
                if result.failure and not result.failure.non_fatal:
                    earlier.remove(example)
                    yield result
                    self.driver.renew()
            if len(earlier) == len(given):
                break
            self.driver.renew()
        yield self.run(steps, patience, fresh=False)

    def attempt(
        self,
        steps: Steps,
        sought: Callable[[Sighting], bool],
        patience: float = 1.0,
        *,
        fresh: bool = True,
        earlier: Sequence[Steps] = (),
    ) -> Sighting | None:
        """The first failure that is `sought`. A replay that the cluster spoils has none."""
        try:
            for result in self.results(steps, list(earlier), patience, fresh=fresh):
                if result.failure and sought(found := self.sighting(result.failure, patience)):
                    return found
        except HarnessError:
            self.recover()
        return None

    def finish(self) -> CheckResult:
        history = self._latest = self.driver.finish()
        self._past.append(history.steps())
        return judge(history)

    def sighting(self, failure: Failure, patience: float = 1.0) -> Sighting:
        """A failure of the latest example, finished or not, with what else is known of that."""
        restarts = (at for at, _ in failure.history.each(Restarted))
        age = (
            0
            if any(at < failure.violation.position for at in restarts)
            else self.driver.process_age
        )
        past = list(self._past)[: -1 if failure.history is self._latest else None]
        life = past[max(len(past) - age, 0) :]
        while sum(map(len, life)) > _LIFE_STEPS:
            del life[0]
        return Sighting(failure, self.driver.log(), tuple(life), patience)

    def recover(self) -> None:
        """Get ready for another example. This raises in its turn if the cluster is gone."""
        self.driver.renew()
        self._clear()
