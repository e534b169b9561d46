"""Which findings of one report another has too, whatever their targets are called.

Every finding counts, whatever its status: an excuse says who has to fix a bug, and a comparison
asks whether it is there. Suspects are not findings, and are not compared.
"""

from dataclasses import dataclass

from reports.merging import ordered
from reports.model import Finding, Report


@dataclass(frozen=True)
class Comparison:
    """Two reports' findings: those only in `new`, only in `old`, and in both as (old, new)."""

    old: Report
    new: Report
    appeared: list[Finding]
    gone: list[Finding]
    staying: list[tuple[Finding, Finding]]


def compare(old: Report, new: Report) -> Comparison:
    appeared, staying = [], []
    for finding in ordered(new.findings):
        if earlier := [each for each in ordered(old.findings) if same(each, finding)]:
            alike = (each for each in earlier if each.status == finding.status)
            staying.append((next(alike, earlier[0]), finding))
        else:
            appeared.append(finding)
    gone = [each for each in old.findings if not any(same(each, other) for other in new.findings)]
    return Comparison(old, new, appeared, ordered(gone), staying)


def same(one: Finding, other: Finding) -> bool:
    """Whether two findings show one bug.

    A report may give as the cause what another gives as the symptom, so any of the two may agree.
    Reduction is not canonical, so one signature only has to contain the other.
    """
    names = {one.cause, one.symptom or one.cause} & {other.cause, other.symptom or other.cause}
    first, second = set(one.signature), set(other.signature)
    return (
        (one.level, one.invariant) == (other.level, other.invariant)
        and bool(names)
        and (first <= second or second <= first)
    )
