"""How long the search takes to find each bug of the track record, as a Markdown table."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path

from reports import read_report
from reports.model import Finding
from tests.bench.metering import measure
from tests.conformance.bugs.record import BUGS, Bug

BUDGET = 600
MOST_STEPS = 10


def search(spec: str, seed: int, folder: Path, more: list[str]) -> list[Finding]:
    """One run with every feature on, until it has every bug that is sought on this release."""
    out = folder / f"{Path(spec).name}-{seed}"

    def has_all() -> bool:
        traces = [json.loads(file.read_text()) for file in out.glob("findings/*/trace.json")]
        return all(
            any((trace["invariant"], trace["cause"]) in bug.keys for trace in traces)
            for bug in BUGS
            if bug.affected == spec
        )

    if not (out / "report.json").exists():
        arguments = [spec, "--strict", "--seed", seed, "--budget", BUDGET, *more]
        # An apiserver of 1.30 accepts the write that the record has as refused.
        arguments += ["--cluster", "local@1.34.3"]
        measure(*arguments, out=out, enough=has_all)
    return read_report(out).findings


def first(bug: Bug, findings: list[Finding]) -> Finding | None:
    shown = (each for each in findings if (each.invariant, each.cause) in bug.keys)
    return min(shown, key=lambda each: each.found_after, default=None)


def main() -> int:
    parser = ArgumentParser(description=f"{__doc__} A run that --out already has is not repeated.")
    parser.add_argument("--seeds", default="1,2,3")
    parser.add_argument("--only", help="one release, such as kube-scheduler@1.30.3")
    parser.add_argument("--out", type=Path, default=Path("results/bugs"))
    options, more = parser.parse_known_args()
    seeds = [int(each) for each in options.seeds.split(",")]
    bugs = [bug for bug in BUGS if options.only in (None, bug.affected)]
    runs = {
        spec: [search(spec, seed, options.out, more) for seed in seeds]
        for spec in dict.fromkeys(bug.affected for bug in bugs)
    }
    print("| Bug | Searched on | Invariant | Seconds, by seed | Steps |\n|---|---|---|---|---|")
    missed = False
    for bug in bugs:
        found = [first(bug, findings) for findings in runs[bug.affected]]
        times = ", ".join(f"{each.found_after:.0f}" if each else "not found" for each in found)
        steps = ", ".join(str(each.steps) for each in found if each)
        print(f"| {bug.name} | {Path(bug.affected).name} | `{bug.invariant}` | {times} | {steps} |")
        short = sum(each is not None and each.steps <= MOST_STEPS for each in found)
        missed |= short < 2 / 3 * len(seeds)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
