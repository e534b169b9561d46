"""Where a run's findings and counts are collected, kept on disk, and turned into its report."""

import errno
import os
import platform
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from conformance.errors import HarnessError, InputError
from conformance.findings.waivers import Waivers
from conformance.invariants.invariant import Invariant
from conformance.run.verdict import build_report
from reports.folder import OutputFolder
from reports.merging import merge_lanes, merge_reports
from reports.model import Evidence, Finding, Report, RunSetup, Stats
from reports.reading import ReportError, locate, read_evidence, read_report


class Results:
    """One run's results. Making it checks that `out` can be written to.

    `setup` may be changed until `report` is called, as the cluster's version becomes known.
    """

    def __init__(
        self, out: Path, setup: RunSetup, excuses: Waivers, invariants: Sequence[Invariant]
    ) -> None:
        setup.versions = {**_own_versions(), **setup.versions}
        self.setup = setup
        self.disk_error: str | None = None
        self._folder = _open(out)
        self._excuses = excuses
        self._invariants = invariants
        self._lanes: dict[Hashable, Stats] = {}
        self._findings: dict[tuple[str, str, str], Finding] = {}
        self._traces: dict[tuple[str, str, str], str] = {}

    @property
    def stats(self) -> Stats:
        return merge_lanes(self._lanes.values())

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    @property
    def traces(self) -> list[tuple[Finding, str]]:
        """Each finding with the text of its shortest trace."""
        return [(finding, self._traces[key]) for key, finding in self._findings.items()]

    def progress(self, lane: Hashable, stats: Stats) -> None:
        """Take one lane's running totals, in place of its earlier ones."""
        self._lanes[lane] = stats

    def found(self, evidence: Evidence) -> Finding:
        """Save a finding at once, in place of any of the same cause that is no shorter.

        A disk that refuses does not lose the finding: it sets `disk_error`.
        """
        new = self._excuses.applied(evidence.finding).model_copy(update={"run": self.setup.id})
        key = (new.level, new.invariant, new.cause)
        old = self._findings.get(key)
        if old and old.trace and old.steps < new.steps:
            return old
        self._traces[key] = evidence.trace
        evidence = evidence.model_copy(update={"finding": new})
        try:
            self._findings[key] = self._folder.save(evidence, replacing=old)
        except OSError as error:
            self.disk_error = _refusal(self._folder.path, error)
            self._findings[key] = old if old and old.trace else self._trace_alone(evidence)
        return self._findings[key]

    def report(self, cut_short: str | None = None) -> Report:
        return build_report(
            self.setup,
            self._excuses,
            self._invariants,
            self.stats,
            self.findings,
            cut_short or self.disk_error,
        )

    def write(self, report: Report) -> None:
        with _writing(self._folder.path):
            self._folder.write(report)

    def _trace_alone(self, evidence: Evidence) -> Finding:
        try:
            return self._folder.save(evidence.model_copy(update={"history": "", "log": ""}))
        except OSError:
            return evidence.finding.model_copy(update={"trace": "", "history": "", "log": ""})


def merge_folders(sources: Sequence[Path], out: Path) -> Report:
    """Merge saved runs into `out`, with the files of their findings. All is read first."""
    paths = [locate(os.path.expanduser(each)) for each in sources]
    try:
        reports = [read_report(path) for path in paths]
        merged = merge_reports(reports)
        homes = {
            id(finding): path
            for path, report in zip(paths, reports, strict=True)
            for finding in report.findings
        }
        evidence = [read_evidence(homes[id(each)], each) for each in merged.findings]
    except ReportError as error:
        raise InputError(str(error)) from None
    folder = _open(out)
    with _writing(out):
        merged.findings = [
            each.finding if homes[id(each.finding)].parent.samefile(out) else folder.save(each)
            for each in evidence
        ]
        folder.write(merged)
    return merged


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
