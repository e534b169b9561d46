"""The phrases that every writer shares. Each is printable, but not escaped for any markup."""

from collections import Counter
from pathlib import Path
from typing import get_args

from reports.model import (
    Finding,
    InvariantResult,
    Report,
    Run,
    RunSetup,
    Stats,
    Status,
    WaiverResult,
)
from reports.quoting import shell, toml, visible

VERDICTS = {"pass": "PASS", "fail": "FAIL", "inconclusive": "NO VERDICT"}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def label(finding: Finding) -> str:
    if finding.known:
        return "WAIVED" if finding.excuse and finding.excuse.source == "waiver" else "KNOWN"
    return "FAIL"


def reproduced(finding: Finding) -> str:
    failed, of = finding.reproduced.failed, finding.reproduced.of
    return f"reproduced {failed} of {of}" if of else "not replayed"


def excuse(finding: Finding) -> str:
    """Empty if no known issue or waiver names the finding."""
    if finding.excuse is None:
        return ""
    kind = {
        ("known-issue", True): "known issue",
        ("known-issue", False): "known issue, which --strict does not excuse",
        ("waiver", True): "waiver",
        ("waiver", False): "expired waiver",
    }[finding.excuse.source, finding.known]
    return visible(f"{kind}: {finding.excuse.reason}")


def story(finding: Finding) -> list[str]:
    """The numbered steps, with their traits in one column and the subject's answers below."""
    steps = [visible(step.text).partition("  ") for step in finding.story]
    width = max((len(action) for action, _, traits in steps if traits), default=0)
    digits = len(str(len(steps)))
    lines = []
    for index, (action, _, traits) in enumerate(steps):
        lines.append(f"{index + 1:>{digits}}  {action:<{width}}  {traits}".rstrip())
        lines += [f"{'':{digits}}  -> {visible(each)}" for each in finding.story[index].effects]
    return lines


def replay(finding: Finding, setup: RunSetup, folder: Path) -> str:
    """The command that replays a finding whose report is in `folder`."""
    if not finding.trace:
        return "(its trace could not be saved)"
    trace = str(folder / finding.trace)
    trace = f"./{trace}" if trace.startswith(("-", "~")) else trace
    return shell(["schedcheck", "replay", trace, *setup.replay_arguments])


def waiver_lines(finding: Finding) -> list[str]:
    """What to add to the target file to waive a finding."""
    return [
        "[[waivers]]",
        f"invariant = {toml(finding.invariant)}",
        f"cause = {toml(finding.cause)}",
        'reason = "why this is accepted"',
    ]


def details(finding: Finding, setup: RunSetup, folder: Path) -> list[str]:
    """All of a finding below its headline."""
    fields = {
        "expected": visible(finding.expected),
        "observed": visible(finding.observed),
        "cause": visible(finding.cause),
        "note": excuse(finding),
        "link": visible(finding.excuse.link or "") if finding.excuse else "",
        "replay": replay(finding, setup, folder),
    }
    return story(finding) + [f"{name + ':':<9} {text}" for name, text in fields.items() if text]


def abridged(finding: Finding) -> Finding:
    """Enough of a known finding to recognise and replay it."""
    return finding.model_copy(update={"story": [], "expected": "", "observed": ""})


def by_area(report: Report) -> list[InvariantResult]:
    """The catalogue's order, but with each area in one piece."""
    areas = [each.area for each in report.invariants]
    return sorted(report.invariants, key=lambda each: areas.index(each.area))


def search(stats: Stats) -> str:
    done = f"{counted(stats.examples, 'example')}, {counted(stats.steps, 'step')}"
    return f"{done} in {stats.seconds:.1f} s, {stats.inconclusive:,} inconclusive"


def statuses(report: Report) -> str:
    counts = Counter(each.status for each in report.invariants)
    order = get_args(Status)
    return ", ".join(f"{counts[each]} {each.replace('-', ' ')}" for each in order if counts[each])


def waiver(result: WaiverResult) -> str:
    outcome = {
        "matched": "matched a finding",
        "unmatched": "matched nothing",
        "expired": f"expired after {result.expires}: renew it or remove it",
    }[result.status]
    return visible(f"the waiver of {result.invariant} ({result.cause}) {outcome}")


def facts(run: Run) -> dict[str, str]:
    """What a reader needs to repeat a run."""
    found = {
        "target": run.target,
        "cluster": run.cluster,
        "seed": "" if run.seed is None else str(run.seed),
        "levels": ", ".join(run.levels),
        "features": ", ".join(run.features) or "core",
        "started": run.started.isoformat(sep=" "),
        "budget": "" if run.budget is None else f"{run.budget:g} s",
        "workers": str(run.workers),
        "strict": "yes" if run.strict else "",
        "versions": ", ".join(f"{name} {version}" for name, version in run.versions.items()),
    }
    return {name: visible(text) for name, text in found.items() if text}


def run_name(report: Report, run: Run) -> str:
    """The target, and as much more as it takes to tell the run from the report's others."""
    if len(report.runs_on(run.target)) == 1:
        return visible(run.target)
    return visible(f"{run.target} (run {report.runs.index(run) + 1})")


def reasons(report: Report) -> list[str]:
    """Why the verdict is not `pass`. A reason may span lines, and is not yet printable."""
    several = len(report.runs) > 1
    return [
        f"{run_name(report, run)}: {reason}" if several else reason
        for run in report.runs
        for reason in run.reasons
    ]
