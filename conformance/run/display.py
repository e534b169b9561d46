"""What a run shows while it goes on: a live line on a terminal, and sparse lines in a log."""

import os
import sys
import time
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from reports.quoting import visible, visible_lines

_FIRST_LINE_SECONDS = 15
_MAX_LINE_SECONDS = 120


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Whoever read the output has left. The run still owes its report and exit code."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Display:
    """Output that cannot be written is dropped: it must not cost the run its report."""

    def __init__(self, live: bool = True) -> None:
        self._console = _Console(highlight=False, markup=False, emoji=False)
        self._spinner = Spinner("dots")
        animated = live and self._console.is_interactive and sys.stdout.isatty()
        self._live = (
            Live(self._spinner, console=self._console, transient=True, refresh_per_second=5)
            if animated
            else None
        )
        self._pause = _FIRST_LINE_SECONDS
        self._last_line = time.monotonic()

    def show(self, text: Text) -> None:
        with suppress(OSError):
            self._console.print(text, soft_wrap=True)

    def say(self, text: str) -> None:
        self.show(Text("\n".join(visible_lines(text))))

    def status(self, text: str) -> None:
        """What is going on now. In a log, the lines get rarer as the run gets longer."""
        if self._live:
            self._spinner.update(text=Text(visible(text), no_wrap=True))
            with suppress(OSError):
                self._live.start()
        elif time.monotonic() - self._last_line >= self._pause:
            self._last_line = time.monotonic()
            self._pause = min(self._pause * 2, _MAX_LINE_SECONDS)
            self.say(f"  {text}")

    def close(self) -> None:
        """Take the live line away."""
        live, self._live = self._live, None
        if live:
            with suppress(OSError):
                live.stop()


def complain(message: str) -> None:
    with suppress(OSError):
        print("schedcheck:", "\n".join(visible_lines(message)), file=sys.stderr, flush=True)
