"""One lane's running totals."""

import time
from collections.abc import Iterable, Iterator

from conformance.invariants.catalogue import CheckResult
from conformance.machines.base import Machine
from reports.model import Stats


class StatsCounter:
    """Counts one lane's examples. Its clock runs from `start`, so the corpus takes none of it."""

    def __init__(self) -> None:
        self.stats = Stats()
        self._began: float | None = None

    def start(self) -> None:
        self._began = self._began or time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began if self._began else 0.0

    def example(self, machine: Machine, result: CheckResult, cut_short: bool) -> None:
        """Count an example of the search, or of a replay."""
        stats, coverage = (
            self._counted(len(result.history.steps())),
            machine.coverage(result.history),
        )
        stats.cut_short += cut_short
        _add(stats.levels, [machine.level])
        _add(stats.actions, coverage.actions)
        _add(stats.features, map(str, coverage.features))
        self._checks(result)
        for found, count in ((coverage.reachable, 0), (coverage.situations, 1)):
            for table, row, column in found:
                cells = stats.situations.setdefault(table, {}).setdefault(row, {})
                cells[column] = cells.get(column, 0) + count
        for _, row, column in coverage.situations:
            stats.first_reached.setdefault(f"{row}/{column}", round(self.elapsed, 1))

    def reached(self) -> Iterator[tuple[str, str]]:
        """The row and column of each cell that an example has reached."""
        for rows in self.stats.situations.values():
            for row, columns in rows.items():
                yield from ((row, column) for column, count in columns.items() if count)

    def corpus_example(self, result: CheckResult) -> None:
        self.stats.corpus_examples += 1
        self._checks(result)

    def inconclusive(self, steps: int, reason: str) -> None:
        """Count an example that the cluster or the machine spoilt."""
        reasons = self._counted(steps).inconclusive_reasons
        self.stats.inconclusive += 1
        # Reasons may name objects, and must not pile up over a long run.
        _add(reasons, [reason if reason in reasons or len(reasons) < 20 else "another reason"])

    def _checks(self, result: CheckResult) -> None:
        _add(self.stats.exercised, result.exercised)
        for invariant, reason in result.unknown:
            _add(self.stats.unknown.setdefault(invariant, {}), [reason])

    def _counted(self, steps: int) -> Stats:
        self.stats.examples += 1
        self.stats.steps += steps
        self.stats.seconds = round(self.elapsed, 2)
        return self.stats


def _add(counts: dict[str, int], names: Iterable[str]) -> None:
    for name in names:
        counts[name] = counts.get(name, 0) + 1
