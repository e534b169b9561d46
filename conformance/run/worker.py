"""The worker's side of xdist: its only test is one lane's search."""

import gc
import math
import os
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from conformance.cluster.apiserver import Cluster
from conformance.cluster.backends import run_name
from conformance.cluster.endpoint import Endpoint
from conformance.findings.waivers import Waivers
from conformance.processes import scratch_folder
from conformance.run.cluster_setup import hosted
from conformance.run.coordination import Coordination
from conformance.run.messages import KEY, Job, LaneError, Update
from conformance.run.progress import Listener
from conformance.run.search import Plan, search
from conformance.run.worker_channel import WorkerChannel
from conformance.targets.loading import load_target
from strategies.steps import trace_file


class Worker:
    """A pytest plugin."""

    def __init__(self, job: Job, channel: Any, orders: WorkerChannel) -> None:
        self._job = job
        self._channel = channel
        self._orders = orders
        self._listener = Listener(self._send)
        self._failure: LaneError | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        session.items = [_Lane.from_parent(session, name="lane", nodeid=f"{KEY}::lane", work=self)]
        session.testscollected = 1
        session.config.hook.pytest_collection_finish(session=session)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call":
            setattr(report, KEY, self._listener.last(self._failure).dumps())
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._orders.release()

    def run(self) -> list[str]:
        """Search, and say why the lane's test fails."""
        try:
            with ExitStack() as opened:
                excuses = self._search(opened)
        except Exception as error:
            self._failure = LaneError.of(error)
            return [self._failure.message]
        return [
            f"{each.invariant} is violated ({each.cause})"
            for each in self._listener.findings
            if not excuses.covers(each.invariant, each.cause)
        ]

    def _search(self, opened: ExitStack) -> Waivers:
        job = self._job
        target = load_target(job.target, job.variables)
        folder = Path(job.folder) if job.folder else opened.enter_context(scratch_folder())
        set_hypothesis_home_dir(folder / f"hypothesis-{os.getpid()}")
        if job.endpoint:
            run, cluster = job.run, Cluster(job.endpoint)
        else:
            run = run_name()
            cluster = opened.enter_context(hosted(job.backend, target, run))
            named = Endpoint("", cluster.endpoint.description, cluster.endpoint.version)
            self._send(Update(cluster=named))
        self._listener.cluster = cluster
        excuses = Waivers(target.known_issues, target.waivers, job.strict, job.today)
        plan = Plan(
            run=run,
            features=job.features,
            seed=job.seed,
            budget=math.inf if job.budget is None else job.budget,
            level=job.level,
            examples=job.examples,
            fail_fast=job.fail_fast,
            excuse=excuses.covers,
            corpus=tuple(map(trace_file.loads, job.corpus)),
        )
        coordination = opened.enter_context(self._orders.posted_on(Coordination(folder)))
        # What has been imported lives for ever, and need not be scanned at every collection.
        gc.freeze()
        search(cluster.endpoint, target, plan, coordination, self._listener)
        return excuses

    def _send(self, update: Update) -> None:
        self._channel.send(update.dumps())


class _Lane(pytest.Item):
    def __init__(self, *, work: Worker, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._work = work

    def runtest(self) -> None:
        if problems := self._work.run():
            pytest.fail("\n".join(problems), pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, "schedcheck lane"
