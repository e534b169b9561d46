"""From the TARGET of a command line to a target that is ready to run."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from conformance.cluster.binaries import fetch
from conformance.cluster.versions import is_before
from conformance.errors import InputError, unknown
from conformance.targets import launch, settings
from conformance.targets.manifests import read_manifests
from conformance.targets.model import File, Target, TargetFile
from conformance.targets.reading import locate, read_target_file, read_text
from reference_impl.flaws import FLAWS

DEFAULT_TARGET = "kube-scheduler"
BUILTIN = Path(__file__).parent / "builtin"
_FLAWED = "reference"


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def load_target(text: str, variables: Mapping[str, str] = {}) -> Target:
    """Load `NAME[@VERSION]`, `reference+FLAW` or a path, fetching its package if it has one.

    Every mistake that shows without a cluster is raised here, as an InputError.
    """
    name, mark, suffix = (*re.split(r"([@+])", text, maxsplit=1), "", "")[:3]
    if name in builtin_names() and not (mark and os.path.isfile(text)):
        file = read_target_file(BUILTIN / f"{name}.toml")
        if mark == "+":
            return _ready(_flawed(file, suffix), text, BUILTIN, variables, flaw=suffix)
        return _ready(_at(file, suffix) if mark else file, text, BUILTIN, variables)
    path = locate(text, Path())
    if os.path.isdir(path) and text:
        raise InputError(f"{path} is a folder: name a target file, or see `schedcheck init`")
    if not os.path.exists(path) and ("/" in text or text.endswith(".toml")):
        raise InputError(f"{path}: no such target file: `schedcheck init` writes one")
    if not (text and os.path.exists(path)):
        raise InputError(unknown("target", name, builtin_names()))
    return _ready(read_target_file(path), str(path), path.parent, variables)


def _at(file: TargetFile, version: str) -> TargetFile:
    if file.name == _FLAWED:
        raise InputError(f"{file.name} has no versions: leave out @{version}")
    if not re.fullmatch(r"v?[0-9A-Za-z][-+.0-9A-Za-z]*", version):
        raise InputError(f"{version!r} is not a version: write it like {file.name}@1.2.3")
    return file.model_copy(update={"version": re.sub(r"^v(?=[0-9])", "", version)})


def _flawed(file: TargetFile, flaw: str) -> TargetFile:
    if file.name != _FLAWED:
        raise InputError(f"{file.name} has no flaws to switch on: write {_FLAWED}+{flaw}")
    if flaw not in FLAWS:
        raise InputError(unknown("flaw", flaw, FLAWS))
    assert file.command and file.adapter
    adapter = file.adapter.model_copy(update={"command": (*file.adapter.command, "--flaw", flaw)})
    return file.model_copy(update={"command": (*file.command, "--flaw", flaw), "adapter": adapter})


def _ready(
    file: TargetFile, spec: str, home: Path, given: Mapping[str, str], flaw: str | None = None
) -> Target:
    file = file.model_copy(update={"files": {n: _read(f, home) for n, f in file.files.items()}})
    given = settings.absolute(file, given)
    values = settings.user_values(file, given, spec)
    values |= {"python": sys.executable, "here": str(home), "scheduler_name": file.scheduler_name}
    if file.version:
        values["version"] = file.version
    if file.package and file.version:
        values["package"] = str(fetch(file.package, file.version))
    since, version = file.features_since, file.version or ""
    features = file.features - {each for each in since if is_before(version, since[each])}
    fields = {**dict(file), "features": features, "timing": settings.timing(file, given)}
    target = Target.model_construct(
        **fields, spec=spec, settings=given, values=values, home=home, flaw=flaw
    )
    launch.check_programs(target)
    read_manifests(target)
    return target


def _read(file: File, home: Path) -> File:
    return File(text=read_text(locate(file.template, home))) if file.template else file
