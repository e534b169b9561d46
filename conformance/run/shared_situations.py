"""Lets each lane count the situations that any lane has had, so that all aim at the rest."""

from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path

import orjson

from conformance.errors import HarnessError
from strategies.rng import AVOIDED, DUE, Seen

# A cell that an example has reached, aimed at or not, counts at least so much.
_REACHED = 3
# After so many examples a lane's own counts are enough to go by. This bounds the file.
MOST_EXCHANGES = 250


class SharedSituations:
    """One lane's side of a file in the run's folder, to which each lane adds what it has counted.

    Two kinds of count stay a lane's own. Shared turns would put all lanes on one area at a time.
    And a wake-up that is avoided for a known bug may have another, so each lane tries it.
    """

    def __init__(self, folder: Path, seen: Seen) -> None:
        self._file = folder / "situations"
        self._seen = seen
        self._shared: Seen = Counter()
        self._read = self._exchanges = 0

    def exchange(self, reached: Iterable[Hashable]) -> None:
        """After an example, which has `reached` these cells."""
        seen = self._seen
        seen |= Counter(dict.fromkeys(reached, _REACHED))
        self._exchanges += 1
        if self._exchanges > MOST_EXCHANGES:
            return
        own = {each: n for each, n in (seen - self._shared).items() if _is_shared(each, seen[each])}
        told = orjson.dumps([*own.items()], default=tuple)
        # This lane's line comes back with those of the others.
        seen.subtract(own)
        for line in self._append(told):
            seen.update({_hashable(each): count for each, count in orjson.loads(line)})
        self._shared = seen.copy()

    def _append(self, line: bytes) -> list[bytes]:
        """Add a line, and give the whole lines that are new to this lane."""
        try:
            with self._file.open("a+b", buffering=0) as file:
                file.write(line + b"\n")
                file.seek(self._read)
                *lines, unfinished = file.read().split(b"\n")
                self._read = file.tell() - len(unfinished)
        except OSError as error:
            raise HarnessError(f"cannot write to {self._file.parent}: {error.strerror}") from error
        return lines


def _is_shared(situation: Hashable, count: int) -> bool:
    return count < AVOIDED and not (isinstance(situation, tuple) and situation[:1] == (DUE,))


def _hashable(value: Hashable | list[Hashable]) -> Hashable:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
