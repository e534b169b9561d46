"""The worker's side of xdist: its only test is one lane's search."""

import gc
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from conformance.cluster.apiserver import Cluster
from conformance.cluster.backends import run_name
from conformance.cluster.endpoint import Endpoint
from conformance.findings.coordination import Coordination
from conformance.findings.replayer import CONFIRMING
from conformance.processes import scratch_folder
from conformance.run.cluster_setup import blaming, hosted
from conformance.run.messages import KEY, Job, LaneError, Update
from conformance.run.progress import Progress
from conformance.run.search import search
from conformance.run.watchdog import SILENT_SECONDS
from conformance.run.worker_channel import WorkerChannel
from conformance.targets.loading import load_target


class Worker:
    """The pytest plugin of a worker."""

    def __init__(self, job: Job, channel: WorkerChannel) -> None:
        self._job = job
        self._channel = channel
        self._progress = Progress(channel.send, channel.heartbeat.pulse)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        session.items = [_Lane.from_parent(session, name="lane", nodeid=f"{KEY}::lane", work=self)]
        session.testscollected = 1
        session.config.hook.pytest_collection_finish(session=session)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._channel.release()

    def run(self) -> list[str]:
        """Search, and say why the lane's test fails."""
        failure = None
        try:
            with ExitStack() as opened:
                self._search(opened)
        except Exception as error:
            failure = LaneError.of(error)
        self._channel.send(Update(failure=failure, last=True))
        if failure:
            return [failure.message]
        return [f"{each.invariant} is violated ({each.cause})" for each in self._progress.failing]

    def _search(self, opened: ExitStack) -> None:
        job = self._job
        target = load_target(job.target, job.variables)
        folder = Path(job.folder) if job.folder else opened.enter_context(scratch_folder())
        set_hypothesis_home_dir(folder / f"hypothesis-{os.getpid()}")
        if job.endpoint:
            cluster = Cluster(job.endpoint)
        else:
            job = job.model_copy(update={"run": run_name()})
            cluster = opened.enter_context(hosted(job.backend, target, job.run))
            named = Endpoint("", cluster.endpoint.description, cluster.endpoint.version)
            self._channel.send(Update(cluster=named))
        self._progress.cluster = cluster
        coordination = opened.enter_context(self._channel.posted_on(Coordination(folder)))
        # What has been imported lives for ever, and need not be scanned at every collection.
        gc.freeze()
        # Most garbage is small values with no cycles, which need no collection at all.
        gc.set_threshold(20_000)
        # A lane has a pulse in every wait but that for an adapter's answer.
        answer = max(target.timing.start, CONFIRMING * target.timing.barrier)
        self._channel.heartbeat.expect(max(SILENT_SECONDS, answer + 10))
        with blaming(cluster):
            search(cluster.endpoint, target, job, coordination, self._progress)


class _Lane(pytest.Item):
    def __init__(self, *, work: Worker, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._work = work

    def runtest(self) -> None:
        if problems := self._work.run():
            pytest.fail("\n".join(problems), pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, "schedcheck lane"
