"""How any subject behaves as an API client: it writes what is valid, lives, and comes to rest."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Bind, Call, OtherWrite, Removal, StatusWrite
from conformance.history.entries import Barrier, Died, Lingered, Stepped
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.invariants.causes import REUSED, reused_name
from conformance.invariants.invariant import Held, Result, Violation, invariant

INVALID = (400, 415, 422)
_SIGKILL = -9


def _overtaken(line: Timeline, exchange: Exchange[Call]) -> bool:
    """Whether the write was valid when it was made, and its pod was replaced or bound since."""
    call = exchange.call
    if isinstance(call, OtherWrite):
        return False
    meant, actual = line.pod_of(exchange), line.truth(exchange.answered).pod(call.pod)
    if meant is None or actual is None:
        return False
    nominates = isinstance(call, StatusWrite) and call.nominates
    return meant.uid != actual.uid or bool(nominates and actual.node and not meant.node)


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
    line = timeline(history)
    for each in line.every_exchange():
        if each.applied:
            yield Held(each.answered)
        elif each.answer and each.answer.status in INVALID and not _overtaken(line, each):
            marks = isinstance(each.call, StatusWrite) and each.call.marks_victim
            yield Violation(
                each.answered,
                "victim-mark" if marks else each.call.kind,
                f"the apiserver accepts the call to {each.call}",
                f"{each.answer.status} {each.answer.message}",
            )


@invariant(
    "stays-alive",
    area="scheduling",
    promised_by="Common practice: no state of the API objects should stop a control loop.",
    causes=f"`exited` or `hung`; {REUSED}.",
    machines=("scheduler", "evictor", "cache", "preemption", "eviction"),
)
def stays_alive(history: History) -> Iterator[Result]:
    """It neither exits nor hangs."""
    if any(history.each(Stepped)) and (
        history.machine != "scheduler" or any(history.each(Barrier))
    ):
        yield Held(0)
    for position, died in history.each(Died):
        hung = died.code is None
        observed = "it stopped answering" if hung else f"it exited with code {died.code}"
        yield Violation(
            position,
            reused_name(timeline(history), position) or ("hung" if hung else "exited"),
            "the subject keeps working",
            f"{observed}: {died.detail}" if died.detail else observed,
            # Something else on the machine, such as a lack of memory, may have killed it.
            timed=hung or died.code == _SIGKILL,
        )


def actions(line: Timeline) -> list[Exchange[Bind | Removal]]:
    found: list[Exchange[Bind | Removal]] = [*line.exchanges(Bind), *line.exchanges(Removal)]
    return sorted(found, key=lambda each: each.position)


@invariant(
    "settles",
    area="scheduling",
    promised_by="Common practice: a control loop converges, and stops writing once it has.",
    causes=f"`binds` or `removals`; {REUSED}.",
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
            reused_name(line, position) or f"{late[-1].call.kind}s",
            "no more binds or removals, since nothing changes",
            f"{len(late)} in {lingered.seconds:.1f} s, the last to {late[-1].call}",
            timed=True,
        )
