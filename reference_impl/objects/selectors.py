"""Label selectors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from reference_impl.objects.values import Json, Labels, Rename, present

Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
_INTEGER = re.compile(r"[+-]?[0-9]+")


@dataclass(frozen=True)
class Requirement:
    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def matches(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or not all(map(_INTEGER.fullmatch, (value, self.values[0]))):
            return False
        difference = int(value) - int(self.values[0])
        return difference > 0 if self.operator == "Gt" else difference < 0


@dataclass(frozen=True)
class Selector:
    """A label selector. An empty one matches everything; an absent one (None) matches nothing."""

    labels: Labels = field(default_factory=dict)
    expressions: tuple[Requirement, ...] = ()

    @property
    def empty(self) -> bool:
        return not self.labels and not self.expressions

    def matches(self, labels: Labels) -> bool:
        return self.labels.items() <= labels.items() and all(
            expression.matches(labels) for expression in self.expressions
        )


def decode_requirements(raws: list[Json], rename: Rename = str) -> tuple[Requirement, ...]:
    return tuple(
        Requirement(raw["key"], raw["operator"], tuple(map(rename, raw.get("values", ()))))
        for raw in raws
    )


def decode_selector(raw: Json | None) -> Selector | None:
    if raw is None:
        return None
    return Selector(
        raw.get("matchLabels", {}), decode_requirements(raw.get("matchExpressions", []))
    )


def encode_requirements(requirements: Iterable[Requirement], rename: Rename = str) -> list[Json]:
    return [
        present(key=each.key, operator=each.operator, values=[*map(rename, each.values)])
        for each in requirements
    ]


def encode_selector(selector: Selector | None) -> Json | None:
    if selector is None:
        return None
    expressions = encode_requirements(selector.expressions)
    return present(matchLabels=dict(selector.labels), matchExpressions=expressions)
