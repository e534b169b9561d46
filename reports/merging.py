"""Adding results up: the lanes of one run, and the runs of a CI matrix."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from reports.model import (
    Finding,
    InvariantResult,
    Report,
    Run,
    Stats,
    Status,
    Tally,
    Verdict,
    WaiverResult,
)

# In each of these, the earlier prevails.
_STATUSES: tuple[Status, ...] = ("fail", "known", "pass", "not-exercised", "not-applicable")
_VERDICTS: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_WAIVERS = ("expired", "matched", "unmatched")


def merge_lanes(lanes: Iterable[Stats]) -> Stats:
    """Lanes search side by side, so the wall time is that of the slowest."""
    parts = list(lanes)
    return _added(parts, max((part.seconds for part in parts), default=0.0))


def merge_reports(reports: Sequence[Report]) -> Report:
    """The worst verdict prevails. A run that is in several reports counts once.

    Each target keeps its shortest finding of a cause. File paths are left as they were.
    """
    runs = list({run.id: run for report in reports for run in report.runs}.values())
    described = {each.id: each for report in reports for each in report.invariants}
    return Report(
        verdict=min((run.verdict for run in runs), key=_VERDICTS.index),
        invariants=[_over(runs, each) for each in described.values()],
        findings=_shortest(reports),
        stats=_added([run.stats for run in runs], sum(run.stats.seconds for run in runs)),
        waivers=_waivers(runs),
        runs=runs,
    )


def tally(runs: Iterable[Run], invariant: str) -> Tally:
    """How one invariant fared in these runs together."""
    parts = [run.invariants[invariant] for run in runs if invariant in run.invariants]
    statuses: list[Status] = ["not-applicable", *(part.status for part in parts)]
    return Tally(
        status=min(statuses, key=_STATUSES.index),
        exercised=sum(part.exercised for part in parts),
    )


def ordered(findings: Iterable[Finding]) -> list[Finding]:
    """Those that fail the run come first."""
    return sorted(findings, key=lambda each: (each.known, each.invariant, each.cause))


def _over(runs: Sequence[Run], invariant: InvariantResult) -> InvariantResult:
    return invariant.model_copy(update=dict(tally(runs, invariant.id)))


def _shortest(reports: Sequence[Report]) -> list[Finding]:
    groups: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    for report in reports:
        for each in report.findings:
            target = report.run_of(each).target
            groups[target, each.level, each.invariant, each.cause, each.known].append(each)
    return ordered(
        min(group, key=lambda each: (not each.trace, each.steps)) for group in groups.values()
    )


def _waivers(runs: Sequence[Run]) -> list[WaiverResult]:
    groups: dict[str, list[WaiverResult]] = defaultdict(list)
    for run in runs:
        for waiver in run.waivers:
            groups[repr(waiver.model_dump(exclude={"status"}))].append(waiver)
    return [min(group, key=lambda each: _WAIVERS.index(each.status)) for group in groups.values()]


def _added(parts: Sequence[Stats], seconds: float) -> Stats:
    tables: dict[str, dict[str, list[dict[str, int]]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        for table, rows in part.situations.items():
            for row, columns in rows.items():
                tables[table][row].append(columns)
    return Stats(
        examples=sum(part.examples for part in parts),
        steps=sum(part.steps for part in parts),
        inconclusive=sum(part.inconclusive for part in parts),
        seconds=round(seconds, 3),
        exercised=_counted(part.exercised for part in parts),
        actions=_counted(part.actions for part in parts),
        situations={
            table: {row: _counted(columns) for row, columns in rows.items()}
            for table, rows in tables.items()
        },
        inconclusive_reasons=_counted(part.inconclusive_reasons for part in parts),
        levels=_counted(part.levels for part in parts),
        features=_counted(part.features for part in parts),
        corpus_examples=sum(part.corpus_examples for part in parts),
        cut_short=sum(part.cut_short for part in parts),
        unknown={
            invariant: _counted(part.unknown.get(invariant, {}) for part in parts)
            for invariant in dict.fromkeys(name for part in parts for name in part.unknown)
        },
    )


def _counted(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return dict(total)
