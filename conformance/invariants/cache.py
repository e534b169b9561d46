"""What a scheduler's cache guarantees. Only its state is judged, never its errors."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.component import Forgot, Informed
from conformance.invariants.cache_moments import NOWHERE, Expected, Moment, moments
from conformance.invariants.invariant import Held, Outcome, Violation, invariant
from reference_impl.requests import quantity, usage

_CACHE = ("cache",)
_CALLS = "`assume`, `forget`, or `pod-` or `node-` and then `add`, `update` or `delete`"


@invariant(
    "input-untouched",
    area="cache",
    machines=_CACHE,
    promised_by="client-go: the objects of a shared informer are read-only for its handlers.",
    causes=f"The call that did it: {_CALLS}.",
)
def input_untouched(history: History) -> Iterator[Outcome]:
    """Objects handed to the cache are not modified."""
    for moment in moments(history):
        for each in moment.seen.modified:
            changed = f"{each.field or 'a field'} of the informer's {each.name} has changed"
            yield Violation(moment.position, moment.after, "the cache changes a copy", changed)
        if moment.pods and not moment.seen.modified:
            yield Held(moment.position)


@invariant(
    "update-keeps-assumption",
    area="cache",
    machines=_CACHE,
    promised_by="kube-scheduler's cache: an assumed pod stays until it is added or forgotten.",
    causes="`update`, or `resync` if the update changed nothing.",
)
def update_keeps_assumption(history: History) -> Iterator[Outcome]:
    """An update without a node leaves an assumed pod in place."""
    for moment in moments(history):
        expected = _updated_while_assumed(moment)
        if expected and moment.missing(expected):
            cause = "resync" if getattr(moment.call, "via", "") == "resync" else "update"
            yield _wrong_place(moment, expected, cause)
        elif expected and moment.places(expected.pod.uid):
            yield Held(moment.position)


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
def forget_reverts(history: History) -> Iterator[Outcome]:
    """A forgotten pod is on no node, and no later update puts it back."""
    for moment in moments(history):
        for expected in moment.pods.values():
            if expected.stage != "forgotten":
                continue
            if moment.misplaced(expected):
                kept = "kept/node-returned" if expected.orphaned else "kept"
                cause = kept if moment.after == "forget" else f"put-back/{moment.after}"
                yield _wrong_place(moment, expected, cause)
            elif expected.allowed == NOWHERE:
                yield Held(moment.position)


@invariant(
    "forget-spares-bound",
    area="cache",
    machines=_CACHE,
    promised_by="kube-scheduler's cache: only an assumed pod can be forgotten. YUNIKORN-3355.",
    causes="`released`.",
)
def forget_spares_bound(history: History) -> Iterator[Outcome]:
    """Forgetting a bound, running pod changes nothing."""
    for moment in moments(history):
        expected = _forgotten_while_bound(moment)
        if expected and moment.missing(expected):
            yield _wrong_place(moment, expected, "released")
        elif expected and expected.allowed <= set(moment.shown):
            yield Held(moment.position)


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
def counted_once(history: History) -> Iterator[Outcome]:
    """Each pod is charged once, on one node, through recovery and phase changes."""
    for moment in moments(history):
        wrong = next(_miscounted(moment), None)
        if wrong:
            yield wrong
        elif any(moment.seen.nodes[name].pods for name in moment.shown):
            yield Held(moment.position)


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
def matches_apiserver(history: History) -> Iterator[Outcome]:
    """With every event delivered and nothing assumed, each live node has the apiserver's assigned,
    unfinished pods and their total.

    A missing pod or a wrong total does not wait for that: counted-once reports it as it appears.
    """
    for moment in moments(history):
        if not moment.current or any(each.stage == "assumed" for each in moment.pods.values()):
            continue
        wrong = next(_leftovers(moment), None)
        if wrong:
            yield wrong
        elif moment.nodes and any(each.pod.node or each.ended for each in moment.pods.values()):
            yield Held(moment.position)


def _updated_while_assumed(moment: Moment) -> Expected | None:
    call = moment.call
    expected = moment.pods.get(call.pod.uid) if isinstance(call, Informed) and call.pod else None
    return expected if expected and expected.stage == "assumed" else None


def _forgotten_while_bound(moment: Moment) -> Expected | None:
    expected = moment.pods[moment.call.uid] if isinstance(moment.call, Forgot) else None
    return expected if expected and expected.stage == "bound" else None


def _miscounted(moment: Moment) -> Iterator[Violation]:
    judged_elsewhere = (_updated_while_assumed(moment), _forgotten_while_bound(moment))
    for expected in moment.pods.values():
        if len(moment.places(expected.pod.uid)) > 1:
            yield _wrong_place(moment, expected, f"twice/{moment.after}")
        elif moment.missing(expected) and expected not in judged_elsewhere:
            yield _wrong_place(moment, expected, f"missing/{moment.after}")
        elif moment.misplaced(expected) and expected.stage in ("waiting", "assumed", "bound"):
            yield _wrong_place(moment, expected, f"wrong-node/{moment.after}")
    for name in moment.shown:
        yield from _wrong_total(moment, name)


def _wrong_total(moment: Moment, node: str) -> Iterator[Violation]:
    charges = moment.seen.nodes[node]
    if strangers := [uid for uid in charges.pods if uid not in moment.pods]:
        expected = f"{node} has only pods that this cache was told of, each by its UID"
        cause = f"unknown-pod/{moment.after}"
        yield Violation(moment.position, cause, expected, f"{node} has {strangers[0]!r}")
        return
    pods = [moment.pods[uid].pod for uid in charges.pods]
    total = usage(pods)
    # Schedulers count pods in ways of their own, and the list of them has been checked.
    for resource in sorted((total.keys() | charges.requested.keys()) - {"pods"}):
        counted = charges.requested.get(resource, 0)
        if counted != total[resource]:
            names = ", ".join(pod.name for pod in pods) or "no pod"
            yield Violation(
                moment.position,
                f"wrong-total/{moment.after}",
                f"{node} has {resource} {quantity(resource, total[resource])} in use, by {names}",
                f"its total is {resource} {quantity(resource, counted)}",
            )


def _leftovers(moment: Moment) -> Iterator[Violation]:
    for name in sorted(moment.seen.nodes.keys() - moment.nodes):
        yield Violation(moment.position, "node-kept", f"{name} is gone", "the cache still has it")
    for name in sorted(moment.nodes - moment.seen.nodes.keys()):
        yield Violation(moment.position, "node-missing", f"{name} exists", "the cache lacks it")
    for expected in moment.pods.values():
        if expected.ended and moment.misplaced(expected):
            yield _wrong_place(moment, expected, f"pod-kept/{expected.stage}")


def _wrong_place(moment: Moment, expected: Expected, cause: str) -> Violation:
    pod = expected.pod
    allowed = " or ".join(sorted(place or "no node" for place in expected.allowed))
    places = " and to ".join(moment.places(pod.uid)) or "no node"
    return Violation(
        moment.position,
        cause,
        f"{pod.name}, which is {expected.stage}, is charged to {allowed}",
        f"{pod.name} is charged to {places}",
    )


INVARIANTS = (
    input_untouched,
    update_keeps_assumption,
    forget_reverts,
    forget_spares_bound,
    counted_once,
    matches_apiserver,
)
