"""The symptom of a pod that stays pending: what last stood in its way, or what last went wrong."""

from collections.abc import Iterator
from dataclasses import replace

from conformance.history.calls import Bind, Call, Removal, StatusWrite
from conformance.history.entries import Ended, Relisted, Stepped, Stored
from conformance.history.timeline import Exchange, Timeline
from conformance.invariants.models.assumptions import since_restart
from conformance.invariants.models.missed_wakeup import MissedWakeup, Stall
from conformance.invariants.models.obligations import rests_on_void_nomination
from conformance.invariants.models.outlook import Obligation
from reference_impl.constraints.fit import Blocker
from reference_impl.objects import Pod
from strategies.features import Feature, Features
from strategies.steps import DelayWatch, ResumeWatch


def stall(line: Timeline, position: int, obligation: Obligation, features: Features) -> Stall:
    """Whichever came last: the change that unblocked the pod, or a failed write for its sake."""
    if rests_on_void_nomination(line, position, features, obligation):
        return Stall("nomination/void", ended=Blocker.NOMINATION)
    failures = list(_failures(line, position, obligation))
    # If nothing had made a preemption useless, a victim may have been what blocked the pod.
    wakeups = [
        MissedWakeup(line, position, obligation, preempts)
        for preempts in dict.fromkeys((obligation.preempts, False))
    ]
    if Feature.NOMINATION in features and (kept := wakeups[0].kept_reservation()):
        return kept
    living = {pod.uid for pod in line.truth(position).pods}
    if obligation.preempts and not any(line.uid_of(each) in living for each, _ in failures):
        wakeups.append(MissedWakeup(line, position, obligation, preempts=True, waits=True))
    wakeups.append(MissedWakeup(line, position, obligation, preempts=False, lingers=True))
    if (since := _delay_at_birth(line, obligation.pod)) is not None:
        wakeups.append(replace(wakeups[0], delayed_since=since))
    liftings = filter(None, (each.lifting() for each in wakeups))
    lifted, unblocking = next(liftings, (-1, Stall("never-blocked")))
    failed, failure = max(((each.answered, name) for each, name in failures), default=(-1, ""))
    return Stall(failure) if failed > lifted else unblocking


def last_event(line: Timeline, position: int, obligation: Obligation) -> str:
    """For the members of gangs and queues: a failed bind of theirs, or else the last step."""
    gang = obligation.pod.spec.gang
    ours = {*(pod.uid for pod in obligation.pods), *(line.members(gang, position) if gang else ())}
    binds = since_restart(line, line.exchanges(Bind), position)
    if any(each.failed and line.uid_of(each) in ours for each in binds):
        return "after-failed-bind"
    marks = (each for each in line.entries[:position] if isinstance(each, Stepped | Ended))
    *_, last = None, *marks
    return f"after-{last.step.do}" if isinstance(last, Stepped) else "at-the-end"


def _delay_at_birth(line: Timeline, pod: Pod) -> int | None:
    """Where the delay of the watch of pods began, if the pod was born during one."""
    start = None
    for at, entry in enumerate(line.entries[: line.births[pod.uid][0]]):
        match entry:
            case Stepped(step=DelayWatch(watch="pods", standby=False)):
                start = at
            case Stepped(step=ResumeWatch(watch="pods")) | Relisted(watch="pods"):
                start = None
    return start


def _failures(
    line: Timeline, position: int, obligation: Obligation
) -> Iterator[tuple[Exchange[Call], str]]:
    for each in since_restart(line, line.every_exchange(), position):
        if not each.failed or each.answered > position:
            continue
        call, own = each.call, line.uid_of(each) in {pod.uid for pod in obligation.pods}
        if isinstance(call, Bind) and own:
            yield each, "after-failed-bind"
        elif isinstance(call, Removal) and obligation.preempts:
            yield each, "after-failed-removal"
        elif isinstance(call, StatusWrite) and call.marks_victim and obligation.preempts:
            yield each, "after-failed-victim-mark"


def phantom_usage(line: Timeline, node: str, queue: str | None = None) -> str:
    """The likeliest origin of usage that the subject counts on a node, or else against a queue."""

    def concerned(pod: Pod | None, *hosts: str | None) -> bool:
        return bool(pod and pod.spec.queue == queue) if queue else node in hosts

    stored = [entry for entry in line.entries if isinstance(entry, Stored)]
    binds = [
        each for each in line.own(Bind, line.now) if concerned(line.pod_of(each), each.call.node)
    ]
    pods = [s for s in stored if s.pod and concerned(s.pod, s.pod.node, s.pod.nominated)]
    origins = {
        "after-failed-bind": any(each.failed for each in binds),
        "after-restart": line.process(line.now) > 0,
        "after-relist": any(isinstance(entry, Relisted) for entry in line.entries),
        "after-node-returned": any(
            each.deleted and each.node and each.node.name == node for each in stored
        ),
        "after-nomination": any(each.pod and each.pod.nominated for each in pods),
        "after-pod-finished": any(each.pod and each.pod.finished for each in pods),
        "after-pod-deleted": any(each.deleted for each in pods),
    }
    return next((origin for origin, happened in origins.items() if happened), "unexplained")
