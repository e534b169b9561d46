"""Runs steps against an unmodified scheduler, and lets it react to each before the next."""

from collections.abc import Sequence
from typing import cast

from conformance.drivers import probes
from conformance.drivers.driver import Setting
from conformance.drivers.waits import SENTINEL, Waiter
from conformance.errors import SubjectError
from conformance.history import History
from conformance.history.entries import Ended, Probed, Restarted, Stepped
from conformance.history.timeline import timeline
from conformance.invariants.models.obligations import with_assumptions
from conformance.targets.subject import Subject
from reference_impl.objects import Container, Pod, PodSpec, World
from strategies.features import Feature
from strategies.steps import (
    OWN,
    AddNode,
    Change,
    ClusterStep,
    CreatePod,
    DelayWatch,
    DeletePod,
    Hold,
    Intercept,
    ReapPod,
    Release,
    Relist,
    Restart,
    SetPhase,
    Watch,
)
from strategies.steps.trace import AnyStep
from strategies.vocabulary import PRIORITIES

_PLAIN_JOB = (
    AddNode("n1", {"cpu": "4", "memory": "8Gi"}),
    CreatePod("p1", PodSpec((Container({"cpu": "1", "memory": "1Gi"}),))),
)


class SchedulerDriver:
    """A barrier costs as much as a step, so it is put off until a pod is pending."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._lane = setting.lane
        self.subject = Subject(setting.target, self._lane.site)
        self._waiter = Waiter(setting, self.subject)
        self._needs_restart = False
        self._undigested = True
        try:
            self._lane.install(self.subject)
            self._make_priority_classes()
            self.subject.start()
            self._check_start()
        except BaseException:
            self.close()
            raise

    def world(self) -> World:
        line = timeline(self._lane.history)
        return with_assumptions(line, line.now, line.truth(line.now))

    def holds(self) -> Sequence[Hold]:
        return self._lane.holds()

    def begin(self, patience: float = 1.0) -> None:
        if self._needs_restart or self.subject.exit_code() is not None:
            self._open(1.0)
            self._relaunch()
            if self._waiter.over:
                raise self._failure("did not start again")
        self._open(patience)

    @property
    def over(self) -> bool:
        return self._waiter.over

    def take(self, step: AnyStep) -> bool:
        if self.over:
            return False
        arrives = isinstance(step, CreatePod) and not (step.node or step.foreign)
        if self._undigested and (arrives or isinstance(step, Release | DelayWatch)):
            self._barrier()
        since = len(self._lane.history.entries)
        if isinstance(step, Restart):
            self._lane.record(Stepped(step))
            self._relaunch()
        elif self.over or not self._lane.take(cast(ClusterStep, step)):
            return False
        if isinstance(step, Relist):
            self._await_relist(step.watch)
        if not isinstance(step, Intercept | DelayWatch):
            self._undigested |= not arrives or step.no_wait
            self._react(step, since)
        return True

    def finish(self) -> History:
        history = self._lane.history
        try:
            for stage in (self._end_faults, self._reap, self._waiter.await_quiescence, self._probe):
                if not self.over:
                    stage()
            self._waiter.until(lambda: True, 0)
        finally:
            self._needs_restart |= self._waiter.died
            self._lane.clear()
            self.subject.clear()
        return history

    def renew(self) -> None:
        self._needs_restart = True

    def log(self) -> str:
        return self.subject.log()

    def close(self) -> None:
        self.subject.close()

    def _open(self, patience: float) -> None:
        self._waiter.begin(patience)
        self._lane.begin("scheduler", self._setting.features, self._waiter.timing.slack)
        self._undigested = True

    def _pending(self) -> list[Pod]:
        pods = self._lane.watcher.world().pods
        return [pod for pod in pods if pod.scheduler == OWN and pod.node is None]

    def _barrier(self) -> None:
        self._undigested = not self._waiter.barrier() or self._waiter.faulty

    def _react(self, step: AnyStep | None = None, since: int = 0) -> None:
        self._start_bound_pods()
        if not self._pending() or (step and step.no_wait):
            return
        self._waiter.settle()
        names = [pod.name for pod in self._pending()]
        if names and not self.over:
            new = step.pod if isinstance(step, CreatePod) and not self._undigested else ""
            if not (new in names and self._waiter.reported(new, since)):
                self._barrier()
            self._waiter.settle()
        self._start_bound_pods()

    def _start_bound_pods(self, again: bool = False) -> None:
        """For a target that asks for it, the kubelet does not wait for a step."""
        for pod in self._lane.watcher.world().pods if self._setting.target.pods.running else ():
            unready = pod.phase == "Running" and pod.conditions.get("Ready") != "True"
            if (
                pod.charged
                and not pod.terminating
                and (pod.phase == "Pending" or (again and unready))
            ):
                self._act(SetPhase(pod.name))

    def _act(self, step: Change) -> None:
        """Make a change that is the harness's own doing, and no step of the trace."""
        self._lane.executor.perform(step)
        self._undigested |= not isinstance(step, CreatePod)

    def _await_relist(self, watch: Watch) -> None:
        tap = self._lane.proxy.taps[watch]
        self._waiter.until(lambda: not tap.relisting, 3 * self._waiter.timing.barrier)
        # A client backs off further with each relist, and forgets that only after minutes.
        self._needs_restart = True

    def _relaunch(self) -> None:
        lane, waiter = self._lane, self._waiter
        watched = [tap for tap in lane.proxy.taps.values() if tap.delivered]
        self.subject.stop()
        lane.wait(lambda: not any(tap.streams for tap in watched) and not lane.proxy.held(), 5)
        lane.drain()
        for tap in lane.proxy.taps.values():
            lane.on_proxy(tap.heal)
        lane.record(Restarted())
        self.subject.start()
        self._needs_restart = False
        waiter.until(lambda: all(tap.streams for tap in watched), waiter.timing.start)
        if not self.over:
            waiter.barrier(waiter.timing.start)

    def _end_faults(self) -> None:
        self._lane.record(Ended())
        self._undigested |= self._waiter.faulty or bool(self._lane.proxy.held())
        self._lane.heal()
        self._lane.drain()
        self._start_bound_pods(again=True)
        if self._undigested or self._waiter.obligations():
            self._react()

    def _reap(self) -> None:
        while not self.over and (
            leaving := [pod for pod in self._lane.watcher.world().pods if pod.terminating]
        ):
            for pod in leaving:
                self._act(ReapPod(pod.name))
            self._react()

    def _probe(self) -> None:
        """Probes come last, since any event can wake a forgotten pod and hide the bug."""
        history = self._lane.history
        for pod in self._pending():
            self._act(DeletePod(pod.name))
        if self._undigested:
            self._barrier()
        self._reap()
        if self.over or not (exact := probes.exact_fits(self._lane.watcher.world())):
            return
        self._lane.record(Probed())
        for probe in exact:
            self._act(probe)
        self._waiter.settle()
        if not self.over:
            since, more = len(history.entries), probes.one_more(self._lane.watcher.world())
            self._act(more)
            self._react(more, since)

    def _make_priority_classes(self) -> None:
        """Beforehand, since a subject may watch them, and that watch has no barrier."""
        ranked = Feature.PREEMPTION in self._setting.features
        for priority in (*(PRIORITIES if ranked else (0,)), SENTINEL.priority):
            for may_preempt in (True, False):
                self._lane.fixtures.priority_class(priority, may_preempt)

    def _check_start(self) -> None:
        """One plain bind, so that a mistake in the set-up is not taken for a bug."""
        lane, waiter = self._lane, self._waiter
        self._open(1.0)
        try:
            for step in _PLAIN_JOB:
                lane.take(step)
            bound = waiter.until(lambda: not self._pending(), waiter.timing.start)
        finally:
            lane.clear()
            self.subject.clear()
        if not bound:
            waited = f"did not bind a plain pod to an empty node in {waiter.timing.start:g} s"
            raise self._failure("did not start" if waiter.died else waited)

    def _failure(self, what: str) -> SubjectError:
        code, target = self.subject.exit_code(), self._setting.target
        exited = "" if code is None else f" (exit code {code})"
        return SubjectError(
            f"{target.label} {what}{exited}; `schedcheck doctor` says more. "
            f"The end of its log:\n{self.subject.log_tail() or '(empty)'}"
        )
