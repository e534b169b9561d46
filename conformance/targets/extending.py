"""A target's description: its own file, laid over the targets that it `extends`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import RootModel

from conformance.cluster.versions import is_before
from conformance.errors import InputError, unknown
from conformance.targets import paths, settings
from conformance.targets.fields import Filled
from conformance.targets.model import Target, TargetFile
from conformance.targets.reading import locate, read_toml, target_file, validated
from reference_impl.flaws import FLAWS
from strategies.features import Feature
from strategies.steps.documents import abridged

BUILTIN = Path(__file__).parent / "builtin"
MAX_CHAIN = 16
_FLAWED = "reference"
_ADDING_UP = ("waivers", "known_issues")


def builtin_names() -> list[str]:
    return sorted(path.parent.name for path in BUILTIN.glob("*/target.toml"))


def builtin_file(name: str) -> Path:
    return BUILTIN / name / "target.toml"


def read_target(text: str) -> Target:
    """Describe `NAME[@VERSION]`, `reference+FLAW` or a path, with `extends` resolved.

    It needs no program, package or `--set` value, and the result cannot be started.
    """
    target = _described(text, ())
    if problem := target.incompleteness():
        raise InputError(f"{target.spec}: {problem}")
    release, since = target.release or "", target.features_since
    too_new = {feature for feature in since if is_before(release, since[feature])}
    kept = (each for each in target.features if not too_new & {each, each.base})
    return target.model_copy(update={"features": frozenset(kept)})


def _described(text: str, chain: tuple[Path, ...]) -> Target:
    """The target that `text` names. `chain` is the files whose `extends` have led to it."""
    folder = chain[-1].parent if chain else Path()
    name, mark, suffix = (*re.split(r"([@+])", text, maxsplit=1), "", "")[:3]
    path = locate(text, folder)
    try:
        if name in builtin_names() and not (mark and os.path.isfile(path)):
            return _builtin(name, mark, suffix)
        _check_file(text, name, path, chain)
    except InputError as error:
        said = abridged(str(error))
        raise InputError(f"{chain[-1]}: extends: {said}" if chain else said) from None
    data = read_toml(path)
    if "extends" in data:
        extends = validated(RootModel[Filled], data["extends"], f"{path}: extends").root
        return _laid_over(_described(extends, (*chain, path)), data, path)
    file = target_file(data, path)
    return _target(file, spec=str(path), home=path.parent, here=path.parent, release=file.version)


def _check_file(text: str, name: str, path: Path, chain: tuple[Path, ...]) -> None:
    if os.path.isdir(path) and text:
        raise InputError(f"{path} is a folder: name a target file, or see `schedcheck init`")
    if not os.path.exists(path) and ("/" in text or text.endswith(".toml")):
        fix = "correct the path" if chain else "`schedcheck init` writes one"
        raise InputError(f"{path}: no such target file: {fix}")
    if not (text and os.path.exists(path)):
        raise InputError(unknown("target", name, builtin_names()))
    if any(map(path.samefile, chain)):
        loop = " -> ".join(str(each) for each in (*chain, path))
        raise InputError(f"it loops ({loop}): remove one `extends`")
    if len(chain) >= MAX_CHAIN:
        raise InputError(f"the chain is longer than the limit of {MAX_CHAIN} files: join some")


def _builtin(name: str, mark: str, suffix: str) -> Target:
    path = builtin_file(name)
    data = read_toml(path)
    file: TargetFile = (
        _laid_over(_described(data["extends"], (path,)), data, path)
        if "extends" in data
        else target_file(data, path)
    )
    # As in a user's file, its own `version` only names the build.
    extended = file.release if isinstance(file, Target) and "version" in data else None
    if mark:
        file = _flawed(file, suffix) if mark == "+" else _at(file, suffix)
    return _target(
        file,
        spec=name + mark + suffix,
        home=path.parent,
        here=path.parent,
        flaw=suffix if mark == "+" else None,
        release=extended or file.version,
        features_built_in=True,
        upstream=f"{name}@{file.version}" if file.version else name,
        upstream_version=file.version,
    )


def _at(file: TargetFile, version: str) -> TargetFile:
    if file.name == _FLAWED:
        raise InputError(f"{file.name} has no versions: leave out @{version}")
    if not re.fullmatch(r"v?[0-9A-Za-z][-+.0-9A-Za-z]{0,63}", version):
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


def _laid_over(base: Target, own: Mapping[str, Any], path: Path) -> Target:
    """The target of a file that extends `base`."""
    # Under its upstream's name, a fork's reports would pass for the upstream's.
    keys = TargetFile.model_fields.keys() - {"name", *_ADDING_UP}
    inherited = paths.anchored(base, base.here, base.spec).model_dump(
        mode="json", include=keys, exclude_defaults=True
    )
    merged = _merged(inherited, own)
    if isinstance(own.get("files"), dict):
        # A file is its text or a template, never a mix of the two.
        merged["files"] |= own["files"]
    file = target_file(merged, path)
    added = {k: getattr(base, k) + getattr(file, k) for k in _ADDING_UP if own.get(k) != []}
    file = file.model_copy(update=added)
    elects = settings.is_used(file, "with_standby") and not (file.image or file.side_processes)
    if "features" not in own and not elects:
        kept = (each for each in file.features if Feature.FAILOVER not in (each, each.base))
        file = file.model_copy(update={"features": frozenset(kept)})

    is_builtin = base.here.parent == BUILTIN
    # A command's arguments may be relative paths, so it runs beside the file that wrote it.
    writes_command = "command" in own or (not base.command and "adapter" in own)
    home = path.parent if is_builtin or writes_command else base.home
    keeps_release = (base.upstream or base.release) and "package" not in own
    release = base.release if keeps_release else file.version
    return _target(
        file if home == path.parent else paths.anchored(file, path.parent, str(path)),
        spec=str(path),
        home=home,
        here=path.parent,
        release=release,
        features_built_in=base.features_built_in and "features" not in own,
        upstream=base.upstream,
        upstream_version=release if base.upstream else None,
        default_baseline=base.upstream if is_builtin and base.package else base.default_baseline,
    )


def _merged(inherited: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**inherited, **own}
    for key in inherited.keys() & own.keys():
        if isinstance(inherited[key], dict) and isinstance(own[key], dict):
            merged[key] = _merged(inherited[key], own[key])
    return merged


def _target(file: TargetFile, **origin: Any) -> Target:
    written = {key: value for key, value in file if key in TargetFile.model_fields}
    return Target.model_construct(**written, **origin)
