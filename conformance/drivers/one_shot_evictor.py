"""Runs steps against a one-shot evictor: each run goes on until it exits or a call is held."""

import time
from typing import cast

from conformance.drivers.base import START_ADVICE, BaseDriver
from conformance.drivers.driver import Setting
from conformance.history.calls import Removal
from conformance.history.component import Limited
from conformance.history.entries import Answered, Arrived, Died, Ended, Stepped
from conformance.history.timeline import timeline
from conformance.targets.variables import limits
from strategies.steps import (
    Change,
    ClusterStep,
    DelayWatch,
    Intercept,
    Release,
    Relist,
    ResumeWatch,
)
from strategies.steps.evictor import PLAIN_EVICTION, RunEvictor
from strategies.steps.trace import AnyStep


class OneShotEvictorDriver(BaseDriver):
    """The driver of a program that evicts some pods and exits. Each run is a fresh process."""

    machine = "evictor"
    steps = Change | Intercept | Release | DelayWatch | ResumeWatch | Relist | RunEvictor

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._timing = setting.target.timing
        # Where in the history the run under way began.
        self._run: int | None = None
        self.over = False
        self._set_up()

    def _take(self, step: AnyStep) -> bool:
        if self.over:
            return False
        if isinstance(step, RunEvictor):
            return self._start(step)
        taken = self._lane.take(cast(ClusterStep, step))
        if taken and isinstance(step, Release):
            self._follow()
        return taken

    def _replace_process(self) -> None:
        self.subject.stop()

    def _begin_example(self, patience: float) -> None:
        self._needs_restart = True
        timing = self._setting.target.timing
        self._timing = timing.model_copy(update={"multiplier": max(patience, 1)}).multiplied()
        self._run, self.over = None, False
        self._lane.begin(self.machine, self._setting.features, self._timing.slack)

    def _end_example(self) -> None:
        try:
            self._lane.record(Ended())
            self._lane.heal()
            self._follow()
        finally:
            self.subject.stop()

    def _start(self, step: RunEvictor) -> bool:
        if self._run is not None:
            return False
        self._lane.record(Stepped(step))
        self._run = len(self._lane.history.entries)
        self._lane.record(Limited(step.per_node, step.per_namespace, step.total))
        self.subject.start(limits(step.per_node, step.per_namespace, step.total))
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
            if (code := self.subject.exit_code()) is not None:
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
            lambda: self._calls() > calls or self.subject.exit_code() is not None, timeout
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
        self.subject.stop()
        self._lane.wait(lambda: not self._lane.proxy.held(), self._timing.barrier)
        self._lane.drain()
        self._run = None

    def _check_start(self) -> None:
        self.begin()
        for step in PLAIN_EVICTION:
            self.take(step)
        history = self.finish()
        if any(each.applied for each in timeline(history).exchanges(Removal)):
            return
        if any(death.code is None for _, death in history.each(Died)):
            waited = f"neither evicted a plain pod nor exited in {self._timing.start:g} s"
            raise self._failure(waited, START_ADVICE)
        raise self._failure("did not evict a plain pod")
