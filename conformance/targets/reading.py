"""Reading the files that users write, with one message for each mistake."""

import io
import json
import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from conformance.errors import InputError
from conformance.targets import toml_limits
from conformance.targets.model import KnownIssue, TargetFile, unknown_invariant
from strategies.steps import trace_file
from strategies.steps.documents import Location, abridged, outsize

MAX_BYTES = 1 << 20
M = TypeVar("M", bound=BaseModel)

_WANTED = {
    "missing": "this key is missing: add it",
    "string_type": "write a string, in quotes",
    "tuple_type": "write a list in [ ], or for tables [[double brackets]]",
    "frozen_set_type": "write a list in [ ]",
    "dict_type": "write a table",
    "model_type": "write a table",
    "bool_type": "write true or false",
    "bool_parsing": "write true or false",
    "int_type": "write a whole number, without quotes",
    "invalid-json-value": "write a string, a number, true or false; a date goes in quotes",
}


def locate(text: str, start: Path) -> Path:
    """The absolute path that `text` names, with `~` expanded."""
    return Path(os.path.abspath(start / os.path.expanduser(text)))


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """A file's text, whatever its byte order mark and line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(abridged(f"{path}: cannot be read: {error.strerror}")) from None
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit >> 20} MiB")
    try:
        # A shell's `>` writes UTF-16 on Windows.
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8: save the file as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if problem := toml_limits.excess(text):
        raise InputError(f"{path}: {problem}")
    try:
        data = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {abridged(str(error))}") from None
    except RecursionError:
        raise InputError(f"{path}: its lists or tables are nested too deeply") from None
    check_size(data, str(path))
    return data


def check_size(document: object, source: str) -> None:
    if found := outsize(document):
        raise _mistake(source, *found)


def read_target_file(path: Path) -> TargetFile:
    """One file by itself, without what it extends."""
    return target_file(read_toml(path), path)


def target_file(data: object, path: Path) -> TargetFile:
    """The data of the file at `path`, with the paths of its rule and its traces made absolute."""
    file = validated(TargetFile, data, str(path))
    rule = file.rule and str(locate(file.rule, path.parent))
    if rule and not os.path.isfile(rule):
        raise InputError(f"{path}: rule: there is no file at {rule}: name a Python file")
    issues = tuple(_with_trace(issue, path) for issue in file.known_issues)
    return file.model_copy(update={"rule": rule, "known_issues": issues})


def _with_trace(issue: KnownIssue, source: Path) -> KnownIssue:
    if not issue.trace:
        return issue
    path = locate(issue.trace, source.parent)
    where = f"{source}: known_issues: trace"
    try:
        trace = trace_file.loads_once(read_text(path, trace_file.MAX_BYTES))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    except trace_file.TraceError as error:
        raise InputError(f"{where}: {path}: {error}") from None
    invariant = issue.invariant or trace.invariant
    if not invariant:
        raise InputError(f"{where}: {path} names no invariant: add `invariant` to the known issue")
    if mistake := unknown_invariant(invariant):
        raise InputError(f"{where}: {path}: invariant: {mistake}")
    return issue.model_copy(update={"trace": str(path), "invariant": invariant})


def validated(model: type[M], data: object, source: str) -> M:
    """`data` as a `model`, or an InputError for its first mistake."""
    try:
        return model.model_validate(data)
    except ValidationError as errors:
        error = errors.errors()[0]
    said = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    raise _mistake(source, error["loc"], _WANTED.get(error["type"], said))


def _mistake(source: str, location: Location, message: str) -> InputError:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    field = "".join(parts).removeprefix(".").removesuffix(".[key]")
    return InputError(": ".join(abridged(part) for part in (source, field, message) if part))
