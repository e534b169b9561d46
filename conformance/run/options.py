"""What the user asked for, and the checks on it that need no cluster."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from conformance.durations import parse_duration
from conformance.errors import InputError, unknown
from reports.model import Level
from strategies.features import Feature, Features

DEFAULT_BUDGET = 60.0
NO_BASELINE = "none"


@dataclass(frozen=True)
class Options:
    """The options of one command.

    None leaves a choice to us. `budget` is in seconds, and None there means no limit.
    """

    target: str
    out: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    cluster: str | None = None
    strict: bool = False
    budget: float | None = None
    examples: int | None = None
    seed: int | None = None
    workers: int | None = None
    features: Features | None = None
    level: Level | None = None
    fail_fast: bool = False
    corpus: Path | None = None
    baseline: str | None = None
    reduce: bool = False


def budget(text: str | None, examples: int | None) -> float | None:
    if text is None:
        return None if examples else DEFAULT_BUDGET
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise InputError(f"--budget: {error}") from None
    if not seconds:
        raise InputError(f"--budget: {text!r} leaves no time to search: give a duration like 60s")
    return seconds


def features(lists: Iterable[str]) -> Features | None:
    """Each of `lists` is one `--features` value. `core` stands for no feature."""
    names = [name.strip() for each in lists for name in each.split(",")]
    if not names:
        return None
    if not any(names):
        raise InputError("--features is empty: name some, or write --features core")
    known = ["core", *map(str, Feature)]
    for name in filter(None, names):
        if name not in known:
            raise InputError(f"--features: {unknown('feature', name, known)}")
    return frozenset(Feature(name) for name in names if name not in ("", "core"))


def level(text: str | None) -> Level | None:
    levels: dict[str, Level] = {"black-box": "black-box", "component": "component"}
    if text is not None and text not in levels:
        raise InputError(f"--level: {unknown('level', text, levels)}")
    return None if text is None else levels[text]


def variables(assignments: Iterable[str]) -> dict[str, str]:
    values = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise InputError(f"--set {assignment!r}: write it as NAME=VALUE")
        values[name] = value
    return values


def path(text: str, what: str) -> Path:
    """A shell leaves `~` alone in quotes and after `--out=`."""
    if not text:
        raise InputError(f"{what} is empty: give a path")
    return Path(os.path.expanduser(text))
