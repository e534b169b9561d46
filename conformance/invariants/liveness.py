"""What must happen once faults stop: the liveness half of scheduling and preemption."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Removal, StatusWrite
from conformance.history.timeline import timeline
from conformance.invariants.invariant import Held, Result, invariant
from conformance.invariants.models.deadlines import successes, unmet
from strategies.features import Feature


@invariant(
    "fits-gets-bound",
    area="scheduling",
    promised_by="Kubernetes docs, Scheduling Framework: a pod that was unschedulable is tried "
    "again when a change in the cluster may have made it schedulable.",
    causes="`BLOCKER/CHANGE`, such as `resources/pod-deleted`. BLOCKER kept the pod off the node "
    "at its last attempt: a constraint, `resources`, `pod-count` or `gate` (for a new node, those "
    "of the other nodes, joined by `+`). CHANGE lifted it. For a nominee that was in the way and "
    "changed, `nomination/CHANGE/BLOCKER`. A pod that was born while the watch of pods was delayed "
    "may have met any pod that was there during the delay. Otherwise `after-failed-bind`, or "
    "`never-blocked`.",
)
def fits_gets_bound(history: History) -> Iterator[Result]:
    """Once faults stop, a pod that fits is bound (one whose bind failed: with `retries-binds`)."""
    yield from (Held(position) for position, _, _ in successes(history, probes=False))
    yield from unmet(history, "fits-gets-bound")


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
    yield from (Held(position) for position, _, _ in successes(history, probes=True))
    yield from unmet(history, "no-phantom-usage")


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
    yield from unmet(history, "preemptor-progresses")


@invariant(
    "nomination-released",
    area="preemption",
    promised_by="Kubernetes docs, Pod Priority and Preemption: nominatedNodeName tracks the room "
    "reserved for a pending pod, so the reservation ends with the nomination.",
    causes="`nomination/CHANGE/BLOCKER`: `nominee-deleted`, `nominee-bound` (to another node) or "
    "`nomination-withdrawn`, and how the nominee was in the way. A nominee that is terminating "
    "counts as deleted, also for a pod that comes later. `nomination/void` if it is kept "
    "although the nominee can no longer go to that node.",
    needs=(Feature.PREEMPTION, Feature.NOMINATION),
)
def nomination_released(history: History) -> Iterator[Result]:
    """A nomination that is void holds no room."""
    line = timeline(history)
    binds = [*successes(history, probes=False), *successes(history, probes=True)]
    for write in line.exchanges(StatusWrite):
        nominee, node = line.uid_of(write), write.call.nominates
        users = [(at, uid) for at, uid, where in binds if where == node and at > write.position]
        if users and all(uid != nominee for _, uid in users):
            yield Held(users[-1][0])
    yield from unmet(history, "nomination-released")
