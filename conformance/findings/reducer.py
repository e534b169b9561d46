"""Makes a failing trace shorter and plainer, for as long as it keeps failing and time allows.

Hypothesis's shrinker expects determinism and cheap runs. Here a run takes seconds and a scheduler
breaks ties at random, so the passes are few and coarse.
"""

from collections.abc import Callable, Iterator

from conformance.findings.edits import Steps
from conformance.findings.shortening import COARSE, FINE
from conformance.findings.simplifying import plainer
from conformance.findings.ties import without_ties
from conformance.invariants.catalogue import Failure


def reduce(
    failure: Failure, fails: Callable[[Steps], Failure | None], in_time: Callable[[], bool]
) -> Failure:
    """`fails` runs steps, and gives their breach if it is the same finding."""
    best, tried = failure, set[str]()

    def improve(candidates: Callable[[Failure], Iterator[Steps]]) -> bool:
        """Take the first candidate that fails, and go on from there with the same pass."""
        nonlocal best
        improved, done = False, 0
        while in_time():
            options = list(candidates(best))
            fresh = (
                (index, steps)
                for index, steps in [*enumerate(options)][done:]
                if steps and repr(steps) not in tried and list(steps) != best.steps
            )
            done, steps = next(fresh, (0, ()))
            if not steps:
                break
            tried.add(repr(steps))
            if found := fails(steps):
                best, improved = found, True
        return improved

    improve(lambda failure: iter([without_ties(failure)]))
    for each in COARSE:
        improve(each)
    while in_time() and sum(map(improve, (*FINE, plainer))):
        pass
    return best
