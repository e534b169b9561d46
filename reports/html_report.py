"""One HTML file that needs no script, no network and no other file."""

from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reports import charts, wording
from reports.merging import ordered, tally
from reports.model import Report
from reports.quoting import visible, visible_lines, web_link


def render(report: Report, folder: Path) -> str:
    environment = Environment(
        loader=PackageLoader("reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(charts=charts, wording=wording, tally=tally)
    environment.filters.update(lines=visible_lines, web_link=web_link, file_link=_file_link)
    template = environment.get_template("report.html")
    return template.render(report=report, findings=ordered(report.findings), folder=folder)


def _printable(value: object) -> object:
    """Every value passes here before it is escaped. Markup is the output of our own macros."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _file_link(path: str) -> str:
    return "./" + quote(path, errors="replace")
