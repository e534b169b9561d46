"""The plain values that every kind of object is made of."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

Json = dict[str, Any]
Labels = Mapping[str, str]
Quantities = Mapping[str, str]
Uid = str
# Applied to the name of every object and namespace, wherever it appears.
Rename = Callable[[str], str]


class RealNames(Protocol):
    """The names that objects and namespaces have on the apiserver, by their short ones."""

    def real(self, short: str) -> str: ...

    def namespace(self, short: str) -> str: ...


def present(**fields: object) -> Json:
    """The fields that are not empty, false or None."""
    return {name: value for name, value in fields.items() if value}


class SameNames:
    """For objects that go by their real names, or whose short ones are to be the real ones."""

    def real(self, short: str) -> str:
        return short

    def namespace(self, short: str) -> str:
        return short


def merge_patch(old: Json, new: Json) -> Json:
    """The JSON merge patch that turns `old` into `new`."""
    patch: Json = {key: None for key in old if key not in new}
    for key, value in new.items():
        if value != old.get(key):
            nested = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = merge_patch(old[key], value) if nested else value
    return patch


def renamed(name: str | None, rename: Rename) -> str | None:
    """The short form of a name that an object may leave out."""
    return rename(name) if name else None
