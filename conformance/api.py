"""Running one machine from a test of the user's own."""

import os
import secrets
from functools import partial
from pathlib import Path

from conformance.errors import InputError, SchedcheckError, unknown
from conformance.findings.coordination import Coordination
from conformance.machines.catalogue import machines_for
from conformance.processes import scratch_folder
from conformance.run.cluster_setup import hosted
from conformance.run.display import Display
from conformance.run.options import Options
from conformance.run.progress import Progress
from conformance.run.search import search
from conformance.run.session import Session
from conformance.targets.loading import load_target
from reports.console import render_finding, render_summary


def check(
    target: str | os.PathLike[str],
    machine: str,
    *,
    examples: int = 200,
    seed: int | None = None,
    cluster: str | None = None,
    out: str | os.PathLike[str] = "results",
) -> None:
    """Run `examples` examples of one machine on a target, and write the report to `out`.

    Raises AssertionError at the first finding that is not waived, and if there is no verdict.
    `target` and `cluster` are as for `schedcheck run`.
    """
    __tracebackhide__ = True
    options = Options(os.fspath(target), Path(out).expanduser(), cluster=cluster)
    try:
        problem = _run(options, machine, examples, secrets.randbits(32) if seed is None else seed)
    except SchedcheckError as error:
        problem = str(error)
    if problem:
        raise AssertionError(problem)


def _run(options: Options, name: str, examples: int, seed: int) -> str | None:
    if examples < 1:
        raise InputError(f"examples is {examples}: ask for at least 1")
    target = load_target(options.target)
    machines = {each.name: each for each in machines_for(target)}
    if name not in machines:
        raise InputError(f"{target.label}: {unknown('machine', name, machines)}")
    session = Session(
        options,
        target,
        target.features,
        [machines[name]],
        Display(live=False),
        seed=seed,
        workers=1,
    )
    job = session.job(machines=[name], seed=seed, examples=examples, fail_fast=True)
    progress = Progress(partial(session.take, name))
    with (
        hosted(session.backend, target, session.name) as progress.cluster,
        scratch_folder() as shared,
    ):
        session.use(progress.cluster.endpoint)
        search(progress.cluster.endpoint, target, job, Coordination(shared), progress)
    report = session.results.report()
    session.results.write(report)
    if report.verdict == "pass":
        return None
    failures = (each for each in report.findings if not each.known)
    parts = [render_finding(each, session.results.setup, options.out) for each in failures]
    return "\n".join(text.plain for text in (*parts, render_summary(report, options.out)))
