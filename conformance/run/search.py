"""One lane's search: replay the corpus, generate examples, and hand each failure to the triage."""

import gc
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from random import Random

from conformance.cluster.endpoint import Endpoint
from conformance.errors import HarnessError, InputError, RejectedStepError
from conformance.findings.coordination import Coordination
from conformance.findings.edits import Steps
from conformance.findings.replayer import Replayer
from conformance.history.recorder import AbandonedError
from conformance.invariants.catalogue import Failure
from conformance.machines.base import Machine
from conformance.machines.hypothesis_runner import Batch
from conformance.run.lane_work import LaneWork, lane_work, machines_of
from conformance.run.messages import Job
from conformance.run.progress import Progress
from conformance.run.shared_situations import SharedSituations
from conformance.targets.model import Target
from strategies.coverage import steer_clear
from strategies.rng import Seen
from strategies.steps import trace_file
from strategies.steps.trace import Trace

# With several machines, a lane stays with one for this many seconds, times its weight.
_TURN = 2.0
# How long one reduction may take, and how long a lane may go on reducing after a search
# that has no budget.
_REDUCTION_SECONDS, _CLOSING_SECONDS = 120.0, 240.0
_CORPUS_TRIES = 3


def search(
    endpoint: Endpoint, target: Target, job: Job, coordination: Coordination, progress: Progress
) -> None:
    """Search until the job's budget or number of examples is used up."""
    seen: Seen = Counter()
    excused = partial(steer_clear, seen)
    with lane_work(endpoint, target, job, coordination, progress, excused) as work:
        _Search(work, seen).run()


class _Search:
    """The search of one lane."""

    def __init__(self, work: LaneWork, seen: Seen) -> None:
        self._work = work
        self._job, self._triage, self._counter = work.job, work.triage, work.counter
        self._machines = machines_of(work.target, work.job)
        self._random = Random(work.job.seed)
        self._seen = seen
        self._shared = SharedSituations(work.coordination.folder, seen)
        self._reducing = 0.0

    def run(self) -> None:
        with suppress(AbandonedError):
            for file, text in self._job.corpus.items():
                self._recall(file, trace_file.loads(text))
            self._generate()
        self._work.stoppable = False
        with suppress(AbandonedError):
            with suppress(HarnessError):
                self._work.lane.clear()
            share = _CLOSING_SECONDS / max(len(self._triage.unreduced), 1)
            while self._triage.unreduced and self._work.left > 0:
                self._reduce_next(min(_REDUCTION_SECONDS, share))

    def _recall(self, file: str, trace: Trace) -> None:
        """A saved trace is judged by what it was judged by then, as far as this run judges that."""
        machine = next(each for each in self._machines if each.name == trace.machine)
        features = self._job.features & frozenset(trace.features or self._job.features)
        earlier: list[Steps] = [*trace.earlier]
        failing = len(self._triage.unreduced)
        with self._triage.driving(machine, features=features) as replayer:
            for _ in range(_CORPUS_TRIES):
                try:
                    for result in replayer.results(trace.steps, earlier, fresh=bool(earlier)):
                        self._counter.corpus_example(result)
                        self._judged(result.failure)
                        if len(self._triage.unreduced) > failing:
                            return
                except RejectedStepError as error:
                    fix = "mend it, or move it out of the --corpus folder"
                    raise InputError(f"{file}: {self._work.plain(error)} ({fix})") from None
                except HarnessError as error:
                    replayer.recover()
                    self._work.progress.warn(f"{file} was inconclusive: {self._work.plain(error)}")
                    continue
                if result.failure or replayer.driver.cut_short:
                    return

    def _generate(self) -> None:
        """Lanes start on different machines, so that even a short run has each of them."""
        turn = self._job.lane
        while self._wanted():
            self._take_turn(self._machines[turn % len(self._machines)])
            turn += 1
            if self._reduction_is_due():
                self._reduce_next(_REDUCTION_SECONDS)

    def _wanted(self) -> bool:
        job, counter = self._job, self._counter
        enough = job.examples is not None and counter.stats.examples >= job.examples
        late = job.budget is not None and counter.elapsed >= job.budget
        return not (enough or late or self._work.coordination.stopped)

    def _take_turn(self, machine: Machine) -> None:
        counter, job, turns = self._counter, self._job, len(self._machines)
        with self._triage.driving(machine) as replayer:
            counter.start()
            end = counter.elapsed + _TURN * machine.weight if turns > 1 else math.inf
            most = counter.stats.examples + (job.examples / turns if job.examples else math.inf)

            def wanted() -> bool:
                stays = counter.elapsed < end and counter.stats.examples < most
                return stays and not self._reduction_is_due() and self._wanted()

            while wanted():
                self._draw(machine, replayer, wanted)

    def _draw(self, machine: Machine, replayer: Replayer, wanted: Callable[[], bool]) -> None:
        seed, ended = self._random.getrandbits(64), partial(self._ended, machine, replayer)
        Batch(machine, replayer.driver, self._job.features, self._seen, seed, wanted, ended).run()
        # A batch leaves cycles, which are too old by now for the collections that come unasked.
        gc.collect()

    def _ended(
        self, machine: Machine, replayer: Replayer, steps: int, error: Exception | None
    ) -> None:
        """One failure of the cluster costs an example. One that lasts ends the search."""
        try:
            if error:
                raise error
            result = replayer.finish()
        except HarnessError as problem:
            replayer.recover()
            self._counter.inconclusive(steps, self._work.plain(problem))
            return self._judged(None)
        self._counter.example(machine, result, replayer.driver.cut_short)
        self._shared.exchange(self._counter.reached())
        return self._judged(result.failure)

    def _judged(self, failure: Failure | None) -> None:
        self._work.progress.stats(self._counter.stats)
        if failure:
            self._triage.take(failure)
        if self._job.fail_fast and self._triage.unreduced:
            self._work.coordination.stop()

    def _reduction_is_due(self) -> bool:
        """Reduction takes a third of a lane's search at most, unless the time is running out."""
        waiting = len(self._triage.unreduced)
        affordable = self._reducing + _REDUCTION_SECONDS < self._counter.elapsed / 3
        return bool(waiting) and (affordable or self._work.left < waiting * _REDUCTION_SECONDS)

    def _reduce_next(self, seconds: float) -> None:
        began, stoppable = time.monotonic(), self._work.stoppable
        self._work.stoppable = False
        left = self._work.left - self._triage.confirming_seconds()
        self._triage.reduce_next(max(min(seconds, left), 0.01))
        self._work.stoppable = stoppable
        self._reducing += time.monotonic() - began
