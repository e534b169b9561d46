"""What must happen once faults stop: the liveness half of scheduling and preemption."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Probed, Relisted, Stepped, Stored, Waited
from conformance.history.timeline import Timeline, timeline
from conformance.invariants import causes
from conformance.invariants.invariant import Held, Result, Violation, invariant
from conformance.invariants.models.obligations import PROBE_FITS, Obligation, obligations
from strategies.features import Feature
from strategies.steps import PlacePod

_STUCK = (
    "`BLOCKER/CHANGE`: what kept the pod off the node at its last attempt (a constraint of "
    "`constraints-hold`, `resources`, `pod-count`, `nomination` or `gate`; for a new node, those "
    "of the other nodes, joined by `+`), and what lifted that (`pod-deleted`, `pod-finished`, "
    "`pod-terminating`, `pod-relabelled`, `pod-resized`, `pod-bound`, `bind-failed`, "
    "`nominee-resized`, `nominee-relabelled`, `node-added`, "
    "`node-deleted`, `node-relabelled`, `node-resized`, `taints-changed`, `cordon-changed`, "
    "`own-labels-changed`, `own-tolerations-changed`, `own-requests-changed`, `gate-lifted`). "
    "Between the two may stand "
    "a form of the constraint: `first-of-group` (it attracts only itself), `namespace-selector`, "
    "`several-terms` or `node-policy` (its spread honours its node affinity). "
    "Otherwise `pod-bound-elsewhere` (another client bound an assumed pod that was in the way), "
    "`assumed-pod-relabelled`, `assumed-pod-resized`, "
    "`assumed-pod-lost-in-relist` (one that was in the way ended within "
    "a relist), `after-failed-bind`, `after-failed-removal`, `after-failed-victim-mark`, "
    "`victim-already-gone` (its last attempt chose a victim that had just gone or finished), "
    "`never-blocked/room-taken` (it is a nominee, and another pod has taken its victims' room), "
    f"`never-blocked`, `{causes.DELETED_WHILE_ASSUMED}` or "
    f"(without `retries-binds`) `{causes.DROPPED}` if "
    f"counting such a pod explains it; {causes.PECULIAR}."
)


def attribute(history: History, position: int, obligation: Obligation) -> tuple[str, str]:
    """The invariant that is broken, and the cause, if an obligation is not met."""
    line, rule = timeline(history), obligation.rule
    if rule is PROBE_FITS:
        return rule.invariant, causes.reused_name(line, position) or _phantom(line, obligation.node)
    why = causes.stuck(line, position, obligation, history.features)
    released = rule.released.get(why.ended) if why.ended else None
    return released or rule.invariant, why.cause


def _phantom(line: Timeline, node: str) -> str:
    """The likeliest origin of usage that is not there."""
    stored = [entry for entry in line.entries if isinstance(entry, Stored)]
    binds = [each for each in line.own(Bind, line.now) if each.call.node == node]
    pods = [each for each in stored if each.pod and node in (each.pod.node, each.pod.nominated)]
    steps = [entry.step for entry in line.entries if isinstance(entry, Stepped)]
    origins = {
        "after-bind-by-another": any(isinstance(step, PlacePod) for step in steps),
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


def _unmet(history: History, id: str) -> Iterator[Violation]:
    for position, waited in history.each(Waited):
        if not waited.expired:
            continue
        for obligation in obligations(timeline(history), position, history.features):
            under, cause = attribute(history, position, obligation)
            if under == id:
                name, node = obligation.pod.name, obligation.node
                if obligation.preempts:
                    expected = f"{name} preempts: it fits on {node} without the lower priorities"
                else:
                    expected = f"{name} is bound: it fits on {node}"
                observed = f"{name} is still pending after {waited.seconds:.1f} s"
                yield Violation(position, cause, expected, observed, timed=True)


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
    causes=_STUCK,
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
    causes="The first of these that happened: `after-bind-by-another` (client), "
    "`after-failed-bind`, `after-restart`, "
    "`after-relist`, `after-node-returned`, `after-nomination`, `after-pod-finished`, "
    f"`after-pod-deleted`; else `unexplained`; {causes.REUSED}.",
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
    "`behind-victims/BLOCKER/CHANGE` if, with them there, another kind of blocker came first.",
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
    "`nomination-withdrawn`, and how the nominee was in the way; `nomination/unwritten/CHANGE` "
    "if the write of the nomination had failed; `nomination/void/BLOCKER` if it is kept although "
    "the nominee can no longer go to that node, with what the nominee had preempted for.",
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
