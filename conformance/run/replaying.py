"""`schedcheck replay`: one saved trace, in one lane in this process."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from conformance.errors import HarnessError, InputError, RejectedStepError, SubjectError
from conformance.findings.confirmation import TRIES
from conformance.findings.coordination import Coordination
from conformance.findings.corpus import unjudged_features
from conformance.findings.edits import Steps
from conformance.findings.evidence import history_text
from conformance.machines.catalogue import Machine, machines_for
from conformance.masking import masked
from conformance.processes import scratch_folder
from conformance.run.cluster_setup import blaming, hosted
from conformance.run.display import Display
from conformance.run.lane_work import LaneWork, lane_work
from conformance.run.options import Options
from conformance.run.progress import Progress
from conformance.run.session import Session, report_no_start
from conformance.targets.loading import DEFAULT_TARGET, load_target, read_target
from conformance.targets.model import Target
from reports import wording
from strategies.steps import trace_file
from strategies.steps.trace import Trace

_REDUCTION_SECONDS = 900.0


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
    try:
        target = _target(path, trace, options)
    except HarnessError as error:
        spec = options.target or trace.target or DEFAULT_TARGET
        return report_no_start(options, read_target(spec), error, display, command="replay")
    try:
        machine = _machine(path, trace, target)
        if reason := unjudged_features(trace, target):
            raise SubjectError(f"{path} is not judged: {reason}")
    except SubjectError as error:
        return report_no_start(options, target, error, display, command="replay")
    features = target.features if trace.features is None else frozenset(trace.features)
    session = Session(
        options, target, features & target.features, [machine], display, command="replay"
    )
    display.say(f"Replaying {wording.counted(len(trace.steps), 'step')} on {target.label}")
    if undeclared := sorted(features - target.features):
        display.say(f"Not judged, since {target.name} does not declare: {', '.join(undeclared)}")
    return session.conduct(partial(_replay, session, target, machine, path, trace, options.reduce))


def _target(path: Path, trace: Trace, options: Options) -> Target:
    if options.target or not trace.target:
        return load_target(options.target or DEFAULT_TARGET, options.variables)
    try:
        return load_target(trace.target, options.variables)
    except InputError as error:
        raise InputError(f"{path}: target: {error}\nOr name a target after the trace.") from None


def _machine(path: Path, trace: Trace, target: Target) -> Machine:
    possible = {each.name: each for each in machines_for(target, None)}
    if trace.machine not in possible:
        raise InputError(
            f"{path}: machine: {target.name} cannot run {trace.machine!r}, only "
            f"{', '.join(possible)}: name another target"
        )
    return possible[trace.machine]


def _replay(
    session: Session,
    target: Target,
    machine: Machine,
    path: Path,
    trace: Trace,
    reduce: bool,
    opened: ExitStack,
) -> None:
    job = session.job(machines=[machine.name])
    session.display.status("starting the cluster")
    progress = Progress(partial(session.take, "replay"))
    cluster = progress.cluster = opened.enter_context(hosted(session.backend, target, session.name))
    session.use(cluster.endpoint)
    session.display.status("replaying")
    coordination = Coordination(opened.enter_context(scratch_folder()))
    with blaming(cluster), lane_work(cluster.endpoint, target, job, coordination, progress) as work:
        try:
            _until_it_fails(work, machine, trace)
        except RejectedStepError as error:
            raise InputError(f"{path}: {error}") from None
        work.triage.count_latest(_REDUCTION_SECONDS * reduce)


def _until_it_fails(work: LaneWork, machine: Machine, trace: Trace) -> None:
    """Each try is on a fresh process. The history of the first that passes is kept."""
    triage, counter, kept = work.triage, work.counter, False
    earlier: list[Steps] = [*trace.earlier]
    with triage.driving(machine) as replayer:
        counter.start()
        for _ in range(TRIES):
            try:
                for result in replayer.results(trace.steps, earlier):
                    before = triage.latest
                    counter.example(machine, result, replayer.driver.cut_short)
                    work.progress.stats(counter.stats)
                    if result.failure:
                        triage.take(result.failure)
                    if triage.unreduced:
                        return
            except RejectedStepError:
                raise
            except HarnessError as error:
                replayer.recover()
                counter.inconclusive(0, work.plain(error))
                work.progress.stats(counter.stats)
                continue
            if triage.latest is not before:
                return
            if not (result.failure or kept):
                kept = True
                work.progress.keep(history_text(result.history), masked(replayer.driver.log()))
                if idle := len(trace.steps) - len(result.history.steps()):
                    work.progress.warn(f"{idle} of the {len(trace.steps)} steps did not apply")
