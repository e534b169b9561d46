"""The conformance tables of docs/subjects.md, from the results of runs on each subject.

python -m tests.bench.subjects DIR...
"""

import sys
from pathlib import Path

from conformance.invariants.catalogue import INVARIANTS
from reports import Report, read_report
from reports.markdown import table
from reports.merging import merge_reports, merge_stats, tally
from strategies.features import Feature


def by_invariant(report: Report, target: str, invariant: str) -> str:
    found = tally(report.runs_on(target), invariant)
    count = "" if found.status == "not-applicable" else f"{found.exercised:,}"
    return f"**{count}**" if found.status in ("known", "fail") else count


def by_feature(report: Report, target: str, feature: Feature) -> str:
    runs = report.runs_on(target)
    if not any(feature in run.features for run in runs):
        return ""
    tallies = [tally(runs, each.id) for each in INVARIANTS if feature in each.needs]
    count = max([merge_stats(runs).features.get(feature, 0), *(t.exercised for t in tallies)])
    return f"**{count:,}**" if any(t.status in ("known", "fail") for t in tallies) else f"{count:,}"


def tables(report: Report) -> str:
    targets = report.targets
    runs = [report.runs_on(each) for each in targets]
    totals = [
        ["Seeds", *(", ".join(str(run.seed) for run in each) for each in runs)],
        ["Minutes", *(f"{merge_stats(each).seconds / 60:.0f}" for each in runs)],
        ["Lanes", *(str(each[0].workers) for each in runs)],
        ["Examples", *(f"{merge_stats(each).examples:,}" for each in runs)],
        ["Verdict", *(", ".join(dict.fromkeys(run.verdict for run in each)) for each in runs)],
    ]
    features = [[f"`{f}`", *(by_feature(report, t, f) for t in targets)] for f in Feature]
    counts = [[f"`{i.id}`", *(by_invariant(report, t, i.id) for t in targets)] for i in INVARIANTS]
    return "\n\n".join(
        table([title, *targets], [row for row in rows if any(row[1:])])
        for title, rows in (("Run", totals), ("Feature", features), ("Invariant", counts))
    )


if __name__ == "__main__":
    print(tables(merge_reports([read_report(Path(each)) for each in sys.argv[1:]])))
