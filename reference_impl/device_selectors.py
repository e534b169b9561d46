"""Evaluates the CEL expressions by which classes and claims select devices."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import orjson

from reference_impl.capped import UndecidedError
from reference_impl.constraints.requests import amount
from reference_impl.objects import Device


def _quantity(text: str) -> dict[str, int]:
    """Not a plain number, so that no operator applies to it that Kubernetes lacks."""
    return {"thousandths": amount("cpu", text)}


def _compare(one: Mapping[str, int], other: Mapping[str, int]) -> int:
    difference = one["thousandths"] - other["thousandths"]
    return (difference > 0) - (difference < 0)


# The part of Kubernetes' own libraries that is known here.
_FUNCTIONS = {
    "quantity": _quantity,
    "compareTo": _compare,
    "isGreaterThan": lambda one, other: _compare(one, other) > 0,
    "isLessThan": lambda one, other: _compare(one, other) < 0,
}


def qualified(name: str, driver: str) -> str:
    return name if "/" in name else f"{driver}/{name}"


def selects(expression: str, driver: str, device: Device) -> bool:
    """It raises UndecidedError for an expression that fails, or that is not understood."""
    described = orjson.dumps([dict(device.attributes), dict(device.capacity)])
    if (result := _evaluated(expression, driver, described)) is None:
        raise UndecidedError("a device selector cannot be evaluated")
    return result


@lru_cache(maxsize=4096)
def _evaluated(expression: str, driver: str, described: bytes) -> bool | None:
    # It takes as long to import as all of the reference.
    import cel

    attributes, capacity = orjson.loads(described)
    device = {
        "driver": driver,
        "attributes": _by_domain(attributes, driver),
        "capacity": _by_domain({key: _quantity(text) for key, text in capacity.items()}, driver),
    }
    try:
        result = cel.evaluate(expression, {"device": device, **_FUNCTIONS})
    except Exception:
        return None
    return result if isinstance(result, bool) else None


def _by_domain(values: Mapping[str, Any], driver: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {driver: {}}
    for key, value in values.items():
        domain, name = qualified(key, driver).split("/")
        found.setdefault(domain, {})[name] = value
    return found
