"""The logs of a subject's processes, and the part of them that covers an example."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from conformance.processes import last_lines, log_end

_SHOWN_BYTES = 1 << 20
_KEPT_BYTES = 4 << 20
_LINE_BYTES = 64 << 10


@dataclass
class _Log:
    """One process's file. `start` counts the subject's starts, and the example begins at `mark`."""

    name: str
    path: Path
    start: int
    mark: int = 0
    has_earlier: bool = False

    def set_mark(self) -> None:
        with self.path.open("r+b") as file:
            begin = file.seek(max(0, file.seek(0, os.SEEK_END) - _LINE_BYTES))
            finished, newline, unfinished = file.read().rpartition(b"\n")
            self.mark = begin + len(finished + newline)
            self.has_earlier |= self.mark > 0
            if self.mark > _KEPT_BYTES:
                # The process appends, so it goes on at the new end.
                file.seek(0)
                file.write(unfinished)
                file.truncate()
                self.mark = 0

    def since_mark(self) -> str:
        text, cut = log_end(self.path, _SHOWN_BYTES, self.mark)
        earlier = "[the lines before this example are left out]\n" if self.has_earlier else ""
        return earlier + (f"[{cut:,} bytes of lines are left out here]\n" if cut else "") + text


class Logs:
    """A file in `folder` for each process. Only what the current example needs stays there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._serial = count(1)
        self._logs: list[_Log] = []
        self._start = 0
        self._marked = False

    def restart(self) -> None:
        """The processes so far have ended, and new ones follow."""
        self._start += 1
        if not self._marked:
            self._drop_ended()

    def add(self, name: str) -> Path:
        """The empty file of a process that is about to start."""
        path = self._folder / f"subject-{next(self._serial)}.log"
        path.write_bytes(b"")
        self._logs.append(_Log(name, path, self._start))
        return path

    def mark(self) -> None:
        self._marked = True
        self._drop_ended()
        for log in self._logs:
            log.set_mark()

    def since_mark(self) -> str:
        return _joined(self._logs, (log.since_mark() for log in self._logs))

    def tail(self, lines: int) -> str:
        current = self._current()
        return _joined(current, (last_lines(log.path, lines) for log in current))

    def _current(self) -> list[_Log]:
        return [log for log in self._logs if log.start == self._start]

    def _drop_ended(self) -> None:
        for log in self._logs:
            if log.start != self._start:
                log.path.unlink(missing_ok=True)
        self._logs = self._current()


def _joined(logs: list[_Log], texts: Iterable[str]) -> str:
    if len(logs) == 1:
        return "".join(texts)
    parts = []
    for log, text in zip(logs, texts, strict=True):
        restarts = log.start - logs[0].start
        title = f"{log.name}, after restart {restarts}" if restarts else log.name
        parts.append(f"--- {title} ---\n{text}".removesuffix("\n"))
    return "\n".join(parts)
