"""The file form of a trace: versioned JSON with one step a line, and no field at its default."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from reference_impl import objects
from reference_impl.constraints.requests import amounts
from strategies.steps.base import file_key
from strategies.steps.trace import AnyStep, Trace

VERSION = 1
MAX_BYTES = 8 << 20
# In one example, and in all of a trace's examples together.
MAX_STEPS = 1000
MAX_TOTAL_STEPS = 20_000

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,28}[a-z0-9])?")
_STEPS = {kind.do: kind for kind in get_args(get_args(AnyStep)[0])}


class TraceError(ValueError):
    """The message names the field and the fix."""


@dataclass(frozen=True)
class _File(Trace):
    __pydantic_config__ = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, alias_generator=file_key
    )


_ADAPTER = TypeAdapter(_File)


def dumps(trace: Trace) -> str:
    data = _ADAPTER.dump_python(
        _File(**vars(trace)), mode="json", exclude_defaults=True, by_alias=True
    )
    steps = _written_steps(trace.steps, data.pop("steps"), "  ")
    examples = zip(trace.earlier, data.pop("earlier", ()), strict=True)
    earlier = [_written_steps(*example, "    ") for example in examples]
    head = {"schema_version": VERSION, "machine": trace.machine, **data}
    written = {key: json.dumps(value) for key, value in head.items()}
    if trace.signature:
        written["signature"] = _lines(map(json.dumps, trace.signature), "  ")
    if earlier:
        written["earlier"] = _lines(earlier, "  ")
    written["steps"] = steps
    return "{\n" + ",\n".join(f'  "{key}": {value}' for key, value in written.items()) + "\n}\n"


def _written_steps(steps: Iterable[AnyStep], data: Iterable[dict[str, Any]], indent: str) -> str:
    ordered = (
        {"do": step.do, **dict(sorted(keys.items(), key=lambda field: field[0] == "hurry"))}
        for step, keys in zip(steps, data, strict=True)
    )
    return _lines(map(json.dumps, ordered), indent)


def _lines(items: Iterable[str], indent: str) -> str:
    """A JSON list with one item a line."""
    return "[\n" + ",\n".join(f"{indent}  {item}" for item in items) + f"\n{indent}]"


def loads(text: str | bytes) -> Trace:
    data = _parsed(text)
    version = data.pop("schema_version", None)
    if version != VERSION or isinstance(version, bool):
        newer = isinstance(version, int) and version > VERSION
        fix = "upgrade schedcheck" if newer else f'write "schema_version": {VERSION}'
        raise TraceError(f"schema_version: {json.dumps(version)} is not {VERSION}: {fix}")
    _check_length(data)
    try:
        trace = Trace(**vars(_ADAPTER.validate_python(data)))
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and explains that.
        errors = sorted(error.errors(), key=lambda each: each["type"] == "missing")
        raise TraceError(_explained(errors[0])) from None
    for example, steps in (*enumerate(trace.earlier), (None, trace.steps)):
        for index, step in enumerate(steps):
            for problem in _problems(step):
                raise TraceError(f"{_place(example, index)}{problem}")
    return trace


def _place(example: int | None, index: int) -> str:
    """Where a step is, counted from 1. `example` is its index in `earlier`."""
    return ("" if example is None else f"earlier example {example + 1}: ") + f"step {index + 1}: "


def _check_length(data: dict[str, Any]) -> None:
    earlier = data["earlier"] if isinstance(data.get("earlier"), list) else []
    total = 0
    for key, steps in (("steps", data["steps"]), *(("earlier", each) for each in earlier)):
        length = len(steps) if isinstance(steps, list) else 0
        if length > MAX_STEPS:
            raise TraceError(f"{key}: an example has over {MAX_STEPS} steps: split it")
        total += max(length, 1)
        if total > MAX_TOTAL_STEPS:
            raise TraceError(f"{key}: there are over {MAX_TOTAL_STEPS} steps in all: remove some")


def _parsed(text: str | bytes) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise TraceError(f"it is larger than {MAX_BYTES >> 20} MiB: name a finding's trace.json")
    try:
        # Given bytes, the parser detects UTF-16 and a byte order mark by itself.
        data = json.loads(
            text.removeprefix("\ufeff") if isinstance(text, str) else text,
            object_pairs_hook=_unique,
        )
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise TraceError(f"{where}: {error.msg}: a trace must be plain JSON") from None
    except UnicodeDecodeError:
        raise TraceError("it is not text: save it as UTF-8") from None
    except RecursionError:
        raise TraceError("it is nested too deeply: name a finding's trace.json") from None
    if not isinstance(data, dict) or "steps" not in data:
        raise TraceError('steps: missing: a trace is an object with a list of "steps"')
    return data


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise TraceError(f"{key}: it is given twice in one object: keep one")
        found[key] = value
    return found


def _explained(error: ErrorDetails) -> str:
    path = list(error["loc"])
    where = ""
    kinds: list[Any] = [Trace]
    example = None
    if path[:1] == ["earlier"] and len(path) > 2:
        example, path = int(path[1]), ["steps", *path[2:]]
    if path[:1] == ["steps"] and len(path) > 1:
        specs = [each for each in vars(objects).values() if is_dataclass(each)]
        kinds = [_STEPS[path[2]]] if len(path) == 4 else specs
        where, path = _place(example, int(path[1])), path[3:]
    where += ".".join(map(str, path)) + ": " if path else ""
    match error["type"]:
        case "unexpected_keyword_argument":
            known = {file_key(field.name) for kind in kinds for field in fields(kind)} - {
                "do",
                path[-1],
            }
            return f"{where}unknown key: {_suggestion(str(path[-1]), known) or 'remove it'}"
        case "union_tag_invalid":
            tag = error["ctx"]["tag"]
            fix = _suggestion(tag, set(_STEPS)) or f"choose from {', '.join(_STEPS)}"
            return f"{where}do: unknown step {tag!r}: {fix}"
        case "union_tag_not_found":
            return f"{where}do: missing: choose from {', '.join(_STEPS)}"
        case "missing":
            return f"{where}missing: add it"
    return where + error["msg"].replace("a valid tuple", "a list").replace(
        "Input should", "it must"
    )


def _suggestion(word: str, known: set[str]) -> str:
    return "".join(f"did you mean {each!r}?" for each in get_close_matches(word, known, n=1))


def _problems(value: object, path: str = "") -> Iterator[str]:
    """What the types let through, but would trip the harness before the apiserver could object."""
    if isinstance(value, tuple):
        for index, each in enumerate(value):
            yield from _problems(each, f"{path}{index}.")
    if not is_dataclass(value):
        return
    for field in fields(value):
        name, content = field.name, getattr(value, field.name)
        if name in ("pod", "node", "budget") and isinstance(content, str):
            if not _NAME.fullmatch(content):
                yield f"{name}: {content!r} is no name: use up to 30 of a-z, 0-9 and inner hyphens"
        elif name in ("allocatable", "requests", "limits", "overhead"):
            try:
                amounts(content)
            except ValueError as error:
                yield f"{path}{name}: {error}"
        yield from _problems(content, f"{path}{name}.")
    if (
        isinstance(value, objects.Requirement)
        and value.operator in ("Gt", "Lt")
        and not value.values
    ):
        yield f"{path}values: {value.operator} needs one number: add it"
