"""The thread on which a lane's proxy and watcher run."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from typing import Any, TypeVar

import uvloop

from conformance.history.recorder import Recorder

T = TypeVar("T")


class Background:
    """An event loop on a thread of its own. A call that outlasts `patience` ends the run."""

    def __init__(self, recorder: Recorder, patience: float) -> None:
        self._recorder = recorder
        self._patience = patience
        self._stuck = False
        self._loop = uvloop.new_event_loop()
        self._loop.set_exception_handler(_unless_hung_up)
        self._thread = threading.Thread(target=self._loop.run_forever, name="lane", daemon=True)
        self._thread.start()

    def run(self, work: Callable[[], Coroutine[object, object, T]]) -> T:
        if self._stuck:
            self._recorder.check()
        future = asyncio.run_coroutine_threadsafe(work(), self._loop)
        if not wait([future], self._patience).done:
            self._stuck = True
            late = TimeoutError(f"a call on it did not end within {self._patience:g} s")
            self._recorder.fail("thread for the proxy and the watcher", late)
            self._recorder.check()
        return future.result()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(0 if self._stuck else self._patience)
        if not self._thread.is_alive():
            self._loop.close()


def _unless_hung_up(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A subject is often killed in the middle of a TLS record, which is nothing to report."""
    if "transport" not in context:
        loop.default_exception_handler(context)
