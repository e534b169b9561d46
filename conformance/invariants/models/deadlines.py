"""Which obligations outlasted a deadline, and which invariant each of those breaks."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from conformance.history import History
from conformance.history.calls import Bind
from conformance.history.entries import Barrier, Probed, Stepped, Stored, Waited
from conformance.history.timeline import timeline
from conformance.history.views import UndecidedError
from conformance.invariants.invariant import Result, Unknown, Violation
from conformance.invariants.models.obligations import decide_obligations
from conformance.invariants.models.outlook import Obligation
from conformance.invariants.models.pod_obligations import PROBE_FITS
from conformance.invariants.models.queue_obligations import QUOTA_IS_FREE
from conformance.invariants.models.stuck_pod import last_event, phantom_usage, stall
from strategies.features import Feature

# A result, with the invariant that it is under, or with None if it is under all.
_Attributed = tuple[str | None, Result]
_OUTLASTED: WeakKeyDictionary[History, dict[tuple[int, int], list[_Attributed]]] = (
    WeakKeyDictionary()
)


def attribute(history: History, position: int, obligation: Obligation) -> tuple[str, str]:
    """The invariant that is broken, and the cause, if an obligation is not met."""
    line, rule = timeline(history), obligation.rule
    if rule is PROBE_FITS:
        under = "gang-leaves-nothing" if waiting_member_was_deleted(history) else rule.invariant
        return under, phantom_usage(line, obligation.node)
    if rule is QUOTA_IS_FREE:
        return rule.invariant, phantom_usage(line, obligation.node, obligation.pod.spec.queue)
    if obligation.pod.member:
        return rule.invariant, last_event(line, position, obligation)
    why = stall(line, position, obligation, history.features)
    released = rule.released.get(why.ended) if why.ended else None
    return released or rule.invariant, why.cause


def expired_waits(history: History) -> list[tuple[int, Waited]]:
    """The waits that ran out. Of several with no step between them, the last says it all.

    A barrier's pod may wake the subject. The wait before it counts if that was answered at once.
    """
    steps, found = 0, {}
    unanswered: tuple[int, Waited] | None = None
    for position, entry in enumerate(history.entries):
        steps += isinstance(entry, Stepped)
        if isinstance(entry, Waited) and entry.expired:
            found[steps] = position, entry
        elif isinstance(entry, Waited) and entry.seconds:
            unanswered = position, entry
        elif isinstance(entry, Barrier) and unanswered:
            if entry.at - unanswered[1].at <= 2 * history.slack:
                found[steps] = unanswered
            unanswered = None
    return list(found.values())


def unmet(history: History, id: str) -> Iterator[Result]:
    """The obligations under one invariant that outlasted a deadline."""
    for position, waited in expired_waits(history):
        # Each liveness invariant asks, and working out a cause is the dearest part of judging.
        known, key = _OUTLASTED.setdefault(history, {}), (position, len(history.entries))
        if key not in known:
            known[key] = list(_outlasted(history, position, waited))
        yield from (result for under, result in known[key] if under in (id, None))


def _outlasted(history: History, position: int, waited: Waited) -> Iterator[_Attributed]:
    try:
        owed = decide_obligations(timeline(history), position, history.features)
    except UndecidedError as error:
        yield None, Unknown(position, str(error))
        return
    for obligation in owed:
        under, cause = attribute(history, position, obligation)
        pod, expected = obligation.pod, obligation.rule.owes.format(node=obligation.node)
        still = "there" if pod.node else "pending"
        observed = f"{pod.name} is still {still} after {waited.seconds:.1f} s"
        observed += "" if waited.expired else ", until an unrelated pod arrives"
        yield under, Violation(position, cause, f"{pod.name} {expected}", observed, True, pod.uid)


def successes(history: History, probes: bool) -> Iterator[tuple[int, str | None, str]]:
    """The position, UID and node of each accepted bind, of probes or of the other pods."""
    line = timeline(history)
    probed = next((at for at, _ in history.each(Probed)), line.now)
    for bind in line.exchanges(Bind):
        if bind.applied and (bind.position > probed) == probes:
            yield bind.answered, line.uid_of(bind), bind.call.node


def waiting_member_was_deleted(history: History) -> bool:
    """Then the closing probes also measure whether room that was set aside for it is back."""
    deleted = (each.pod for _, each in history.each(Stored) if each.deleted and each.pod)
    waited = any(pod.spec.gang and not pod.node for pod in deleted)
    return waited and Feature.GANGS in history.features
