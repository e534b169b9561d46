"""What an example has reached, in words so coarse that most examples reach little that is new."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise

from conformance.history import History
from conformance.history.calls import Call, Event, StatusWrite
from conformance.history.entries import Ended, Stepped
from conformance.history.timeline import Exchange, timeline
from reference_impl.objects import Pod, World

_MOST_CALLS, _MOST_CLAUSES, _CLAUSE_LENGTH = 4, 8, 80
# Names, counts and amounts.
_PARTICULAR = re.compile(r'"[^"]*"|\S*\d\S*')


def observations(history: History) -> dict[str, int]:
    """Each state, order of calls and reason, with the number of the first step that led to it."""
    line, steps = timeline(history), history.steps()
    end = next((at for at, _ in history.each(Ended)), line.now)
    starts = [at for at, _ in history.each(Stepped)]
    every, found = line.every_exchange(), dict[str, int]()
    for number, (start, stop) in enumerate(pairwise([*starts, end])):
        calls = [each for each in every if start < each.position < stop]
        held = sorted({str(each.call.write) for each in every if each.held and each.pending(start)})
        reached = (_state(line.truth(stop)), f"{_order(calls)} with {held} held", *_reasons(calls))
        for text in reached:
            found.setdefault(f"{steps[number].do}: {text}", number)
    return found


def _state(world: World) -> str:
    return " ".join(sorted({_standing(pod, world) for pod in world.pods}))


def _standing(pod: Pod, world: World) -> str:
    standings = {
        "finished": pod.finished,
        "terminating": pod.terminating,
        "nodeless": pod.node and not world.node(pod.node),
        "placed": pod.node,
        "nominee": pod.nominated,
    }
    return next((name for name, holds in standings.items() if holds), "pending")


def _order(calls: Sequence[Exchange[Call]]) -> str:
    writes = (each for each in calls if each.call.write)
    named = (f"{each.call.write}{' failed' * each.failed}" for each in writes)
    return ", ".join(name for name, _ in islice(groupby(named), _MOST_CALLS))


def _reasons(calls: Sequence[Exchange[Call]]) -> Iterator[str]:
    for each in calls:
        if isinstance(each.call, StatusWrite | Event):
            clauses = re.split(r"[.,:;] ", _PARTICULAR.sub("", each.call.message))
            yield from (clause.strip()[:_CLAUSE_LENGTH] for clause in clauses[:_MOST_CLAUSES])
