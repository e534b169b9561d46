"""Write the reference pages and the report's schema from the code. `make docs` runs this."""

import dataclasses
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from inspect import cleandoc
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from typer.main import get_command

from conformance.cli import app
from conformance.invariants.catalogue import INVARIANTS
from conformance.invariants.invariant import Area
from conformance.targets import variables
from conformance.targets.model import TargetFile
from reference_impl.flaws import FLAWS
from reference_impl.objects import Container, PodSpec
from reports import json_report, markdown
from strategies.features import Feature
from strategies.steps import AddNode, ClusterStep, CreatePod, Intercept, Release, Step, trace_file
from strategies.steps.base import file_key
from strategies.steps.component import ComponentStep
from strategies.steps.trace import AnyStep, Trace

Blocks = Iterator[str]
_SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}


def command_line() -> Blocks:
    root: Any = get_command(app)
    yield "# Command line"
    yield f"{root.help} `schedcheck --version` shows the release."
    yield root.epilog
    for name, command in root.commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = ["[OPTIONS]"] if len(command.params) > len(arguments) else []
        yield f"## {name}"
        yield " ".join(["    schedcheck", name, *(each.metavar for each in arguments), *options])
        yield cleandoc(command.help)
        rows = [
            [
                _code(
                    each.metavar if each in arguments else f"{each.opts[0]} {each.metavar or ''}"
                ),
                _code(each.default) if each.default else "",
                each.help or "",
            ]
            for each in command.params
            if not each.hidden
        ]
        yield _table(["Argument", "Default", "Meaning"], rows)


def invariants() -> Blocks:
    yield "# Invariants"
    yield (
        "An invariant is judged on the examples of the machines named, if the target declares the"
        " [features](features.md) that it needs. A [waiver](../nightly-gate.md#waivers) names an"
        " invariant and one of its causes."
    )
    for area in get_args(Area):
        yield f"## {area.capitalize()}"
        for each in INVARIANTS:
            if each.area == area:
                yield f"### {each.id}"
                yield each.guarantee
                facts = {
                    "Promised by": each.promised_by,
                    "Machines": ", ".join(each.machines),
                    "Needs": _codes(sorted(each.needs)),
                    "Causes": each.causes,
                }
                yield "\n".join(f"- {name}: {text}" for name, text in facts.items() if text)


def features() -> Blocks:
    yield "# Features"
    yield (
        "The core is generated and judged for every target. Correct schedulers differ on the"
        " promises below, so each counts only if the target file lists it in `features`."
        " `--features` narrows that list for one run, and `--features core` empties it."
    )
    yield _table(
        ["Feature", "The target promises", "Invariants that need it"],
        (
            [_code(each), each.promise, _links(i.id for i in INVARIANTS if each in i.needs)]
            for each in Feature
        ),
    )


def flaws() -> Blocks:
    yield "# Flaws"
    yield (
        "A flaw is the reference scheduler with one bug put in, to test the suite itself:"
        " `schedcheck run reference+FLAW`. Any of the invariants named may catch it first."
    )
    yield _table(
        ["Flaw", "The bug", "Modelled on", "Levels", "Invariants"],
        (
            [
                _code(name),
                each.summary,
                each.origin,
                ", ".join(each.levels),
                _links(each.invariants),
            ]
            for name, each in FLAWS.items()
        ),
    )


def target_file() -> Blocks:
    yield "# Target file"
    yield "A target file is TOML. `schedcheck init` writes one to fill in."
    yield _about(TargetFile)
    yield "## Top-level keys"
    yield _keys(TargetFile)
    for table in _parts([TargetFile]):
        yield f"## {table.__name__}"
        yield _about(table)
        yield _keys(table)
    yield "## Provided variables"
    yield (
        "`${name}` in a value stands for one of these, or for a variable of your own that is given"
        " with `--set NAME=VALUE`. `$${` is a literal `${`."
    )
    scopes = {
        "the run": variables.RUN,
        "a process": variables.PROCESS,
        "a lane": variables.LANE,
        "a pod, under `pods`": variables.POD,
        "a gang, under `gangs`": variables.GANG,
        "a queue, under `queues`": variables.QUEUE,
        "a member, outside `objects`": variables.MEMBER,
        "a scheduler's process": variables.ELECTION,
        "an evictor's process": variables.LIMITS,
    }
    yield _table(
        ["Variable", "Belongs to", "Value"],
        (
            [_code(f"${{{name}}}"), scope, text]
            for scope, names in scopes.items()
            for name, text in names.items()
        ),
    )


def traces() -> Blocks:
    pod = CreatePod("a", PodSpec((Container({"cpu": "3"}),)))
    steps = (AddNode("n1", {"cpu": "4"}), Intercept("bind"), pod, Release("bind", outcome="fail"))
    yield "# Traces and steps"
    yield (
        "A trace is JSON that you can edit and give to `schedcheck replay`. This one fails a pod's"
        " first bind:"
    )
    yield f"```json\n{trace_file.dumps(Trace(steps, target='kube-scheduler')).strip()}\n```"
    yield (
        f"`schema_version` must be {trace_file.VERSION}."
        f" A trace may have {trace_file.MAX_STEPS:,} steps and {trace_file.MAX_BYTES:,} bytes."
        " A step whose object is not there does nothing, so any part of a trace is a trace."
    )
    yield _about(Trace)
    yield _keys(Trace)
    yield (
        "Each step names its kind in `do`. With `hurry` set to `true`, the next step follows"
        " without waiting for the subject."
    )
    every = get_args(get_args(AnyStep)[0])
    groups = {
        "Steps on the cluster": get_args(ClusterStep),
        "Steps of the component level": get_args(ComponentStep),
    }
    groups["Other steps"] = tuple(s for s in every if not any(s in g for g in groups.values()))
    for title, kinds in groups.items():
        yield f"## {title}" if kinds else ""
        for kind in kinds:
            yield from (f"### {kind.do}", _about(kind), _keys(kind))
    yield "## Values"
    for value in _parts(every):
        yield from (f"### {value.__name__}", _about(value), _keys(value))


