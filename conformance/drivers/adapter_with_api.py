"""Driving a component that calls the API, where the proxy may hold it."""

from collections.abc import Callable
from typing import cast

from conformance.adapters.client import AdapterReply, Pending
from conformance.drivers.adapter import Action, AdapterDriver
from conformance.history.calls import Removal, StatusWrite
from conformance.history.entries import AnyEntry, Barrier
from conformance.history.timeline import Exchange, timeline
from reference_impl.objects import Json
from strategies.steps import ClusterStep, Step


class AdapterWithApiDriver(AdapterDriver):
    """The driver of a component whose calls reach the apiserver through the proxy.

    `_calls` are those under way in the adapter, and `_queued` those that wait for another.
    """

    def _open(self) -> None:
        self._calls: dict[str, Pending] = {}
        self._returned: set[str] = set()
        self._queued: set[str] = set()

    def _action(self, step: Step) -> Action | None:
        def run() -> bool:
            took = self._lane.take(cast(ClusterStep, step))
            if took:
                self._start_bound_pods()
                self._settle()
            return took

        return run

    def _end(self) -> None:
        self._lane.heal()
        self._lane.drain()
        self._settle()

    def _start(
        self, key: str, name: str, args: object, entry: Callable[[str, str | None], AnyEntry]
    ) -> None:
        """Start a call that goes by `key`. Its return is recorded as `entry(key, error)`."""
        lane, returned = self._lane, self._returned
        history, prefix = lane.history, lane.names.real("")

        def ended(reply: AdapterReply | None) -> None:
            if reply and lane.history is history:
                lane.record(entry(key, reply.error and reply.error.replace(prefix, "")))
            returned.add(key)
            lane.recorder.notify()

        self._calls[key] = self._adapter.send(f"{self.component}.{name}", args, ended)

    def _waits_in_proxy(self, key: str) -> bool:
        return bool(self._lane.proxy.held())

    def _settle(self) -> None:
        """Wait until each call has returned or is held, and the watcher shows what it wrote."""
        lane = self._lane
        for key in list(self._calls):
            if not self._comes_to_rest(key):
                if not lane.proxy.held():
                    self._adapter.wait(self._calls[key], 0)  # This raises: it has hung.
                self._queued.add(key)
            if key in self._returned:
                self._adapter.wait(self._calls.pop(key))
                self._returned.remove(key)
                self._queued.discard(key)
        lane.drain()
        line = timeline(lane.history)
        writes: list[Exchange[Removal | StatusWrite]] = [*line.exchanges(Removal)]
        writes += line.exchanges(StatusWrite)
        lane.wait(lambda: all(map(self._watched, writes)), self._adapter.timeout)

    def _comes_to_rest(self, key: str) -> bool:
        """A call may be queued behind a held one, as by a lock. Only silence shows that."""

        def at_rest() -> bool:
            return key in self._returned or self._waits_in_proxy(key)

        held, quiet = self._lane.proxy.held, self._setting.target.timing.quiet * self._patience
        if not held():
            self._queued.discard(key)
            if not self._lane.wait(lambda: at_rest() or held(), self._adapter.timeout):
                # The time may have been the apiserver's.
                self._lane.drain()
                self._lane.wait(lambda: at_rest() or held(), quiet)
        return self._lane.wait(at_rest, quiet if held() and key not in self._queued else 0)

    def _watched(self, write: Exchange[Removal | StatusWrite]) -> bool:
        if not (write.answer and write.applied):
            return True
        if isinstance(write.call, StatusWrite):
            return self._lane.watcher.versions["pods"] >= (write.answer.version or 0)
        # An eviction's answer has no version.
        pod, line = self.world().pod(write.call.pod), timeline(self._lane.history)
        return pod is None or pod.terminating or line.births[pod.uid][0] > write.position

    def _hand_over(self) -> list[Json]:
        """The example's objects as they are, with a barrier that says so."""
        lane = self._lane

        def snapshot() -> list[Json]:
            lane.record(Barrier(dict(lane.watcher.versions)))
            return [raw for each in lane.watcher.objects.values() for raw in each.values()]

        return lane.on_proxy(snapshot)
