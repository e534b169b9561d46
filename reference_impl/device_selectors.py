"""Evaluates the CEL expressions by which classes and claims select devices."""

import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any

import orjson

from reference_impl.capped import UndecidedError
from reference_impl.constraints.requests import amount
from reference_impl.objects import Device

# A quantity or a version. It is no plain number, so that no operator applies that Kubernetes lacks.
_Ordered = Mapping[str, Any]


def _quantity(text: str) -> _Ordered:
    return {"thousandths": amount("cpu", text)}


def _semver(text: str) -> _Ordered:
    """That of a pre-release or a build is not understood."""
    major, minor, patch = map(int, text.split("."))
    return {"release": [major, minor, patch]}


def _compare(one: _Ordered, other: _Ordered) -> int:
    [key] = one
    return int(one[key] > other[key]) - int(one[key] < other[key])


# The part of Kubernetes' own libraries that is known here.
_FUNCTIONS = {
    "quantity": _quantity,
    "semver": _semver,
    "major": lambda version: version["release"][0],
    "minor": lambda version: version["release"][1],
    "patch": lambda version: version["release"][2],
    "compareTo": _compare,
    "isGreaterThan": lambda one, other: _compare(one, other) > 0,
    "isLessThan": lambda one, other: _compare(one, other) < 0,
}


def qualified(name: str, driver: str) -> str:
    return name if "/" in name else f"{driver}/{name}"


def selects(expression: str, driver: str, device: Device) -> bool:
    """It raises UndecidedError for an expression that fails, or that is not understood."""
    described = orjson.dumps([*map(dict, (device.attributes, device.capacity, device.versions))])
    if (result := _evaluated(expression, driver, described)) is None:
        raise UndecidedError("a device selector cannot be evaluated")
    return result


@lru_cache(maxsize=4096)
def _evaluated(expression: str, driver: str, described: bytes) -> bool | None:
    cel = _cel()
    attributes, capacity, versions = orjson.loads(described)
    try:
        attributes |= {key: _semver(text) for key, text in versions.items()}
        capacity = {key: _quantity(text) for key, text in capacity.items()}
        device = {
            "driver": driver,
            "attributes": _by_domain(attributes, driver),
            "capacity": _by_domain(capacity, driver),
        }
        result = cel.evaluate(expression, {"device": device, **_FUNCTIONS})
    except Exception:
        return None
    return result if isinstance(result, bool) else None


@cache
def _cel() -> ModuleType:
    """The library without its command line, which takes longer to import than the reference."""
    if "cel" in sys.modules:
        return sys.modules["cel"]
    sys.modules["cel.cli"] = ModuleType("cel.cli")
    try:
        return import_module("cel")
    finally:
        del sys.modules["cel.cli"]


def _by_domain(values: Mapping[str, Any], driver: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {driver: {}}
    for key, value in values.items():
        domain, name = qualified(key, driver).split("/")
        found.setdefault(domain, {})[name] = value
    return found
