"""Loads a target's own rule from its Python file, and puts it in force."""

import re
import runpy
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from conformance.errors import InputError
from conformance.targets.model import Target
from reference_impl.constraints.constraint import Blocker
from reference_impl.constraints.rule import RULE_IN_FORCE, Rule
from reference_impl.objects import HOSTNAME, Labels

MOST_KEYS = 8
MOST_VALUES = 8
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?")
_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_WORD}", re.ASCII)
_VALUE = re.compile(f"({_WORD})?", re.ASCII)


def load_rule(target: Target) -> Rule | None:
    """The target's rule, if it has one. Whatever its `check` raises later is an InputError too."""
    if target.rule is None:
        return None
    file = target.home / target.rule
    where = f"{target.spec}: rule: {file}"
    if not file.is_file():
        raise InputError(f"{where}: there is no such file: give a path from {target.home}")
    try:
        names = runpy.run_path(str(file))
    except (Exception, SystemExit) as error:
        raise InputError(f"{where}: it does not import: {_cause(error, file)}: fix that") from None
    rules = {each for each in names.values() if isinstance(each, Rule)}
    if len(rules) != 1:
        raise InputError(
            f"{where}: it gives {len(rules)} rules: define one, as `RULE = conformance.Rule(...)`"
        )
    rule = _guarded(rules.pop(), where, file)
    for problem in _problems(rule):
        raise InputError(f"{where}: {problem}")
    return rule


@contextmanager
def rule_in_force(rule: Rule | None) -> Iterator[None]:
    """Within this, and in this thread, fitting and generation follow the rule. None is no rule."""
    token = RULE_IN_FORCE.set(rule)
    try:
        yield
    finally:
        RULE_IN_FORCE.reset(token)


def _guarded(rule: Rule, where: str, file: Path) -> Rule:
    def check(pod: Labels, node: Labels, neighbours: Sequence[Labels]) -> str | None:
        try:
            view = MappingProxyType
            reason: object = rule.check(view(pod), view(node), [view(each) for each in neighbours])
        except (Exception, SystemExit) as error:
            problem = f"it raised {_cause(error, file)}"
        else:
            if reason is None or (reason and isinstance(reason, str)):
                return reason
            problem = f"it returned {reason!r}"
        raise InputError(
            f"{where}: check: {problem}, given pod {pod}, node {node} and neighbours {neighbours}: "
            "make it return a reason or None, whichever labels are missing"
        )

    return replace(rule, check=check)


def _cause(error: BaseException, file: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == str(file)]
    return f"{type(error).__name__}: {error}{''.join(lines[-1:])}"


def _problems(rule: Rule) -> Iterator[str]:
    if not (isinstance(rule.name, str) and _NAME.fullmatch(rule.name)):
        yield f"name: {rule.name!r} is no name: use up to 40 of a-z, 0-9 and inner hyphens"
    if rule.name in list(Blocker):
        yield f"name: {rule.name!r} is a built-in constraint: choose another name"
    for field in ("pod_labels", "node_labels"):
        yield from (f"{field}: {problem}" for problem in _label_problems(getattr(rule, field)))
    if rule.check({}, {}, []):
        yield (
            "check: it refuses a pod without labels on an empty node without labels: "
            "return None for that, since the harness's own pods are such"
        )
    if not rule.constraint.reads:
        yield (
            "check: it refuses nothing with the listed values: "
            "put each label that it reads, with its values, in pod_labels or node_labels"
        )


def _label_problems(labels: object) -> Iterator[str]:
    if not isinstance(labels, Mapping) or len(labels) > MOST_KEYS:
        yield f'give a dict of up to {MOST_KEYS} keys, such as {{"tenant": ["a", "b"]}}'
        return
    for key, values in labels.items():
        if not (isinstance(key, str) and _KEY.fullmatch(key)):
            yield f'{key!r} is no label key: write it like "acme.example/tenant"'
        elif key == HOSTNAME:
            yield f"{key}: the harness sets it on every node: leave it out"
        elif not (isinstance(values, list | tuple) and 0 < len(values) <= MOST_VALUES):
            yield f'{key}: give a list of 1 to {MOST_VALUES} values, such as ["a", "b"]'
        else:
            wrong = (it for it in values if not (isinstance(it, str) and _VALUE.fullmatch(it)))
            yield from (f'{key}: {it!r} is no label value: write it like "a"' for it in wrong)
