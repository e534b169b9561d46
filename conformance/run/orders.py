"""A worker's end of its channel to the controller."""

import os
import threading
from collections.abc import Callable
from typing import Any


class Orders:
    """The one order is to stop searching. When the channel closes, nobody wants the results.

    A worker that has its process to itself then exits at once, and its guards clean up.
    """

    def __init__(self, channel: Any, disposable: bool) -> None:
        self._disposable = disposable
        self._lock = threading.Lock()
        self._stopped = False
        self._action: Callable[[], None] | None = None
        channel.setcallback(self._receive, endmarker=None)

    def on_stop(self, action: Callable[[], None] | None) -> None:
        with self._lock:
            self._action = action
            if action and self._stopped:
                action()

    def release(self) -> None:
        """The lane is over, so the channel's closing is only the end of the session."""
        self._disposable = False

    def _receive(self, order: str | None) -> None:
        if order is None and self._disposable:
            os._exit(1)
        with self._lock:
            self._stopped = True
            if self._action:
                self._action()
