"""A bound on a search whose cost grows with the number of combinations."""

MOST_TRIES = 5000


class UndecidedError(Exception):
    """A question has no answer. The message says why, and names no object."""


class Cap:
    """Counts the tries of one search for `what`, and ends it when there have been too many."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._left = MOST_TRIES

    def count(self) -> None:
        self._left -= 1
        if self._left < 0:
            raise UndecidedError(f"too many {self._what}")
