"""Replays that tell how real a violation is: whether it stands, and how often it recurs."""

import time
from collections.abc import Callable
from dataclasses import replace

from conformance.findings.replayer import CONFIRMING, Replayer, Sighting
from conformance.history.recorder import AbandonedError

# Ties between nodes are broken at random, so one replay that passes shows little.
TRIES = 5
_COUNTING_SECONDS = 30.0


def confirm(
    replayer: Replayer, sighting: Sighting, met: Callable[[Sighting], None]
) -> Sighting | None:
    """The violation with all the patience that it is owed, or None if it does not stand.

    It is tried in the process that showed it, in fresh ones, and last in a fresh one that is first
    given the earlier examples. Any other violation on the way is handed to `met`.
    """
    if sighting.stands:
        return sighting
    old = [(False, ())] if sighting.earlier else []
    life = [(True, sighting.earlier)] if sighting.earlier else []
    of = 0
    for fresh, earlier in (*old, *[(True, ())] * TRIES, *life):
        found = replayer.attempt(sighting.steps, CONFIRMING, fresh=fresh, earlier=earlier)
        counts = fresh and not earlier
        of += counts
        if found and found.failure.key == sighting.failure.key:
            return replace(
                found, earlier=() if counts else sighting.earlier, failed=int(counts), of=of
            )
        if found:
            met(found)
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
