"""The commands that work on saved results, with no cluster. Each imports what it needs."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Exit, Option

from conformance.errors import HarnessError, InputError
from conformance.run import options as parse
from conformance.run.display import Display

_RESULTS = "an --out folder, or a report's JSON file."


def report(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="The --out folders of runs.")],
    out: Annotated[
        str, Option(metavar="DIR", help="Where the reports and findings go.")
    ] = "results",
) -> None:
    """Merge the results of several runs into one report, and exit with its verdict."""
    from conformance.run.verdict import exit_code
    from reports.collecting import collect
    from reports.console import render_finding, render_left_out, render_summary
    from reports.folder import OutputFolder

    folder, display = parse.path(out, "--out"), Display(live=False)
    with _reading():
        collection = collect([parse.path(each, "DIR") for each in folders])
    with _writing(folder):
        merged = collection.write(OutputFolder(folder))
    for finding in merged.findings:
        display.show(render_finding(finding, merged.run_of(finding), folder))
    if collection.left_out:
        display.show(render_left_out(collection.left_out))
    display.show(render_summary(merged, folder))
    raise Exit(exit_code(merged))


def diff(
    old: Annotated[str, Argument(metavar="OLD", help=f"The earlier results: {_RESULTS}")],
    new: Annotated[str, Argument(metavar="NEW", help=f"The later results: {_RESULTS}")],
) -> None:
    """Say which findings are new, which are gone and which stay.

    Exit 1 if NEW has a finding that OLD has not, even a known, waived or inherited one. Otherwise
    exit 0, or 3 if NEW has no verdict.
    """
    from reports.comparing import compare
    from reports.console import render_comparison
    from reports.reading import locate, read_report
    from reports.wording import unfinished

    with _reading():
        before, after = locate(parse.path(old, "OLD")), locate(parse.path(new, "NEW"))
        comparison = compare(read_report(before), read_report(after))
    Display(live=False).show(render_comparison(comparison, after.parent))
    if comparison.appeared:
        raise Exit(1)
    raise Exit(HarnessError.exit_code if any(map(unfinished, comparison.new.runs)) else 0)


def export(
    finding: Annotated[
        str, Argument(metavar="FINDING", help="A finding's folder, or its trace.json.")
    ],
    out: Annotated[str, Option(metavar="DIR", help="A new or empty folder to fill.")] = "export",
) -> None:
    """Write a finding as plain manifests, with a report to follow with kubectl alone."""
    from conformance.findings.export import REPORT, prepare, write
    from conformance.run.replaying import read_trace

    source, folder = parse.path(finding, "FINDING"), parse.path(out, "--out")
    trace = read_trace(source)
    page, files = prepare(trace, source if source.is_dir() else source.parent)
    with _writing(folder):
        write(files, folder)
    display = Display(live=False)
    for line in (*page.gaps, *(f"Beyond kubectl, it needs {each}." for each in page.needs)):
        display.say(line)
    display.say(f"Wrote {folder / REPORT}")


def register(app: typer.Typer) -> None:
    """Add these commands, each in place of any that has its name."""
    for command in (report, diff, export):
        app.command()(command)


@contextmanager
def _reading() -> Iterator[None]:
    from reports.reading import ReportError

    try:
        yield
    except ReportError as error:
        raise InputError(str(error)) from None


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            raise HarnessError(f"cannot write to {out}: {error.strerror}") from None
        problem = "it is not a folder" if error.errno == errno.EEXIST else error.strerror
        raise InputError(f"--out {out}: {problem}; name a folder that you can write to") from None
