"""`schedcheck export`: a finding as a folder of manifests, with a report to follow by hand."""

from contextlib import ExitStack, suppress
from pathlib import Path

from conformance.errors import InputError
from conformance.findings.export_commands import Kubectl
from conformance.findings.export_manifests import Manifests
from conformance.findings.export_page import Page, needs_adapter
from conformance.findings.export_steps import Instruction, Instructions
from conformance.history import History
from conformance.history import file as history_file
from conformance.invariants.catalogue import Failure, judge
from conformance.targets.loading import read_target
from conformance.targets.model import Target
from reports import wording
from reports.reading import ReportError, earlier_reports, read_report
from strategies.steps import trace_file
from strategies.steps.trace import Trace

REPORT = "README.md"


def prepare(trace: Trace, folder: Path) -> tuple[Page, dict[str, str]]:
    """The report of a trace that lies in `folder`, and the text of each file of its export."""
    gaps: list[str] = []
    target, failure = _target(trace, gaps), _failure(trace, folder / "history.json", gaps)
    manifests = Manifests(target)
    kubectl = Kubectl(manifests)
    if not needs_adapter(trace):
        writer = Instructions(kubectl, target)
        steps = list(writer.recorded(failure) if failure else writer.assumed(trace.steps))
        # Admission refuses a pod until its own cache has the class that the pod names.
        instructions = [
            Instruction("Before the first step", [*kubectl.set_up(), "sleep 1"]),
            *steps,
        ]
    else:
        # No scheduler in a cluster can be made to take a component's steps.
        instructions = [Instruction(f"{n}. {step}") for n, step in enumerate(trace.steps, 1)]
    if manifests.unset:
        unset = ", ".join(f"${{{name}}}" for name in sorted(manifests.unset))
        gaps.append(f"The target's {unset} had no value: fill that in, in the manifests.")
    if target and target.rule:
        gaps.append("The target has a rule of its own, which this report does not describe.")
    record = _reported(trace, folder.resolve())
    if failure:
        record |= {"Expected": failure.violation.expected, "Observed": failure.violation.observed}
    page = Page(trace, target, record, manifests.scheduler_name, instructions, gaps)
    return page, {**kubectl.files, "trace.json": trace_file.dumps(trace), REPORT: page.render()}


def write(files: dict[str, str], out: Path) -> None:
    """Fill a new or empty folder. If the disk refuses, raise OSError and leave no file."""
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        raise InputError(f"--out {out}: it is not empty; name a new folder, or remove this one")
    with ExitStack() as undo:
        for name, text in files.items():
            with (out / name).open("x", encoding="utf-8") as stream:
                undo.callback((out / name).unlink)
                stream.write(text)
        undo.pop_all()


def _target(trace: Trace, gaps: list[str]) -> Target | None:
    try:
        if trace.target:
            return read_target(trace.target)
        problem = "The trace names no target"
    except InputError as error:
        problem = f"The trace's target cannot be read ({error})"
    gaps.append(
        f"{problem}. So the pods are for default-scheduler, they have none of a target's labels,"
        " annotations or companions, and its own resources are written as extended resources."
    )
    return None


def _reported(trace: Trace, folder: Path) -> dict[str, str]:
    """What its run's report says of a finding, if that is still in its results folder."""
    results = folder.parent.parent
    for file in (results / "report.json", *earlier_reports(results)):
        with suppress(ReportError):
            report = read_report(file)
            for each in (*report.findings, *report.suspects):
                if (results / each.trace).parent == folder and each.invariant == trace.invariant:
                    return {
                        "Expected": each.expected,
                        "Observed": each.observed,
                        "The scheduler said": each.subject_said,
                        "Found on": report.run_of(each).cluster,
                        "How sure": wording.standing(each),
                    }
    return {}


def _failure(trace: Trace, file: Path, gaps: list[str]) -> Failure | None:
    """The violation in the history beside a trace, if that history is the trace's."""
    problem = "There is no history.json beside the trace"
    if file.is_file() and file.stat().st_size:
        history = _read_history(file)
        failure = judge(history).failure
        taken = history.steps(failure.violation.position + 1) if failure else None
        if failure and taken == list(trace.steps) and trace.invariant in (None, failure.invariant):
            return failure
        problem = "The history.json beside the trace does not show this trace's violation"
    gaps.append(
        f"{problem}. So what the subject did after each step is not known, nor are the probe pods"
        " that may follow the last. To get them, replay the trace and export that replay's finding."
    )
    return None


def _read_history(file: Path) -> History:
    try:
        return history_file.read(file)
    except InputError as error:
        raise InputError(f"{error}; or move it away to export the trace alone") from None
