"""The blind measure: how long the search takes to find mutants of the reference, in Markdown.

docs/benchmark.md gives the method. A search that --out already has is not repeated.
"""

import json
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from random import Random

from conformance.cluster.backends import open_cluster
from conformance.cluster.endpoint import Endpoint
from conformance.processes import scratch_folder
from conformance.targets.loading import load_target
from reports.markdown import table
from reports.model import Finding
from tests.bench.mutation import PACKAGE, Mutant, mutants
from tests.conformance.in_process import job_for
from tests.nightly.lanes import first_failure, search_in_lanes

SECONDS = 60
_IN_CHILD = """
import sys, tests.bench.written_rules as rules
sys.exit(0 if rules.tell_a_mutant_apart() else 1)
"""


def install(mutant: Mutant, folder: Path) -> None:
    """Only the subject imports from here. The oracle keeps the rules as they are."""
    shutil.copytree(PACKAGE, folder / PACKAGE.name, dirs_exist_ok=True)
    (folder / PACKAGE.name / mutant.file).write_text(mutant.source())


def counts(folder: Path) -> bool:
    command = [sys.executable, "-P", "-c", _IN_CHILD]
    env = {"PYTHONPATH": f"{folder}:{PACKAGE.parent}"}
    try:
        return subprocess.run(command, env=env, capture_output=True, timeout=60).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def hunt(endpoint: Endpoint, folder: Path, out: Path, options: Namespace) -> Finding | None:
    if not (out / "report.json").exists():
        file = folder / "target.toml"
        path = json.dumps(str(folder))
        file.write_text(f'name = "mutant"\nextends = "reference"\nenv.PYTHONPATH = {path}\n')
        target = load_target(str(file))
        job = job_for(target, level="black-box", seed=options.seed, budget=SECONDS, fail_fast=True)
        search_in_lanes(endpoint, target, job, out, options.workers, unreduced=True)
    return first_failure(out)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("results/mutants"))
    options, rows, candidates = parser.parse_args(), [], list(mutants())
    Random(options.seed).shuffle(candidates)
    with open_cluster("local") as endpoint, scratch_folder() as folder:
        for number, mutant in enumerate(candidates, 1):
            install(mutant, folder)
            if not counts(folder):
                continue
            found = hunt(endpoint, folder, options.out / f"{options.seed}-{number}", options)
            result = (f"`{found.invariant}`", f"{found.found_after:.0f}") if found else ("", "")
            rows.append([f"{mutant.file}:{mutant.line}", mutant.change, *result])
            print(number, mutant.code, *rows[-1], file=sys.stderr, flush=True)
            if len(rows) == options.count:
                break
    print(table(["Mutant", "Change", "Caught by", "Seconds"], rows))
    caught = sum(bool(row[3]) and int(row[3]) <= SECONDS for row in rows)
    print(f"\n{caught} of {len(rows)} within {SECONDS} s, of {number} of {len(candidates)} drawn.")


if __name__ == "__main__":
    main()
