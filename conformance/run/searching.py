"""`schedcheck run`: settle what to search, start the cluster, and let pytest run the lanes."""

import secrets
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from execnet import XSpec

from conformance.cluster.backends import Backend
from conformance.errors import HarnessError, InputError, SubjectError
from conformance.findings.corpus import unjudged_features
from conformance.machines.catalogue import Machine, machines_for
from conformance.processes import scratch_folder
from conformance.run.capacity import default_workers
from conformance.run.cluster_setup import hosted
from conformance.run.controller import Controller, is_local
from conformance.run.display import Display
from conformance.run.fork_server import fork_server
from conformance.run.messages import Job
from conformance.run.options import Options
from conformance.run.session import Session, report_no_start
from conformance.targets.loading import load_target, read_target
from conformance.targets.model import Target
from reports import wording
from strategies.features import Features
from strategies.steps import trace_file

RunPytest = Callable[[Controller], object]

# -P keeps the working directory, which may have a `conformance` of its own, off the import path.
_LOCAL_WORKER = f"popen//python={shlex.quote(sys.executable)} -P"


def run(
    options: Options,
    run_pytest: RunPytest,
    display: Display,
    tx: Sequence[str] = (),
    forked: bool = False,
) -> int:
    """`tx` are xdist's specs of the workers, if the user gave any. Gives the exit code.

    Workers can be `forked` only in our own pytest session: a user's wants to rewrite its imports.
    """
    try:
        target = load_target(options.target, options.variables)
    except HarnessError as error:
        return report_no_start(options, read_target(options.target), error, display)
    features = _features(options, target)
    try:
        machines = _machines(options, target, features)
    except SubjectError as error:
        return report_no_start(options, target, error, display)
    workers = list(tx) or [_LOCAL_WORKER] * _worker_count(options, target, machines)
    external = Backend.named(options.cluster).kind == "kubeconfig"
    if target.own_apiserver and external and len(workers) > 1:
        raise InputError(
            f"{target.name} needs an apiserver for each lane: add --workers 1, or drop --cluster"
        )
    seed = secrets.randbits(32) if options.seed is None else options.seed
    facts = {"seed": seed, "budget": options.budget, "workers": len(workers)}
    session = Session(options, target, features, machines, display, **facts)
    return session.conduct(
        partial(_search, session, target, options, machines, workers, forked, run_pytest)
    )


def _corpus(session: Session, target: Target, machines: Sequence[Machine]) -> dict[str, str]:
    """The saved traces that this run can judge. Each of the others gets a warning."""
    texts = {}
    for file, trace in session.corpus.traces.items() if session.corpus else ():
        idle = trace.machine not in (each.name for each in machines)
        reason = f"this run has no {trace.machine} machine" if idle else None
        if reason := reason or unjudged_features(trace, target):
            session.warn(f"{file} is not judged: {reason}")
        else:
            texts[str(file)] = trace_file.dumps(trace)
    return texts


def _search(
    session: Session,
    target: Target,
    options: Options,
    machines: Sequence[Machine],
    workers: Sequence[str],
    forked: bool,
    run_pytest: RunPytest,
    opened: ExitStack,
) -> None:
    job = session.job(
        level=options.level,
        features_chosen=options.features is not None,
        machines=[each.name for each in machines],
        seed=session.results.setup.seed,
        budget=options.budget,
        examples=options.examples,
        fail_fast=options.fail_fast,
        corpus=_corpus(session, target, machines),
    )
    session.display.say(_opening(target, job, len(workers)))
    cluster = None
    if any(is_local(XSpec(spec)) for spec in workers):
        folder = opened.enter_context(scratch_folder())
        job.folder = str(folder)
        if forked:
            workers = [opened.enter_context(fork_server(folder))] * len(workers)
        if not target.own_apiserver or job.backend.kind == "kubeconfig":
            session.display.status("starting the cluster")
            cluster = opened.enter_context(hosted(job.backend, target, job.run))
            session.use(cluster.endpoint)
            job.endpoint = cluster.endpoint
    run_pytest(opened.enter_context(Controller(session, job, workers, cluster)))


def _features(options: Options, target: Target) -> Features:
    if options.features is None:
        return target.features
    if undeclared := sorted(options.features - target.features):
        declared = ", ".join(["core", *sorted(target.features)])
        raise InputError(
            f"--features: {target.name} does not declare {', '.join(undeclared)}: "
            f"add that to `features` in its target file, or choose from {declared}"
        )
    return options.features


def _machines(options: Options, target: Target, features: Features) -> Sequence[Machine]:
    if machines := machines_for(target, options.level):
        return [each for each in machines if each.needs <= features] or machines
    needed = "an [adapter]" if options.level == "component" else "a command"
    raise InputError(
        f"--level {options.level}: {target.name} cannot be tested there: "
        f"add {needed} to its target file, or drop --level"
    )


def _worker_count(options: Options, target: Target, machines: Sequence[Machine]) -> int:
    if options.workers:
        count = options.workers
    elif target.own_apiserver and Backend.named(options.cluster).kind == "kubeconfig":
        count = 1
    else:
        component_only = all(machine.level == "component" for machine in machines)
        in_engine = bool(target.image) or Backend.named(options.cluster).kind == "k3s"
        count = default_workers(
            component_only=component_only, own_apiserver=target.own_apiserver, in_engine=in_engine
        )
    return min(count, options.examples or count)


def _opening(target: Target, job: Job, lanes: int) -> str:
    limits = [f"{job.budget:g} s"] if job.budget else []
    limits += [wording.counted(job.examples, "example")] if job.examples else []
    corpus = f", after {wording.counted(len(job.corpus), 'saved trace')}" if job.corpus else ""
    return (
        f"Testing {target.label} for {' or '.join(limits)} "
        f"in {wording.counted(lanes, 'lane')}{corpus}, seed {job.seed}"
    )
