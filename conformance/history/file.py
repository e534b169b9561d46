"""The file form of a history, one entry a line. It can be judged again without a cluster."""

import json
from pathlib import Path
from typing import Any, NoReturn

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from conformance.errors import InputError
from conformance.history import History
from conformance.history.consistency import inconsistencies

VERSION = 1
MAX_BYTES = 64 << 20
_ADAPTER = TypeAdapter(History)
_INTACT = "use the history.json that the run wrote, unedited"


class HistoryError(InputError):
    """A history's file cannot be used. The message names the field and the fix, not the file."""


def dumps(history: History) -> str:
    data = _ADAPTER.dump_python(history, mode="json", by_alias=True)
    entries = ",\n".join(json.dumps(entry) for entry in data.pop("entries"))
    head = json.dumps({"schema_version": VERSION, **data, "features": sorted(data["features"])})
    return f'{head[:-1]}, "entries": [\n{entries}\n]}}\n'


def loads(text: str | bytes) -> History:
    """The history in a file's content, or a HistoryError. Entries are counted from 1."""
    data = _parsed(text)
    version = data.get("schema_version")
    if type(version) is not int or version != VERSION:
        fix = "upgrade schedcheck" if type(version) is int and version > VERSION else _INTACT
        raise HistoryError(f"schema_version: {json.dumps(version)[:40]} is not {VERSION}: {fix}")
    try:
        history = _ADAPTER.validate_python(data)
    except ValidationError as error:
        raise HistoryError(_explained(error.errors()[0])) from None
    for number, problem in inconsistencies(history):
        raise HistoryError(f"entry {number}: {problem}: {_INTACT}")
    return history


def read(file: Path) -> History:
    """The history in a file, or an InputError that names it."""
    try:
        with file.open("rb") as stream:
            return loads(stream.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; name a finding's history.json") from None
    except HistoryError as error:
        raise InputError(f"{file}: {error}") from None


def _parsed(text: str | bytes) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise HistoryError(f"it is larger than {MAX_BYTES >> 20} MiB: {_INTACT}")
    try:
        # Given bytes, the parser detects UTF-16 and a byte order mark by itself.
        data = json.loads(
            text.removeprefix("\ufeff") if isinstance(text, str) else text, parse_constant=_refuse
        )
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise HistoryError(f"{where}: not JSON, or cut short ({error.msg}): {_INTACT}") from None
    except UnicodeDecodeError:
        raise HistoryError("it is not text: save it as UTF-8") from None
    except ValueError:
        raise HistoryError(f"a number in it has too many digits: {_INTACT}") from None
    except RecursionError:
        raise HistoryError(f"it is nested too deeply: {_INTACT}") from None
    if not isinstance(data, dict) or "entries" not in data:
        raise HistoryError("entries: missing, so this is no history: name a history.json")
    return data


def _refuse(constant: str) -> NoReturn:
    raise HistoryError(f"{constant} is not a number: {_INTACT}")


def _explained(error: ErrorDetails) -> str:
    path, where = list(error["loc"]), []
    if path[:1] == ["entries"] and len(path) > 1:
        # The third part is the entry's kind.
        where, path = [f"entry {int(path[1]) + 1}"], path[3:]
    if error["type"].startswith("union_tag"):
        path.append(error["ctx"]["discriminator"].split("'")[1])
    where += [".".join(map(str, path))[:200]] if path else []
    match error["type"]:
        case "missing" | "union_tag_not_found":
            problem = f"missing: {_INTACT}"
        case "union_tag_invalid" | "literal_error" | "enum":
            value = json.dumps(error.get("ctx", {}).get("tag", error["input"]))[:60]
            problem = f"{value} is not known: upgrade schedcheck, or {_INTACT}"
        case _:
            problem = f"{error['msg'].replace('Input should', 'it must')}: {_INTACT}"
    return ": ".join((*where, problem))
