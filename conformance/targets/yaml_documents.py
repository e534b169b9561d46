"""YAML as Kubernetes reads it, measured before it is built."""

from dataclasses import dataclass
from typing import Any

import yaml

from strategies.steps.documents import MAX_DEPTH, MAX_DIGITS, TOO_LARGE


@dataclass
class Allowance:
    """How many more values, and characters in them, may be read."""

    values: int
    characters: int

    def take(self, values: int, characters: int) -> bool:
        self.values -= values
        self.characters -= characters
        return self.values >= 0 and self.characters >= 0


class OutsizeError(ValueError):
    """The documents are too large with their aliases expanded. The argument is the line."""


def load_all(text: str, allowance: Allowance) -> list[Any]:
    _measure(text, allowance)
    return list(yaml.load_all(text, _Loader))


def _measure(text: str, allowance: Allowance) -> None:
    """Count each alias as a copy. The parser's events take neither memory nor stack."""
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, _Loader):
        assert event.start_mark
        size, line = (0, 0), event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            size = anchors[event.anchor] = (1, len(event.value))
        elif isinstance(event, yaml.CollectionStartEvent):
            size = (1, 0)
            opened.append((event.anchor, allowance.values, allowance.characters))
            if len(opened) > MAX_DEPTH:
                raise ValueError(f"line {line} is nested more than {MAX_DEPTH} levels deep")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values, characters = opened.pop()
            anchors[anchor] = (values - allowance.values, characters - allowance.characters)
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, _, _ in opened):
                raise ValueError(f"line {line}: *{event.anchor} is inside what it stands for")
            size = anchors.get(event.anchor, size)
        if not allowance.take(*size):
            raise OutsizeError(line)


class _Loader(yaml.CSafeLoader):
    """A loader for which keys, dates and a bare `=` are strings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def _integer(loader: _Loader, node: Any) -> int:
    return TOO_LARGE if len(node.value) > 2 * MAX_DIGITS else loader.construct_yaml_int(node)


def _string(loader: _Loader, node: Any) -> str:
    return str(loader.construct_scalar(node))


for _tag, _construct in {"int": _integer, "timestamp": _string, "value": _string}.items():
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _construct)
