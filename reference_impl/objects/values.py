"""The plain values that every kind of object is made of."""

from collections.abc import Callable, Mapping
from typing import Any

Json = dict[str, Any]
Labels = Mapping[str, str]
Quantities = Mapping[str, str]
Uid = str
# Applied to the name of every object and namespace, wherever it appears.
Rename = Callable[[str], str]
