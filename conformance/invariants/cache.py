"""What a scheduler's cache guarantees. Only its state is judged, never its errors."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.component import Forgot, Informed
from conformance.invariants.invariant import Held, Result, Violation, invariant
from conformance.invariants.models.cache_model import NOWHERE, Expected, Snapshot, snapshots
from reference_impl.constraints.requests import quantity, usage

_CACHE = ("cache",)
_CALLS = "`assume`, `forget`, or `pod-` or `node-` and then `add`, `update` or `delete`"


@invariant(
    "input-untouched",
    area="cache",
    machines=_CACHE,
    promised_by="client-go: the objects of a shared informer are read-only for its handlers.",
    causes=f"The call that did it: {_CALLS}.",
)
def input_untouched(history: History) -> Iterator[Result]:
    """Objects handed to the cache are not modified."""
    for snapshot in snapshots(history):
        for each in snapshot.seen.modified:
            changed = f"{each.field or 'a field'} of the informer's {each.name} has changed"
            yield Violation(snapshot.position, snapshot.after, "the cache changes a copy", changed)
        if snapshot.pods and not snapshot.seen.modified:
            yield Held(snapshot.position)


@invariant(
    "update-keeps-assumption",
    area="cache",
    machines=_CACHE,
    promised_by="kube-scheduler's cache: an assumed pod stays until it is added or forgotten.",
    causes="`update`, or `resync` if the update changed nothing.",
)
def update_keeps_assumption(history: History) -> Iterator[Result]:
    """An update without a node leaves an assumed pod in place."""
    for snapshot in snapshots(history):
        expected = _updated_while_assumed(snapshot)
        if expected and snapshot.missing(expected):
            cause = "resync" if getattr(snapshot.call, "via", "") == "resync" else "update"
            yield _wrong_place(snapshot, expected, cause)
        elif expected and snapshot.places(expected.pod.uid):
            yield Held(snapshot.position)


@invariant(
    "forget-reverts",
    area="cache",
    machines=_CACHE,
    promised_by="kube-scheduler's cache: ForgetPod removes an assumed pod. YUNIKORN-3355.",
    causes=(
        "`kept` by the forget itself, `kept/node-returned` if the pod's node was deleted and added "
        "again while it was assumed, or `put-back/` and the later call that did it."
    ),
)
def forget_reverts(history: History) -> Iterator[Result]:
    """A forgotten pod is on no node, and no later update puts it back."""
    for snapshot in snapshots(history):
        for expected in snapshot.pods.values():
            if expected.stage != "forgotten":
                continue
            if snapshot.misplaced(expected):
                kept = "kept/node-returned" if expected.orphaned else "kept"
                cause = kept if snapshot.after == "forget" else f"put-back/{snapshot.after}"
                yield _wrong_place(snapshot, expected, cause)
            elif expected.allowed == NOWHERE:
                yield Held(snapshot.position)


@invariant(
    "forget-spares-bound",
    area="cache",
    machines=_CACHE,
    promised_by="kube-scheduler's cache: only an assumed pod can be forgotten. YUNIKORN-3355.",
    causes="`released`.",
)
def forget_spares_bound(history: History) -> Iterator[Result]:
    """Forgetting a bound, running pod changes nothing."""
    for snapshot in snapshots(history):
        expected = _forgotten_while_bound(snapshot)
        if expected and snapshot.missing(expected):
            yield _wrong_place(snapshot, expected, "released")
        elif expected and expected.allowed <= set(snapshot.shown):
            yield Held(snapshot.position)


@invariant(
    "counted-once",
    area="cache",
    machines=_CACHE,
    promised_by="A node's requested resources are the sum of its pods' requests. YUNIKORN-741.",
    causes=(
        "`twice`, `missing`, `wrong-node`, `unknown-pod` or `wrong-total`, then `/` and the call "
        f"after which it showed: {_CALLS}."
    ),
)
def counted_once(history: History) -> Iterator[Result]:
    """Each pod is charged once, on one node, through recovery and phase changes."""
    for snapshot in snapshots(history):
        wrong = next(_miscounted(snapshot), None)
        if wrong:
            yield wrong
        elif any(snapshot.seen.nodes[name].pods for name in snapshot.shown):
            yield Held(snapshot.position)


@invariant(
    "matches-apiserver",
    area="cache",
    machines=_CACHE,
    promised_by="client-go: an informer's handlers converge on the apiserver's state.",
    causes=(
        "`node-kept`, `node-missing`, or `pod-kept/` and how the pod ended: `finished`, `deleted`, "
        "or `replaced` by another of its name."
    ),
)
def matches_apiserver(history: History) -> Iterator[Result]:
    """With every event delivered and nothing assumed, each live node has the apiserver's assigned,
    unfinished pods and their total.

    A missing pod or a wrong total does not wait for that: counted-once reports it as it appears.
    """
    for snapshot in snapshots(history):
        if not snapshot.current or any(each.stage == "assumed" for each in snapshot.pods.values()):
            continue
        wrong = next(_leftovers(snapshot), None)
        if wrong:
            yield wrong
        elif snapshot.nodes and any(each.pod.node or each.ended for each in snapshot.pods.values()):
            yield Held(snapshot.position)


def _updated_while_assumed(snapshot: Snapshot) -> Expected | None:
    call = snapshot.call
    expected = snapshot.pods.get(call.pod.uid) if isinstance(call, Informed) and call.pod else None
    return expected if expected and expected.stage == "assumed" else None


def _forgotten_while_bound(snapshot: Snapshot) -> Expected | None:
    expected = snapshot.pods[snapshot.call.uid] if isinstance(snapshot.call, Forgot) else None
    return expected if expected and expected.stage == "bound" else None


def _miscounted(snapshot: Snapshot) -> Iterator[Violation]:
    judged_elsewhere = (_updated_while_assumed(snapshot), _forgotten_while_bound(snapshot))
    for expected in snapshot.pods.values():
        if len(snapshot.places(expected.pod.uid)) > 1:
            yield _wrong_place(snapshot, expected, f"twice/{snapshot.after}")
        elif snapshot.missing(expected) and expected not in judged_elsewhere:
            yield _wrong_place(snapshot, expected, f"missing/{snapshot.after}")
        elif snapshot.misplaced(expected) and expected.stage in ("waiting", "assumed", "bound"):
            yield _wrong_place(snapshot, expected, f"wrong-node/{snapshot.after}")
    for name in snapshot.shown:
        yield from _wrong_total(snapshot, name)


def _wrong_total(snapshot: Snapshot, node: str) -> Iterator[Violation]:
    charges = snapshot.seen.nodes[node]
    if strangers := [uid for uid in charges.pods if uid not in snapshot.pods]:
        expected = f"{node} has only pods that this cache was told of, each by its UID"
        cause = f"unknown-pod/{snapshot.after}"
        yield Violation(snapshot.position, cause, expected, f"{node} has {strangers[0]!r}")
        return
    pods = [snapshot.pods[uid].pod for uid in charges.pods]
    total = usage(pods)
    # Schedulers count pods in ways of their own, and the list of them has been checked.
    for resource in sorted((total.keys() | charges.requested.keys()) - {"pods"}):
        counted = charges.requested.get(resource, 0)
        if counted != total[resource]:
            names = ", ".join(pod.name for pod in pods) or "no pod"
            yield Violation(
                snapshot.position,
                f"wrong-total/{snapshot.after}",
                f"{node} has {resource} {quantity(resource, total[resource])} in use, by {names}",
                f"its total is {resource} {quantity(resource, counted)}",
            )


def _leftovers(snapshot: Snapshot) -> Iterator[Violation]:
    for name in sorted(snapshot.seen.nodes.keys() - snapshot.nodes):
        yield Violation(snapshot.position, "node-kept", f"{name} is gone", "the cache still has it")
    for name in sorted(snapshot.nodes - snapshot.seen.nodes.keys()):
        yield Violation(snapshot.position, "node-missing", f"{name} exists", "the cache lacks it")
    for expected in snapshot.pods.values():
        if expected.ended and snapshot.misplaced(expected):
            yield _wrong_place(snapshot, expected, f"pod-kept/{expected.stage}")


def _wrong_place(snapshot: Snapshot, expected: Expected, cause: str) -> Violation:
    pod = expected.pod
    allowed = " or ".join(sorted(place or "no node" for place in expected.allowed))
    places = " and to ".join(snapshot.places(pod.uid)) or "no node"
    return Violation(
        snapshot.position,
        cause,
        f"{pod.name}, which is {expected.stage}, is charged to {allowed}",
        f"{pod.name} is charged to {places}",
        pod=pod.uid,
    )


INVARIANTS = (
    input_untouched,
    update_keeps_assumption,
    forget_reverts,
    forget_spares_bound,
    counted_once,
    matches_apiserver,
)
