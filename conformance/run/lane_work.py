"""What a search and a replay both set up: a lane, a baseline, and the follow-up of violations."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from conformance.cluster.endpoint import Endpoint
from conformance.drivers.driver import Setting
from conformance.errors import InputError
from conformance.findings.baseline import Baseline
from conformance.findings.coordination import Coordination
from conformance.findings.triage import Triage
from conformance.findings.waivers import Waivers
from conformance.lane.lane import Lane, open_lane
from conformance.lane.releases import needs_release, unserved
from conformance.machines.catalogue import Machine, machines_for
from conformance.run.messages import Job
from conformance.run.progress import Progress
from conformance.run.stats import StatsCounter
from conformance.targets.loading import load_target
from conformance.targets.model import Target
from conformance.targets.rule import load_rule, rule_in_force
from strategies.features import Features

# A run ends within a minute of its budget. That is for starting up and for overtime, but for what
# it takes to start the subject and to stop. A very slow start must still leave time to confirm.
_START_AND_OVERTIME, _LEAST_OVERTIME = 46.0, 22.0


@dataclass
class LaneWork:
    """One lane at work on a job. While it is `stoppable`, the end of the search ends its waits.

    Whatever it is doing, they end when it has no time `left`, of its budget and its `overtime`.
    """

    job: Job
    target: Target
    lane: Lane
    triage: Triage
    counter: StatsCounter
    coordination: Coordination
    progress: Progress
    overtime: float
    stoppable: bool = True

    @property
    def left(self) -> float:
        budget = self.job.budget
        return math.inf if budget is None else budget + self.overtime - self.counter.elapsed

    def plain(self, error: Exception) -> str:
        """An error's message, with the short names of the steps."""
        return re.sub(rf"{self.lane.names.lane}-(\d+-)?", "", str(error))


@contextmanager
def lane_work(
    endpoint: Endpoint,
    target: Target,
    job: Job,
    coordination: Coordination,
    progress: Progress,
    excused: Callable[[str], None] = lambda symptom: None,
) -> Iterator[LaneWork]:
    """`excused` is told each symptom that a known issue or the baseline has accounted for."""

    def abandoned() -> bool:
        progress.pulse()
        return (work.stoppable and coordination.stopped) or work.left <= 0

    job = job.model_copy(update={"features": _served(target, job, endpoint.version, progress)})
    with ExitStack() as opened:
        opened.enter_context(rule_in_force(load_rule(target)))
        lane, baseline = opened.enter_context(open_lane(endpoint, job.run)), None
        if job.baseline:
            other = load_target(job.baseline, job.baseline_variables)
            baseline = opened.enter_context(closing(Baseline(endpoint, other, job.run, abandoned)))
        counter, waivers = StatsCounter(), Waivers.of(target, job.strict, job.today)
        setting = Setting(lane, target, job.features)
        triage = Triage(
            setting, waivers, baseline, coordination, progress, lambda: counter.elapsed, excused
        )
        start_up = max(time.time() - job.began, 0)
        overtime = max(_START_AND_OVERTIME - start_up, _LEAST_OVERTIME)
        work = LaneWork(job, target, lane, triage, counter, coordination, progress, overtime)
        lane.recorder.abandoned = abandoned
        if baseline and job.lane == 0:
            baseline.check_start([each.name for each in machines_of(target, job)])
            baseline.close()
        yield work


def _served(target: Target, job: Job, version: str, progress: Progress) -> Features:
    """A feature that the user has named is refused. One that only a built-in target has is left
    out.
    """
    lacking = unserved(job.features, version)
    for feature in sorted(lacking):
        problem = needs_release(feature, version)
        if not target.features_built_in:
            raise InputError(
                f"{target.spec}: features: {problem}: remove it, or use another cluster"
            )
        if job.features_chosen:
            raise InputError(f"--features: {problem}: leave it out, or use another cluster")
        progress.warn(f"{problem}, so it is left out")
    return job.features - lacking


def machines_of(target: Target, job: Job) -> list[Machine]:
    """The machines that a job runs."""
    return [each for each in machines_for(target, job.level) if each.name in job.machines]
