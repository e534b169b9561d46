"""Reading the files that users write, with one message for each mistake."""

import codecs
import os
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from conformance.errors import InputError
from conformance.targets.model import TargetFile

MAX_BYTES = 1 << 20
M = TypeVar("M", bound=BaseModel)

_WANTED = {
    "missing": "this key is missing: add it",
    "string_type": "write a string, in quotes",
    "tuple_type": "write a list in [ ], or for tables [[double brackets]]",
    "frozen_set_type": "write a list in [ ]",
    "dict_type": "write a table",
    "model_type": "write a table",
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
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit >> 20} MiB")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8: save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_target_file(path: Path) -> TargetFile:
    try:
        data = tomllib.loads(read_text(path))
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: its lists or tables are nested too deeply") from None
    return validated(TargetFile, data, str(path))


def validated(model: type[M], data: object, source: str) -> M:
    """`data` as a `model`, or an InputError for its first mistake."""
    try:
        return model.model_validate(data)
    except ValidationError as errors:
        error = errors.errors()[0]
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    field = "".join(parts).removeprefix(".").removesuffix(".[key]")
    said = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    message = _WANTED.get(error["type"], said)
    raise InputError(": ".join(part for part in (source, field, message) if part))
