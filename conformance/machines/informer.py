"""An informer whose pace the machine sets. It makes only the calls that client-go's could."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from conformance.cluster.mirror import WatchEvent
from conformance.history.component import Via


@dataclass(frozen=True)
class Notification:
    """One call of a handler. `old` is set for an update."""

    change: Literal["add", "update", "delete"]
    new: WatchEvent
    via: Via
    old: WatchEvent | None = None


class Informer:
    """`store` has, by name, the last version of each object that the handlers were given."""

    def __init__(self) -> None:
        self.store: dict[str, WatchEvent] = {}
        self.delayed = False
        self._truth: dict[str, WatchEvent] = {}
        self._queue: deque[tuple[WatchEvent, Via]] = deque()

    @property
    def behind(self) -> bool:
        return bool(self._queue)

    def receive(self, event: WatchEvent) -> None:
        self._queue.append((event, "watch"))
        self._truth[_name(event)] = event
        if event.stored.deleted:
            del self._truth[_name(event)]

    def next(self) -> Notification:
        event, via = self._queue.popleft()
        if event.stored.deleted:
            del self.store[_name(event)]
            return Notification("delete", event, via)
        return self._put(event, via)

    def drain(self) -> Iterator[Notification]:
        while self._queue:
            yield self.next()

    def resync(self) -> Iterable[Notification]:
        return [Notification("update", each, "resync", each) for each in self.store.values()]

    def relist(self) -> Iterator[Notification]:
        """What was queued is lost. A name that was reused meanwhile shows as one update."""
        self._queue.clear()
        self.delayed = False
        for event in self._truth.values():
            yield self._put(event, "resync" if self.store.get(_name(event)) is event else "relist")
        for name in sorted(self.store.keys() - self._truth.keys()):
            yield Notification("delete", self.store.pop(name), "relist")

    def restart(self) -> None:
        """Queue the first list, which comes in order of name."""
        self.store = {}
        self._queue = deque((self._truth[name], "list") for name in sorted(self._truth))

    def _put(self, event: WatchEvent, via: Via) -> Notification:
        old = self.store.get(_name(event))
        self.store[_name(event)] = event
        return Notification("update" if old else "add", event, via, old)


def _name(event: WatchEvent) -> str:
    return event.stored.object.name
