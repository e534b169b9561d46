"""Findings and the closing summary for a terminal. Print them with `soft_wrap=True`."""

from pathlib import Path

from rich.text import Text

from reports import wording
from reports.model import Finding, Report, RunSetup
from reports.quoting import visible, visible_lines

_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}


def render_finding(finding: Finding, setup: RunSetup, folder: Path) -> Text:
    """A known finding gets only its cause, excuse and replay command, unless it was asked for."""
    headline = Text.assemble(
        (wording.label(finding), "bold yellow" if finding.known else "bold red"),
        (f" {visible(finding.invariant)}", "bold"),
        f"   {visible(setup.target)}   {wording.reproduced(finding)}",
    )
    if finding.known and setup.command == "run":
        finding = wording.abridged(finding)
    lines = wording.details(finding, setup, folder)
    if not finding.excuse:
        lines.append("to waive it, add to the target file:")
        lines += [f"  {line}" for line in wording.waiver_lines(finding)]
    return Text("\n").join([headline, *(Text(f"  {line}") for line in lines), Text()])


def render_summary(report: Report, folder: Path | None) -> Text:
    """`folder` is where the report was written, if it could be."""
    lines = [Text(wording.search(report.stats))]
    lines += [
        Text(f"  inconclusive {count:,}: {visible(reason)}")
        for reason, count in report.stats.inconclusive_reasons.items()
    ]
    if report.invariants:
        lines.append(Text(f"invariants: {wording.statuses(report)}"))
    listed = {"fail": "red", "known": "yellow"}
    if any(run.command == "run" for run in report.runs):
        listed["not-exercised"] = ""
    for status, style in listed.items():
        if names := [each.id for each in report.invariants if each.status == status]:
            lines.append(Text(visible(f"  {status.replace('-', ' ')}: {', '.join(names)}"), style))
    lines += [
        Text(wording.waiver(each), "yellow")
        for each in report.waivers
        if each.status == "unmatched"
    ]
    if folder is not None:
        lines.append(Text(f"report: {visible(str(folder / 'report.html'))}"))
    seeds = ", ".join(str(run.seed) for run in report.runs if run.seed is not None)
    lines.append(
        Text.assemble(
            (wording.VERDICTS[report.verdict], _STYLES[report.verdict]),
            f" {visible(', '.join(report.targets))}",
            f"   seed {seeds}" if seeds else "",
        )
    )
    for reason in wording.reasons(report):
        first, *rest = visible_lines(reason)
        lines += [Text(f"  - {first}"), *(Text(f"    | {line}") for line in rest)]
    return Text("\n").join(lines)
