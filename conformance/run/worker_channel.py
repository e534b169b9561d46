"""A worker's end of its channel to the controller."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from conformance.findings.coordination import Coordination
from conformance.run.messages import Update
from conformance.run.watchdog import Heartbeat


class WorkerChannel:
    """A worker's channel, on which it sends updates and heartbeats, and is told to stop.

    When the channel closes, nobody wants the results. A worker that has its process to itself then
    exits at once, and its guards clean up.
    """

    def __init__(self, channel: Any, disposable: bool) -> None:
        self._disposable = disposable
        self._lock = threading.Lock()
        self._ended = False
        self._coordination: Coordination | None = None
        self._channel = channel
        self.heartbeat = Heartbeat(lambda: self.send(Update()), self._stalled)
        channel.setcallback(self._receive, endmarker=None)

    def send(self, update: Update) -> None:
        self._channel.send(update.dumps())

    @contextmanager
    def posted_on(self, coordination: Coordination) -> Iterator[Coordination]:
        self._post(coordination)
        try:
            yield coordination
        finally:
            self._post(None)

    def release(self) -> None:
        """The lane is over, so the channel's closing is only the end of the session."""
        self._disposable = False
        self.heartbeat.stop()

    def _stalled(self, where: str) -> None:
        self.send(Update(hung=f"it has done nothing {where}"))

    def _receive(self, order: str | None) -> None:
        if order is None and self._disposable:
            os._exit(1)
        with self._lock:
            self._ended = True
            self._obey()

    def _post(self, coordination: Coordination | None) -> None:
        with self._lock:
            self._coordination = coordination
            self._obey()

    def _obey(self) -> None:
        if self._coordination and self._ended:
            self._coordination.stop()
