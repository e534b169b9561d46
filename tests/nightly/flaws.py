"""Search for each flaw of the reference, and print how that went as a Markdown table.

    python -m tests.nightly.flaws [FLAW...] [--level LEVEL | --all] [--seeds 1,2,3] [--workers N]

It exits with 1 if a target is missed. docs/flaws.md gives the targets and the method.
"""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from conformance.invariants.catalogue import INVARIANTS
from conformance.targets.loading import load_target
from conformance.targets.model import Target
from reference_impl.flaws import FLAWS, Flaw
from reports import read_report
from reports.model import Finding, Level
from tests.conformance.in_process import job_for
from tests.conformance.with_known_issues import with_known_issues
from tests.nightly.lanes import first_failure, search_in_lanes

FROM_OUTSIDE = {"forget-keeps-node", "recovery-counts-twice", "patches-victim-with-preemptor"}
FOUNDING = FROM_OUTSIDE | {
    "update-resurrects-node",
    "mutates-input",
    "event-before-eviction",
    "silent-eviction-failure",
    "evicts-after-shutdown",
    "stuck-releasing",
    "reason-as-format",
    "limit-check-races",
}
BUDGET = 120
# For an invariant that was never the first to catch a flaw.
EXAMPLES = 200
# The reference is no one-shot evictor, so it cannot break what is judged only on those.
JUDGED = [invariant for invariant in INVARIANTS if invariant.machines != ("evictor",)]


@dataclass(frozen=True)
class Goal:
    seconds: float
    steps: int | None = None


def goal(flaw: Flaw, level: str) -> Goal | None:
    """A flaw has to be found at the first of its levels. The other is only measured."""
    if level == flaw.levels[0]:
        return Goal(30, steps=8) if flaw.name in FOUNDING else Goal(BUDGET)
    return Goal(60) if flaw.name in FROM_OUTSIDE else None


def levels(flaw: Flaw, chosen: str | None, every: bool) -> list[Level]:
    """Those to search at: the chosen one, or else each that has a goal, or `every` one."""
    if chosen:
        return [level for level in flaw.levels if level == chosen]
    return [level for level in flaw.levels if every or goal(flaw, level)]


@dataclass(frozen=True)
class Row:
    """One flaw at one level: for each seed, the first finding or None."""

    flaw: Flaw
    level: str
    findings: dict[int, Finding | None]

    @property
    def found(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if finding]

    def misses(self) -> Iterator[str]:
        wanted = goal(self.flaw, self.level)
        for seed, finding in self.findings.items():
            where = f"{self.flaw.name}, {self.level}, seed {seed}"
            if finding is None:
                if wanted:
                    yield f"{where}: not found"
                continue
            label = f"{finding.invariant} ({finding.cause})"
            if finding.invariant not in self.flaw.invariants:
                yield f"{where}: caught by {label}, which the flaw does not list"
            if wanted and finding.found_after > wanted.seconds:
                yield f"{where}: found after {finding.found_after:.0f} s, not {wanted.seconds} s"
            if wanted and wanted.steps and finding.signature and finding.steps > wanted.steps:
                yield f"{where}: reduced to {finding.steps} steps, not {wanted.steps}"

    def markdown(self) -> str:
        # A seed that found nothing counts as the slowest, so that misses cannot flatter the median.
        times = [each.found_after if each else float("inf") for each in self.findings.values()]
        cells = (
            f"`{self.flaw.name}`",
            ", ".join(f"`{id}`" for id in sorted({each.invariant for each in self.found})),
            self.level,
            f"{len(self.found)} of {len(times)}",
            f"{median(times):.1f} s" if median(times) < float("inf") else "not found",
            str(max((each.steps for each in self.found if each.signature), default="")),
        )
        return f"| {' | '.join(cells)} |"


def prepared(flaw: Flaw, out: Path) -> Target:
    """A flaw has to fail a run that has kube-scheduler's known issues, or they would hide it.

    Only an issue that is the flaw's own origin is left out.
    """
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    file = with_known_issues(f"reference+{flaw.name}", out / "target.toml", flaw.origin)
    return load_target(str(file))


def hunt(flaw: Flaw, level: Level, seed: int, options: Namespace) -> Finding | None:
    """Search as `run --fail-fast` does."""
    out = options.out / f"{flaw.name}-{level}-{seed}"
    if not (options.resume and (out / "report.json").exists()):
        target = prepared(flaw, out)
        job = job_for(target, level=level, seed=seed, budget=options.budget, fail_fast=True)
        wanted = goal(flaw, level)
        reduced = options.reduce or bool(wanted and wanted.steps)
        search_in_lanes(target, job, out, options.workers, lambda _: not reduced)
    return first_failure(out)


def catches(invariant: str, flaw: Flaw, options: Namespace) -> bool:
    """Whether a search that goes on past its other findings catches the flaw by this invariant."""

    def wanted(finding: Finding) -> bool:
        return finding.invariant == invariant and not finding.known

    out = options.out / f"{flaw.name}-by-{invariant}"
    if not (options.resume and (out / "report.json").exists()):
        target = prepared(flaw, out)
        job = job_for(target, level=flaw.levels[0], seed=options.seeds[0], examples=EXAMPLES)
        search_in_lanes(target, job, out, options.workers, wanted)
    return any(map(wanted, read_report(out).findings))


def idle_invariants(rows: Sequence[Row]) -> list[str]:
    """Those that were never the first to catch a flaw."""
    catchers = {finding.invariant for row in rows for finding in row.found}
    return [invariant.id for invariant in JUDGED if invariant.id not in catchers]


def arguments() -> Namespace:
    def seeds(text: str) -> list[int]:
        return [int(each) for each in text.split(",")]

    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("flaws", nargs="*", metavar="FLAW", help="by default all")
    parser.add_argument(
        "--level", choices=["black-box", "component"], help="by default each with a target"
    )
    parser.add_argument("--all", action="store_true", help="also at a level that has no target")
    parser.add_argument("--seeds", type=seeds, default=[1], metavar="A,B")
    parser.add_argument("--workers", type=int, metavar="N")
    parser.add_argument("--budget", type=int, default=BUDGET, metavar="SECONDS")
    parser.add_argument("--out", type=Path, default=Path("results/flaws"), metavar="DIR")
    parser.add_argument("--resume", action="store_true", help="reuse the findings in --out")
    parser.add_argument("--reduce", action="store_true", help="also where no length is asked for")
    options = parser.parse_args()
    if unknown := [name for name in options.flaws if name not in FLAWS]:
        parser.error(f"unknown flaw {unknown[0]!r}: see `schedcheck list flaws`")
    return options


def main() -> int:
    options = arguments()
    print("| Flaw | Invariant | Level | Found | Median time | Steps |\n|---|---|---|---|---:|---:|")
    rows = []
    for flaw in (FLAWS[name] for name in options.flaws or FLAWS):
        for level in levels(flaw, options.level, options.all):
            found = {n: hunt(flaw, level, n, options) for n in options.seeds}
            rows.append(Row(flaw, level, found))
            print(rows[-1].markdown(), flush=True)
    misses = [miss for row in rows for miss in row.misses()]
    for id in () if options.flaws or options.level else idle_invariants(rows):
        listing = (flaw for flaw in FLAWS.values() if id in flaw.invariants)
        if not any(catches(id, flaw, options) for flaw in listing):
            misses.append(f"{id}: catches no flaw")
    for miss in misses:
        print(f"MISSED {miss}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
