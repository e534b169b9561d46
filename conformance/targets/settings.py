"""What `--set NAME=VALUE` gives a target, checked against the variables that its file uses."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import RootModel

from conformance.errors import InputError, unknown
from conformance.targets.fields import Text
from conformance.targets.model import TargetFile, Timing, Variable
from conformance.targets.reading import locate, validated
from conformance.targets.variables import (
    ELECTION,
    GANG,
    LANE,
    LIMITS,
    MEMBER,
    POD,
    PROCESS,
    PROVIDED,
    QUEUE,
    RUN,
    used,
)
from strategies.steps.documents import abridged

MAX_FILLED = 8 << 20
_TIMING = "timing."


def absolute(file: TargetFile, settings: Mapping[str, str]) -> dict[str, str]:
    """The settings with paths made absolute, since the subject runs in another folder."""

    def resolved(name: str, value: str) -> str:
        validated(RootModel[Text], value, f"--set {name}")
        declared = file.variables.get(name, Variable()).path
        exists = bool(value) and os.path.exists(locate(value, Path()))
        is_path = value.startswith(("~/", "./", "../")) or (exists and (declared or "/" in value))
        return str(locate(value, Path())) if is_path else value

    return {name: resolved(name, value) for name, value in settings.items()}


def timing(file: TargetFile, settings: Mapping[str, str]) -> Timing:
    """The file's waits, overridden by any `--set timing.KEY=VALUE`, and multiplied."""
    given = {k.removeprefix(_TIMING): v for k, v in settings.items() if k.startswith(_TIMING)}
    return validated(Timing, {**dict(file.timing), **given}, "--set timing").multiplied()


def user_values(file: TargetFile, settings: Mapping[str, str], source: str) -> dict[str, str]:
    """The value of each variable that schedcheck does not provide itself."""
    if taken := sorted(file.variables.keys() & PROVIDED.keys()):
        raise InputError(f"{source}: variables.{taken[0]}: schedcheck sets this one: rename yours")
    uses = list(_uses(file))
    wanted = {name for _, name, given in uses if name not in {*given, *PROVIDED}} | {
        *file.variables
    }
    for name in settings:
        if name not in wanted and not name.startswith(_TIMING):
            choices = [*wanted, f"{_TIMING}multiplier"]
            raise InputError(abridged(f"--set: {unknown('variable', name, choices)}"))
    values = {name: v.default for name, v in file.variables.items() if v.default is not None}
    values |= {name: value for name, value in settings.items() if name in wanted}
    filled = 0
    for field, name, provided in uses:
        if name not in provided and name not in values:
            raise InputError(f"{source}: {field}: {abridged(_lacking(file, name, provided))}")
        filled += len(values.get(name, ""))
        if filled > MAX_FILLED:
            raise InputError(
                f"{source}: {field}: its variables fill in more than the limit of "
                f"{MAX_FILLED >> 20} MiB: use ${{{name}}} less often"
            )
    return values


def is_used(file: TargetFile, variable: str) -> bool:
    return any(name == variable for _, name, _ in _uses(file))


def _lacking(file: TargetFile, name: str, provided: set[str]) -> str:
    if name in file.variables:
        what = file.variables[name].help or "its value"
        return f"${{{name}}} is not set: add --set {name}=VALUE, giving {what}"
    if name in {**PROVIDED, **GANG, **MEMBER, **QUEUE}:
        return f"${{{name}}} has no value here: use one of {', '.join(sorted(provided))}"
    mistake = unknown("variable", name, provided | file.variables.keys())
    return f"{mistake} (for one of your own add --set {name}=VALUE, for plain text write $${{)"


def _uses(file: TargetFile) -> Iterator[tuple[str, str, set[str]]]:
    """Each field and variable in it, with the variables that schedcheck provides there."""
    run = RUN.keys() - {name for name in ("version", "package") if not getattr(file, name)}
    lane = run | PROCESS.keys() | LANE.keys()
    process = lane | ELECTION.keys() | (LIMITS.keys() if file.kind == "evictor" else set())
    places = {
        "command": process,
        "env": process if file.command else run | PROCESS.keys(),
        "files": process if file.command else run | PROCESS.keys(),
        "side_processes": process,
        "adapter": run | PROCESS.keys(),
        "image": run,
        "manifests": run,
        "objects": lane,
        "pods": lane | POD.keys() | ({"queue"} if file.queues else set()),
    }
    data = file.model_dump(include=set(places))
    for field, provided in places.items():
        yield from ((field, name, provided) for name in used(data[field]))
    for field, own in (("gangs", {*GANG, "queue"}), ("queues", {*QUEUE})):
        for key, value in getattr(file, field) or ():
            of_pods = MEMBER.keys() if key in ("labels", "annotations", "spec") else set()
            provided = lane if key == "default" else lane | own | of_pods
            yield from ((f"{field}.{key}", name, provided) for name in used(value))
