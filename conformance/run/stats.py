"""One lane's running totals."""

import time

from conformance.invariants.catalogue import CheckResult
from conformance.machines.base import Coverage
from reports.model import Stats


class StatsCounter:
    """The clock starts when it is made, and is read each time that an example ends."""

    def __init__(self) -> None:
        self.stats = Stats()
        self._began = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def example(self, steps: int, result: CheckResult, survey: Coverage) -> None:
        stats = self._counted(steps)
        for counts, names in (
            (stats.exercised, result.exercised),
            (stats.actions, survey.actions),
        ):
            for name in names:
                counts[name] = counts.get(name, 0) + 1
        for found, count in ((survey.reachable, 0), (survey.situations, 1)):
            for table, row, column in found:
                cells = stats.situations.setdefault(table, {}).setdefault(row, {})
                cells[column] = cells.get(column, 0) + count

    def unjudged(self, steps: int, reason: str) -> None:
        self._counted(steps)
        self.inconclusive(reason)

    def inconclusive(self, reason: str) -> None:
        """Mark an example that has been counted."""
        reasons = self.stats.inconclusive_reasons
        self.stats.inconclusive += 1
        # Reasons may name objects, and must not pile up over a long run.
        reason = reason if reason in reasons or len(reasons) < 20 else "another reason"
        reasons[reason] = reasons.get(reason, 0) + 1

    def _counted(self, steps: int) -> Stats:
        self.stats.examples += 1
        self.stats.steps += steps
        self.stats.seconds = round(self.elapsed, 2)
        return self.stats
