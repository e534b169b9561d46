"""The relative paths of a target file, tied to its folder so that another file can extend it."""

from pathlib import Path
from typing import TypeVar

from conformance.targets.model import File, Program, TargetFile, Variable
from conformance.targets.reading import locate, read_text
from conformance.targets.variables import FIELDS, literal, pinned

F = TypeVar("F", bound=TargetFile)


def with_templates_read(file: F, folder: Path) -> F:
    def read(each: File) -> File:
        return File(text=read_text(locate(each.template, folder))) if each.template else each

    return file.model_copy(update={"files": {name: read(f) for name, f in file.files.items()}})


def anchored(file: F, folder: Path) -> F:
    """The same file, with `${here}` and each relative path spelt out from `folder`.

    The words of `command` are left: it runs in the folder of the file that wrote it.
    """

    def path(text: str) -> str:
        return text if text.startswith(("/", "~", "${")) else f"{literal(str(folder))}/{text}"

    def program(each: Program) -> Program:
        first, *rest = each.command
        is_path = "/" in first or locate(first, folder).is_file()
        return each.model_copy(update={"command": (path(first) if is_path else first, *rest)})

    def variable(each: Variable) -> Variable:
        default = each.default or ""
        found = locate(default, folder)
        if default.startswith(("./", "../")) or (default and each.path and found.exists()):
            return each.model_copy(update={"default": str(found)})
        return each

    data = with_templates_read(file, folder).model_dump(include={"name", *FIELDS})
    spelt = TargetFile.model_validate(pinned(data, "here", str(folder)))
    return file.model_copy(
        update={
            **{field: getattr(spelt, field) for field in FIELDS},
            "manifests": tuple(map(path, spelt.manifests)),
            "side_processes": tuple(map(program, spelt.side_processes)),
            "adapter": spelt.adapter and program(spelt.adapter),
            "variables": {name: variable(each) for name, each in file.variables.items()},
        }
    )
