"""The statements of a Go scheduler that a search reaches, by package and over time, in Markdown.

    python -m tests.bench.go_coverage COUNTERS... [--minutes 1,3,10] [--packages PREFIX]

Each COUNTERS is the GOCOVERDIR of one run. docs/benchmark.md gives the method.
"""

import subprocess
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path, PurePosixPath

from conformance.processes import scratch_folder
from reports.markdown import table


def exited_at(counters: Path) -> float:
    """Go ends the name of each file with the nanosecond in which it was written."""
    return int(counters.suffix[1:]) / 1e9


def profile(folder: Path, minutes: float | None) -> str:
    """The coverage of the processes that exited within so long of the first, in Go's text form."""
    files = sorted(folder.glob("covcounters.*"), key=exited_at)
    end = exited_at(files[0]) + 60 * minutes if minutes else exited_at(files[-1])
    with scratch_folder() as chosen:
        for file in (*folder.glob("covmeta.*"), *(f for f in files if exited_at(f) <= end)):
            (chosen / file.name).symlink_to(file.absolute())
        text = chosen / "profile"
        subprocess.run(["go", "tool", "covdata", "textfmt", "-i", chosen, "-o", text], check=True)
        return text.read_text()


def by_package(text: str) -> dict[str, tuple[int, int]]:
    """How many statements of each package have run, and how many it has."""
    reached, total = Counter[str](), Counter[str]()
    for line in text.splitlines()[1:]:
        block, statements, hits = line.rsplit(maxsplit=2)
        package = str(PurePosixPath(block.rpartition(":")[0]).parent)
        total[package] += int(statements)
        reached[package] += int(statements) * (hits != "0")
    return {package: (reached[package], count) for package, count in total.items() if count}


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, metavar="COUNTERS")
    parser.add_argument("--minutes", default="1,3", help="besides the end of the run")
    parser.add_argument("--packages", default="", metavar="PREFIX")
    options = parser.parse_args()
    for folder in options.folders:
        if not any(folder.glob("covcounters.*")):
            parser.error(f"{folder} has no counters: build with -cover, and set env.GOCOVERDIR")
    columns = {
        f"{folder}, {f'{minutes:g} min' if minutes else 'in all'}": by_package(
            profile(folder, minutes)
        )
        for folder in options.folders
        for minutes in (*map(float, options.minutes.split(",")), None)
    }
    rows = [
        [
            f"`{package.removeprefix(options.packages)}`",
            str(total),
            *(f"{each.get(package, (0,))[0] / total:.0%}" for each in columns.values()),
        ]
        for package, (_, total) in sorted([*columns.values()][-1].items())
        if package.startswith(options.packages)
    ]
    print(table(["Package", "Statements", *columns], rows))


if __name__ == "__main__":
    main()
