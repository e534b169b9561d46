"""The order of releases."""

import re

from packaging.version import Version

# What follows the numbers, as in 1.33.4-eks.2 or 1.34.3+k3s1, is a vendor's and has no order.
_NUMBERS = re.compile(r"v?[0-9]{1,9}(?:\.[0-9]{1,9})*")


def is_before(version: str, other: str) -> bool:
    """By their leading numbers. A version without any, such as `main`, is before none."""
    own = _numbers(version)
    return bool(own) and own < _numbers(other)[: len(own)]


def minor_of(version: str) -> tuple[int, ...]:
    """The line of releases that a version belongs to: (1, 34) for 1.34.3."""
    return _numbers(version)[:2]


def _numbers(version: str) -> tuple[int, ...]:
    found = _NUMBERS.match(version)
    return Version(found[0]).release if found else ()
