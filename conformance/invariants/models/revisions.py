"""What the subject's accepted writes have made of objects other than pods."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from conformance.history import History
from conformance.history.calls import OtherWrite
from conformance.history.entries import Ended, Stepped, Stored
from conformance.history.timeline import Exchange, timeline

T = TypeVar("T")


@dataclass(frozen=True)
class Rewrite(Generic[T]):
    """A write of the subject's, and the object before and after the entry at `position`."""

    exchange: Exchange[OtherWrite]
    position: int
    before: T
    after: T


def rewrites(history: History, kind: type[T]) -> Iterator[Rewrite[T]]:
    """They are read off what was stored, so no body has to be decoded."""
    line = timeline(history)
    stored = {
        (entry.watch, entry.version): (position, entry.other)
        for position, entry in history.each(Stored)
        if isinstance(entry.other, kind) and not entry.deleted
    }
    for each in line.exchanges(OtherWrite) if stored else ():
        key = each.call.watch or "", (each.answer and each.answer.version) or 0
        if key not in stored or not each.applied:
            continue
        position, after = stored[key]
        # A write that changes nothing is answered with the version of someone else's.
        between = line.entries[position : each.answered]
        foreign = position < each.position or any(isinstance(e, Stepped | Ended) for e in between)
        if not foreign and (before := line.truth(position).named(kind, each.call.name)):
            yield Rewrite(each, position, before, after)
