"""One lane's search: replay the corpus, generate examples, and follow up each new breach."""

import re
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from random import Random
from typing import Protocol

from conformance.cluster.endpoint import Endpoint
from conformance.drivers.driver import Driver, Setting
from conformance.errors import HarnessError
from conformance.findings.triage import REDUCTION_SECONDS, TRIES, Candidate, Triage
from conformance.history import History
from conformance.history.recorder import AbandonedError
from conformance.invariants.catalogue import Failure, judge
from conformance.lane.lane import Lane, open_lane
from conformance.machines.base import Machine
from conformance.machines.catalogue import machines_for
from conformance.machines.hypothesis_runner import Batch
from conformance.run.coordination import Coordination
from conformance.run.stats import StatsCounter
from conformance.targets.model import Target
from reports.model import Evidence, Level, Stats
from strategies.features import Features
from strategies.steps.trace import Trace

# With several machines, a lane stays with one for this many seconds, times its weight.
_TURN = 2.0
# How long a lane may go on reducing once its search is over.
_CLOSING_SECONDS = 240.0


@dataclass(frozen=True)
class Plan:
    """The search ends after `budget` seconds or `examples` examples.

    `excuse(invariant, cause)` says that a finding is known, and so not worth reducing.
    """

    features: Features
    seed: int
    budget: float
    run: str = "lane"
    level: Level | None = None
    machines: tuple[str, ...] | None = None
    examples: int | None = None
    fail_fast: bool = False
    excuse: Callable[[str, str], bool] = lambda invariant, cause: False
    corpus: tuple[Trace, ...] = ()


class Listener(Protocol):
    def progress(self, stats: Stats) -> None: ...

    def found(self, evidence: Evidence) -> None:
        """Called when a finding is confirmed, and again when it is reduced."""


def search(
    endpoint: Endpoint, target: Target, plan: Plan, coordination: Coordination, listener: Listener
) -> None:
    machines = [
        each
        for each in machines_for(target, plan.level)
        if plan.machines is None or each.name in plan.machines
    ]
    machines = [each for each in machines if each.needs <= plan.features] or machines
    with open_lane(endpoint, plan.run) as lane:
        _Search(lane, target, plan, coordination, listener).run(machines)


def replay(
    endpoint: Endpoint, target: Target, trace: Trace, plan: Plan, listener: Listener
) -> None:
    """Run a trace several times, each on a fresh process, and report what it breaks."""
    machine = next(each for each in machines_for(target) if each.name == trace.machine)
    with open_lane(endpoint, plan.run) as lane:
        setting = Setting(lane, target, plan.features)
        with _driving(machine, setting) as driver:
            triage, tally = Triage(setting, machine, driver), StatsCounter()
            for _ in range(TRIES):
                result = triage.run(trace.steps)
                history = result.history
                tally.example(len(history.steps()), result, machine.survey(history))
                if failure := result.failure:
                    if case := triage.confirm(Candidate(failure, driver.log())):
                        listener.progress(tally.stats)
                        listener.found(triage.evidence(triage.count(case), tally.stats.seconds))
                        return
                    tally.inconclusive(_unconfirmed(failure))
                listener.progress(tally.stats)


@contextmanager
def _driving(machine: Machine, setting: Setting) -> Iterator[Driver]:
    driver = machine.driver(setting)
    try:
        yield driver
    finally:
        driver.close()


def _unconfirmed(failure: Failure) -> str:
    return f"{failure.invariant} ({failure.violation.cause}) did not fail again with more patience"


