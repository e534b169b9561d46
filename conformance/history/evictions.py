"""The evictions of a history: each call that the proxy saw, and each request of a machine's."""

from dataclasses import dataclass, field
from functools import lru_cache

from conformance.history import History
from conformance.history.calls import Event, Removal, StatusWrite
from conformance.history.component import EvictCalled, EvictReturned, ShutdownCalled
from conformance.history.entries import Arrived, Stored
from conformance.history.timeline import NEVER, Exchange, timeline
from reference_impl.objects import Pod, Uid


@dataclass(kw_only=True)
class EvictorCall(Exchange[Removal | StatusWrite]):
    """An exchange that is part of an eviction. `meant` is its pod as the evictor can have known it.

    `asked` is the position of the request that it serves, or its own if there is none.
    """

    meant: Pod | None
    asked: int

    @property
    def uid(self) -> Uid | None:
        return self.meant.uid if self.meant else None

    @property
    def removes(self) -> bool:
        return isinstance(self.call, Removal)

    @property
    def status(self) -> int:
        return self.answer.status if self.answer else 0

    @property
    def acknowledged(self) -> bool:
        return self.removes and self.succeeded

    @property
    def found_gone(self) -> bool:
        """Whether the pod had gone. Evictors differ on whether that is a success."""
        return self.status == 404 or (self.removes and self.status == 409)

    @property
    def left_its_pod(self) -> bool:
        """Whether it is a removal that was answered with an error, and did not take effect."""
        return self.removes and self.status >= 400 and not (self.applied or self.found_gone)


@dataclass
class Request:
    """One call of an evictor's `evict`. It is `cut_off` if it was under way at a shutdown."""

    position: int
    pod: Pod
    reason: str
    returned: int = NEVER
    error: str | None = None
    cut_off: bool = False
    writes: list[EvictorCall] = field(default_factory=list)

    @property
    def removals(self) -> list[EvictorCall]:
        return [write for write in self.writes if write.removes]

    @property
    def failed(self) -> bool:
        return bool(self.removals) and all(write.left_its_pod for write in self.removals)


@dataclass
class Evictions:
    """What an evictor was asked for, the writes that it made, and its Events by position."""

    requests: list[Request] = field(default_factory=list)
    writes: list[EvictorCall] = field(default_factory=list)
    events: list[tuple[int, Event]] = field(default_factory=list)

    def reported_failure(self, pod: str, since: int) -> bool:
        return any(
            position > since and (event.pod, event.means) == (pod, "eviction-failed")
            for position, event in self.events
        )


def evictions(history: History) -> Evictions:
    return _evictions(history, len(history.entries))


@lru_cache(maxsize=1)
def _evictions(history: History, length: int) -> Evictions:
    found = Evictions()
    exchanges = {each.position: each for each in timeline(history).every_exchange()}
    pods: dict[str, Pod] = {}
    latest: dict[str, Request] = {}
    for position, entry in enumerate(history.entries[:length]):
        match entry:
            case Stored(pod=Pod() as pod):
                pods[pod.name] = pod
            case EvictCalled(pod=pod):
                latest[pod.name] = Request(position, pod, entry.reason)
                found.requests.append(latest[pod.name])
            case EvictReturned() if entry.pod in latest:
                latest[entry.pod].returned, latest[entry.pod].error = position, entry.error
            case ShutdownCalled():
                for each in latest.values():
                    each.cut_off |= each.returned == NEVER
            case Arrived(call=Event() as event):
                found.events.append((position, event))
            case Arrived(call=Removal() | StatusWrite() as call):
                request = latest.get(call.pod)
                write = EvictorCall(
                    **vars(exchanges[position]),
                    meant=request.pod if request else pods.get(call.pod),
                    asked=request.position if request else position,
                )
                found.writes.append(write)
                if request:
                    request.writes.append(write)
    return found
