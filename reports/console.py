"""Findings and the closing summary for a terminal. Print them with `soft_wrap=True`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.text import Text

from reports import wording
from reports.comparing import Comparison
from reports.merging import tally
from reports.model import Finding, Report, RunSetup, Suspect
from reports.quoting import visible, visible_lines

_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}


def render_finding(finding: Finding, setup: RunSetup, folder: Path) -> Text:
    """A finding whole, or in two lines if it is excused and was not asked for."""
    if wording.folded(finding, setup):
        link = visible(finding.excuse.link or "") if finding.excuse else ""
        headline = _headline(finding, setup, f" ({visible(finding.cause)})")
        return Text.assemble(headline, f"\n  {wording.excuse(finding)} {link}".rstrip())
    lines = wording.details(finding, setup, folder)
    if not finding.excuse:
        lines.append("to waive it, add to the target file:")
        lines += [f"  {line}" for line in wording.waiver_lines(finding)]
    return _block(_headline(finding, setup), lines)


def render_summary(report: Report, folder: Path | None) -> Text:
    """The suspects, the counts and the verdict. `folder` has the report, if it was written."""
    home = folder or Path()
    # Whole, they would push what there is to fix off the screen.
    fold = any(not each.known for each in report.findings)
    lines = [_suspect(each, report.run_of(each), home, fold) for each in report.suspects]
    lines.append(Text(wording.search(report.stats)))
    lines += [
        Text(f"  inconclusive {count:,}: {visible(reason)}")
        for reason, count in report.stats.inconclusive_reasons.items()
    ]
    lines += [Text(f"  {line}") for line in wording.unknowns(report.stats.unknown)]
    if outcomes := wording.outcomes(report):
        lines.append(Text(f"findings: {outcomes}"))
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
    lines += [Text(line, "yellow") for line in wording.notices(report, report.runs)]
    lines += map(Text, wording.histories(report.runs, home))
    if folder is not None:
        lines.append(Text(f"report: {visible(str(folder / 'report.html'))}"))
    seeds = ", ".join(str(run.seed) for run in report.runs if run.seed is not None)
    lines.append(
        Text.assemble(
            (wording.VERDICTS[report.verdict], _STYLES[report.verdict]),
            f" {visible(', '.join(report.targets))}",
            f"   seed {seeds}" if seeds else "",
            *(f"   {each}" for each in wording.scope(report.runs)),
        )
    )
    return Text("\n").join([*lines, *_reasons(wording.reasons(report))])


def render_left_out(lines: Sequence[str]) -> Text:
    """The earlier reports that a merge left out."""
    advice = "a folder stands for its latest run: to merge an earlier one too, name its file"
    return Text("\n".join([*lines, advice]), "yellow")


def render_comparison(comparison: Comparison, folder: Path) -> Text:
    """What is new, gone and still there. `folder` has the new report."""
    old, new = comparison.old, comparison.new
    lines = [*_side("OLD", old, "what is new may have been there before")]
    lines += _side("NEW", new, "what is gone may still be there")
    for finding in comparison.appeared:
        run = new.run_of(finding)
        lines.append(_compared("new", finding, new, _unseen(finding, old, "OLD")))
        told = [visible(finding.observed), wording.excuse(finding)]
        told.append(f"replay: {wording.replay(finding, run, folder)}")
        lines += [Text(f"         {line}") for line in told if line]
    for finding in comparison.gone:
        lines.append(_compared("gone", finding, old, _unseen(finding, new, "NEW")))
    for before, after in comparison.staying:
        change = "" if before.status == after.status else f"was {wording.label(before)}"
        lines.append(_compared("stays", after, new, change))
    counts = f"{len(comparison.appeared):,} new, {len(comparison.gone):,} gone"
    lines.append(Text(f"{counts}, {len(comparison.staying):,} in both", "bold"))
    return Text("\n").join(lines)


def _side(name: str, report: Report, doubt: str) -> Iterator[Text]:
    suspects = f", {wording.counted(len(report.suspects), 'suspect')} not compared"
    yield Text.assemble(
        f"{name}: ",
        (wording.VERDICTS[report.verdict], _STYLES[report.verdict]),
        f" {visible(', '.join(report.targets))}   {wording.search(report.stats)}",
        suspects if report.suspects else "",
    )
    for run in filter(wording.unfinished, report.runs):
        what = "had no verdict" if run.verdict == "inconclusive" else "was cut short"
        yield Text(f"  {name} {what} on {wording.run_name(report, run)}, so {doubt}", "yellow")
        yield from _reasons(run.reasons)


def _compared(word: str, finding: Finding, report: Report, remark: str) -> Text:
    target = visible(report.run_of(finding).target) if len(report.targets) > 1 else ""
    facts = filter(None, (finding.level, target, remark))
    rest = f" ({visible(finding.cause)})   {'   '.join(facts)}"
    return Text.assemble(f"{word + ':':<7}", _badge(finding), rest)


def _unseen(finding: Finding, other: Report, name: str) -> str:
    """Why the other report could not have had a finding, if that is so."""
    runs = [run for run in other.runs if not run.levels or finding.level in run.levels]
    exercised = tally(runs, finding.invariant).exercised
    return "" if exercised else f"{name} never exercised this"


def _reasons(reasons: Sequence[str]) -> Iterator[Text]:
    for reason in reasons:
        first, *rest = visible_lines(reason)
        yield Text(f"  - {first}")
        yield from (Text(f"    | {line}") for line in rest)


def _badge(finding: Suspect) -> Text:
    label = wording.label(finding)
    return Text.assemble(
        (label, "bold red" if label == "FAIL" else "bold yellow"),
        (f" {visible(finding.invariant)}", "bold"),
    )


def _suspect(suspect: Suspect, setup: RunSetup, folder: Path, fold: bool) -> Text:
    if fold and setup.command == "run":
        headline = _headline(suspect, setup, f" ({visible(suspect.cause)})")
        return Text.assemble(headline, f"\n  {visible(suspect.observed)}")
    brief = suspect.model_copy(update={"story": []}) if setup.command == "run" else suspect
    lines = [*wording.details(brief, setup, folder), wording.SUSPECTS]
    return _block(_headline(suspect, setup), lines)


def _headline(finding: Suspect, setup: RunSetup, cause: str = "") -> Text:
    return _badge(finding) + f"{cause}   {visible(setup.target)}   {wording.standing(finding)}"


def _block(headline: Text, lines: list[str]) -> Text:
    return Text("\n").join([headline, *(Text(f"  {line}") for line in lines), Text()])