def fields() -> Blocks:
    decisions = tomllib.loads((Path(__file__).parent / "fields.toml").read_text(encoding="utf-8"))
    yield "# Fields that are not generated in full"
    yield (
        "[A test](../../tests/strategies/audit/test_fields.py) walks the OpenAPI schema of"
        " kube-apiserver 1.34 for each built-in kind that a step writes. Unless it is listed here,"
        " each field is written, with each value of an enumeration, two items or more in a list,"
        " and a number of at least 2^30. Each top field of a spec or status also changes in a live"
        " object. A field that a new release adds fails the test until"
        " [fields.toml](../fields.toml) decides it."
    )
    titles = {
        "unwritten": "Never written, although it bears on a hard constraint",
        "narrow": "Written over a narrow range",
        "unchanged": "Never changed in a live object",
        "elsewhere": "Written in another way",
        "irrelevant": "No bearing on a hard constraint",
    }
    for table, title in titles.items():
        yield f"## {title}"
        yield _table(
            ["Below", "Fields", "Why"],
            (
                [_codes(each["under"]), _codes(each["fields"].split()), each["reason"]]
                for each in decisions[table]
            ),
        )


PAGES: Mapping[str, Callable[[], Blocks]] = {
    "command-line": command_line,
    "invariants": invariants,
    "features": features,
    "fields": fields,
    "flaws": flaws,
    "target-file": target_file,
    "traces": traces,
}


def generated() -> dict[str, str]:
    """The text of each file, by its path below docs/."""
    notice = "<!-- Generated from the code by `make docs`. -->"
    files = {
        f"reference/{name}.md": "\n\n".join([notice, *filter(None, page())]) + "\n"
        for name, page in PAGES.items()
    }
    return {**files, "report.schema.json": json.dumps(json_report.schema(), indent=2) + "\n"}


def _fields(record: Any) -> Iterator[tuple[str, Any, Any, str]]:
    """The name, type, default (or MISSING) and description of each key of a model or dataclass."""
    if issubclass(record, BaseModel):
        for name, each in record.model_fields.items():
            default = dataclasses.MISSING if each.is_required() else each.get_default()
            yield name, each.annotation, default, each.description or ""
        return
    hints = get_type_hints(record)
    for field in dataclasses.fields(record):
        if field.name not in ("do", "no_wait"):
            made = field.default_factory
            default = field.default if made is dataclasses.MISSING else made()
            yield file_key(field.name), hints[field.name], default, ""


def _keys(record: type) -> str:
    rows = [
        [_code(name), _type(kind), _default(default), text]
        for name, kind, default, text in _fields(record)
    ]
    width = 4 if any(row[3] for row in rows) else 3
    return _table(["Key", "Type", "Default", "Meaning"][:width], (row[:width] for row in rows))


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel)
    )


def _parts(records: Sequence[type]) -> list[type]:
    """The other records that these hold, however deep, in the order of their first mention."""
    found: list[type] = []

    def visit(kind: Any) -> None:
        if _is_record(kind) and kind not in found:
            found.append(kind)
            for _, held, _, _ in _fields(kind):
                visit(held)
        for each in get_args(kind):
            visit(each)

    for record in records:
        visit(record)
    return [each for each in found if each not in records]


def _type(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _type(arguments[0])
    if origin is Literal:
        return ", ".join(_code(json.dumps(each)) for each in arguments)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_type(each) for each in arguments if each is not NoneType))
    if origin in (tuple, list, frozenset):
        return f"list of {_type(arguments[0])}"
    if origin in (dict, Mapping):
        return f"map of {_type(arguments[1])}"
    if _is_record(kind):
        return "step" if issubclass(kind, Step) else f"[{kind.__name__}](#{kind.__name__.lower()})"
    if kind is Feature:
        return "[feature](features.md)"
    return {**_SCALARS, "JsonValue": "anything"}.get(kind.__name__, kind.__name__)


def _default(value: Any) -> str:
    if value is dataclasses.MISSING:
        return "required"
    if isinstance(value, tuple) and value and _is_record(type(value[0])):
        return f"{len(value)} with its defaults"
    if _is_record(type(value)) or value in (None, "", (), {}, frozenset()):
        return ""
    return _code(json.dumps(to_jsonable_python(value)))


def _about(record: type) -> str:
    text = record.__doc__ or ""
    # A dataclass without a docstring is given its signature as one.
    return (
        ""
        if text.startswith(f"{record.__name__}(")
        else re.sub(r"\bNone\b", "`null`", cleandoc(text))
    )


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    return markdown.table(head, cells) if cells else ""


def _code(text: object) -> str:
    return f"`{str(text).strip()}`"


def _codes(names: Iterable[str]) -> str:
    return ", ".join(map(_code, names))


def _links(ids: Iterable[str]) -> str:
    return ", ".join(f"[{each}](invariants.md#{each})" for each in ids)


if __name__ == "__main__":
    for path, text in generated().items():
        file = Path(__file__).parent / path
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8")
