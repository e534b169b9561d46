"""The order of releases."""

import re


def is_before(version: str, other: str) -> bool:
    """By their leading numbers. A version without any, such as `main`, is before none."""
    own = _numbers(version)
    return bool(own) and own < _numbers(other)[: len(own)]


def _numbers(version: str) -> tuple[int, ...]:
    found = re.match(r"v?([0-9]{1,9}(?:\.[0-9]{1,9})*)", version)
    return tuple(map(int, found[1].split("."))) if found else ()
