"""`schedcheck replay`: one saved trace, in one lane in this process."""

import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from conformance.errors import InputError, RejectedStepError, SubjectError
from conformance.machines.catalogue import machines_for
from conformance.run.cluster_setup import blaming, hosted
from conformance.run.display import Display
from conformance.run.options import Options
from conformance.run.progress import Listener
from conformance.run.search import Plan, replay
from conformance.run.session import Session, report_no_start
from conformance.targets.loading import DEFAULT_TARGET, load_target
from conformance.targets.model import Target
from reports import wording
from strategies.steps import trace_file
from strategies.steps.trace import Trace


def read_trace(path: Path) -> Trace:
    """`path` may also be a finding's folder."""
    file = path / "trace.json" if path.is_dir() else path
    try:
        with file.open("rb") as stream:
            return trace_file.loads(stream.read(trace_file.MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; name a finding's trace.json") from None
    except trace_file.TraceError as error:
        raise InputError(f"{file}: {error}") from None


def run(path: Path, options: Options, display: Display) -> int:
    """An empty `options.target` stands for the trace's own. Gives the exit code."""
    trace = read_trace(path)
    target = _target(path, trace, options)
    try:
        possible = machines_for(target, None)
    except SubjectError as error:
        return report_no_start(options, target, error, display, command="replay")
    machines = [each for each in possible if each.name == trace.machine]
    if not machines:
        offered = ", ".join(each.name for each in possible)
        raise InputError(
            f"{path}: machine: {target.name} cannot run {trace.machine!r}, only {offered}: "
            "name another target"
        )
    features = target.features if trace.features is None else frozenset(trace.features)
    session = Session(
        options, target, features & target.features, machines, display, command="replay"
    )
    display.say(f"Replaying {wording.counted(len(trace.steps), 'step')} on {target.label}")
    if undeclared := sorted(features - target.features):
        display.say(f"Not judged, since {target.name} does not declare: {', '.join(undeclared)}")
    plan = Plan(
        run=session.name,
        features=features & target.features,
        seed=0,
        budget=math.inf,
        excuse=session.excuses.covers,
    )
    trace = replace(trace, features=tuple(sorted(plan.features)))
    return session.conduct(partial(_replay, session, target, path, trace, plan))


def _target(path: Path, trace: Trace, options: Options) -> Target:
    if options.target or not trace.target:
        return load_target(options.target or DEFAULT_TARGET, options.variables)
    try:
        return load_target(trace.target, options.variables)
    except InputError as error:
        raise InputError(f"{path}: target: {error}\nOr name a target after the trace.") from None


def _replay(
    session: Session, target: Target, path: Path, trace: Trace, plan: Plan, opened: ExitStack
) -> None:
    session.display.status("starting the cluster")
    listener = Listener(partial(session.take, "replay"))
    cluster = listener.cluster = opened.enter_context(hosted(session.backend, target, session.name))
    session.use(cluster.endpoint)
    session.display.status("replaying")
    with blaming(cluster):
        try:
            replay(cluster.endpoint, target, trace, plan, listener)
        except RejectedStepError as error:
            raise InputError(f"{path}: {error}") from None
