"""Adding results up: the lanes of one run, and the runs of a CI matrix."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar, get_args

from reports.model import (
    Finding,
    FindingStatus,
    InvariantResult,
    Report,
    Run,
    Stats,
    Status,
    Suspect,
    Tally,
    Verdict,
    WaiverResult,
)

# In each of these, the earlier prevails.
_STATUSES: tuple[Status, ...] = ("fail", "known", "pass", "not-exercised", "not-applicable")
_VERDICTS: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_WAIVERS = ("expired", "matched", "unmatched")
_Seen = TypeVar("_Seen", bound=Suspect)


def merge_lanes(lanes: Iterable[Stats]) -> Stats:
    """The counts of lanes that search side by side: the time is that of the slowest."""
    parts = list(lanes)
    return _added(parts, max((part.seconds for part in parts), default=0.0))


def merge_stats(runs: Sequence[Run]) -> Stats:
    """The counts and times of runs, added up."""
    return _added([run.stats for run in runs], sum(run.stats.seconds for run in runs))


def merge_reports(reports: Sequence[Report]) -> Report:
    """One report with the worst verdict of these. A run that is in several of them counts once.

    Of findings with one target, cause, signature and status, the shortest is kept with the
    sightings of all. So it is with suspects. File paths are left as they were.
    """
    runs = list({run.id: run for report in reports for run in report.runs}.values())
    described = {each.id: each for report in reports for each in report.invariants}
    return Report(
        verdict=min((run.verdict for run in runs), key=_VERDICTS.index),
        invariants=[_over(runs, each) for each in described.values()],
        findings=ordered(_shortest(reports, lambda report: report.findings)),
        suspects=_shortest(reports, lambda report: report.suspects),
        stats=merge_stats(runs),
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
    """Findings by status, with those that fail the run first."""
    rank = get_args(FindingStatus).index
    return sorted(
        findings, key=lambda each: (each.known, rank(each.status), each.invariant, each.cause)
    )


def _over(runs: Sequence[Run], invariant: InvariantResult) -> InvariantResult:
    return invariant.model_copy(update=dict(tally(runs, invariant.id)))


def _shortest(reports: Sequence[Report], listed: Callable[[Report], list[_Seen]]) -> list[_Seen]:
    groups: dict[Hashable, list[tuple[Report, _Seen]]] = defaultdict(list)
    for report in reports:
        for each in listed(report):
            kind = (each.status, frozenset(each.signature)) if isinstance(each, Finding) else ()
            key = report.run_of(each).target, each.level, each.invariant, each.cause, kind
            groups[key].append((report, each))
    return [_joined(group) for group in groups.values()]


def _joined(group: Sequence[tuple[Report, _Seen]]) -> _Seen:
    # A merged report has the sightings of all its runs, so only one report may speak for a run.
    speakers: dict[str, Report] = {}
    counted: list[_Seen] = []
    for report, each in sorted(group, key=lambda pair: -len(pair[0].runs)):
        ids = [run.id for run in report.runs_on(report.run_of(each).target)]
        if all(speakers.get(run, report) is report for run in ids):
            speakers |= dict.fromkeys(ids, report)
            if not any(each is other for other in counted):
                counted.append(each)
    kept = min((each for _, each in group), key=lambda each: (not each.trace, each.steps))
    totals = {"sightings": sum(each.sightings for each in counted)}
    if isinstance(kept, Finding):
        totals["unchecked"] = sum(each.unchecked for each in counted if isinstance(each, Finding))
    return kept.model_copy(update=totals) if len(group) > 1 else kept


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
    times = (each for part in parts for each in part.first_reached.items())
    return Stats(
        # The earliest comes last, and so stays.
        first_reached=dict(sorted(times, key=lambda each: -each[1])),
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
