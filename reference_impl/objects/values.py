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
