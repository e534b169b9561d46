"""Where a run's findings and counts are collected, kept on disk, and turned into its report."""

import errno
import platform
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from conformance.errors import HarnessError, InputError
from conformance.findings.records import Record
from conformance.findings.waivers import Waivers
from conformance.invariants.invariant import Invariant
from conformance.run.verdict import RunOutcome, build_report
from reports.folder import OutputFolder
from reports.merging import merge_lanes
from reports.model import Evidence, Finding, Report, RunSetup, Stats, Suspect


class Results:
    """One run's results, each saved as it comes. Making it checks that `out` can be written to.

    `setup` may be changed until `report` is called, as the cluster's version becomes known.
    """

    def __init__(
        self, out: Path, setup: RunSetup, waivers: Waivers, invariants: Sequence[Invariant]
    ) -> None:
        setup.versions = {**_own_versions(), **setup.versions}
        self.setup = setup
        self.disk_error: str | None = None
        self.warnings: list[str] = []
        self._folder = _open(out)
        self._waivers = waivers
        self._invariants = invariants
        self._lanes: dict[Hashable, Stats] = {}
        # The evidence of each entry as it was saved, without its history and log.
        self._entries: dict[str, Evidence] = {}
        self._settled: set[str] = set()
        self._sightings: Counter[tuple[str, bool]] = Counter()
        self._found_after: dict[str, float] = {}
        self._histories: list[str] = []

    @property
    def stats(self) -> Stats:
        return merge_lanes(self._lanes.values())

    @property
    def findings(self) -> list[Finding]:
        return [self.finding(key) for key, each in self._entries.items() if not each.suspect]

    @property
    def suspects(self) -> list[Suspect]:
        suspects = (each.finding for each in self._entries.values() if each.suspect)
        return [Suspect.model_validate(each.model_dump()) for each in suspects]

    @property
    def traces(self) -> list[tuple[Finding, str]]:
        """Each finding and suspect with the text of its shortest trace."""
        return [(each.finding, each.trace) for each in self._entries.values()]

    def finding(self, key: str) -> Finding:
        unchecked = self._sightings[key, True]
        sightings = max(self._sightings[key, False], 1) + unchecked
        finding = self._entries[key].finding
        # The evidence that is kept is the shortest, which may be of a later sighting.
        first = self._found_after.get(key, finding.found_after)
        totals = {"sightings": sightings, "unchecked": unchecked, "found_after": first}
        return finding.model_copy(update=totals)

    def progress(self, lane: Hashable, stats: Stats) -> None:
        """Take one lane's running totals, in place of its earlier ones."""
        self._lanes[lane] = stats

    def sighted(self, key: str, unchecked: bool) -> None:
        self._sightings[key, unchecked] += 1

    def record(self, record: Record) -> None:
        """Save an entry at once, unless it has better evidence already: final, or else shorter.

        A disk that refuses does not lose the entry: it sets `disk_error`.
        """
        key, old = record.key, self._entries.get(record.key)
        first = self._entries.pop(record.replaces or "", None) if record.replaces != key else None
        finding = record.evidence.finding.model_copy(update={"run": self.setup.id})
        rank = (record.final, -finding.steps)
        if record.replaces:
            earliest = self._found_after.get(key, finding.found_after)
            self._found_after[key] = min(earliest, finding.found_after)
        if not (old and old.finding.trace and (key in self._settled, -old.finding.steps) > rank):
            self._settled |= {key} if record.final else set()
            self._save(key, record.evidence.model_copy(update={"finding": finding}), old or first)
            first = first if old else None
        if first:
            self._folder.discard(first.finding)

    def keep(self, history: str, log: str) -> None:
        """Save the history of an example that passed."""
        with _writing(self._folder.path):
            self._histories.append(self._folder.save_history(history, log))

    def report(self, cut_short: str | None = None) -> Report:
        outcome = RunOutcome(
            self.stats,
            self.findings,
            self.suspects,
            cut_short or self.disk_error,
            self.warnings,
            self._histories,
        )
        return build_report(self.setup, self._waivers, self._invariants, outcome)

    def write(self, report: Report) -> None:
        with _writing(self._folder.path):
            self._folder.write(report)

    def _save(self, key: str, evidence: Evidence, old: Evidence | None) -> None:
        light = evidence.model_copy(update={"history": "", "log": ""})
        try:
            saved = self._folder.save(evidence, replacing=old.finding if old else None)
        except OSError as error:
            self.disk_error = _refusal(self._folder.path, error)
            if old and old.finding.trace and old.suspect == evidence.suspect:
                saved, light = old.finding, old
            else:
                saved = self._trace_alone(light)
        self._entries[key] = light.model_copy(update={"finding": saved})

    def _trace_alone(self, evidence: Evidence) -> Finding:
        try:
            return self._folder.save(evidence)
        except OSError:
            return evidence.finding.model_copy(update={"trace": "", "history": "", "log": ""})


def _open(out: Path) -> OutputFolder:
    try:
        return OutputFolder(out)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise HarnessError(_refusal(out, error)) from None
        problem = "it is not a folder" if error.errno == errno.EEXIST else error.strerror
        raise InputError(f"--out {out}: {problem}; name a folder that you can write to") from None


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HarnessError(_refusal(out, error)) from None


def _refusal(out: Path, error: OSError) -> str:
    return f"cannot write to {out}: {error.strerror}"


def _own_versions() -> dict[str, str]:
    """A seed gives the same examples only with the same schedcheck and Hypothesis."""
    packages = {name: version(name) for name in ("schedcheck", "hypothesis")}
    return {**packages, "python": platform.python_version()}
