"""Shows how a download proceeds, and notices when it does not.

A download is measured by the size of the folder that it fills, which works alike for every source
and for a download that another process makes.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from conformance.errors import HarnessError

# A download makes this file in its folder once it has found the release, and adds a line with
# the size of each file that it starts, where it knows that.
EXPECTED_FILE = "expected"
STALL_SECONDS = 40.0
LINE_SECONDS = 10.0
_TOTAL_SECONDS = 3600


def await_download(name: str, folder: Path, finished: Callable[[float], bool]) -> None:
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
    drawn = console.is_interactive
    with progress.Progress(*columns, console=console, transient=True, disable=not drawn) as bar:
        task = bar.add_task(name, total=None)
        began = last = time.monotonic()
        size, stalled, lines = 0, 0.0, 0
        while not finished(0.5):
            before, size, now = size, _size(folder), time.monotonic()
            # A long gap means that we were suspended, which is not the server's doing.
            stalled, last = (stalled + min(now - last, 5) if size == before else 0), now
            bar.update(task, completed=size, total=_expected(folder))
            if not drawn and now - began > LINE_SECONDS * (lines + 1):
                lines = int((now - began) // LINE_SECONDS)
                print(f"{name}: {size / 1e6:.0f} MB after {now - began:.0f} s", file=sys.stderr)
            if stalled > STALL_SECONDS:
                raise HarnessError(f"the download hangs: nothing came for {STALL_SECONDS:g} s")
            if now - began > _TOTAL_SECONDS:
                raise HarnessError(f"the download did not finish in {_TOTAL_SECONDS} s")


def _size(folder: Path) -> int:
    sizes = {}  # By inode, since an install links to the files that it has unpacked.
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def _expected(folder: Path) -> int | None:
    try:
        return sum(map(int, (folder / EXPECTED_FILE).read_text().splitlines())) or None
    except (OSError, ValueError):
        return None
