"""The relative paths of a target file, tied to its folder so that another file can extend it."""

import os
from pathlib import Path
from typing import TypeVar

from conformance.errors import InputError
from conformance.targets.model import File, Program, TargetFile, Variable
from conformance.targets.reading import locate, read_text, validated
from conformance.targets.variables import FIELDS, literal, pinned

MAX_TEMPLATES = 8 << 20
F = TypeVar("F", bound=TargetFile)


def with_templates_read(file: F, folder: Path, source: str) -> F:
    files, size = dict(file.files), 0
    for name, each in file.files.items():
        if not each.template:
            continue
        try:
            text = read_text(locate(each.template, folder))
            size += len(text)
            if size > MAX_TEMPLATES:
                raise InputError(f"the templates are past the limit of {MAX_TEMPLATES >> 20} MiB")
        except InputError as error:
            raise InputError(f"{source}: files.{name}: {error}") from None
        files[name] = File(text=text)
    return file.model_copy(update={"files": files})


def anchored(file: F, folder: Path, source: str) -> F:
    """The same file, with `${here}` and each relative path spelt out from `folder`.

    The words of `command` are left: it runs in the folder of the file that wrote it.
    """

    def path(text: str) -> str:
        return text if text.startswith(("/", "~", "${")) else f"{literal(str(folder))}/{text}"

    def program(each: Program) -> Program:
        first, *rest = each.command
        is_path = "/" in first or os.path.isfile(locate(first, folder))
        return each.model_copy(update={"command": (path(first) if is_path else first, *rest)})

    def variable(each: Variable) -> Variable:
        default = each.default or ""
        found = locate(default, folder)
        if default.startswith(("./", "../")) or (default and each.path and os.path.exists(found)):
            return each.model_copy(update={"default": str(found)})
        return each

    data = with_templates_read(file, folder, source).model_dump(include={"name", *FIELDS})
    spelt = validated(TargetFile, pinned(data, "here", str(folder)), source)
    # In an image, their paths are the image's.
    sides = spelt.side_processes
    return file.model_copy(
        update={
            **{field: getattr(spelt, field) for field in FIELDS},
            "manifests": tuple(map(path, spelt.manifests)),
            "side_processes": sides if file.image else tuple(map(program, sides)),
            "adapter": spelt.adapter and program(spelt.adapter),
            "variables": {name: variable(each) for name, each in file.variables.items()},
        }
    )
