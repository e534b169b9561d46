"""Reading a saved report, and the files of its findings, back."""

import json
import math
import os
import re
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from reports.model import SCHEMA_VERSION, Evidence, Finding, Report, Suspect

MAX_BYTES = 64 * 2**20
# Far above any count, time or quantity, and far below what overflows a sum or a quotient.
_MAX_NUMBER = 1e40
_FIX = "name a folder that `schedcheck run --out` wrote"


class ReportError(ValueError):
    """The error of a report that cannot be read, which names the file, the field and the fix."""


def locate(path: str | PathLike[str]) -> Path:
    """The report that a folder, or the path of a JSON file, stands for."""
    given = Path(path)
    # Path.is_dir raises for a name that is too long. Reading the file says so more clearly.
    return given / "report.json" if os.path.isdir(given) else given


def read_report(path: str | PathLike[str]) -> Report:
    """Read the report in a results folder, or a report's JSON file."""
    file = locate(path)
    try:
        data = json.loads(_bytes(file, _FIX), parse_int=_integer, parse_float=_real)
    except json.JSONDecodeError as error:
        raise ReportError(f"{file}: line {error.lineno}: not JSON ({error.msg}); {_FIX}") from None
    except UnicodeDecodeError:
        raise ReportError(f"{file}: not JSON, nor any text; {_FIX}") from None
    except RecursionError:
        raise ReportError(f"{file}: nested too deeply to be a report; {_FIX}") from None
    if not isinstance(data, dict) or type(data.get("schema_version")) is not int:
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
        huge = first["type"] == "finite_number"
        problem = "the number is too large, or not a number" if huge else first["msg"]
        raise ReportError(f"{file}: {field}: {problem}; restore it as written") from None
    runs = {run.id for run in report.runs}
    for name, listed in (("findings", report.findings), ("suspects", report.suspects)):
        for index, each in enumerate(listed):
            if each.run not in runs:
                raise ReportError(
                    f"{file}: {name}.{index}.run: no run has the id {each.run!r};"
                    " restore it as written"
                )
    return report


def earlier_reports(folder: Path) -> list[Path]:
    """The reports that later runs into the same folder have set aside, oldest first."""
    found = (re.fullmatch(r"report\.([0-9]+)\.json", each.name) for each in folder.glob("report.*"))
    return [folder / each[0] for each in sorted(filter(None, found), key=lambda name: int(name[1]))]


def read_evidence(report: Path, finding: Suspect) -> Evidence:
    """A finding or suspect of the report in the file `report`, with the text of its files."""

    def text(field: str, relative: str) -> str:
        return read_file(report, relative, f"the {field} of {finding.invariant}")

    return Evidence(
        finding=finding if isinstance(finding, Finding) else Finding(**dict(finding)),
        suspect=not isinstance(finding, Finding),
        trace=text("trace", finding.trace),
        history=text("history", finding.history),
        log=text("log", finding.log),
    )


def read_file(report: Path, relative: str, what: str) -> str:
    """The text of a file that the report in the file `report` names, if it names one."""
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
            f"{report}: {what}, {relative!r}, is not inside the report's folder;"
            " restore it as written"
        )
    fix = f"{report} names it, so copy that report's whole folder"
    return _bytes(file, fix).decode(errors="backslashreplace")


def _integer(text: str) -> float:
    return int(text) if math.isfinite(_real(text)) else math.inf


def _real(text: str) -> float:
    """A number, or infinity for an outsize one: the model refuses that, and names its field."""
    number = float(text)
    return number if abs(number) < _MAX_NUMBER else math.inf


def _bytes(file: Path, fix: str) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ReportError(f"{file}: {error.strerror}; {fix}") from None
    if len(content) > MAX_BYTES:
        raise ReportError(f"{file}: larger than the limit of {MAX_BYTES >> 20} MiB; {fix}")
    return content
