"""Runs steps against a preemptor: it is handed the cluster, and its real writes are recorded."""

from functools import partial

from conformance.drivers.adapter import Action
from conformance.drivers.adapter_with_api import AdapterWithApiDriver
from conformance.history.calls import Removal
from conformance.history.component import Asked, Returned
from conformance.history.entries import Waited
from conformance.history.timeline import timeline
from conformance.invariants.models.obligations import obligations
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Pod, World
from strategies.steps import OWN, Change, Intercept, ReapPod, Release, Step
from strategies.steps.component import Preempt


def needs_room(pod: Pod | None, world: World) -> bool:
    """Whether every correct scheduler would turn to its preemptor for this pod."""
    if not (pod and pod.waiting and pod.scheduler == OWN):
        return False
    return not FIT.nodes_for(pod, world)


class PreemptorDriver(AdapterWithApiDriver):
    """The driver of a preemptor, which makes one attempt at a time."""

    machine, component = "preemption", "preemptor"
    steps = Change | Intercept | Release | Preempt

    def _open(self) -> None:
        super()._open()
        self._new()

    def _action(self, step: Step) -> Action | None:
        if not isinstance(step, Preempt):
            return super()._action(step)
        world = self.world()
        if self._calls or not needs_room(world.pod(step.pod), world):
            return None
        return self._recorded(step, partial(self._attempt, step.pod))

    def _end(self) -> None:
        """Play the scheduler's part: ask for each pod that is owed room, until nothing moves."""
        super()._end()
        while owed := self._owed():
            before = self._removed()
            for name in owed:
                # That ends one attempt's writes, where a step otherwise would.
                self._lane.record(Waited(0))
                self._lane.record(Asked(name))
                self._attempt(name)
                if self._removed() > before:
                    break
            else:
                self._lane.record(Waited(0, expired=True))
                return

    def _owed(self) -> list[str]:
        """The kubelet reaps first, since a preemptor may wait for any pod that is leaving."""
        world = self.world()
        leaving = [pod for pod in world.pods if pod.terminating]
        later = world.without(leaving)
        if not any(needs_room(pod, later) for pod in later.pods):
            return []
        for pod in leaving:
            self._lane.executor.perform(ReapPod(pod.name))
        line = timeline(self._lane.history)
        owed = [
            obligation.pod
            for obligation in obligations(line, line.now, self._setting.features)
            if obligation.preempts
        ]
        return [pod.name for pod in sorted(owed, key=lambda pod: -pod.priority)]

    def _removed(self) -> int:
        return sum(each.applied for each in timeline(self._lane.history).exchanges(Removal))

    def _attempt(self, name: str) -> None:
        objects = self._hand_over()
        args = {"pod": self._lane.watcher.raw("pods", name), "objects": objects}
        self._start("preempt", "preempt", args, Returned)
        self._settle()
