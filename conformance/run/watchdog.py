"""Notices a lane that hangs: from the controller by its heartbeats, and from within by its pulse.

Both count their own ticks and not the clock, so that a run which was suspended as a whole goes on.
"""

import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress

HEARTBEAT_SECONDS = 2.0
SILENT_SECONDS = 45.0


class Silences:
    """How long each of some lanes has said nothing."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}

    def heard(self, lane: str) -> None:
        self._seconds[lane] = 0.0

    def ended(self, lane: str) -> None:
        self._seconds.pop(lane, None)

    def tick(self, seconds: float) -> list[str]:
        """Let time pass, and name the lanes that have been silent for too long."""
        for lane in list(self._seconds):
            self._seconds[lane] += seconds
        return [lane for lane, silent in self._seconds.items() if silent > SILENT_SECONDS]


class Heartbeat:
    """A worker's thread that calls `beat`, or `stalled` once the lane has long had no pulse.

    No pulse is expected before `expect` has said how often.
    """

    def __init__(self, beat: Callable[[], None], stalled: Callable[[str], None]) -> None:
        self._beat, self._stalled = beat, stalled
        self._idle = 0.0
        self._limit: float | None = None
        self._lane = threading.get_ident()
        self._over = threading.Event()
        threading.Thread(target=self._run, name="heartbeat", daemon=True).start()

    def expect(self, seconds: float) -> None:
        self._idle, self._limit, self._lane = 0.0, seconds, threading.get_ident()

    def pulse(self) -> None:
        self._idle = 0.0

    def stop(self) -> None:
        self._over.set()

    def _run(self) -> None:
        with suppress(OSError):  # The channel has closed, and the worker is on its way out.
            while not self._over.wait(HEARTBEAT_SECONDS):
                self._idle += HEARTBEAT_SECONDS
                if self._limit and self._idle > self._limit:
                    where = traceback.format_stack(sys._current_frames()[self._lane], limit=6)
                    return self._stalled(f"for {self._limit:g} s, in:\n{''.join(where)}")
                self._beat()
        return None
