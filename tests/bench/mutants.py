"""The blind measure: how long the search takes to find mutants of the reference, in Markdown.

docs/benchmark.md gives the method. A search that --out already has is not repeated.
"""

import json
import math
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from random import Random
from statistics import median

from conformance.processes import scratch_folder
from conformance.targets.loading import load_target
from reports.markdown import table
from reports.model import Finding
from tests.bench.mutation import PACKAGE, Mutant, mutants
from tests.conformance.in_process import job_for
from tests.nightly.lanes import first_failure, search_in_lanes

SECONDS = 60
# How many of each seed's draw have been looked at, and so are not blind. No later seed has those.
LOOKED_AT = {1: 73, 2: 75, 3: 75, 4: 83, 5: 101, 6: 84, 7: 83, 8: 95}
# Seeds up to this one draw only these changes, and have used them up.
_LAST_COARSE_SEED = 6
_COARSE = ("skip the handler", "drop the statement", "flip the condition", "change the bound")
NEXT_SEED = max(LOOKED_AT) + 1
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
        return subprocess.run(command, env=env, capture_output=True, timeout=20).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def hunt(folder: Path, out: Path, options: Namespace) -> Finding | None:
    """The first failure, if it came in time."""
    if not (out / "report.json").exists():
        file = folder / "target.toml"
        path = json.dumps(str(folder))
        file.write_text(f'name = "mutant"\nextends = "reference"\nenv.PYTHONPATH = {path}\n')
        target = load_target(str(file))
        job = job_for(target, level="black-box", seed=options.seed, budget=SECONDS, fail_fast=True)
        search_in_lanes(target, job, out, options.workers)
    found = first_failure(out)
    return found if found and found.found_after <= SECONDS else None


def drawn(seed: int) -> list[Mutant]:
    candidates = [each for each in mutants() if seed > _LAST_COARSE_SEED or each.change in _COARSE]
    Random(seed).shuffle(candidates)
    earlier = takewhile(lambda other: other != seed, LOOKED_AT)
    seen = {each for other in earlier for each in drawn(other)[: LOOKED_AT[other]]}
    return [each for each in candidates if each not in seen]


def counting(seed: int, folder: Path) -> Iterator[tuple[int, Mutant]]:
    """Each mutant that counts, with its place in the draw. It is in `folder` until the next."""
    for number, mutant in enumerate(drawn(seed), 1):
        install(mutant, folder)
        if counts(folder):
            yield number, mutant


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=NEXT_SEED)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("results/mutants"))
    options, rows, times = parser.parse_args(), [], []
    with scratch_folder() as folder:
        for number, mutant in islice(counting(options.seed, folder), options.count):
            found = hunt(folder, options.out / f"{options.seed}-{number}", options)
            times.append(found.found_after if found else math.inf)
            outcome = [f"`{found.invariant}`", f"{times[-1]:.0f}"] if found else ["", "missed"]
            rows.append([f"{mutant.file}:{mutant.line}", mutant.change, *outcome])
            print(number, mutant.code, *rows[-1], file=sys.stderr, flush=True)
    if len(rows) < options.count:
        sys.exit(f"only {len(rows)} unseen mutants count: add a kind of change to mutation.py")
    print(table(["Mutant", "Change", "Caught by", "Seconds"], rows))
    print(f"\n{len(rows)} of the first {number} that were drawn count.")
    caught = sum(map(math.isfinite, times))
    print(f"{caught} are found within {SECONDS} s, and the median is {median(times):.0f} s.")


if __name__ == "__main__":
    main()
