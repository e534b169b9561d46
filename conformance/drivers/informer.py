"""An informer whose pace the machine sets. It makes only the calls that client-go's could."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from conformance.history.component import Via
from conformance.lane.watcher import WatchEvent

Key = tuple[str, str]


@dataclass(frozen=True)
class Notification:
    """One call of a handler. `old` is set for an update."""

    change: Literal["add", "update", "delete"]
    new: WatchEvent
    via: Via
    old: WatchEvent | None = None


class Informer:
    """One watch's queue of events, on their way to a cache's handlers.

    `store` has, by namespace and name, the last version that the handlers were given.
    """

    def __init__(self) -> None:
        self.store: dict[Key, WatchEvent] = {}
        self.delayed = False
        self._truth: dict[Key, WatchEvent] = {}
        self._queue: deque[tuple[WatchEvent, Via]] = deque()

    @property
    def behind(self) -> bool:
        return bool(self._queue)

    def named(self, name: str) -> WatchEvent | None:
        return next((each for (_, key), each in self.store.items() if key == name), None)

    def receive(self, event: WatchEvent) -> None:
        self._queue.append((event, "watch"))
        self._truth[_key(event)] = event
        if event.stored.deleted:
            del self._truth[_key(event)]

    def next(self) -> Notification:
        event, via = self._queue.popleft()
        if event.stored.deleted:
            del self.store[_key(event)]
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
            yield self._put(event, "resync" if self.store.get(_key(event)) is event else "relist")
        for key in sorted(self.store.keys() - self._truth.keys()):
            yield Notification("delete", self.store.pop(key), "relist")

    def restart(self) -> None:
        """Queue the first list, which comes in order of key."""
        self.store = {}
        self._queue = deque((self._truth[key], "list") for key in sorted(self._truth))

    def _put(self, event: WatchEvent, via: Via) -> Notification:
        old = self.store.get(_key(event))
        self.store[_key(event)] = event
        return Notification("update" if old else "add", event, via, old)


def _key(event: WatchEvent) -> Key:
    stored = event.stored
    return stored.pod.namespace if stored.pod else "", stored.object.name
