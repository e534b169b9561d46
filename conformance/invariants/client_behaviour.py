"""How any subject behaves as an API client: it writes what is valid, lives, and comes to rest."""

from collections.abc import Iterator
from functools import partial

from conformance.history import History
from conformance.history.calls import Bind, Call, OtherWrite, Removal, StatusWrite, Undecoded
from conformance.history.entries import Barrier, Died, Lingered, Stepped
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.history.undecoded import UNDECODED
from conformance.history.views import step_end, window
from conformance.history.widest import widest_window
from conformance.invariants.invariant import Held, Result, Unknown, Violation, decided, invariant
from reference_impl.objects import Pod
from strategies.steps import StartStandby

INVALID = (400, 415, 422)
_SIGKILL = -9
# All that is said of a JSON patch whose path another write has taken away.
_UNAPPLIED = "the server rejected our request due to an error in our request"


def _overtaken(line: Timeline, exchange: Exchange[Call], forms: list[Pod]) -> bool:
    """Whether the write was valid for one of `forms`, and that pod was replaced or bound since."""
    call, pods = exchange.call, line.states["pods"]
    first, last = pods.before(exchange.position), pods.before(step_end(line, exchange.answered))
    later = [state[call.pod] for state in pods.objects[first : last + 1] if call.pod in state]
    nominates = isinstance(call, StatusWrite) and call.nominates
    return any(
        meant.uid != actual.uid or (nominates and actual.node and not meant.node)
        for meant in forms
        for actual in later
    )


def _has_changed(history: History, exchange: Exchange[Call]) -> bool:
    """Whether the write is to an object of another kind, which was not always as it is now."""
    line, call = timeline(history), exchange.call
    if not (isinstance(call, OtherWrite) and call.watch):
        return False
    if exchange.answer and _UNAPPLIED in exchange.answer.message:
        return True
    states, first = line.states[call.watch], window(history, exchange, None).states[call.watch][-1]
    since = states.objects[first : states.before(step_end(line, exchange.answered)) + 1]
    return any(each.get(call.name) != since[0].get(call.name) for each in since)


def _rejection(history: History, exchange: Exchange[Call]) -> Violation | None:
    line, call, answer = timeline(history), exchange.call, exchange.answer
    assert answer
    meant = line.pod_of(exchange)
    if (meant and _overtaken(line, exchange, [meant])) or _has_changed(history, exchange):
        return None
    # Only if the subject can have held another form of the pod does it matter which one it did.
    timed = _overtaken(line, exchange, widest_window(history, exchange).versions())
    if meant and timed:
        forms = window(history, exchange, meant.uid).versions(meant.uid)
        if _overtaken(line, exchange, forms):
            return None
    return Violation(
        exchange.answered,
        "victim-mark" if isinstance(call, StatusWrite) and call.marks_victim else call.kind,
        f"the apiserver accepts the call to {call}",
        f"{answer.status} {answer.message}",
        timed,
        meant.uid if meant else None,
    )


@invariant(
    "writes-are-valid",
    area="scheduling",
    promised_by="Kubernetes API conventions: 400 and 422 mean that the request itself is wrong, "
    "and will never succeed unchanged.",
    causes="The write: `bind`, `victim-mark`, `status`, `removal`, `event` or `other`.",
    machines=("scheduler", "evictor", "preemption", "eviction"),
)
def writes_are_valid(history: History) -> Iterator[Result]:
    """The apiserver rejects none of its writes as invalid."""
    for each in timeline(history).every_exchange():
        if isinstance(each.call, Undecoded):
            yield Unknown(each.position, UNDECODED)
        elif each.applied:
            yield Held(each.answered)
        elif each.answer and each.answer.status in INVALID:
            yield from decided(each.answered, partial(_rejection, history, each))


@invariant(
    "stays-alive",
    area="scheduling",
    promised_by="Common practice: no state of the API objects should stop a control loop.",
    causes="`exited` or `hung`.",
    machines=("scheduler", "evictor", "cache", "preemption", "eviction"),
)
def stays_alive(history: History) -> Iterator[Result]:
    """It neither exits nor hangs."""
    if any(history.each(Stepped)) and (
        history.machine != "scheduler" or any(history.each(Barrier))
    ):
        yield Held(0)
    elected = any(isinstance(step, StartStandby) for step in history.steps())
    for position, died in history.each(Died):
        hung = died.code is None
        observed = "it stopped answering" if hung else f"it exited with code {died.code}"
        yield Violation(
            position,
            "hung" if hung else "exited",
            "the subject keeps working",
            f"{observed}: {died.detail}" if died.detail else observed,
            # The machine may have killed it for memory, or kept it from renewing its Lease.
            timed=hung or died.code == _SIGKILL or elected,
        )


def actions(line: Timeline) -> list[Exchange[Bind | Removal]]:
    """The subject's binds and removals, in order."""
    found: list[Exchange[Bind | Removal]] = [*line.exchanges(Bind), *line.exchanges(Removal)]
    return sorted(found, key=lambda each: each.position)


@invariant(
    "settles",
    area="scheduling",
    promised_by="Common practice: a control loop converges, and stops writing once it has.",
    causes="`binds` or `removals`.",
    reads=(Bind, Removal),
)
def settles(history: History) -> Iterator[Result]:
    """In a quiet cluster its binds and removals stop."""
    line = timeline(history)
    for position, lingered in history.each(Lingered):
        since = lingered.at - lingered.seconds
        late = [each for each in actions(line) if each.position < position and each.at >= since]
        if len(late) < 3 or late[-1].at < lingered.at - lingered.seconds / 3:
            yield Held(position)
            continue
        yield Violation(
            position,
            f"{late[-1].call.kind}s",
            "no more binds or removals, since nothing changes",
            f"{len(late)} in {lingered.seconds:.1f} s, the last to {late[-1].call}",
            timed=True,
            pod=line.uid_of(late[-1]),
        )
