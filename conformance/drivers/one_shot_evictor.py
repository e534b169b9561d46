"""Runs steps against a one-shot evictor: each run goes on until it exits or a call is held."""

import time
from collections.abc import Sequence
from typing import cast

from conformance.drivers.driver import Setting
from conformance.errors import SubjectError
from conformance.history import History
from conformance.history.calls import Removal
from conformance.history.component import Limited
from conformance.history.entries import Answered, Arrived, Died, Ended, Stepped
from conformance.history.timeline import timeline
from conformance.targets.subject import Subject
from conformance.targets.variables import limits
from reference_impl.objects import World
from strategies.steps import ClusterStep, Hold, Release
from strategies.steps.evictor import PLAIN_EVICTION, RunEvictor
from strategies.steps.trace import AnyStep


class OneShotEvictorDriver:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._lane = setting.lane
        self._subject = Subject(setting.target, self._lane.site)
        self._timing = setting.target.timing
        # Where in the history the run under way began.
        self._run: int | None = None
        self.over = False
        try:
            self._lane.install(self._subject)
            self._check_start()
        except BaseException:
            self.close()
            raise

    def world(self) -> World:
        return self._lane.watcher.world()

    def holds(self) -> Sequence[Hold]:
        return self._lane.holds()

    def begin(self, patience: float = 1.0) -> None:
        self._subject.stop()
        timing = self._setting.target.timing
        self._timing = timing.model_copy(update={"multiplier": max(patience, 1)}).multiplied()
        self._run, self.over = None, False
        self._lane.begin("evictor", self._setting.features, self._timing.slack)

    def take(self, step: AnyStep) -> bool:
        if self.over:
            return False
        if isinstance(step, RunEvictor):
            return self._start(step)
        taken = self._lane.take(cast(ClusterStep, step))
        if taken and isinstance(step, Release):
            self._follow()
        return taken

    def finish(self) -> History:
        history = self._lane.history
        try:
            self._lane.record(Ended())
            self._lane.heal()
            self._follow()
        finally:
            self._subject.stop()
            self._lane.clear()
            self._subject.clear()
        return history

    def renew(self) -> None:
        """Every run is a fresh process already."""

    def log(self) -> str:
        return self._subject.log()

    def close(self) -> None:
        self._subject.close()

    def _start(self, step: RunEvictor) -> bool:
        if self._run is not None:
            return False
        self._lane.record(Stepped(step))
        self._run = len(self._lane.history.entries)
        self._lane.record(Limited(step.per_node, step.per_namespace, step.total))
        self._subject.start(limits(step.per_node, step.per_namespace, step.total))
        self._follow()
        return True

    def _follow(self) -> None:
        """Wait until the run ends, or waits for a held call."""
        lane, timing = self._lane, self._timing
        give_up = time.monotonic() + timing.start + timing.barrier
        while self._run is not None:
            calls = self._calls()
            held = bool(lane.proxy.held())
            # While one call is held, an evictor that works in parallel may make more.
            patience = timing.quiet if held else timing.barrier if calls else timing.start
            moved = self._moves(calls, patience)
            if (code := self._subject.exit_code()) is not None:
                self._exited(code)
            elif held and not moved:
                return
            elif not moved:
                self._died(None)
            elif time.monotonic() > give_up:
                # Like `kubectl drain`, it may retry for as long as a budget refuses.
                self._end_run()

    def _moves(self, calls: int, timeout: float) -> bool:
        return self._lane.wait(
            lambda: self._calls() > calls or self._subject.exit_code() is not None, timeout
        )

    def _calls(self) -> int:
        return sum(isinstance(each, Arrived) for each in self._lane.history.entries[self._run :])

    def _exited(self, code: int) -> None:
        """An exit code is a fair way to report a failed eviction. A crash never is."""
        self._lane.drain()
        entries = self._lane.history.entries[self._run :]
        failed = any(isinstance(each, Answered) and each.status >= 400 for each in entries)
        if code == 0 or (code > 0 and failed):
            self._end_run()
        else:
            self._died(code)

    def _died(self, code: int | None) -> None:
        self._lane.record(Died(code))
        self.over = True
        self._end_run()

    def _end_run(self) -> None:
        self._subject.stop()
        self._lane.wait(lambda: not self._lane.proxy.held(), self._timing.barrier)
        self._lane.drain()
        self._run = None

    def _check_start(self) -> None:
        """One plain eviction, so that a mistake in the set-up is not taken for a bug."""
        self.begin()
        for step in PLAIN_EVICTION:
            self.take(step)
        if not any(each.applied for each in timeline(self.finish()).exchanges(Removal)):
            raise SubjectError(
                f"{self._setting.target.label} did not evict a plain pod (exit code "
                f"{self._subject.exit_code()}); `schedcheck doctor` says more. "
                f"The end of its log:\n{self._subject.log_tail() or '(empty)'}"
            )
