"""From what a run found and counted to its verdict. Pure."""

from collections.abc import Iterable, Sequence

from conformance.findings.waivers import Waivers
from conformance.invariants.invariant import Invariant
from reports import wording
from reports.merging import ordered
from reports.model import (
    Finding,
    InvariantResult,
    Report,
    Run,
    RunSetup,
    Stats,
    Status,
    Tally,
    Verdict,
)
from strategies.features import Feature

MAX_INCONCLUSIVE_PERCENT = 20


def build_report(
    setup: RunSetup,
    excuses: Waivers,
    invariants: Sequence[Invariant],
    stats: Stats,
    findings: Iterable[Finding],
    cut_short: str | None = None,
) -> Report:
    """`cut_short` says what ended the run early. Stopping for `--fail-fast` is not that."""
    found = ordered(excuses.applied(each).model_copy(update={"run": setup.id}) for each in findings)
    tallies = {each.id: _tally(each, setup, stats, found) for each in invariants}
    # A replay asks about one trace, so it is no test of the target's waivers.
    waivers = excuses.outcomes(found) if setup.command == "run" else []
    violations = [
        f"{each.invariant} is violated ({each.cause})" for each in found if not each.known
    ]
    doubts = [f"cut short: {cut_short}"] if cut_short else _doubts(setup, stats, found)
    expired = [wording.waiver(each) for each in waivers if each.status == "expired"]
    verdict: Verdict = "pass"
    if violations or (expired and not doubts):
        verdict = "fail"
    elif doubts:
        verdict = "inconclusive"
    run = Run(
        **dict(setup),
        verdict=verdict,
        reasons=violations + doubts + expired,
        cut_short=cut_short,
        invariants=tallies,
        waivers=waivers,
        stats=stats,
    )
    results = [
        InvariantResult(
            id=each.id, area=each.area, guarantee=each.guarantee, **dict(tallies[each.id])
        )
        for each in invariants
    ]
    return Report(
        verdict=verdict,
        invariants=results,
        findings=found,
        stats=stats,
        waivers=waivers,
        runs=[run],
    )


def exit_code(report: Report, signal: int | None = None) -> int:
    return 128 + signal if signal else {"pass": 0, "fail": 1, "inconclusive": 3}[report.verdict]


def _tally(
    invariant: Invariant, setup: RunSetup, stats: Stats, findings: Sequence[Finding]
) -> Tally:
    own = [each for each in findings if each.invariant == invariant.id]
    # A finding can arrive before the counts of its example do.
    exercised = max(stats.exercised.get(invariant.id, 0), len(own))
    features = frozenset(each for each in Feature if each in setup.features)
    status: Status
    if own:
        status = "known" if all(each.known for each in own) else "fail"
    elif exercised:
        status = "pass"
    elif any(invariant.applies(machine, features) for machine in setup.machines):
        status = "not-exercised"
    else:
        status = "not-applicable"
    return Tally(status=status, exercised=exercised)


def _doubts(setup: RunSetup, stats: Stats, findings: Sequence[Finding]) -> list[str]:
    if not stats.examples:
        return [] if any(not each.known for each in findings) else ["no example was run"]
    if stats.inconclusive * 100 > stats.examples * MAX_INCONCLUSIVE_PERCENT:
        return [
            f"{stats.inconclusive:,} of {wording.counted(stats.examples, 'example')} inconclusive,"
            f" which is over {MAX_INCONCLUSIVE_PERCENT}%"
        ]
    if setup.command == "run" and not findings and not any(stats.exercised.values()):
        return ["no invariant was exercised"]
    return []
