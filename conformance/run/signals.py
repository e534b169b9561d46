"""Signals that end a run in good order."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Signals:
    """The first signal raises KeyboardInterrupt, unless it comes after `shield`.

    Later ones are ignored: `make` and `timeout` send one twice, and the clean-up is short.
    """

    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._shielded = False

    def shield(self) -> None:
        """From here on only note a signal, so that it cannot interrupt the clean-up."""
        self._shielded = True

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self.received is None:
            self.received = signal.Signals(number)
            if not self._shielded:
                raise KeyboardInterrupt


@contextmanager
def handling_signals() -> Iterator[Signals]:
    signals = Signals()
    # Under nohup, a hang-up stays ignored.
    hangup_ignored = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    numbers = [each for each in _ENDING if not (each == signal.SIGHUP and hangup_ignored)]
    earlier = {number: signal.signal(number, signals._handle) for number in numbers}
    try:
        yield signals
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def hold_interrupt(held: bool) -> None:
    """A worker inherits the mask, so Ctrl-C cannot reach it before it has its own handler."""
    signal.pthread_sigmask(signal.SIG_BLOCK if held else signal.SIG_UNBLOCK, [signal.SIGINT])


def leave_interrupt_to_controller() -> None:
    # Unlike SIG_IGN, a handler is not passed on to the subject.
    signal.signal(signal.SIGINT, lambda *_: None)
    hold_interrupt(False)
