"""What must happen once faults stop: the liveness half of scheduling and preemption."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Probed, Stepped, Waited
from conformance.history.timeline import timeline
from conformance.history.views import UndecidedError
from conformance.invariants.invariant import Held, Result, Unknown, Violation, invariant
from conformance.invariants.models.obligations import PROBE_FITS, Obligation, decide_obligations
from conformance.invariants.models.stuck_pod import phantom_usage, stall
from strategies.features import Feature


def attribute(history: History, position: int, obligation: Obligation) -> tuple[str, str]:
    """The invariant that is broken, and the cause, if an obligation is not met."""
    line, rule = timeline(history), obligation.rule
    if rule is PROBE_FITS:
        return rule.invariant, phantom_usage(line, obligation.node)
    why = stall(line, position, obligation, history.features)
    released = rule.released.get(why.ended) if why.ended else None
    return released or rule.invariant, why.cause


def _deadlines(history: History) -> list[tuple[int, Waited]]:
    """The waits that ran out. Of several with no step between them, the last says it all."""
    steps, found = 0, {}
    for position, entry in enumerate(history.entries):
        steps += isinstance(entry, Stepped)
        if isinstance(entry, Waited) and entry.expired:
            found[steps] = position, entry
    return list(found.values())


def _unmet(history: History, id: str) -> Iterator[Result]:
    """The obligations under one invariant that outlasted a deadline."""
    for position, waited in _deadlines(history):
        try:
            owed = decide_obligations(timeline(history), position, history.features)
        except UndecidedError as error:
            yield Unknown(position, str(error))
            continue
        for obligation in owed:
            under, cause = attribute(history, position, obligation)
            if under == id:
                pod, node = obligation.pod, obligation.node
                if obligation.preempts:
                    expected = f"preempts: it fits on {node} without the lower priorities"
                else:
                    expected = f"is bound: it fits on {node}"
                observed = f"{pod.name} is still pending after {waited.seconds:.1f} s"
                yield Violation(
                    position, cause, f"{pod.name} {expected}", observed, timed=True, pod=pod.uid
                )


def _successes(history: History, probes: bool) -> Iterator[tuple[int, str | None, str]]:
    """The position, UID and node of each accepted bind, of probes or of the other pods."""
    line = timeline(history)
    probed = next((at for at, _ in history.each(Probed)), line.now)
    for bind in line.exchanges(Bind):
        if bind.applied and (bind.position > probed) == probes:
            yield bind.answered, line.uid_of(bind), bind.call.node


@invariant(
    "fits-gets-bound",
    area="scheduling",
    promised_by="Kubernetes docs, Scheduling Framework: a pod that was unschedulable is tried "
    "again when a change in the cluster may have made it schedulable.",
    causes="`BLOCKER/CHANGE`, such as `resources/pod-deleted`. BLOCKER kept the pod off the node "
    "at its last attempt: a constraint, `resources`, `pod-count` or `gate` (for a new node, those "
    "of the other nodes, joined by `+`). CHANGE lifted it. For a nominee that was in the way and "
    "changed, `nomination/CHANGE/BLOCKER`. Otherwise `after-failed-bind`, or `never-blocked`.",
)
def fits_gets_bound(history: History) -> Iterator[Result]:
    """Once faults stop, a pod that fits is bound (one whose bind failed: with `retries-binds`)."""
    yield from (Held(position) for position, _, _ in _successes(history, probes=False))
    yield from _unmet(history, "fits-gets-bound")


@invariant(
    "no-phantom-usage",
    area="scheduling",
    promised_by="Kubernetes docs, Resource Management for Pods and Containers: a node's usage is "
    "the sum of the requests of the pods that are on it.",
    causes="The first of these that happened: `after-failed-bind`, `after-restart`, "
    "`after-relist`, `after-node-returned`, `after-nomination`, `after-pod-finished`, "
    "`after-pod-deleted`. Otherwise `unexplained`.",
)
def no_phantom_usage(history: History) -> Iterator[Result]:
    """With no other pod pending, a probe pod of exactly the free size, pinned to its node and
    unable to preempt, is bound.
    """
    yield from (Held(position) for position, _, _ in _successes(history, probes=True))
    yield from _unmet(history, "no-phantom-usage")


@invariant(
    "preemptor-progresses",
    area="preemption",
    promised_by="Kubernetes docs, Pod Priority and Preemption: if removing lower-priority pods "
    "from a node lets a pending pod be scheduled there, they are evicted.",
    causes="As for `fits-gets-bound`, with the lower priorities left out of account. "
    "Also `after-failed-removal` and `after-failed-victim-mark`.",
    machines=("scheduler", "preemption"),
    needs=(Feature.PREEMPTION,),
)
def preemptor_progresses(history: History) -> Iterator[Result]:
    """A pod that may preempt, and fits on a node once its lower-priority pods are gone, counting
    nominations, is bound.
    """
    yield from (
        Held(each.answered) for each in timeline(history).exchanges(Removal) if each.applied
    )
    yield from _unmet(history, "preemptor-progresses")


@invariant(
    "nomination-released",
    area="preemption",
    promised_by="Kubernetes docs, Pod Priority and Preemption: nominatedNodeName tracks the room "
    "reserved for a pending pod, so the reservation ends with the nomination.",
    causes="`nomination/CHANGE/BLOCKER`: `nominee-deleted`, `nominee-bound` (to another node) or "
    "`nomination-withdrawn`, and how the nominee was in the way. `nomination/void` if it is kept "
    "although the nominee can no longer go to that node.",
    needs=(Feature.PREEMPTION, Feature.NOMINATION),
)
def nomination_released(history: History) -> Iterator[Result]:
    """A nomination that is void holds no room."""
    line = timeline(history)
    binds = [*_successes(history, probes=False), *_successes(history, probes=True)]
    for write in line.exchanges(StatusWrite):
        nominee, node = line.uid_of(write), write.call.nominates
        users = [(at, uid) for at, uid, where in binds if where == node and at > write.position]
        if users and all(uid != nominee for _, uid in users):
            yield Held(users[-1][0])
    yield from _unmet(history, "nomination-released")
