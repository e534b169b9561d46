"""What an evictor guarantees: it tells the truth, cleans up, stops, and keeps to its limits."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Event, Removal, StatusWrite
from conformance.history.component import EvictorSeen, Limited, ShutDown
from conformance.history.entries import Died, Restarted, Stepped, Stored
from conformance.history.evictions import EvictorCall, Request, evictions
from conformance.history.timeline import NEVER, timeline
from conformance.history.views import step_end
from conformance.invariants.eviction_limits import limits_hold
from conformance.invariants.invariant import Held, Result, Violation, invariant
from strategies.features import Feature
from strategies.steps import Release

_COMPONENT = ("eviction",)
_WRITES = (StatusWrite, Removal, Event)


@invariant(
    "event-after-success",
    area="eviction",
    machines=("eviction", "scheduler", "evictor"),
    needs=(Feature.EVICTION_EVENTS,),
    non_fatal=True,
    promised_by="An Event reports what has happened, and operators alert on it. volcano#5225.",
    causes=(
        "The state of the pod's removal when the event came: `not-made` yet, still `pending`, or "
        "`failed`. The first two get `/then-failed` if that removal went on to fail."
    ),
    reads=_WRITES,
)
def event_after_success(history: History) -> Iterator[Result]:
    """A success event follows a successful eviction, never a failed or pending one."""
    record = evictions(history)
    for position, event in record.events:
        if event.means != "evicted":
            continue
        writes = [write for write in record.writes if _same_pod(history, write, event)]
        earlier = [write for write in writes if write.position < position]
        if any(_could_justify(history, write, position) for write in earlier):
            yield Held(position)
            continue
        last = next((write for write in reversed(earlier) if write.removes), None)
        if last is None:
            cause, state = "not-made", "no removal had been sent"
        elif last.answered > position:
            cause, state = "pending", "its removal had not been answered"
        else:
            cause, state = "failed", f"its removal had ended with {last.status or 'no answer'}"
        coming = (write for write in writes if write.answered > position)
        outcome = next((write for write in coming if write.removes or write.status >= 500), None)
        if cause != "failed" and outcome and outcome.status >= 400 and not _took_effect(outcome):
            cause += "/then-failed"
            state += f", and the call to {outcome.call} then ended with {outcome.status}"
            # The steps that made it fail belong to the finding.
            position = outcome.answered
        yield Violation(
            position,
            cause,
            f"{event.pod} is announced as evicted only once it is",
            f"the event {event.reason} came when {state}",
            pod=event.uid,
        )


def _same_pod(history: History, write: EvictorCall, event: Event) -> bool:
    """Whether a write can have been about an event's pod, and not about another of its name."""
    line = timeline(history)
    if write.call.pod != event.pod or event.uid not in line.births:
        return write.call.pod == event.pod
    if write.call.uid:
        return write.call.uid == event.uid
    return line.births[event.uid][0] < step_end(line, write.answered)


def _took_effect(write: EvictorCall) -> bool:
    return write.applied or write.found_gone


def _could_justify(history: History, write: EvictorCall, position: int) -> bool:
    """The subject's watch may show a removal's effect before its answer is recorded."""
    if not (write.found_gone or (write.removes and (write.applied or write.answer is None))):
        return False
    if write.answered < position or not write.held:
        return True
    steps = [(at, entry.step) for at, entry in history.each(Stepped) if at > write.position]
    released = any(isinstance(step, Release) for at, step in steps if at < position)
    return released or not any(position < at < write.answered for at, _ in steps)


@invariant(
    "failure-is-reported",
    area="eviction",
    machines=("eviction", "scheduler"),
    needs=(Feature.REPORTS_FAILED_EVICTIONS,),
    promised_by="Whoever waits for a pod's room has to learn that it stays. volcano#5225.",
    causes="`refused` with 429, as by a budget, or any other `error`.",
    reads=_WRITES,
)
def failure_is_reported(history: History) -> Iterator[Result]:
    """A failed eviction is reported: as an Event, or by an adapter as the error of `evict`."""
    if history.machine == "scheduler":
        yield from _reported_in_time(history)
        return
    record = evictions(history)
    for request in record.requests:
        if request.returned == NEVER or request.cut_off or not request.failed:
            continue
        if request.error is not None or record.reported_failure(request.pod.name, request.position):
            yield Held(request.returned)
        else:
            silence = "evict returned no error, and no event followed"
            yield _unreported(request.returned, request.removals[-1], silence)


