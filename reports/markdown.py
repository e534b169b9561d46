"""A Markdown summary, for the page of a CI job."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reports import wording
from reports.merging import ordered, tally
from reports.model import Finding, Report, Suspect, Tally
from reports.quoting import visible, visible_lines

# Beyond CommonMark's own: GitHub's tables, strikethrough, maths, emoji, mentions and bare links.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#@]|:(?=[^\s\d])|(?<=www)\.|^[-+=]|(?<=\d)[.)](?=\s|$)")


def render(report: Report, folder: Path) -> str:
    return "\n\n".join(_blocks(report, folder)) + "\n"


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text).strip())


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose cells are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def fenced(lines: Sequence[str], language: str = "text") -> str:
    """A block of code that no line of it can end."""
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _blocks(report: Report, folder: Path) -> Iterator[str]:
    title = "; ".join([", ".join(report.targets), *wording.scope(report.runs)])
    yield f"# {wording.VERDICTS[report.verdict]}: {escaped(title)}"
    yield f"{wording.search(report.stats)}. Invariants: {wording.statuses(report) or 'none'}."
    if outcomes := wording.outcomes(report):
        yield f"Findings: {outcomes}."
    for reason in wording.reasons(report):
        first, *rest = visible_lines(reason)
        yield f"- {escaped(first)}"
        if rest:
            yield fenced(rest)
    for waiver in report.waivers:
        if waiver.status == "unmatched":
            yield f"- {escaped(wording.waiver(waiver))}"
    for line in (*wording.notices(report, report.runs), *wording.histories(report.runs, folder)):
        yield f"- {escaped(line)}"
    yield from _findings(report, folder)
    yield "## Invariants"
    yield _invariants(report)
    if unknowns := wording.unknowns(report.stats.unknown):
        yield "Checks that could not decide:"
        yield "\n".join(f"- {escaped(line)}" for line in unknowns)
    yield "## Runs"
    facts = [wording.facts(run) for run in report.runs]
    names = list(dict.fromkeys(name for each in facts for name in each))
    yield table(
        ["verdict", *names],
        (
            [wording.VERDICTS[run.verdict], *(escaped(each.get(name, "")) for name in names)]
            for run, each in zip(report.runs, facts, strict=True)
        ),
    )


def _findings(report: Report, folder: Path) -> Iterator[str]:
    findings = ordered(report.findings)
    folded = [each for each in findings if wording.folded(each, report.run_of(each))]
    if findings:
        yield "## Findings"
    for finding in findings:
        if finding not in folded:
            yield from _finding(report, finding, folder)
    if folded:
        yield f"<details><summary>{wording.counted(len(folded), 'excused finding')}</summary>"
        for finding in folded:
            yield from _finding(report, finding, folder)
        yield "</details>"
    if report.suspects:
        yield "## Suspects"
        yield wording.SUSPECTS
    for suspect in report.suspects:
        yield from _finding(report, suspect, folder)


def _finding(report: Report, finding: Suspect, folder: Path) -> Iterator[str]:
    run = report.run_of(finding)
    yield f"### {wording.label(finding)} {escaped(finding.invariant)}"
    steps = wording.counted(finding.steps, "step")
    yield f"On {escaped(run.target)}: {steps}, {wording.standing(finding)}."
    yield fenced(wording.details(finding, run, folder))
    if isinstance(finding, Finding) and not finding.excuse:
        yield "To waive it, add to the target file:"
        yield fenced(wording.waiver_lines(finding), "toml")


def _invariants(report: Report) -> str:
    rows = []
    for each in wording.by_area(report):
        tallies = [tally(report.runs_on(target), each.id) for target in report.targets]
        if each.status != "not-applicable":
            rows.append([escaped(each.area), escaped(each.id), *map(_cell, tallies)])
    return table(["area", "invariant", *map(escaped, report.targets)], rows)


def _cell(result: Tally) -> str:
    status = "**fail**" if result.status == "fail" else result.status.replace("-", " ")
    examples = f" ({wording.counted(result.exercised, 'example')})" if result.exercised else ""
    return status + examples
