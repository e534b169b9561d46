"""The phrases that every writer shares. Each is printable, but not escaped for any markup."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from reports.model import (
    Finding,
    FindingStatus,
    InvariantResult,
    Report,
    Run,
    RunSetup,
    Stats,
    Status,
    Suspect,
    WaiverResult,
)
from reports.quoting import shell, toml, visible

VERDICTS = {"pass": "PASS", "fail": "FAIL", "inconclusive": "NO VERDICT"}
SUSPECTS = (
    "A suspect did not stand with more patience, or the run ended before it was followed up. "
    "It fails no run."
)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def label(finding: Suspect) -> str:
    # Validation gives a finding that was only marked as known the status of its excuse.
    is_finding = isinstance(finding, Finding)
    return Finding.model_validate(finding).status.upper() if is_finding else "SUSPECT"


def reproduced(finding: Suspect) -> str:
    failed, of = finding.reproduced.failed, finding.reproduced.of
    return f"reproduced {failed} of {of}" if of else "not replayed"


def standing(finding: Suspect) -> str:
    """How sure a finding is, and how often it showed."""
    certainty: str | None = "not confirmed"
    unchecked = 0
    if isinstance(finding, Finding):
        certainty, unchecked = finding.certainty, finding.unchecked
    text = f"{certainty}, {reproduced(finding)}" if certainty else reproduced(finding)
    if finding.sightings > 1 or unchecked:
        text += f", seen in {counted(finding.sightings, 'example')}"
    return text + (f" ({unchecked:,} excused unchecked)" if unchecked else "")


def excuse(finding: Finding) -> str:
    """The known issue, waiver or baseline that names a finding, or nothing."""
    if finding.excuse is None:
        return ""
    source = finding.excuse.source
    kind = source.replace("-", " ")
    if finding.excuse.expired or (source == "waiver" and not finding.known):
        kind = f"expired {kind}"
    elif not finding.known:
        kind += ", which --strict does not excuse"
    return visible(f"{kind}: {finding.excuse.reason}")


def remarks(finding: Finding) -> list[str]:
    """A finding's notes, after the reason why it counts if no replay showed it."""
    rare = finding.certainty == "proven" and not finding.reproduced.failed
    outcome = "counts" if finding.known else "fails the run"
    proof = f"the recorded history proves it, so it {outcome} even if it never reproduces"
    return [proof] * rare + [visible(note) for note in finding.notes]


def diagnosis(finding: Suspect) -> dict[str, str]:
    """What the subject said, and what tells this finding from others."""
    found = {"it said": finding.subject_said, "cause": finding.cause}
    if isinstance(finding, Finding):
        found["symptom"] = "" if finding.symptom == finding.cause else finding.symptom
        found["signature"] = ", ".join(finding.signature)
    return {name: visible(text) for name, text in found.items() if text}


def story(finding: Suspect) -> list[str]:
    """The numbered steps, with their traits in one column and the subject's answers below."""
    steps = [visible(step.text).partition("  ") for step in finding.story]
    width = max((len(action) for action, _, traits in steps if traits), default=0)
    digits = len(str(len(steps)))
    lines = []
    for index, (action, _, traits) in enumerate(steps):
        lines.append(f"{index + 1:>{digits}}  {action:<{width}}  {traits}".rstrip())
        lines += [f"{'':{digits}}  -> {visible(each)}" for each in finding.story[index].effects]
    return lines


def argument(path: Path) -> str:
    """A path that no program takes for an option or a home folder."""
    text = str(path)
    return f"./{text}" if text.startswith(("-", "~")) else text


def replay(finding: Suspect, setup: RunSetup, folder: Path) -> str:
    """The command that shows a finding again, whose report is in `folder`."""
    if finding.trace:
        trace = argument(folder / finding.trace)
        return shell(["schedcheck", "replay", trace, *setup.replay_arguments])
    if finding.history:
        return shell(["schedcheck", "judge", argument(folder / finding.history)])
    if setup.command == "judge":
        return "(none: a saved history was judged, which has no trace)"
    return "(its trace could not be saved)"


def waiver_lines(finding: Finding) -> list[str]:
    """What to add to the target file to waive a finding."""
    return [
        "[[waivers]]",
        f"invariant = {toml(finding.invariant)}",
        f"cause = {toml(finding.cause)}",
        'reason = "why this is accepted"',
    ]


