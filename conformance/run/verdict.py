"""From what a run found and counted to its verdict. Pure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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
    Suspect,
    Tally,
    Verdict,
)
from strategies.features import Feature

MAX_INCONCLUSIVE_PERCENT = 20
# So many suspects of one symptom leave a run without a verdict.
TOO_MANY_SUSPECTS = 3


@dataclass(frozen=True)
class RunOutcome:
    """What a run counted and found.

    `cut_short` says what ended it early. Stopping for `--fail-fast` is not that.
    """

    stats: Stats
    findings: Sequence[Finding] = ()
    suspects: Sequence[Suspect] = ()
    cut_short: str | None = None
    warnings: Sequence[str] = ()
    histories: Sequence[str] = ()


def build_report(
    setup: RunSetup, accepted: Waivers, invariants: Sequence[Invariant], outcome: RunOutcome
) -> Report:
    stats, cut_short = outcome.stats, outcome.cut_short
    found = ordered(each.model_copy(update={"run": setup.id}) for each in outcome.findings)
    tallies = {each.id: _tally(each, setup, stats, found) for each in invariants}
    # A replay asks about one trace, so it is no test of the target's waivers.
    searched = setup.command == "run"
    waivers = accepted.outcomes(found) if searched else []

    violations = [
        f"{each.invariant} is violated ({each.cause})" for each in found if not each.known
    ]
    doubts = [f"cut short: {cut_short}"] if cut_short else list(_doubts(setup, outcome))
    expired = [wording.waiver(each) for each in waivers if each.status == "expired"]
    expired += accepted.expired_issues() if searched else []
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
        unexercised_features=_unexercised(setup, invariants, stats) if searched else [],
        warnings=list(dict.fromkeys(outcome.warnings)),
        histories=list(outcome.histories),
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
        suspects=list(outcome.suspects),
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


def _doubts(setup: RunSetup, outcome: RunOutcome) -> Iterator[str]:
    """Why the run cannot be green."""
    stats = outcome.stats
    if any(not each.known for each in outcome.findings):
        return
    symptoms = Counter((each.invariant, each.cause) for each in outcome.suspects)
    for (invariant, cause), count in symptoms.items():
        if count >= TOO_MANY_SUSPECTS:
            yield f"{invariant} ({cause}) was seen {count} times, and could not be confirmed"
    if not stats.examples:
        yield "no example was run"
    elif stats.inconclusive * 100 > stats.examples * MAX_INCONCLUSIVE_PERCENT:
        yield (
            f"{stats.inconclusive:,} of {wording.counted(stats.examples, 'example')} inconclusive,"
            f" which is over {MAX_INCONCLUSIVE_PERCENT}%"
        )
    elif not stats.steps:
        yield "no step did anything"
    elif not outcome.findings and not any(stats.exercised.values()):
        yield "no invariant was exercised"
    else:
        for level in (each for each in setup.levels if not stats.levels.get(each)):
            yield f"no example ran at the {level} level: search for longer, or choose a --level"


def _unexercised(setup: RunSetup, invariants: Sequence[Invariant], stats: Stats) -> list[str]:
    """A feature is exercised by an example that uses it, or by an invariant that needs it."""
    needed = {str(f) for each in invariants if stats.exercised.get(each.id) for f in each.needs}
    return [each for each in setup.features if each not in needed and not stats.features.get(each)]
