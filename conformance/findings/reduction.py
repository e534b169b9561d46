"""Reduces a confirmed violation on a live subject: the life of its process, then its steps."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from conformance.findings.edits import Steps
from conformance.findings.reducer import reduce
from conformance.findings.replayer import CONFIRMING, Replayer, Sighting
from conformance.invariants.catalogue import Failure

# The multiple of the usual patience. The result is confirmed again with all of it.
_REDUCING = 0.6


class Reduction:
    """One reduction. `keeps` says whether a replay with the same symptom is the same finding.

    It is `complete` once it has run and found nothing more to try in its `seconds`.
    """

    def __init__(
        self, replayer: Replayer, keeps: Callable[[Sighting], bool], seconds: float
    ) -> None:
        self.complete = False
        self._replayer = replayer
        self._keeps = keeps
        self._end = time.monotonic() + seconds

    def run(self, sighting: Sighting) -> Sighting:
        """The shortest form found in time, if it fails as surely as the one that it came from.

        It keeps earlier examples if it needs them, or if it does not recur at all.
        """
        if sighting.earlier:
            sighting = self._in_fewer_examples(sighting)
        earlier = sighting.earlier if sighting.failed else ()

        def fails(steps: Steps) -> Failure | None:
            found = self._again(sighting, steps, _REDUCING, earlier, fresh=bool(earlier))
            return found.failure if found else None

        best = reduce(sighting.failure, fails, self._in_time)
        in_time = self._in_time()
        if best is sighting.failure:
            self.complete = in_time
            return sighting
        for of in range(1, 4):
            patience = CONFIRMING if best.violation.timed else 1.0
            if found := self._again(sighting, best.steps, patience, earlier):
                self.complete = in_time
                return replace(found, failed=1, of=of)
        return sighting

    def _in_fewer_examples(self, sighting: Sighting) -> Sighting:
        if sighting.failed:
            return replace(sighting, earlier=())
        for of in (1, 2):
            if self._again(sighting, sighting.steps, 1.0, ()):
                return replace(sighting, earlier=(), failed=1, of=of)
        best, life = self._in_life(sighting, sighting.earlier), sighting.earlier
        if best is None:
            return sighting
        size = len(life := best.earlier) // 2
        while size and self._in_time():
            shorter = (life[:at] + life[at + size :] for at in range(0, len(life), size))
            tried = (self._in_life(best, each) for each in shorter if self._in_time())
            best = next(filter(None, tried), best)
            size = min(size, len(best.earlier)) if best.earlier != life else size // 2
            life = best.earlier
        return best

    def _in_life(self, sighting: Sighting, earlier: Sequence[Steps]) -> Sighting | None:
        """A process may wear out a little sooner or later, and so in another kind of wait."""

        def sought(found: Sighting) -> bool:
            same = found.failure.invariant == sighting.failure.invariant
            return (same or (found.stuck and sighting.stuck)) and self._keeps(found)

        found = self._replayer.attempt(sighting.steps, sought, earlier=earlier)
        return found and replace(found, failed=1, of=1)

    def _again(
        self,
        sighting: Sighting,
        steps: Steps,
        patience: float,
        earlier: Sequence[Steps],
        fresh: bool = True,
    ) -> Sighting | None:
        def sought(found: Sighting) -> bool:
            return found.failure.key == sighting.failure.key and self._keeps(found)

        return self._replayer.attempt(steps, sought, patience, fresh=fresh, earlier=earlier)

    def _in_time(self) -> bool:
        return time.monotonic() < self._end
