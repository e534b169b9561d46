"""The controller's side of xdist: it hands each worker a job, and watches over the lanes."""

import threading
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Self

import psutil
import pytest

from conformance.cluster.apiserver import Cluster
from conformance.run.cluster_setup import trouble
from conformance.run.messages import KEY, Job, LaneError, Update
from conformance.run.session import Session
from conformance.run.signals import hold_interrupt
from conformance.run.watchdog import SILENT_SECONDS, Silences

_CHECK_SECONDS = 0.5


def is_local(spec: Any) -> bool:
    """Whether an execnet spec starts a worker on this machine."""
    return bool(spec.popen and not spec.via)


class Controller:
    """The pytest plugin that hands out jobs and takes in updates, on a thread of its own.

    Each worker has a channel: it sends updates on it, is told there to stop, and ends at once
    when it closes, whether we closed it or were killed.
    """

    def __init__(
        self, session: Session, job: Job, workers: Sequence[str], cluster: Cluster | None
    ) -> None:
        self._session = session
        self._job = job
        self._workers = list(workers)
        self._cluster = cluster
        self._channels: list[Any] = []
        self._inbox: SimpleQueue[tuple[str, str] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)
        self._finished: set[str] = set()
        self._stopping = False
        self._aborted = False
        self._silences = Silences()
        self._processes: dict[str, psutil.Process] = {}
        self._orphans: list[psutil.Process] = []

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._inbox.put(None)
        self._thread.join()
        if len(self._finished) < len(self._workers):
            self._session.fail(LaneError(message="pytest ended before every lane did"))
            self._abort()
        _await_exit(self._orphans)

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.dist = "each"
        config.option.tx = self._workers
        # A new worker would start its share afresh, and hide that the machine is in trouble.
        config.option.maxworkerrestart = "0"

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None]:
        hold_interrupt(True)
        try:
            yield
        finally:
            hold_interrupt(False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        spec = node.gateway.spec
        job = self._job.share(len(self._channels), len(self._workers))
        if not is_local(spec):
            away = {"endpoint": None, "folder": None, "disposable": not spec.socket}
            job = job.model_copy(update=away)
        else:
            pid = node.gateway.remote_exec("import os; channel.send(os.getpid())").receive()
            self._processes[node.gateway.id] = psutil.Process(pid)
        self._post(node.gateway.id, Update().dumps())
        channel = node.gateway.newchannel()
        channel.setcallback(partial(self._post, node.gateway.id))
        self._channels.append(channel)
        node.workerinput[KEY] = (job.dumps(), channel)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            died = LaneError(message=f"worker {node.gateway.id} died: {error}")
            self._post(node.gateway.id, Update(failure=died).dumps())

    def pytest_keyboard_interrupt(self) -> None:
        self._session.fail(LaneError(message="interrupted"))
        self._abort()

    def pytest_internalerror(self, excrepr: object) -> None:
        self._session.fail(LaneError(message=f"pytest failed:\n{excrepr}"))

    def _post(self, lane: str, update: str) -> None:
        self._inbox.put((lane, update))

    def _supervise(self) -> None:
        next_check = 0.0
        while True:
            try:
                with suppress(Empty):
                    if not (posted := self._inbox.get(timeout=_CHECK_SECONDS)):
                        return
                    self._take(posted[0], Update.loads(posted[1]))
                if time.monotonic() > next_check:
                    passed = min(time.monotonic() - next_check, 1) + _CHECK_SECONDS
                    next_check = time.monotonic() + _CHECK_SECONDS
                    self._check()
                    for lane in self._silences.tick(passed):
                        self._hung(lane, f"its process has not answered for {SILENT_SECONDS:g} s")
                    self._show_progress()
            except Exception as error:
                self._session.fail(LaneError.of(error))
            if self._session.failure:
                self._abort()

    def _take(self, lane: str, update: Update) -> None:
        if update.record or update.failure or update.hung:
            self._check()
        if self._session.failure:
            # What a lane saw while the run was falling apart says nothing about the subject.
            update.record = None
        self._session.take(lane, update)
        if update.last:
            self._finished.add(lane)
        if lane in self._finished:
            self._silences.ended(lane)
        else:
            self._silences.heard(lane)
        if update.hung:
            self._hung(lane, update.hung)
        record = update.record
        failed = record and record.replaces and not record.evidence.finding.known
        if failed and self._job.fail_fast and not self._stopping:
            self._stopping = True
            for channel in self._channels:
                with suppress(OSError):
                    channel.send("stop")

    def _hung(self, lane: str, how: str) -> None:
        self._session.fail(LaneError(message=f"lane {lane} hung: {how}"))
        self._silences.ended(lane)

    def _check(self) -> None:
        if problem := trouble(self._cluster):
            self._session.fail(LaneError(message=problem))

    def _show_progress(self) -> None:
        session = self._session
        searching = session.results.stats.examples or session.results.findings
        session.display.status(session.progress_line() if searching else "starting the lanes")

    def _abort(self) -> None:
        """End the workers at once. All that they confirmed has been sent already."""
        if not self._aborted:
            self._aborted = True
            self._orphans = _below_workers()
            # A process that is stopped or stuck would never notice that its channel has closed.
            for process in list(self._processes.values()):
                with suppress(psutil.Error):
                    process.kill()
        for channel in list(self._channels):
            with suppress(OSError):
                channel.close()


def _below_workers() -> list[psutil.Process]:
    """The processes that our workers started. Our other children have none of their own."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            found += child.children(recursive=True)
    return found


def _await_exit(processes: Sequence[psutil.Process]) -> None:
    """Give the guards of ended workers a moment, so that nothing is left when we exit."""
    deadline = time.monotonic() + 3
    for process in processes:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.02)
