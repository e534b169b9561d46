"""Reading a saved report, and the files of its findings, back."""

import json
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from reports.model import SCHEMA_VERSION, Evidence, Finding, Report

MAX_BYTES = 64 * 2**20
_FIX = "name a folder that `schedcheck run --out` wrote"


class ReportError(ValueError):
    """A report cannot be read. The message names the file, the field and the fix."""


def locate(path: str | PathLike[str]) -> Path:
    """The report that a folder, or the path of a JSON file, stands for."""
    given = Path(path)
    return given / "report.json" if given.is_dir() else given


def read_report(path: str | PathLike[str]) -> Report:
    """Read the report in a results folder, or a report's JSON file."""
    file = locate(path)
    try:
        data = json.loads(_bytes(file, _FIX))
    except json.JSONDecodeError as error:
        raise ReportError(f"{file}: line {error.lineno}: not JSON ({error.msg}); {_FIX}") from None
    except ReportError:
        raise
    except (ValueError, RecursionError):
        raise ReportError(f"{file}: not JSON; {_FIX}") from None
    if not isinstance(data, dict) or not isinstance(data.get("schema_version"), int):
        raise ReportError(f"{file}: no number in schema_version, so it is not a report; {_FIX}")
    if data["schema_version"] != SCHEMA_VERSION:
        raise ReportError(
            f"{file}: schema_version is {data['schema_version']!r}, and this schedcheck reads"
            f" {SCHEMA_VERSION}; use the release that wrote it, or a later one"
        )
    try:
        report = Report.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise ReportError(f"{file}: {field}: {first['msg']}; restore it as written") from None
    runs = {run.id for run in report.runs}
    for index, finding in enumerate(report.findings):
        if finding.run not in runs:
            raise ReportError(
                f"{file}: findings.{index}.run: no run has the id {finding.run!r};"
                " restore it as written"
            )
    return report


def read_evidence(report: Path, finding: Finding) -> Evidence:
    """A finding of the report in the file `report`, with the text of its files."""

    def text(field: str, relative: str) -> str:
        if not relative:
            return ""
        folder = report.parent.resolve()
        try:
            file = (folder / relative).resolve()
        except (ValueError, RuntimeError, OSError):
            file = None
        # Reports come from CI artifacts: merging one must not publish a file from elsewhere.
        if file is None or not file.is_relative_to(folder):
            raise ReportError(
                f"{report}: the {field} of {finding.invariant}, {relative!r}, is not inside the"
                " report's folder; restore it as written"
            )
        fix = f"{report} names it, so copy that report's whole folder"
        return _bytes(file, fix).decode(errors="backslashreplace")

    return Evidence(
        finding=finding,
        trace=text("trace", finding.trace),
        history=text("history", finding.history),
        log=text("log", finding.log),
    )


def _bytes(file: Path, fix: str) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ReportError(f"{file}: {error.strerror}; {fix}") from None
    if len(content) > MAX_BYTES:
        raise ReportError(f"{file}: larger than the limit of {MAX_BYTES >> 20} MiB; {fix}")
    return content
