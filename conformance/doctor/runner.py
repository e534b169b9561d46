"""Runs the doctor's checks on one subject, with a kubelet that reaps each victim at once."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from conformance.doctor.script import DoctorCheck, Expect, Pause
from conformance.history import History
from conformance.history.timeline import timeline
from conformance.lane.lane import Lane
from conformance.targets.subject import Subject
from conformance.targets.variables import limits
from strategies.steps import ClusterStep, CreatePod, ReapPod, SetPhase, Step
from strategies.steps.evictor import RunEvictor

_PRIORITIES = (10, 100)


@dataclass(frozen=True)
class FailedCheck:
    """What a check waited for in vain, and what happened instead.

    `empty` are the namespaced custom kinds that the subject watches, of which none exists.
    """

    expected: str
    waited: float
    history: History
    empty: tuple[str, ...]


class CheckRunner:
    """The runner of checks on one subject. `untimely_exit` is its exit code, if it has failed."""

    def __init__(self, lane: Lane, subject: Subject) -> None:
        self._lane = lane
        self._subject = subject
        self._target = subject.target
        self._started = False
        self.untimely_exit: int | None = None
        for priority in _PRIORITIES:
            lane.fixtures.priority_class(priority, may_preempt=True)

    def start(self) -> bool:
        """Start a scheduler and wait until it reads pods; False if it exits."""
        self._subject.start()
        self._started = True
        proxy, timeout = self._lane.proxy, self._target.timing.start
        # A scheduler that polls opens no watch: its first bind is then the sign of life.
        self._until(lambda: proxy.taps["pods"].streams, timeout / 3)
        return self.untimely_exit is None

    def run(self, check: DoctorCheck, timeout: float, running: bool = False) -> FailedCheck | None:
        """With `running`, pods that are born on a node are started whatever the target says."""
        lane = self._lane
        lane.begin(self._target.kind, self._target.features)
        try:
            for line in check.script:
                if isinstance(line, Pause):
                    self._until(
                        lambda: False, self._target.timing.quiet + self._target.timing.slack
                    )
                elif isinstance(line, Step):
                    self._take(line, running or self._target.pods.running)
                elif failure := self._expect(line, timeout):
                    return failure
            return None
        finally:
            if self._target.kind == "evictor":
                self._subject.stop()
                self._started = False
            lane.clear()
            self._subject.clear()

    def _take(self, step: Step, running: bool) -> None:
        if isinstance(step, RunEvictor):
            self._subject.start(limits(step.per_node, step.per_namespace, step.total))
            self._started = True
            return
        if isinstance(step, CreatePod) and not step.node:
            # Nodes and budgets come by other watches than the pod that is to meet them.
            time.sleep(self._target.timing.slack)
        self._lane.take(cast(ClusterStep, step))
        if isinstance(step, CreatePod) and step.node and running:
            self._lane.take(SetPhase(step.pod))

    def _expect(self, expect: Expect, timeout: float) -> FailedCheck | None:
        lane, began = self._lane, time.monotonic()

        def leaving() -> list[str]:
            return [pod.name for pod in lane.watcher.world().pods if pod.terminating]

        def shown() -> bool:
            return expect.shown(timeline(lane.history))

        while not shown():
            if not self._until(lambda: shown() or leaving(), began + timeout - time.monotonic()):
                return self._failure(expect.what, time.monotonic() - began)
            for pod in leaving():
                lane.executor.perform(ReapPod(pod))
        return None

    def _until(self, condition: Callable[[], object], timeout: float) -> bool:
        def exited() -> bool:
            return self._started and self._subject.exit_code() is not None

        self._lane.wait(lambda: condition() or exited(), timeout)
        self._lane.drain()
        code = self._subject.exit_code() if self._started else None
        self.untimely_exit = (code or None) if self._target.kind == "evictor" else code
        return bool(condition())

    def _failure(self, expected: str, waited: float) -> FailedCheck:
        client = self._lane.site.client
        definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        empty = []
        for path in sorted(self._lane.proxy.watched.copy()):
            parts = path.split("/")
            name = f"{parts[-1]}.{parts[2]}"
            spec = client.request("GET", f"{definitions}/{name}").body.get("spec", {})
            if spec.get("scope") == "Namespaced" and not client.request("GET", path).body.get(
                "items"
            ):
                empty.append(f"{spec['names']['kind']} ({parts[2]}/{parts[3]})")
        return FailedCheck(expected, waited, self._lane.history, tuple(empty))
