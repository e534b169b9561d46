"""No false alarm in many examples, idle and on busy cores, and no reachable cell left empty.

Each of the five operations also has to occur in a fifth of the examples.
It prints a Markdown table, and exits with 1 if a target is missed.
"""

import os
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from reports import Report, read_report
from tests.bench.metering import measure

EXAMPLES = {"idle": 2000, "busy": 250}
MOST_INCONCLUSIVE = 0.01
OPERATIONS = ("assume", "bind-fail", "forget", "update", "evict")
LEAST_SHARE = 0.2
SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"


def search(target: str, load: str, examples: int, seed: int, folder: Path) -> Report:
    out = folder / f"{target}-{load}-{seed}"
    if (out / "report.json").exists():
        return read_report(out)
    with ExitStack() as spinning:
        for _ in range(os.cpu_count() if load == "busy" else 0):
            # A session of its own, since Linux may share the cores out by session.
            spinner = subprocess.Popen([sys.executable, "-c", SPIN], start_new_session=True)
            spinning.enter_context(spinner)
            spinning.callback(spinner.kill)
        arguments = ["--level", "black-box", "--examples", examples, "--seed", seed]
        return measure(target, *arguments, out=out).report


def cells(report: Report) -> dict[tuple[str, str], int]:
    tables = report.stats.situations.values()
    return {
        (row, column): count
        for rows in tables
        for row, columns in rows.items()
        for column, count in columns.items()
    }


def misses(report: Report, load: str, examples: int) -> Iterator[str]:
    stats = report.stats
    if report.verdict != "pass" or stats.examples < examples:
        yield f"the verdict is {report.verdict} after {stats.examples} examples"
    if load == "idle":
        if stats.inconclusive > MOST_INCONCLUSIVE * stats.examples:
            yield f"{stats.inconclusive} examples are inconclusive"
        for operation in OPERATIONS:
            if (count := stats.actions.get(operation, 0)) < LEAST_SHARE * stats.examples:
                yield f"only {count} examples have the operation {operation}"
        yield from (f"never reached: {cell}" for cell, count in cells(report).items() if not count)


def main() -> int:
    parser = ArgumentParser(description=f"{__doc__} A run that --out already has is not repeated.")
    parser.add_argument("targets", nargs="*", default=["reference", "kube-scheduler"])
    parser.add_argument("--load", choices=EXAMPLES)
    parser.add_argument("--examples", type=int, help=f"by default {EXAMPLES}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("results/alarms"))
    options, missed = parser.parse_args(), []
    print(
        "| Subject | Cores | Examples | Inconclusive | Known | Other findings | Suspects "
        "| Unknown | Empty cells |\n|---|---|" + "---:|" * 7
    )
    for load in [options.load] if options.load else EXAMPLES:
        for target in options.targets:
            examples = options.examples or EXAMPLES[load]
            report = search(target, load, examples, options.seed, options.out)
            stats, known = report.stats, sum(each.known for each in report.findings)
            counts = list(cells(report).values())
            unknown = sum(sum(each.values()) for each in stats.unknown.values())
            print(
                f"| {report.runs[0].target} | {load} | {stats.examples:,} | {stats.inconclusive} "
                f"| {known} | {len(report.findings) - known} | {len(report.suspects)} | {unknown} "
                f"| {counts.count(0)} of {len(counts)} |",
                flush=True,
            )
            found = misses(report, load, examples)
            missed += [f"MISSED {target}, {load}: {miss}" for miss in found]
    print(*missed, sep="\n", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