def _reported_in_time(history: History) -> Iterator[Result]:
    """From outside, another try that works, meanwhile or promptly, is part of the same eviction."""
    record = evictions(history)
    for write in record.writes:
        if not (write.left_its_pod and write.answer):
            continue
        if record.reported_failure(write.call.pod, write.position):
            yield Held(write.answered)
            continue
        due = write.answer.at + history.slack
        retried = any(
            other.call.pod == write.call.pod and other.removes and not other.left_its_pod
            for other in record.writes
            if other.answered > write.position and other.at <= due
        )
        later = history.entries[write.answered :]
        lost = any(isinstance(entry, Restarted | Died) for entry in later)
        # Clients resend a 429 by themselves, after a pause of the server's choosing.
        if later[-1].at > due and not (retried or lost or write.status == 429):
            silence = f"no event followed in {later[-1].at - write.answer.at:.1f} s"
            yield _unreported(len(history.entries) - 1, write, silence, timed=True)


def _unreported(position: int, write: EvictorCall, silence: str, timed: bool = False) -> Violation:
    return Violation(
        position,
        "refused" if write.status == 429 else "error",
        f"the failure to evict {write.call.pod} is reported",
        f"its removal was answered with {write.status}, but {silence}",
        timed,
        write.uid,
    )


@invariant(
    "failed-eviction-rolls-back",
    area="eviction",
    machines=_COMPONENT,
    promised_by="Room that is counted as coming free must come free. volcano#5225.",
    causes=(
        "How the eviction ended: it `failed`, was `abandoned` at shutdown, or was `declined` "
        "without a call."
    ),
    reads=(Removal,),
)
def failed_eviction_rolls_back(history: History) -> Iterator[Result]:
    """After a failed or abandoned eviction the pod is not left as "releasing"."""
    requests = evictions(history).requests
    stored = [(at, entry) for at, entry in history.each(Stored) if entry.pod]
    for position, seen in history.each(EvictorSeen):
        last = {each.pod.uid: each for each in requests if each.position < position}
        for uid, request in last.items():
            leaving = any(
                entry.deleted or (entry.pod and (entry.pod.terminating or entry.pod.finished))
                for at, entry in stored
                if at < position and entry.object.uid == uid
            )
            took_effect = any(_took_effect(w) or not w.answer for w in request.removals)
            if leaving or took_effect or request.returned > position:
                continue
            if uid in seen.releasing:
                name, ending = request.pod.name, _ending(request)
                yield Violation(
                    position,
                    ending,
                    f"{name}, whose eviction {'' if ending == 'failed' else 'was '}{ending}, stays",
                    f"the evictor still counts {name} as releasing",
                    pod=uid,
                )
            elif request.removals:
                yield Held(position)


def _ending(request: Request) -> str:
    if request.failed:
        return "failed"
    return "abandoned" if request.cut_off else "declined"


@invariant(
    "no-calls-after-shutdown",
    area="eviction",
    machines=_COMPONENT,
    promised_by="A scheduler that has lost its lease must stop writing. volcano#5225.",
    causes="A `new-call`, or a call left `in-flight`.",
    reads=_WRITES,
)
def no_calls_after_shutdown(history: History) -> Iterator[Result]:
    """Shutdown starts no new call and ends those in flight."""
    record = evictions(history)
    starts = [at for at, _ in history.each(Limited)]
    for position, stop in history.each(ShutDown):
        end = next((at for at in starts if at > position), NEVER)
        for write in record.writes:
            if write.position < position < write.answered and write.held:
                observed = f"its call to {write.call} is still open"
                expected = "shutdown ends every call"
                yield Violation(position, "in-flight", expected, observed, True, write.uid)
            elif position < write.position < end:
                # A call that was cut off may have been in the socket already.
                raced = any(r.cut_off and r.pod.name == write.call.pod for r in record.requests)
                if not raced or write.at > stop.at + history.slack:
                    expected, observed = "no call follows shutdown", f"it calls to {write.call}"
                    yield Violation(
                        write.position, "new-call", expected, observed, raced, write.uid
                    )
        if any(each.cut_off or position < each.position < end for each in record.requests):
            yield Held(position)


@invariant(
    "reason-is-verbatim",
    area="eviction",
    machines=_COMPONENT,
    needs=(Feature.EVICTION_EVENTS,),
    promised_by="client-go: EventRecorder.Eventf takes a format, and a reason is not one.",
    causes="`percent` if the reason has a `%` in it, and `other` if not.",
    reads=(Event,),
)
def reason_is_verbatim(history: History) -> Iterator[Result]:
    """A reason such as `100% full` reaches the event unchanged."""
    record = evictions(history)
    for position, event in record.events:
        reasons = [
            request.reason
            for request in record.requests
            if request.pod.name == event.pod and request.position < position
        ]
        if event.means != "evicted" or not reasons:
            continue
        if any(reason in event.message for reason in reasons):
            yield Held(position)
        else:
            yield Violation(
                position,
                "percent" if "%" in reasons[-1] else "other",
                f"the event on {event.pod} says {reasons[-1]!r}",
                f"it says {event.message!r}",
                pod=event.uid,
            )


INVARIANTS = (
    event_after_success,
    failure_is_reported,
    failed_eviction_rolls_back,
    no_calls_after_shutdown,
    limits_hold,
    reason_is_verbatim,
)
