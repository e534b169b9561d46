"""The file form of a trace: versioned JSON with one step a line, and no field at its default."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from typing import Any, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from strategies.steps import documents
from strategies.steps.base import INITIAL, Change, file_key
from strategies.steps.batch import BatchStep
from strategies.steps.documents import Location, abridged, advice
from strategies.steps.trace import MACHINES, AnyStep, Trace
from strategies.steps.validation import problems

VERSION = 1
MAX_BYTES = 8 << 20
MAX_VALUES = 1_000_000
MAX_STRING = 10_000
# In one example, and in all of a trace's examples together.
MAX_STEPS = 1000
MAX_TOTAL_STEPS = 20_000
# In one step, or in the keys around the steps.
MAX_STEP_VALUES = 10_000

_STEPS = {kind.do: kind for kind in get_args(get_args(AnyStep)[0])}


class TraceError(ValueError):
    """A mistake in a trace. The message names the field and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(abridged(message))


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
    earlier = _listed(data.pop("earlier", []), "earlier")
    named = [(f"earlier example {number}", each) for number, each in enumerate(earlier, 1)]
    _check_length([*named, ("steps", data["steps"])])
    head = _validated({**data, "steps": []})
    if head.machine not in MACHINES:
        fix = advice(head.machine, MACHINES)
        raise TraceError(f"machine: unknown machine {head.machine!r}: {fix}")
    before = tuple(_steps(each, f"{name}: ") for name, each in named)
    return replace(head, earlier=before, steps=_steps(data["steps"], ""))


@lru_cache(maxsize=256)
def loads_once(text: str | bytes) -> Trace:
    """For the traces of known issues, of which a target has dozens, and each is asked for often."""
    return loads(text)


def _listed(value: object, field: str) -> list[Any]:
    if not isinstance(value, list):
        raise TraceError(f"{field}: it must be a list")
    if len(value) > MAX_TOTAL_STEPS:
        raise TraceError(f"{field}: there are over {MAX_TOTAL_STEPS}: remove some")
    return value


def _check_length(examples: list[tuple[str, object]]) -> None:
    total = 0
    for name, steps in examples:
        length = len(_listed(steps, name))
        if length > MAX_STEPS:
            raise TraceError(f"{name}: an example has over {MAX_STEPS} steps: split it")
        total += length
    if total > MAX_TOTAL_STEPS:
        raise TraceError(f"earlier: there are over {MAX_TOTAL_STEPS} steps in all: remove some")


def _steps(written: list[object], example: str) -> tuple[AnyStep, ...]:
    """One at a time, since the validator lists every mistake in what it is given."""
    steps: list[AnyStep] = []
    world = INITIAL
    for number, each in enumerate(written, 1):
        try:
            steps += _validated({"steps": [each]}).steps
            step = steps[-1]
            conflicts = step.conflicts(world) if isinstance(step, Change) else ()
            for field, problem in chain(problems(step), conflicts):
                raise TraceError(f"{field}: {problem}")
            world = (step.applied(world) if isinstance(step, BatchStep) else None) or world
        except TraceError as error:
            raise TraceError(f"{example}step {number}: {error}") from None
    return tuple(steps)


def _validated(data: dict[str, Any]) -> Trace:
    """A trace of at most one step. A mistake in the step is named by its field in the step."""
    part = data["steps"][0] if data["steps"] else data
    if found := documents.outsize(part, MAX_STRING):
        raise TraceError(_dotted(found[0]) + found[1])
    for location, _ in islice(documents.walk(part), MAX_STEP_VALUES, None):
        raise TraceError(f"{_dotted(location[:-1])}there are over {MAX_STEP_VALUES} values")
    try:
        return Trace(**vars(_ADAPTER.validate_python(data)))
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and explains that.
        first = min(error.errors(), key=lambda each: each["type"] == "missing")
        raise TraceError(_explained(first)) from None


def _parsed(text: str | bytes) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise TraceError(f"it is larger than {MAX_BYTES >> 20} MiB: name a finding's trace.json")
    if documents.json_values(text) > MAX_VALUES:
        raise TraceError(f"it has over {MAX_VALUES} values: name a finding's trace.json")
    try:
        data = documents.parse_json(text, _unique)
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


def _dotted(location: Location) -> str:
    return ".".join(map(str, location)) + ": " if location else ""


def _explained(error: ErrorDetails) -> str:
    kind: Any = Trace
    location = error["loc"]
    if location[:1] == ("steps",):
        # The step's index and its `do` come before its own fields.
        kind, location = location[2:] and _STEPS[location[2]], location[3:]
    where = _dotted(location)
    match error["type"]:
        case "unexpected_keyword_argument":
            return f"{where}unknown key: {advice(str(location[-1]), _keys(kind, location[:-1]))}"
        case "union_tag_invalid":
            tag = error["ctx"]["tag"]
            return f"do: unknown step {tag!r}: {advice(tag, _STEPS)}"
        case "union_tag_not_found":
            return f"do: missing: choose from {', '.join(_STEPS)}"
        case "missing":
            return f"{where}missing: add it"
        case "dataclass_type" | "model_attributes_type":
            return f"{where}it must be an object, in {{ }}"
    said = error["msg"].replace("a valid tuple", "a list")
    return where + said.replace("Input should", "it must")


def _keys(kind: Any, location: Location) -> list[str]:
    """The keys of the object at a location in a `kind`."""
    held = {file_key(field.name): field.type for field in fields(kind) if field.name != "do"}
    if not location:
        return sorted(held)
    key, *rest = (part for part in location if isinstance(part, str))
    inner = held[key]
    while not is_dataclass(inner):
        inner = get_args(inner)[0]
    return _keys(inner, tuple(rest))
