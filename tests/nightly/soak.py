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
from tests.bench.metering import ROLES, Measured, Sample, measure
from tests.nightly.alarms import EXAMPLES, misses

TOLERANCE = 0.25
EARLY, LATE = (300, 600), (2100, 2400)


def window(run: Measured, start: float, end: float) -> tuple[list[Sample], float]:
    """The samples between two times, and the steps a second."""
    (began, before), (ended, after) = (
        min(run.progress, key=lambda line: abs(line[0] - snapshot)) for snapshot in (start, end)
    )
    samples = [each for each in run.samples if began <= each.at <= ended]
    return samples, (after - before) / (ended - began)


def figures(samples: list[Sample], rate: float) -> dict[str, float]:
    return {
        "memory, MB": mean(each.memory.total() for each in samples) / 1e6,
        "disk, MB": mean(each.disk for each in samples) / 1e6,
        "steps a second": rate,
    }


def by_role(samples: list[Sample], rate: float) -> dict[str, float]:
    """These have no target. They show what grows. If all roles slow down, the machine has."""
    first, last = samples[0], samples[-1]
    steps = rate * (last.at - first.at)
    memory = {role: mean(each.memory[role] for each in samples) / 1e6 for role in ROLES}
    cpu = {role: (last.cpu[role] - first.cpu[role]) / steps * 1e3 for role in ROLES}
    return {
        **{f"memory of the {role}, MB": size for role, size in memory.items()},
        **{f"CPU of the {role}, ms a step": time for role, time in cpu.items()},
    }


def compared(early: dict[str, float], late: dict[str, float]) -> dict[str, float]:
    """Print a row for each figure, and give its change."""
    changes = {name: late[name] / early[name] - 1 for name in early}
    for name, change in changes.items():
        print(f"| {name} | {early[name]:.1f} | {late[name]:.1f} | {change:+.0%} |")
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
    early, late = window(run, *EARLY), window(run, *LATE)
    changes = compared(figures(*early), figures(*late))
    compared(by_role(*early), by_role(*late))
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
