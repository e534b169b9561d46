"""The saved results of several runs, gathered into one folder with all the files they name."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from reports import wording
from reports.folder import OutputFolder
from reports.merging import merge_reports
from reports.model import Evidence, Finding, Report, Run, Suspect
from reports.quoting import visible
from reports.reading import (
    ReportError,
    earlier_reports,
    locate,
    read_evidence,
    read_file,
    read_report,
)


@dataclass(frozen=True)
class Collection:
    """A merged report and the text of its files, all read before anything is written.

    Each file comes with the folder that it was read from. `left_out` has a line for each earlier
    report that lies beside one that was merged.
    """

    report: Report
    evidence: list[tuple[Path, Evidence]]
    histories: dict[str, tuple[Path, list[tuple[str, str]]]]
    left_out: list[str]

    def write(self, out: OutputFolder) -> Report:
        """Write the report, and copy the files that are not in `out` already."""
        report = self.report.model_copy(deep=True, update={"findings": [], "suspects": []})
        for home, each in self.evidence:
            saved = each.finding if home.samefile(out.path) else out.save(each)
            if each.suspect:
                report.suspects.append(Suspect.model_validate(saved.model_dump()))
            else:
                report.findings.append(saved)
        for run in report.runs:
            home, texts = self.histories[run.id]
            if not home.samefile(out.path):
                run.histories = [out.save_history(history, log) for history, log in texts]
        out.write(report)
        return report


def collect(sources: Sequence[Path]) -> Collection:
    """Read and merge folders of results, or reports' files. Raises ReportError."""
    reports = {file: read_report(file) for file in map(locate, sources)}
    merged = merge_reports(list(reports.values()))
    evidence = []
    for each in (*merged.findings, *merged.suspects):
        file = next(file for file, report in reports.items() if _lists(report, each))
        evidence.append((file.parent, read_evidence(file, each)))
    files = {run.id: file for file, report in reports.items() for run in report.runs}
    histories = {
        run.id: (files[run.id].parent, _histories(files[run.id], run)) for run in merged.runs
    }
    folders = dict.fromkeys(each for each in sources if each.is_dir())
    left_out = [_left_out(file, merged) for each in folders for file in earlier_reports(each)]
    return Collection(merged, evidence, histories, list(filter(None, left_out)))


def _lists(report: Report, kept: Suspect) -> bool:
    """Whether `kept` is one of this report's, but for the counts that merging has added up."""
    listed = report.findings if isinstance(kept, Finding) else report.suspects
    counts = {"sightings", "unchecked"}
    return kept.model_dump(exclude=counts) in (each.model_dump(exclude=counts) for each in listed)


def _histories(file: Path, run: Run) -> list[tuple[str, str]]:
    """Each history that a run kept, with the log beside it. No report promises that log."""
    texts = []
    for path in filter(None, run.histories):
        history = read_file(file, path, "a kept history")
        log = str(PurePosixPath(path).parent / "subject.log")
        there = (file.parent / log).exists()
        texts.append((history, read_file(file, log, "a kept history's log") if there else ""))
    return texts


def _left_out(file: Path, merged: Report) -> str:
    """What an earlier report holds, or nothing if all its runs were merged."""
    try:
        earlier = read_report(file)
    except ReportError as error:
        return visible(f"left out, and cannot be read: {error}")
    if {run.id for run in earlier.runs} <= {run.id for run in merged.runs}:
        return ""
    verdict, started = wording.VERDICTS[earlier.verdict], earlier.runs[0].started.isoformat(" ")
    return visible(f"left out: {file}   {verdict} {', '.join(earlier.targets)}   started {started}")
