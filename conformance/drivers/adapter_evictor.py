"""Runs steps against an evictor, with several of its calls under way at once."""

from functools import partial

from pydantic import TypeAdapter

from conformance.adapters.contract import EvictorState
from conformance.drivers.adapter import Action
from conformance.drivers.adapter_with_api import AdapterWithApiDriver
from conformance.errors import SubjectError
from conformance.history.component import (
    EvictCalled,
    EvictorSeen,
    EvictReturned,
    Limited,
    Returned,
    ShutDown,
    ShutdownCalled,
)
from conformance.history.entries import Died
from conformance.history.evictions import evictions
from reference_impl.objects import Pod
from strategies.steps import OWN, AddNode, Change, CreatePod, Intercept, Release, SetPhase, Step
from strategies.steps.component import Evict, SetLimits, Shutdown

_PLAIN_JOB = (
    AddNode("n1", {"cpu": "4", "memory": "8Gi"}),
    CreatePod("p1", node="n1"),
    SetPhase("p1"),
    Evict("p1"),
)
_STATE = TypeAdapter(EvictorState)
# No pod can have this name.
_SHUTDOWN = "(shutdown)"


class AdapterEvictorDriver(AdapterWithApiDriver):
    """The driver of an evictor, whose state is read whenever its last call under way ends."""

    machine, component = "eviction", "evictor"
    steps = Change | Intercept | Release | SetLimits | Evict | Shutdown

    @property
    def _slack(self) -> float:
        return self._setting.target.timing.slack * self._patience

    def _check_start(self) -> None:
        """One plain eviction: an evictor that declines them all would break no invariant."""
        super()._check_start()
        self.begin()
        try:
            for step in _PLAIN_JOB:
                self.take(step)
        finally:
            history = self.finish()
        if death := next((entry for _, entry in history.each(Died)), None):
            raise SubjectError(death.detail)
        record = evictions(history)
        if not any(write.removes for write in record.writes):
            error = record.requests[0].error or "no error"
            raise self._adapter.failure(f"made no call to evict a plain pod, and gave {error}")

    def _open(self) -> None:
        super()._open()
        self._limit(SetLimits())

    def _action(self, step: Step) -> Action | None:
        if isinstance(step, SetLimits):
            idle = not (self._calls or self._lane.proxy.held())
            return self._recorded(step, partial(self._limit, step)) if idle else None
        if isinstance(step, Shutdown):
            return None if self._stopped else self._recorded(step, self._shut_down)
        if not isinstance(step, Evict):
            return super()._action(step)
        world = self.world()
        pod = world.pod(step.pod)
        if not (pod and pod.charged and pod.scheduler == OWN and world.node(pod.node)):
            return None
        if pod.terminating or pod.name in self._calls:
            return None
        return self._recorded(step, partial(self._evict, pod, step.reason))

    def _limit(self, step: SetLimits) -> None:
        self._stopped = self._unread = False
        self._new(step.per_node, step.per_namespace, step.total)
        self._lane.record(Limited(step.per_node, step.per_namespace, step.total))

    def _evict(self, pod: Pod, reason: str) -> None:
        lane = self._lane
        self._unread = True
        self._hand_over()
        lane.record(EvictCalled(pod, reason))
        args = {"pod": lane.watcher.raw("pods", pod.name), "reason": reason}
        self._start(pod.name, "evict", args, EvictReturned)
        self._settle()

    def _shut_down(self) -> None:
        """It may drain until the deadline. Once it has returned, its calls must end promptly."""
        lane, timing = self._lane, self._setting.target.timing
        self._stopped = True
        lane.record(ShutdownCalled())
        self._start(_SHUTDOWN, "shutdown", {}, Returned)
        if lane.wait(lambda: _SHUTDOWN in self._returned, timing.deadline * self._patience):
            lane.wait(lambda: not lane.proxy.held(), timing.quiet * self._patience)
        lane.drain()
        lane.record(ShutDown())
        self._settle()

    def _waits_in_proxy(self, key: str) -> bool:
        return any(key in (each.call.pod, _SHUTDOWN) for each in self._lane.proxy.held())

    def _settle(self) -> None:
        super()._settle()
        if self._calls or not self._unread:
            return
        self._unread, short = False, self._lane.names.short
        state = self._adapter.result(self._adapter.send("evictor.state", {}), _STATE)
        per_node, per_namespace = (
            {short(name): count for name, count in counts.items()}
            for counts in (state.per_node, state.per_namespace)
        )
        self._lane.record(EvictorSeen(tuple(state.releasing), per_node, per_namespace, state.total))
