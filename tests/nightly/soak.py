"""A long run in which the apiserver keeps ending watches. Nothing may grow, slow down or fail.

It is also kube-scheduler's search for false alarms on idle cores, and has the same targets.
"""

import shlex
import sys
from argparse import ArgumentParser
from pathlib import Path
from statistics import mean

from conformance.cluster.local import local_programs
from conformance.processes import scratch_folder
from tests.bench.metering import ROLES, Measured, measure
from tests.nightly.alarms import EXAMPLES, misses

TOLERANCE = 0.25
EARLY, LATE = (300, 600), (2100, 2400)


def figures(run: Measured, start: float, end: float) -> dict[str, float]:
    samples = [each for each in run.samples if start <= each.at <= end]
    (began, before), (ended, after) = (
        min(run.progress, key=lambda line: abs(line[0] - snapshot)) for snapshot in (start, end)
    )
    return {
        "memory, MB": mean(each.memory.total() for each in samples) / 1e6,
        "disk, MB": mean(each.disk for each in samples) / 1e6,
        "steps a second": (after - before) / (ended - began),
    }


def memory_by_role(run: Measured, start: float, end: float) -> dict[str, float]:
    """These have no target. They show what grows."""
    samples = [each for each in run.samples if start <= each.at <= end]
    means = {role: mean(each.memory[role] for each in samples) for role in ROLES}
    return {f"memory of the {role}, MB": size / 1e6 for role, size in means.items()}


def compared(early: dict[str, float], late: dict[str, float]) -> dict[str, float]:
    """Print a row for each figure, and give its change."""
    changes = {name: late[name] / early[name] - 1 for name in early}
    for name, change in changes.items():
        print(f"| {name} | {early[name]:.0f} | {late[name]:.0f} | {change:+.0%} |")
    return changes


def ending_watches(folder: Path) -> Path:
    """A folder for `--cluster`, whose apiserver ends a watch that has no timeout in 20 to 40 s."""
    programs = local_programs()
    (folder / "etcd").symlink_to(programs.store[0])
    script = folder / "kube-apiserver"
    program = shlex.quote(str(programs.apiserver))
    script.write_text(f'#!/bin/sh\nexec {program} "$@" --min-request-timeout=20\n')
    script.chmod(0o755)
    return folder


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/soak"))
    options, more = parser.parse_known_args()
    with scratch_folder() as folder:
        cluster = ending_watches(folder)
        run = measure("--budget", "40m", "--cluster", cluster, *more, out=options.out)
    print("| | Minutes 5 to 10 | Last 5 minutes | Change |\n|---|---|---|---|")
    changes = compared(figures(run, *EARLY), figures(run, *LATE))
    compared(memory_by_role(run, *EARLY), memory_by_role(run, *LATE))
    stats = run.report.stats
    print(f"\n{run.report.verdict}: {stats.examples} examples, {stats.inconclusive} inconclusive")
    missed = [*misses(run.report, "idle", EXAMPLES["idle"])]
    missed += [
        f"{name} changed by {by:+.0%}" for name, by in changes.items() if abs(by) > TOLERANCE
    ]
    print(*(f"MISSED {each}" for each in missed), sep="\n", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