class _Search:
    def __init__(
        self, lane: Lane, target: Target, plan: Plan, coordination: Coordination, listener: Listener
    ) -> None:
        self._lane = lane
        self._plan = plan
        self._coordination = coordination
        self._listener = listener
        self._setting = Setting(lane, target, plan.features, self._already_reported)
        self._random = Random(plan.seed)
        self._seen: Counter[Hashable] = Counter()
        self._tally: StatsCounter | None = None
        self._level = ""
        self._generating = False
        self._unreduced: list[tuple[Machine, Candidate, float]] = []
        self._reducing = 0.0

    @property
    def tally(self) -> StatsCounter:
        """Made at its first use, so that the budget starts once a subject has."""
        self._tally = self._tally or StatsCounter()
        return self._tally

    def run(self, machines: Sequence[Machine]) -> None:
        with suppress(AbandonedError):
            self._search(machines)
        self._heed(lambda: False)
        with suppress(HarnessError):
            self._lane.clear()
        share = min(REDUCTION_SECONDS, _CLOSING_SECONDS / max(len(self._unreduced), 1))
        while self._unreduced:
            self._reduce_one(share)

    def _search(self, machines: Sequence[Machine]) -> None:
        self._heed(lambda: self._coordination.stopped)
        for trace in self._plan.corpus:
            for machine in (each for each in machines if each.name == trace.machine):
                self._recall(machine, trace)
        turn = self._random.randrange(len(machines))
        while self._tally is None or self._wanted():
            self._take_turn(machines[turn % len(machines)], alone=len(machines) == 1)
            turn += 1
            if self._reduction_is_due():
                self._reduce_one(REDUCTION_SECONDS)

    def _heed(self, abandoned: Callable[[], bool]) -> None:
        self._lane.recorder.abandoned = abandoned

    def _wanted(self) -> bool:
        plan, tally = self._plan, self.tally
        enough = plan.examples is not None and tally.stats.examples >= plan.examples
        return not (enough or tally.elapsed >= plan.budget or self._coordination.stopped)

    def _already_reported(self, invariant: str, cause: str) -> bool:
        return self._generating and self._coordination.claimed(*self._topic(invariant, cause))

    def _topic(self, invariant: str, cause: str) -> tuple[str, str, str]:
        """What is followed up once in a run: a cause, or all that one known issue covers."""
        parts = cause.split("/")
        prefixes = ("/".join(parts[:length]) for length in range(1, len(parts)))
        known = next((each for each in prefixes if self._plan.excuse(invariant, each)), cause)
        return self._level, invariant, known

    def _recall(self, machine: Machine, trace: Trace) -> None:
        """A saved trace is judged by what it was judged by then, as far as this run judges that."""
        features = self._plan.features & frozenset(trace.features or self._plan.features)
        setting = replace(self._setting, features=features)
        with _driving(machine, setting) as driver:
            triage, self._level = Triage(setting, machine, driver), machine.level
            for _ in range(3):
                try:
                    history = triage.run(trace.steps, fresh=False).history
                except HarnessError as error:
                    return self._lost(0, error, driver)
                if self._judge(machine, triage, driver, history, len(history.steps())):
                    break
        return None

    def _take_turn(self, machine: Machine, alone: bool) -> None:
        with _driving(machine, self._setting) as driver:
            triage, self._level = Triage(self._setting, machine, driver), machine.level
            end = self.tally.elapsed + _TURN * machine.weight

            def wanted() -> bool:
                stays = (alone or self.tally.elapsed < end) and not self._reduction_is_due()
                self._generating = stays and self._wanted()
                return self._generating

            def ended(steps: int, error: Exception | None) -> None:
                try:
                    if error:
                        raise error
                    history = driver.finish()
                except HarnessError as problem:
                    return self._lost(steps, problem, driver)
                finally:
                    self._generating = False
                self._judge(machine, triage, driver, history, steps)
                return None

            while wanted():
                seed = self._random.getrandbits(64)
                Batch(machine, driver, self._plan.features, self._seen, seed, wanted, ended).run()

    def _lost(self, steps: int, error: HarnessError, driver: Driver) -> None:
        """One failure of the cluster costs an example. One that lasts ends the search."""
        driver.renew()
        self._lane.clear()
        self.tally.unjudged(steps, re.sub(rf"{self._lane.names.lane}-(\d+-)?", "", str(error)))
        self._listener.progress(self.tally.stats)

    def _judge(
        self, machine: Machine, triage: Triage, driver: Driver, history: History, steps: int
    ) -> Failure | None:
        result = judge(history)
        self.tally.example(steps, result, machine.survey(history))
        self._listener.progress(self.tally.stats)
        failure = result.failure
        if failure and self._coordination.claim(*self._topic(*failure.key)):
            self._follow_up(triage, Candidate(failure, driver.log()))
            driver.renew()
        return failure

    def _follow_up(self, triage: Triage, suspect: Candidate) -> None:
        coordination, topic, found_after = (
            self._coordination,
            self._topic(*suspect.failure.key),
            self.tally.elapsed,
        )
        case = triage.confirm(suspect, self._plan.excuse)
        if case is None or self._topic(*case.failure.key) != topic:
            coordination.disclaim(*topic)
        if case is None:
            self.tally.inconclusive(_unconfirmed(suspect.failure))
            self._listener.progress(self.tally.stats)
            return
        if (found := self._topic(*case.failure.key)) != topic and not coordination.claim(*found):
            return
        self._listener.found(triage.evidence(case, found_after))
        if not self._plan.excuse(*case.failure.key):
            self._unreduced.append((triage.machine, case, found_after))
            if self._plan.fail_fast:
                coordination.stop()

    def _reduction_is_due(self) -> bool:
        """Reduction takes at most a third of a lane's search. What is left waits for its end."""
        return bool(self._unreduced) and self._reducing + REDUCTION_SECONDS < self.tally.elapsed / 3

    def _reduce_one(self, seconds: float) -> None:
        machine, case, found_after = self._unreduced.pop(0)
        setting = replace(self._setting, features=case.failure.history.features)
        began = time.monotonic()
        self._heed(lambda: False)
        with _driving(machine, setting) as driver:
            triage = Triage(setting, machine, driver)
            reduced = triage.count(triage.reduce(case, seconds))
            self._listener.found(triage.evidence(reduced, found_after))
        self._heed(lambda: self._coordination.stopped)
        self._reducing += time.monotonic() - began
