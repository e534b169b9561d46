"""The fields of a step that set it apart: those that are given, and those that are extreme."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

from conformance.findings import edits
from reference_impl.constraints.requests import amount
from reference_impl.objects import Requirement

FieldPath = tuple[str, ...]

# Nearly every step has these, so they tell no two failures apart.
_COMMON = ("do", "no_wait", "pod", "node", "requests", "limits", "allocatable", "topology_key")
_QUANTITIES = ("requests", "limits", "allocatable")
# More than any node has, and still far from overflowing when it is counted in thousandths.
_PLENTY = 10**12
# More than any example has objects.
_MANY = 1000


def field_paths(value: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The path to each field of a step that is not at its default."""
    if isinstance(value, tuple):
        yield from [(*path, "several")] if len(value) > 1 else ()
        for each in value:
            yield from field_paths(each, path)
    elif isinstance(value, Requirement):
        yield (*path, value.operator)
    elif is_dataclass(value):
        given = [
            each.name
            for each in fields(value)
            if edits.default(value, each.name) not in (MISSING, getattr(value, each.name))
        ]
        for name in (each for each in given if each not in _COMMON):
            yield from field_paths(getattr(value, name), (*path, name))
        if path and not given:
            yield (*path, "empty")
    else:
        yield path


def extremes(step: Any) -> list[FieldPath]:
    """The path to each value that is `huge`, `repeated` in its list, or `none` for a number.

    One that is in an entry of a list, but not in its first, ends in `later`.
    """
    found: list[FieldPath] = []

    def note(path: FieldPath) -> bool:
        found.append(path)
        return False

    _walk(step, (), (), note)
    return found


def moderated(step: Any, path: FieldPath) -> Any:
    """The step with a moderate value in place of each extreme one at this path."""
    return _walk(step, (), (), path.__eq__)


def _walk(value: Any, path: FieldPath, place: FieldPath, mend: Callable[[FieldPath], bool]) -> Any:
    if isinstance(value, tuple):
        once = [each for at, each in enumerate(value) if each not in value[:at]]
        kept = once if len(once) < len(value) and mend((*path, "repeated", *place)) else value
        return tuple(_walk(each, path, ("later",) * (at > 0), mend) for at, each in enumerate(kept))
    if is_dataclass(value) and not isinstance(value, type):
        parts = {}
        for each in fields(value):
            part, default = getattr(value, each.name), edits.default(value, each.name)
            if part is None and default is not None and mend((*path, each.name, "none", *place)):
                part = _MANY if default is MISSING else default
            parts[each.name] = _walk(part, (*path, each.name), place, mend)
        return replace(value, **parts)
    if isinstance(value, Mapping) and path[-1] in _QUANTITIES:
        huge = [name for name, text in value.items() if _is_huge(text)]
        mended = huge and mend((*path, "huge", *place))
        return {**value, **dict.fromkeys(huge, str(_PLENTY))} if mended else value
    return (
        _MANY if type(value) is int and value > _PLENTY and mend((*path, "huge", *place)) else value
    )


def _is_huge(quantity: str) -> bool:
    with suppress(ValueError):
        return amount("memory", quantity) > _PLENTY
    return False
