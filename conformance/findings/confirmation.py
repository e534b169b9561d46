"""Replays that tell how real a violation is: whether it stands, and how often it recurs."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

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
    again = partial(replayer.attempt, sought=_same(sighting, met), patience=CONFIRMING)
    life, decided = sighting.earlier, without_ties(sighting.failure)
    if life and (found := again(sighting.steps, fresh=False)):
        return replace(found, earlier=life)
    forms = [(sighting.steps, TRIES), (decided, _TRIES_WITHOUT_TIES)]
    for steps, tries in forms if decided != sighting.steps else forms[:1]:
        for of in range(1, tries + 1):
            if found := again(steps):
                return replace(found, earlier=(), failed=1, of=of)
    found = again(sighting.steps, earlier=life) if life else None
    return found and replace(found, of=TRIES)


def count(replayer: Replayer, sighting: Sighting, met: Callable[[Sighting], None]) -> Sighting:
    """The sighting with its reproductions counted, on fresh processes at the usual patience."""
    failed, of, end = sighting.failed, sighting.of, time.monotonic() + _COUNTING_SECONDS
    while of < TRIES and time.monotonic() < end:
        try:
            found = replayer.attempt(sighting.steps, _same(sighting, met), earlier=sighting.earlier)
        except AbandonedError:
            break
        failed, of = failed + bool(found), of + 1
    return replace(sighting, failed=failed, of=of)


def _same(sighting: Sighting, met: Callable[[Sighting], None]) -> Callable[[Sighting], bool]:
    """A test for this violation, which hands any other to `met`."""

    def same(found: Sighting) -> bool:
        if found.failure.key != sighting.failure.key:
            met(found)
        return found.failure.key == sighting.failure.key

    return same