def details(finding: Suspect, setup: RunSetup, folder: Path) -> list[str]:
    """All of a finding or a suspect below its headline."""
    fields = [("expected", visible(finding.expected)), ("observed", visible(finding.observed))]
    fields += diagnosis(finding).items()
    if isinstance(finding, Finding):
        fields += [("note", each) for each in (*remarks(finding), excuse(finding))]
        fields.append(("link", visible(finding.excuse.link or "") if finding.excuse else ""))
    saved = [str(folder / each) for each in (finding.history, finding.log) if each]
    fields += [("evidence", visible(", ".join(saved))), ("replay", replay(finding, setup, folder))]
    shown = [(f"{name}:", text) for name, text in fields if text]
    width = max(len("expected:"), *(len(name) for name, _ in shown))
    return story(finding) + [f"{name:<{width}} {text}" for name, text in shown]


def folded(finding: Finding, setup: RunSetup) -> bool:
    """Whether a finding is shown in brief: it is excused, and nobody asked for it by its file."""
    return finding.known and setup.command == "run"


def outcomes(report: Report) -> str:
    """How many findings have each status, and how many suspects there are."""
    counts = Counter(each.status for each in report.findings)
    parts = [
        f"{counts[status]:,} {'to fix' if status == 'fail' else status}"
        for status in get_args(FindingStatus)
        if counts[status]
    ]
    if report.suspects:
        parts.append(counted(len(report.suspects), "suspect"))
    return ", ".join(parts)


def by_area(report: Report) -> list[InvariantResult]:
    """The catalogue's order, but with each area in one piece."""
    areas = [each.area for each in report.invariants]
    return sorted(report.invariants, key=lambda each: areas.index(each.area))


def search(stats: Stats) -> str:
    examples = counted(stats.examples, "example")
    if stats.corpus_examples:
        examples += f" and {stats.corpus_examples:,} from the corpus"
    done = f"{examples}, {counted(stats.steps, 'step')} in {stats.seconds:.1f} s"
    cut_short = f", {stats.cut_short:,} cut short" if stats.cut_short else ""
    return f"{done}, {stats.inconclusive:,} inconclusive{cut_short}"


def unknowns(counts: Mapping[str, Mapping[str, int]]) -> list[str]:
    """The checks that could not decide: a line for each invariant and reason."""
    return [
        visible(f"unknown {count:,}: {invariant}: {reason}")
        for invariant, reasons in counts.items()
        for reason, count in reasons.items()
    ]


def scope(runs: Sequence[Run]) -> list[str]:
    """What qualifies a verdict: the baselines, and the features that no run of a target used."""
    baselines = dict.fromkeys(run.baseline for run in runs if run.baseline)
    several = len({run.target for run in runs}) > 1
    used = {
        (run.target, feature)
        for run in runs
        if run.command == "run"
        for feature in run.features
        if feature not in run.unexercised_features
    }
    unused = dict.fromkeys(
        f"{feature} ({run.target})" if several else feature
        for run in runs
        for feature in run.unexercised_features
        if (run.target, feature) not in used
    )
    lists = {"baseline": baselines, "never exercised:": unused}
    return [visible(f"{name} {', '.join(each)}") for name, each in lists.items() if each]


def notices(report: Report, runs: Sequence[Run]) -> list[str]:
    """The warnings of some of a report's runs."""
    return [
        visible(f"warning: {_of_run(report, run, each)}") for run in runs for each in run.warnings
    ]


def histories(runs: Sequence[Run], folder: Path) -> list[str]:
    """Where the histories of replays that passed are kept."""
    return [visible(f"history: {folder / each}") for run in runs for each in run.histories]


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
        "baseline": run.baseline,
        "command": "" if run.command == "run" else run.command,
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
    return [_of_run(report, run, reason) for run in report.runs for reason in run.reasons]


def unfinished(run: Run) -> bool:
    """Whether a run has no verdict, or has one only for what it found before it was cut short."""
    return run.verdict == "inconclusive" or bool(run.cut_short)


def _of_run(report: Report, run: Run, text: str) -> str:
    return f"{run_name(report, run)}: {text}" if len(report.runs) > 1 else text
