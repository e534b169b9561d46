"""The arguments, environment and files with which a target's programs start."""

import os
import re
import shutil
import site
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.errors import InputError
from conformance.masking import keep_secret
from conformance.targets.model import Program, Target
from conformance.targets.reading import locate
from conformance.targets.variables import fill, used

# Only what a program needs to load. Anything else might be a credential, or name a real cluster.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "PYTHONPATH")


@dataclass(frozen=True)
class Launch:
    """How to start one process. `files` and `kubeconfigs` are what it has been given to read."""

    argv: tuple[str, ...]
    env: Mapping[str, str]
    cwd: Path
    files: tuple[Path, ...] = ()
    kubeconfigs: tuple[Path, ...] = ()


def launch(
    target: Target,
    program: Program,
    folder: Path,
    lane: Mapping[str, str] = {},
    kubeconfig: Path | None = None,
) -> Launch:
    """How to start `program`, with `folder` as its home; the target's files are written there.

    Without the `lane`'s variables, as for an adapter, files and `env` that use them are left out.
    A `kubeconfig` of the program's own takes the place of the lane's, except in the files.
    """
    values = {**target.values, **lane, "folder": str(folder)}

    def known(text: str) -> bool:
        return values.keys() >= set(used(text))

    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for name, file in target.files.items():
        if file.text is not None and known(file.text):
            (folder / name).write_text(fill(file.text, values), "utf-8", "surrogateescape")
            files.append(folder / name)
    if kubeconfig:
        values["kubeconfig"] = str(kubeconfig)
    passed_on = _inherited(target.inherit_env)
    keep_secret(*passed_on.values())
    written = {**target.env, **program.env}
    here = not _is_in_image(target, program)

    def filled(text: str) -> str:
        return fill(_at_home(text) if here else text, values)

    env = {
        **({**_inherited(_INHERITED), "PYTHONUSERBASE": site.getuserbase()} if here else {}),
        "HOME": str(folder),
        "TMPDIR": str(folder),
        **passed_on,
        **({"KUBECONFIG": values["kubeconfig"]} if lane else {}),
        **{name: filled(text) for name, text in written.items() if known(text)},
    }
    first, *rest = map(filled, program.command)
    argv = (_executable(target, first) if here else first, *rest)
    kubeconfigs = (Path(lane["kubeconfig"]), Path(values["kubeconfig"])) if lane else ()
    return Launch(argv, env, target.home, tuple(files), kubeconfigs)


def programs(target: Target) -> list[Program]:
    """The processes of the black-box subject, in the order in which they start."""
    return [*target.side_processes, Program(command=target.command)] if target.command else []


def check_programs(target: Target) -> None:
    """Raise an InputError for a program that is not there. An image is not looked into."""
    for program in (*programs(target), *([target.adapter] if target.adapter else ())):
        variables = set(used(program.command[0]))
        if not _is_in_image(target, program):
            if target.values.keys() >= variables:
                _executable(target, fill(_at_home(program.command[0]), target.values))
        elif variables & {"package", "python", "here"}:
            raise InputError(
                f"{target.spec}: command: {program.command[0]} is on this machine, but the "
                f"command runs in {target.image}: give the program's path inside the image"
            )


def _is_in_image(target: Target, program: Program) -> bool:
    """An adapter always runs on this machine."""
    return bool(target.image) and program is not target.adapter


def _inherited(names: tuple[str, ...]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def _at_home(word: str) -> str:
    """Expand `~/` at the start of a word and after `--flag=`, since no shell does."""
    return re.sub(r"^(-[-\w.]+=)?~(?=/)", lambda m: (m[1] or "") + os.path.expanduser("~"), word)


def _executable(target: Target, name: str) -> str:
    search = target.env.get("PATH")
    search = search if search and not any(used(search)) else None
    if "/" not in name and (found := shutil.which(name, path=search)):
        return os.path.abspath(found)
    path = locate(name, target.home)
    if os.path.isfile(path) and os.access(path, os.X_OK):
        return str(path)
    if os.path.isfile(path):
        problem = f"{path} is not executable: run chmod +x on it"
    elif "/" in name:
        problem = f"there is no program at {path}: build it, or correct the path"
    else:
        problem = f"there is no program {name!r} on PATH or beside the file: give its path"
    raise InputError(f"{target.spec}: command: {problem}")
