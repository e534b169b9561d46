"""Where a lane's two threads meet: both record, and the one that runs the steps waits."""

import asyncio
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import TypeVar

from conformance.errors import InternalError
from conformance.history import History
from conformance.history.entries import AnyEntry
from conformance.names import Names

# Some things that a wait depends on, such as a process's exit, wake nobody.
_TICK = 0.1
T = TypeVar("T")


class AbandonedError(Exception):
    """Nobody wants the result of this example any more."""


class Recorder:
    """Writes a lane's current history, and wakes whoever waits for it to change.

    While `abandoned` gives true, a wait that does not end at once raises AbandonedError.
    """

    def __init__(self, lane: str) -> None:
        self.abandoned: Callable[[], bool] = lambda: False
        self.names = Names(lane)
        self.history = History()
        self._began = time.monotonic()
        self._asked = 0.0
        self._changed = threading.Event()
        self._error: InternalError | None = None

    def begin(self, history: History) -> None:
        """Start a new history under fresh names. What concerns older names goes unrecorded."""
        self.names = Names(self.names.lane, self.names.example + 1)
        self.history = history
        self._began = time.monotonic()

    @property
    def now(self) -> float:
        return round(time.monotonic() - self._began, 4)

    def record(self, entry: AnyEntry, notify: bool = True) -> None:
        self.history.entries.append(replace(entry, at=self.now))
        if notify:
            self.notify()

    def fail(self, part: str, error: BaseException) -> None:
        """Note an exception in a `part` of the harness. Every wait raises it from now on."""
        details = "".join(traceback.format_exception(error))
        failure = InternalError(
            f"an error in schedcheck's {part}, not in the subject or the apiserver:\n{details}"
        )
        failure.__cause__ = error
        self._error = self._error or failure
        self.notify()

    def spawn(self, part: str, work: Coroutine[object, object, T]) -> asyncio.Task[T]:
        """Start a task whose exception goes to `fail`, whether or not anybody awaits it."""

        def ended(task: asyncio.Task[T]) -> None:
            if not task.cancelled() and (error := task.exception()):
                self.fail(part, error)

        task = asyncio.create_task(work)
        task.add_done_callback(ended)
        return task

    def check(self) -> None:
        """Raise the error that `fail` has noted, if there is one."""
        if self._error:
            raise self._error

    def notify(self) -> None:
        if not self._changed.is_set():
            self._changed.set()

    def wait(self, condition: Callable[[], object], timeout: float) -> bool:
        """Whether the condition came true in time."""
        end = time.monotonic() + timeout
        while True:
            self._changed.clear()
            self.check()
            if condition():
                return True
            left = end - time.monotonic()
            if left <= 0:
                return False
            self._changed.wait(min(left, _TICK))
            # By the clock, since a busy subject leaves no silence.
            if time.monotonic() > self._asked + _TICK:
                self._asked = time.monotonic()
                if self.abandoned() and not condition():
                    raise AbandonedError
