"""Runs steps against a cache: real writes, and the real watch events at the machine's pace."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial, singledispatchmethod
from typing import Literal, cast

from pydantic import TypeAdapter

from conformance.drivers.adapter import Action, AdapterDriver
from conformance.drivers.informer import Informer, Notification
from conformance.errors import InternalError
from conformance.history.component import (
    Acknowledged,
    Assumed,
    CacheSeen,
    Charges,
    Forgot,
    Informed,
    Modified,
)
from conformance.history.entries import Restarted
from reference_impl.objects import Json, Pod, World
from strategies.steps import (
    OWN,
    Change,
    ClusterStep,
    DelayWatch,
    Hold,
    PlacePod,
    Relist,
    ResizePod,
    Restart,
    ResumeWatch,
    Step,
)
from strategies.steps.component import Assume, BindAssumed, Deliver, Forget, Resync


@dataclass(frozen=True)
class _State:
    nodes: dict[str, Charges] = field(default_factory=dict)
    modified: tuple[Modified, ...] = ()


_STATE = TypeAdapter(_State)


@dataclass
class _Assumption:
    """One assume of a pod, and how far its binding cycle has come."""

    pod: Pod
    raw: Json
    node: str
    stage: Literal["assumed", "failed", "bound", "forgotten"] = "assumed"

    @property
    def open(self) -> bool:
        return self.stage in ("assumed", "failed")


class CacheDriver(AdapterDriver):
    """The driver of a cache, whose state is read after every call."""

    machine = component = "cache"
    steps = (
        Change
        | DelayWatch
        | ResumeWatch
        | Relist
        | Restart
        | Assume
        | BindAssumed
        | Forget
        | Deliver
        | Resync
    )

    def world(self) -> World:
        """With each assumed pod on its node."""
        world = super().world()
        nodes = {each.pod.uid: each.node for each in self._assumptions if each.open}
        unbound = (pod for pod in world.pods if pod.uid in nodes and pod.node is None)
        return world.with_pods(pod.on(nodes[pod.uid]) for pod in unbound)

    def holds(self) -> Sequence[Hold]:
        return [Hold("bind", each.pod.name) for each in self._assumptions if each.open]

    def _open(self) -> None:
        self._informers = {"nodes": Informer(), "pods": Informer()}
        self._assumptions: list[_Assumption] = []
        self._received = 0
        self._new()

    def _end(self) -> None:
        for informer in self._informers.values():
            informer.delayed = False
        self._flow()
        for each in self._assumptions:
            if each.open:
                self._forget(each, leftover=each.pod.name)

    def _action(self, step: Step) -> Action | None:
        if isinstance(step, ResizePod):
            pod = super().world().pod(step.pod)
            if pod is None or pod.node is None:
                return None  # Correct caches differ on which size of an assumed pod they charge.
        if isinstance(step, Change):
            return partial(self._change, cast(ClusterStep, step))
        action = self._own_action(step)
        return action and self._recorded(step, action)

    def _change(self, step: ClusterStep) -> bool:
        took = self._lane.take(step)
        self._flow()
        return took

    @singledispatchmethod
    def _own_action(self, step: Step) -> Action | None:
        raise InternalError(f"schedcheck has no way to take the step `{step}`")

    @_own_action.register
    def _assume_step(self, step: Assume) -> Action | None:
        known = self._informers["pods"].named(step.pod)
        pod = known.stored.pod if known else None
        if not (known and pod and pod.waiting and pod.scheduler == OWN):
            return None
        bound = any(each.pod.uid == pod.uid and each.stage == "bound" for each in self._assumptions)
        if bound or not self._informers["nodes"].named(step.node):
            return None
        return partial(self._assume, _Assumption(pod, known.raw, step.node))

    @_own_action.register
    def _bind_step(self, step: BindAssumed) -> Action | None:
        found = [each for each in self._named(step.pod) if each.stage == "assumed"]
        return partial(self._bind, found[0], step) if found else None

    @_own_action.register
    def _forget_step(self, step: Forget) -> Action | None:
        named = self._named(step.pod)
        again = [each for each in named[-1:] if each.stage == "forgotten"]
        found = [each for each in named if each.open] or again
        return partial(self._forget, found[0]) if found else None

    @_own_action.register
    def _delay(self, step: DelayWatch) -> Action | None:
        informer = self._informers.get(step.watch)
        return partial(self._pace, informer, True) if informer and not informer.delayed else None

    @_own_action.register
    def _resume(self, step: ResumeWatch) -> Action | None:
        informer = self._informers.get(step.watch)
        return partial(self._pace, informer, False) if informer and informer.delayed else None

    @_own_action.register
    def _deliver(self, step: Deliver) -> Action | None:
        informer = self._informers[step.watch]
        return (lambda: self._tell([informer.next()])) if informer.behind else None

    @_own_action.register
    def _resync(self, step: Resync) -> Action | None:
        informer = self._informers[step.watch]
        return (lambda: self._tell(informer.resync())) if informer.store else None

    @_own_action.register
    def _relist(self, step: Relist) -> Action | None:
        informer = self._informers.get(step.watch)
        return (lambda: self._tell(informer.relist())) if informer else None

    @_own_action.register
    def _restart_step(self, step: Restart) -> Action | None:
        return self._restart

    def _named(self, name: str) -> list[_Assumption]:
        return [each for each in self._assumptions if each.pod.name == name]

    def _assume(self, new: _Assumption) -> None:
        uid = new.pod.uid
        self._lane.record(Assumed(uid, new.node))
        seen = self._call("assume", {"pod": new.raw, "node": self._lane.names.real(new.node)})
        earlier = next(
            (each for each in self._assumptions if each.open and each.pod.uid == uid), None
        )
        if earlier is None:
            self._assumptions.append(new)
        elif uid in seen.nodes.get(new.node, Charges()).pods:
            # A scheduler goes on with whichever assume its cache accepted.
            earlier.raw, earlier.node = new.raw, new.node

    def _bind(self, assumption: _Assumption, step: BindAssumed) -> None:
        """A real Binding names its pod's UID, so it fails if the pod is gone or bound."""
        pod = self._lane.watcher.world().pod(step.pod)
        assumption.stage = "failed"
        if step.outcome != "fail" and pod and pod.uid == assumption.pod.uid and pod.waiting:
            self._lane.executor.perform(PlacePod(step.pod, assumption.node))
            if step.outcome == "pass":
                assumption.stage = "bound"
                self._lane.record(Acknowledged(pod.uid))
            self._flow()

    def _forget(self, assumption: _Assumption, leftover: str | None = None) -> None:
        assumption.stage = "forgotten"
        self._lane.record(Forgot(assumption.pod.uid, leftover))
        self._call(
            "forget", {"pod": assumption.raw, "node": self._lane.names.real(assumption.node)}
        )

    def _restart(self) -> None:
        """A delayed watch stays so, and its first list comes after the other's."""
        self._lane.record(Restarted())
        self._assumptions = []
        self._new()
        for informer in self._informers.values():
            informer.restart()
        self._flow()

    def _pace(self, informer: Informer, delayed: bool) -> None:
        informer.delayed = delayed
        self._flow()

    def _flow(self) -> None:
        events = self._lane.watcher.events[self._received :]
        self._received += len(events)
        for event in events:
            if informer := self._informers.get(event.stored.watch):
                informer.receive(event)
        for informer in self._informers.values():
            if not informer.delayed:
                self._tell(informer.drain())

    def _tell(self, notifications: Iterable[Notification]) -> None:
        for each in notifications:
            stored, raw = each.new.stored, each.new.raw
            self._lane.record(Informed(each.change, stored.pod, stored.node, each.via))
            if each.old:
                args: Json = {"old": each.old.raw, "new": raw}
            elif each.change == "add":
                args = {"object": raw, "initial": each.via == "list"}
            else:
                args = {"object": raw, "missed": each.via == "relist"}
            self._call(f"{each.change}_{'pod' if stored.pod else 'node'}", args)

    def _call(self, name: str, args: Json) -> CacheSeen:
        adapter, short = self._adapter, self._lane.names.short
        call, reading = adapter.send(f"cache.{name}", args), adapter.send("cache.state", {})
        adapter.wait(call)
        state = adapter.result(reading, _STATE)
        seen = CacheSeen(
            {short(node): charges for node, charges in state.nodes.items()},
            tuple(Modified(short(each.name), each.field) for each in state.modified),
        )
        self._lane.record(seen)
        return seen
