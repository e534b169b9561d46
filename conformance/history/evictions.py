"""The evictions of a history: each call that the proxy saw, and each request of a machine's."""

from dataclasses import dataclass, field
from functools import lru_cache

from conformance.history import History
from conformance.history.calls import Event, Removal, StatusWrite
from conformance.history.component import EvictCalled, EvictReturned, ShutdownCalled
from conformance.history.entries import Answered, Arrived, Stored
from reference_impl.objects import Pod

NEVER = 2**62


@dataclass
class Write:
    """A call about a pod. `meant` is that pod as its evictor can have known it.

    `asked` is the position of the request that it serves, or its own if there is none.
    """

    position: int
    arrival: Arrived
    call: Removal | StatusWrite
    meant: Pod | None
    asked: int
    answer: Answered | None = None
    answered: int = NEVER

    @property
    def removes(self) -> bool:
        return isinstance(self.call, Removal)

    @property
    def status(self) -> int:
        return self.answer.status if self.answer else 0

    @property
    def applied(self) -> bool:
        return self.answer is not None and self.answer.applied

    @property
    def acknowledged(self) -> bool:
        return self.removes and 200 <= self.status < 300

    @property
    def found_gone(self) -> bool:
        """Evictors differ on whether that is a success, so it is neither."""
        return self.status == 404 or (self.removes and self.status == 409)

    @property
    def failed(self) -> bool:
        """A write that was applied, but answered with an error, counts in the subject's favour."""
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
    writes: list[Write] = field(default_factory=list)

    @property
    def removals(self) -> list[Write]:
        return [write for write in self.writes if write.removes]

    @property
    def failed(self) -> bool:
        return bool(self.removals) and all(write.failed for write in self.removals)


@dataclass
class Evictions:
    requests: list[Request] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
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
    pods: dict[str, Pod] = {}
    latest: dict[str, Request] = {}
    writes: dict[int, Write] = {}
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
                meant = request.pod if request else pods.get(call.pod)
                asked = request.position if request else position
                writes[entry.id] = Write(position, entry, call, meant, asked)
                found.writes.append(writes[entry.id])
                if request:
                    request.writes.append(writes[entry.id])
            case Answered() if entry.id in writes:
                writes[entry.id].answer, writes[entry.id].answered = entry, position
    return found
