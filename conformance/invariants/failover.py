"""What an instance that does not lead may do. A new leader is judged as any other process is."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Call, Event, OtherWrite
from conformance.history.entries import Restarted, Stepped
from conformance.history.entry import STANDBY
from conformance.history.timeline import timeline
from conformance.invariants.invariant import Held, Result, Violation, invariant
from strategies.features import Feature
from strategies.steps import StartStandby

# These are questions, although they are sent as creations.
_REVIEWS = ("/apis/authentication.k8s.io/", "/apis/authorization.k8s.io/")


def _acts(call: Call) -> bool:
    asks = isinstance(call, OtherWrite) and call.path.startswith(_REVIEWS)
    return not (asks or isinstance(call, Event))


@invariant(
    "standby-writes-nothing",
    area="failover",
    promised_by="Kubernetes docs, Leases: of several instances of a component, only the one that "
    "holds the Lease is active.",
    causes="`never-led`, or `lost-lease` for a leader that goes on after its Lease has run out.",
    needs=(Feature.FAILOVER,),
)
def standby_writes_nothing(history: History) -> Iterator[Result]:
    """An instance that does not have the Lease writes nothing but Leases and Events."""
    starts = [at for at, entry in history.each(Stepped) if isinstance(entry.step, StartStandby)]
    takeovers = [(at, entry.at) for at, entry in history.each(Restarted) if entry.takeover]
    for each in timeline(history).every_exchange() if starts else ():
        start = max((at for at in starts if at < each.position), default=None)
        if start is None or not _acts(each.call):
            continue
        deposed = [time for at, time in takeovers if start < at < each.position]
        if each.sender != STANDBY:
            yield Held(each.position)
        # Nothing fences a write off, so one that is on its way may still arrive.
        elif not deposed or each.at > deposed[-1] + history.slack:
            yield Violation(
                each.position,
                "lost-lease" if deposed else "never-led",
                "the instance without the Lease writes nothing",
                f"it tried to {each.call}",
                timed=bool(deposed),
            )


INVARIANTS = (standby_writes_nothing,)
