"""Runs steps against an unmodified scheduler, and lets it react to each before the next."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from conformance.drivers import controllers, probes
from conformance.drivers.base import START_ADVICE, BaseDriver
from conformance.drivers.driver import Setting
from conformance.drivers.failover import Failover
from conformance.drivers.waits import SENTINEL, Waiter
from conformance.history.entries import Ended, Probed, Restarted, Stepped
from conformance.history.timeline import timeline
from conformance.invariants.models.assumptions import with_assumptions
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Container, Gang, Pod, PodSpec, Queue, Slice, World
from strategies.features import Feature
from strategies.steps import (
    FOREIGN,
    OWN,
    AddNode,
    Change,
    ClusterStep,
    CreatePod,
    DelayWatch,
    DeletePod,
    Intercept,
    ReapPod,
    Release,
    Relist,
    Restart,
    StartStandby,
    StopLeader,
    Watch,
)
from strategies.steps.trace import AnyStep
from strategies.vocabulary import PRIORITIES

_CONTROLLER_ROUNDS = 8
_PLAIN_JOB = (
    AddNode("n1", {"cpu": "4", "memory": "8Gi"}),
    CreatePod("p1", PodSpec((Container({"cpu": "1", "memory": "1Gi"}),))),
)


class SchedulerDriver(BaseDriver):
    """The driver of a scheduler that runs as it is shipped, behind the proxy.

    A barrier costs as much as a step, so it is put off until a pod is pending.
    """

    machine, steps = "scheduler", ClusterStep

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._waiter = Waiter(setting, self.subject)
        self._failover = Failover(self._lane, self.subject, self._waiter)
        self._undigested = True
        self._set_up()

    def world(self) -> World:
        line = timeline(self._lane.history)
        world = with_assumptions(line, line.now, line.truth(line.now))
        # To generation, a placeholder is only something that takes room.
        return world.with_pods(
            replace(pod, spec=PodSpec(pod.spec.containers), scheduler=FOREIGN)
            for pod in world.pods
            if pod.placeholder
        )

    def begin(self, patience: float = 1.0) -> None:
        self._needs_restart |= self.subject.exit_code() is not None
        super().begin(patience)

    @property
    def cut_short(self) -> bool:
        return self._waiter.cut_short

    @property
    def over(self) -> bool:
        return self._waiter.over

    def _take(self, step: AnyStep) -> bool:
        made = getattr(step, "pod", None) in self._lane.names.made.copy().values()
        if self.over or (made and not isinstance(step, ReapPod | Intercept | Release)):
            return False
        arrives = isinstance(step, CreatePod) and not (step.node or step.foreign)
        if self._brings_unnamed_writes(step):
            self._barrier()
            self._waiter.until(lambda: False, self._waiter.timing.slack)
        elif self._undigested and (arrives or isinstance(step, Release | DelayWatch | StopLeader)):
            self._barrier()
        since = len(self._lane.history.entries)
        if isinstance(step, Restart):
            self._lane.record(Stepped(step))
            self._relaunch()
        elif isinstance(step, StartStandby | StopLeader):
            if not self._fail_over(step):
                return False
        elif self.over or not self._lane.take(cast(ClusterStep, step)):
            return False
        if isinstance(step, Relist):
            self._await_relist(step.watch)
        if not isinstance(step, Intercept | DelayWatch):
            self._undigested |= not arrives or step.no_wait
            self._react(step, since)
        return True

    def _brings_unnamed_writes(self, step: AnyStep) -> bool:
        """Whether claims may be written, members removed or a removal held, outside of a race.

        Those calls do not name the pod that they are for, so only a pause shows that they were
        decided after a barrier.
        """
        if self._waiter.faulty:
            return False
        if isinstance(step, CreatePod) and not (step.node or step.foreign or step.no_wait):
            world, pod = self.world(), step.made()
            members = any(each.member for each, _ in world.placed)
            displaces = members and not FIT.nodes_for(pod, world)
            wanted = bool(displaces or pod.spec.claims or pod.spec.volumes)
        elif isinstance(step, Intercept):
            wanted = (step.write, step.outcome) == ("removal", "hold")
        else:
            return False
        return wanted and not self._waiter.obligations()

    def _fail_over(self, step: StartStandby | StopLeader) -> bool:
        starts = isinstance(step, StartStandby)
        declared = Feature.FAILOVER in self._setting.target.features
        if self.over or not declared or starts == self._failover.ready:
            return False
        self._lane.record(Stepped(step))
        if isinstance(step, StopLeader):
            self._failover.stop_leader(step)
            return True
        self._relaunch(with_standby=True)
        self._needs_restart = True
        if not self.over:
            self._failover.start_standby()
        return True

    def _end_example(self) -> None:
        try:
            ending = (self._end_faults, self._reap, self._run_controllers, self._tear_down)
            probing = (self._probe, self._probe_queues, self._probe_devices)
            for stage in (*ending, self._waiter.await_quiescence, *probing):
                if not self.over:
                    stage()
            self._waiter.until(lambda: True, 0)
        finally:
            self._needs_restart |= self._waiter.died

    def _replace_process(self) -> None:
        self._begin_example(1.0)
        unwatched = self._relaunch()
        if not self.over:
            return
        if self.subject.exit_code() is not None:
            raise self._failure("did not start again: it exited")
        missed = "watched, but did not call a pod that fits nowhere unschedulable"
        if unwatched:
            missed = f"did not watch {' or '.join(unwatched)}"
        waited = f"within {self._waiter.timing.start:g} s"
        raise self._failure(f"did not start again: it {missed} {waited}", START_ADVICE)

    def _begin_example(self, patience: float) -> None:
        self._waiter.begin(patience)
        self._lane.begin(self.machine, self._setting.features, self._waiter.timing.slack)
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
        began = since or len(self._lane.history.entries)
        self._waiter.settle()
        names = [pod.name for pod in self._pending()]
        if names and not self.over:
            new = step.pod if isinstance(step, CreatePod) and not self._undigested else ""
            if not (new in names and self._waiter.reported(new, since)):
                self._barrier()
            self._waiter.settle()
            self._waiter.await_nomination(began)
            # Until a barrier has come after a nomination, some view lacks it.
            self._undigested |= any(pod.nominated for pod in self._pending())
        self._start_bound_pods()

    def _act(self, step: Change) -> None:
        super()._act(step)
        self._undigested |= not isinstance(step, CreatePod)

    def _await_relist(self, watch: Watch) -> None:
        tap = self._lane.proxy.taps[watch]
        self._waiter.until(lambda: not tap.relisting, 3 * self._waiter.timing.barrier)
        # A client backs off further with each relist, and forgets that only after minutes.
        self._needs_restart = True

    def _relaunch(self, *, with_standby: bool = False) -> list[Watch]:
        """Start a new process. Returns the old one's watches that it did not open in time."""
        lane, waiter = self._lane, self._waiter
        watched = {watch: tap for watch, tap in lane.proxy.taps.items() if tap.delivered}

        def unwatched() -> list[Watch]:
            return [watch for watch, tap in watched.items() if not tap.streams]

        self.subject.stop()
        lane.wait(lambda: unwatched() == list(watched) and not lane.proxy.held(), 5)
        lane.drain()
        for tap in lane.proxy.taps.values():
            lane.on_proxy(tap.heal)
        lane.record(Restarted())
        self._failover.reset(with_standby)
        self.subject.start({"with_standby": "true"} if with_standby else {})
        self._needs_restart, self._examples = False, 1
        waiter.until(lambda: not unwatched(), waiter.timing.start)
        missing = unwatched()
        if not self.over:
            waiter.barrier(waiter.timing.start)
        return missing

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

    def _run_controllers(self) -> None:
        """Each round may let the subject ask for more."""
        for _ in range(_CONTROLLER_ROUNDS):
            if self.over or not (steps := controllers.outstanding(self._lane.watcher.world())):
                return
            for step in steps:
                self._act(step)
            self._react()
            self._reap()

    def _tear_down(self) -> None:
        """The subject may owe removals, for which no pod has to be pending."""
        if self._lane.watcher.world().each(Gang):
            self._waiter.settle()
            self._reap()

    def _probe(self) -> None:
        """Probes come last, since any event can wake a forgotten pod and hide the bug."""
        history = self._lane.history
        for pod in self._pending():
            self._act(DeletePod(pod.name))
        for step in probes.unfinished_gangs(self._lane.watcher.world()):
            self._act(step)
        if self._undigested:
            self._barrier()
        self._reap()
        if self.over or not (exact := probes.exact_fits(self._lane.watcher.world())):
            return
        self._lane.record(Probed())
        for probe in exact:
            self._act(probe)
        self._waiter.settle()
        own = (each.key for each in self._setting.target.resources)
        for more in probes.one_more(self._lane.watcher.world(), own):
            if self.over:
                return
            since = len(history.entries)
            self._act(more)
            self._react(more, since)

    def _probe_queues(self) -> None:
        """On a node with room to spare, each queue is filled to its limit and asked for more."""
        lane, features = self._lane, self._setting.features
        if not lane.watcher.world().each(Queue):
            return
        for pod in self._pending():
            self._act(DeletePod(pod.name))
        if not any(lane.history.each(Probed)):
            lane.record(Probed())
        self._act(probes.SPARE_NODE)
        world, ceiling = lane.watcher.world(), lane.history.ceiling
        for exact, more in probes.queue_fits(world, features, ceiling):
            self._act_in_turn((exact, more, DeletePod(more.pod), DeletePod(exact.pod)))

    def _probe_devices(self) -> None:
        """Once all claims are gone, each node is asked for every device that it can reach."""
        lane = self._lane
        if not lane.watcher.world().each(Slice):
            return
        for pod in self._pending():
            self._act(DeletePod(pod.name))
        for step in probes.without_claims(lane.watcher.world()):
            self._act(step)
        if not any(lane.history.each(Probed)):
            lane.record(Probed())
        for node in lane.watcher.world().nodes:
            self._act_in_turn(probes.all_devices(node, lane.watcher.world()))

    def _act_in_turn(self, steps: Iterable[Change]) -> None:
        for step in steps:
            if self._undigested and isinstance(step, CreatePod) and not self.over:
                self._barrier()
            if self.over:
                return
            since = len(self._lane.history.entries)
            self._act(step)
            self._react(cast(ClusterStep, step), since)

    def _make_priority_classes(self) -> None:
        """Beforehand, since a subject may watch them, and that watch has no barrier."""
        of_gangs = {Feature.GANG_PREEMPTION, Feature.GANG_DISPLACES, Feature.GANG_VICTIMS}
        ranked = {Feature.PREEMPTION, *of_gangs} & self._setting.features
        for priority in (*(PRIORITIES if ranked else (0,)), SENTINEL.priority):
            for may_preempt in (True, False):
                self._lane.fixtures.priority_class(priority, may_preempt)

    def _check_start(self) -> None:
        lane, waiter = self._lane, self._waiter
        self._make_priority_classes()
        self.subject.start()
        self._begin_example(1.0)
        try:
            for step in _PLAIN_JOB:
                lane.take(step)
            bound = waiter.until(lambda: not self._pending(), waiter.timing.start)
        finally:
            self._clear()
        if waiter.died:
            raise self._failure("did not start")
        if not bound:
            waited = f"did not bind a plain pod to an empty node in {waiter.timing.start:g} s"
            raise self._failure(waited, START_ADVICE)
