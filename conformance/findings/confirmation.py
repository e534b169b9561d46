"""Replays that tell how real a violation is: whether it stands, and how often it recurs."""

import time
from collections.abc import Callable
from dataclasses import replace

from conformance.errors import HarnessError
from conformance.findings.edits import Steps
from conformance.findings.replayer import CONFIRMING, Replayer, Sighting
from conformance.findings.ties import without_ties
from conformance.history.recorder import AbandonedError

# Ties between nodes are broken at random, so one replay that passes shows little.
TRIES = 5
_TRIES_WITHOUT_TIES = 2
_COUNTING_SECONDS = 30.0


def confirm(
    replayer: Replayer, sighting: Sighting, met: Callable[[Sighting], None]
) -> Sighting | None:
    """The violation with all the patience that it is owed, or None if it does not stand.

    It is tried in the process that showed it, in fresh ones, in fresh ones with its ties decided as
    they were, and last in a fresh one that is first given the earlier examples. Any other violation
    on the way is handed to `met`.
    """
    if sighting.stands:
        return sighting

    def again(steps: Steps, fresh: bool = True) -> Sighting | None:
        found = replayer.attempt(steps, CONFIRMING, fresh=fresh)
        if found and found.failure.key != sighting.failure.key:
            met(found)
            return None
        return found

    life, decided = sighting.earlier, without_ties(sighting.failure)
    if life and (found := again(sighting.steps, fresh=False)):
        return replace(found, earlier=life)
    forms = [(sighting.steps, TRIES), (decided, _TRIES_WITHOUT_TIES)]
    for steps, tries in forms if decided != sighting.steps else forms[:1]:
        for of in range(1, tries + 1):
            if found := again(steps):
                return replace(found, earlier=(), failed=1, of=of)
    return _after_earlier(replayer, sighting, met) if life else None


def _after_earlier(
    replayer: Replayer, sighting: Sighting, met: Callable[[Sighting], None]
) -> Sighting | None:
    """An earlier example that breaks something else is left out."""
    life = list(sighting.earlier)
    try:
        for result in replayer.results(sighting.steps, life, CONFIRMING):
            if result.failure:
                found = replayer.sighting(result.failure, CONFIRMING)
                if found.failure.key == sighting.failure.key:
                    return replace(found, earlier=tuple(life), of=TRIES)
                met(found)
    except HarnessError:
        replayer.recover()
    return None


def count(replayer: Replayer, sighting: Sighting, met: Callable[[Sighting], None]) -> Sighting:
    """The sighting with its reproductions counted, on fresh processes at the usual patience."""
    failed, of, end = sighting.failed, sighting.of, time.monotonic() + _COUNTING_SECONDS
    while of < TRIES and time.monotonic() < end:
        try:
            found = replayer.attempt(sighting.steps, earlier=sighting.earlier)
        except AbandonedError:
            break
        same = found is not None and found.failure.key == sighting.failure.key
        failed, of = failed + same, of + 1
        if found and not same:
            met(found)
    return replace(sighting, failed=failed, of=of)
