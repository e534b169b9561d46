"""Shows how a download proceeds, and notices when it does not.

A download is another process, which fills a folder and says there how far it has come. It hangs
if nothing in that folder changes.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from conformance.errors import HarnessError

# Holds the bytes received and expected. It is there once the source has found the release.
COUNT_FILE = "count"
STALL_SECONDS = 40.0
LINE_SECONDS = 10.0
_TOTAL_SECONDS = 3600


def write_count(folder: Path, received: int, expected: int) -> None:
    """For the process that downloads. `expected` is 0 if it is not known."""
    (folder / f"{COUNT_FILE}.new").write_text(f"{received} {expected}")
    (folder / f"{COUNT_FILE}.new").replace(folder / COUNT_FILE)


def await_download(
    name: str, folder: Path, finished: Callable[[float], bool], shown: bool = True
) -> None:
    """Wait until `finished`, which may block for the seconds that it is given, says so."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeElapsedColumn(),
    )
    drawn = shown and console.is_interactive
    with progress.Progress(*columns, console=console, transient=True, disable=not drawn) as bar:
        task = bar.add_task(name, total=None)
        began = last = time.monotonic()
        state, stalled, lines = _state(folder), 0.0, 0
        while not finished(0.5):
            before, state, now = state, _state(folder), time.monotonic()
            # A long gap means that we were suspended, which is not the server's doing.
            stalled, last = (stalled + min(now - last, 5) if state == before else 0), now
            size, expected = _count(folder)
            bar.update(task, completed=size, total=expected or None)
            if shown and not drawn and now - began > LINE_SECONDS * (lines + 1):
                lines = int((now - began) // LINE_SECONDS)
                print(f"{name}: {size / 1e6:.0f} MB after {now - began:.0f} s", file=sys.stderr)
            if stalled > STALL_SECONDS:
                raise HarnessError(f"the download hangs: nothing came for {STALL_SECONDS:g} s")
            if now - began > _TOTAL_SECONDS:
                raise HarnessError(f"the download did not finish in {_TOTAL_SECONDS} s")


def _state(folder: Path) -> int:
    """A number that changes whenever a file in the folder does."""
    state = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                state += status.st_size + status.st_mtime_ns
    return state


def _count(folder: Path) -> tuple[int, int]:
    try:
        received, expected = (folder / COUNT_FILE).read_text().split()
    except FileNotFoundError:
        return 0, 0
    return int(received), int(expected)
