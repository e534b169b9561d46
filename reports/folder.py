"""The output folder, which earlier runs, simultaneous runs and the user's own files may share.

A finding's folder takes the first free number and never moves, so a printed replay command stays
valid. Earlier reports are renamed to report.1.json and so on, beside the findings that they name.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath

from reports import files, html_report, json_report, junit, markdown
from reports.model import Evidence, Finding, Report, Suspect

_FILES = {"trace": "trace.json", "history": "history.json", "log": "subject.log"}
_WRITERS = {"xml": junit.render, "md": markdown.render, "html": html_report.render}
_SUFFIXES = ("json", *_WRITERS)


class OutputFolder:
    """Every method raises OSError if the disk refuses, and leaves no file half written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        files.prepare(path)

    def save(self, evidence: Evidence, replacing: Suspect | None = None) -> Finding:
        """Write a finding's files, and return it with their paths."""
        if not evidence.trace:
            return evidence.finding.model_copy(update=dict.fromkeys(_FILES, ""))
        group = "suspects" if evidence.suspect else "findings"
        earlier = PurePosixPath(replacing.trace).parent if replacing and replacing.trace else None
        if earlier and earlier.parent.name == group:
            return self._fill(earlier, evidence)
        home = self._claim(group, evidence.finding.invariant)
        try:
            saved = self._fill(home, evidence)
        except OSError:
            with suppress(OSError):
                (self.path / home).rmdir()
            raise
        if replacing:
            self.discard(replacing)
        return saved

    def discard(self, finding: Suspect) -> None:
        """Remove the files that `save` wrote, once better evidence of the same has been saved."""
        if finding.trace:
            with suppress(OSError):
                for field in _FILES:
                    (self.path / getattr(finding, field)).unlink()
                (self.path / finding.trace).parent.rmdir()

    def save_history(self, history: str, log: str) -> str:
        """Write the history of an example that passed, beside its log, and return its path."""
        home = self._claim("histories", "replay")
        files.write_atomically(self.path / home / _FILES["history"], history)
        files.write_atomically(self.path / home / _FILES["log"], log)
        return str(home / _FILES["history"])

    def write(self, report: Report) -> None:
        """Write every format, report.json first: on a disk that is nearly full it matters most."""
        with _locked(self.path), files.staged(self.path, json_report.render(report)) as draft:
            self._set_earlier_aside()
            draft.replace(self.path / "report.json")
            for suffix, render in _WRITERS.items():
                files.write_atomically(self.path / f"report.{suffix}", render(report, self.path))

    def _claim(self, group: str, invariant: str) -> PurePosixPath:
        (self.path / group).mkdir(parents=True, exist_ok=True)
        name = re.sub(r"[^a-z0-9]+", "-", invariant.lower())[:80].strip("-") or "finding"
        for number in count(1):
            home = PurePosixPath(group, f"{name}-{number}")
            with suppress(FileExistsError):
                (self.path / home).mkdir()
                break
        return home

    def _fill(self, home: PurePosixPath, evidence: Evidence) -> Finding:
        folder = self.path / home
        # All are staged before any is replaced, so that the three always tell of one example.
        with ExitStack() as stack:
            drafts = {
                name: stack.enter_context(files.staged(folder, getattr(evidence, field)))
                for field, name in _FILES.items()
            }
            for name, draft in drafts.items():
                draft.replace(folder / name)
        paths = {field: str(home / name) for field, name in _FILES.items()}
        return evidence.finding.model_copy(update=paths)

    def _set_earlier_aside(self) -> None:
        def taken(stem: str) -> list[str]:
            return [each for each in _SUFFIXES if os.path.lexists(self.path / f"{stem}.{each}")]

        stem = next(f"report.{number}" for number in count(1) if not taken(f"report.{number}"))
        for suffix in taken("report"):
            (self.path / f"report.{suffix}").rename(self.path / f"{stem}.{suffix}")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself, so that no lock file is left behind."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # NFS cannot lock a folder. A report written without the lock is better than none.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
