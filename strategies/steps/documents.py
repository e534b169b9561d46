"""What the readers of traces, target files and manifests share: limits, and advice on keys.

A document is what a parser gives: nested dicts and lists of strings, numbers and booleans.
"""

import json
import math
from collections.abc import Callable, Collection, Iterator
from difflib import get_close_matches
from typing import Any

MAX_DEPTH = 128
MAX_DIGITS = 30
MAX_KEY = 1000
# What a reader puts in the place of a number that would be slow, or impossible, to convert.
TOO_LARGE: int = 10**MAX_DIGITS

Location = tuple[str | int, ...]


def parse_json(
    text: str | bytes, pairs: Callable[[list[tuple[str, Any]]], dict[str, Any]] = dict
) -> Any:
    """A JSON document, in which `outsize` finds any number that is too long."""
    return json.loads(
        text, object_pairs_hook=pairs, parse_int=lambda digits: int(digits[: MAX_DIGITS + 2])
    )


def json_values(text: str | bytes) -> int:
    """An upper bound on the number of values in JSON text, known before they take any memory."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return 1 + sum(map(data.count, b",[{"))


def walk(document: object, location: Location = ()) -> Iterator[tuple[Location, object]]:
    """Each value with its location, a parent before its children."""
    yield location, document
    if isinstance(document, dict | list):
        for key, each in document.items() if isinstance(document, dict) else enumerate(document):
            yield from walk(each, (*location, key))


def outsize(document: object, max_string: float = math.inf) -> tuple[Location, str] | None:
    """The first value that is past a limit, and what is wrong with it."""
    for location, value in walk(document):
        if len(location) > MAX_DEPTH:
            return location[:4], f"it is nested too deeply: the limit is {MAX_DEPTH} levels"
        if isinstance(value, dict) and any(len(key) > MAX_KEY for key in value):
            return location, f"a key is longer than the limit of {MAX_KEY} characters"
        if isinstance(value, str) and len(value) > max_string:
            return location, f"it is longer than the limit of {max_string} characters"
        if isinstance(value, int | float) and not abs(value) < TOO_LARGE:
            return location, f"must be a finite number, of at most {MAX_DIGITS} digits"
    return None


def advice(word: str, valid: Collection[str]) -> str:
    """The valid word of which this one is a misspelling, or else all of them."""
    swapped = [each for each in valid if sorted(each) == sorted(word)]
    # The usual cutoff takes `nodes` for a misspelling of `pods`.
    close = swapped or get_close_matches(word.lower(), valid, n=1, cutoff=0.75)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(valid)}"


def abridged(message: str, limit: int = 800) -> str:
    """A message that may quote a long value, without its middle."""
    half = limit // 2
    return message if len(message) <= limit else f"{message[:half]} ... {message[-half:]}"
