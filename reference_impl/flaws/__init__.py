"""Bugs of schedulers, many of them real, each as a small override of the reference."""

from collections.abc import Mapping
from difflib import get_close_matches

from reference_impl.flaws import (
    allocating,
    caching,
    dying,
    electing,
    evicting,
    fitting,
    ganging,
    mounting,
    preempting,
    queueing,
    quotas,
    rare,
)
from reference_impl.flaws.flaw import Flaw, Parts

__all__ = ["FLAWS", "Flaw", "Parts", "UnknownFlawError", "parts"]

_OF_PODS = (caching, fitting, queueing, dying, preempting, evicting)
FLAWS: Mapping[str, Flaw] = {
    flaw.name: flaw
    for area in (*_OF_PODS, ganging, quotas, allocating, mounting, electing, rare)
    for flaw in area.FLAWS
}


class UnknownFlawError(ValueError):
    """No flaw has this name."""


def parts(flaw: str | None) -> Parts:
    """The reference's parts, with one flaw or none."""
    if flaw is None:
        return Parts()
    if flaw not in FLAWS:
        close = get_close_matches(flaw, FLAWS, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "see `schedcheck list flaws`"
        raise UnknownFlawError(f"unknown flaw {flaw!r}: {hint}")
    return FLAWS[flaw].parts
