from dataclasses import replace

import pytest

from conformance.history import History
from conformance.history.component import (
    Acknowledged,
    Assumed,
    CacheSeen,
    Charges,
    Forgot,
    Informed,
    Modified,
)
from conformance.history.entries import Restarted, Stored
from conformance.invariants.cache import INVARIANTS
from conformance.invariants.invariant import Held, Violation
from reference_impl.objects import Container, Node, Pod, PodSpec

P = Pod("p", "u1", PodSpec((Container({"cpu": "1"}),)))
BOUND = P.on("a")
RUNNING = replace(BOUND, phase="Running")
TOUCHED = replace(P, labels={"touched": "yes"})
NAMESAKE = replace(P, uid="u2")
A, B = Node("a", uid="n1"), Node("b", uid="n2")


def stored(thing, deleted=False):
    if isinstance(thing, Pod):
        return Stored("pods", 1, pod=thing, deleted=deleted)
    return Stored("nodes", 1, node=thing, deleted=deleted)


def told(change, thing, via="watch"):
    return Informed(change, **{"pod" if isinstance(thing, Pod) else "node": thing}, via=via)


def both(change, thing):
    return [stored(thing, change == "delete"), told(change, thing)]


def seen(**nodes):
    """Nodes a and b, unless given as None, each with its UIDs and the total that goes with them."""
    listed = {"a": "", "b": "", **nodes}.items()
    uids = {name: tuple(text.split()) for name, text in listed if text is not None}
    return CacheSeen(
        {name: Charges(each, {"cpu": 1000 * len(each)}) for name, each in uids.items()}
    )


START = [*both("add", A), *both("add", B), *both("add", P)]
ASSUMED = [*START, Assumed("u1", "a")]
FORGOTTEN = [*ASSUMED, Forgot("u1")]
SEEN_BOUND = [*ASSUMED, *both("update", BOUND)]
SEEN_RUNNING = [*ASSUMED, *both("update", RUNNING)]
LOST = [*ASSUMED, stored(BOUND), Acknowledged("u1"), stored(BOUND, deleted=True)]


def outcomes(entries, kind):
    history = History(list(entries), machine="cache")
    return [
        (each.id, getattr(outcome, "cause", None))
        for each in INVARIANTS
        for outcome in each.check(history)
        if isinstance(outcome, kind)
    ]


@pytest.mark.parametrize(
    ("invariant", "entries"),
    [
        ("input-untouched", [*START, seen()]),
        ("counted-once", [*ASSUMED, seen(a="u1")]),
        ("counted-once", [*SEEN_RUNNING, seen(a="u1")]),
        ("update-keeps-assumption", [*ASSUMED, *both("update", TOUCHED), seen(a="u1")]),
        ("forget-reverts", [*FORGOTTEN, *both("update", TOUCHED), seen()]),
        ("forget-spares-bound", [*SEEN_RUNNING, Forgot("u1"), seen(a="u1")]),
        ("matches-apiserver", [*SEEN_BOUND, *both("delete", BOUND), seen()]),
    ],
)
def test_a_correct_cache_exercises(invariant, entries):
    assert outcomes(entries, Violation) == []
    assert (invariant, None) in outcomes(entries, Held)


def test_an_empty_cache_exercises_nothing():
    assert outcomes([*both("add", A), *both("add", B), seen()], Held | Violation) == []


FINISHED = replace(BOUND, phase="Failed")
RECOVERED = [*SEEN_BOUND, Restarted(), *(told("add", each, "list") for each in (A, B, BOUND))]
WRONG = {
    ("input-untouched", "assume"): [
        *ASSUMED,
        replace(seen(a="u1"), modified=(Modified("p", "spec.nodeName"),)),
    ],
    ("update-keeps-assumption", "update"): [*ASSUMED, *both("update", TOUCHED), seen()],
    ("update-keeps-assumption", "resync"): [*ASSUMED, told("update", P, "resync"), seen()],
    ("forget-reverts", "kept"): [*FORGOTTEN, seen(a="u1")],
    ("forget-reverts", "put-back/pod-update"): [*FORGOTTEN, *both("update", TOUCHED), seen(a="u1")],
    ("forget-reverts", "kept/node-returned"): [
        *(*ASSUMED, *both("delete", A), *both("add", A), Forgot("u1"), seen(a="u1"))
    ],
    ("forget-spares-bound", "released"): [*SEEN_RUNNING, Forgot("u1"), seen()],
    ("counted-once", "twice/pod-update"): [*RECOVERED, *both("update", RUNNING), seen(a="u1 u1")],
    ("counted-once", "twice/assume"): [*ASSUMED, Assumed("u1", "b"), seen(a="u1", b="u1")],
    ("counted-once", "missing/assume"): [*ASSUMED, seen()],
    ("counted-once", "missing/pod-add"): [*RECOVERED, seen()],
    ("counted-once", "missing/node-add"): [
        *SEEN_BOUND,
        *both("delete", A),
        *both("add", A),
        seen(),
    ],
    ("counted-once", "wrong-node/pod-update"): [*ASSUMED, *both("update", P.on("b")), seen(a="u1")],
    ("counted-once", "unknown-pod/pod-add"): [*START, seen(a="p")],
    ("counted-once", "wrong-total/forget"): [
        *FORGOTTEN,
        CacheSeen({"a": Charges((), {"cpu": -1000}), "b": Charges()}),
    ],
    ("matches-apiserver", "node-kept"): [*START, *both("delete", B), seen()],
    ("matches-apiserver", "node-missing"): [*START, seen(b=None)],
    ("matches-apiserver", "pod-kept/finished"): [
        *SEEN_BOUND,
        *both("update", FINISHED),
        seen(a="u1"),
    ],
    ("matches-apiserver", "pod-kept/deleted"): [*LOST, told("delete", P, "relist"), seen(a="u1")],
    ("matches-apiserver", "pod-kept/replaced"): [*LOST, *both("update", NAMESAKE), seen(a="u1")],
}


@pytest.mark.parametrize("expected", WRONG, ids=" ".join)
def test_a_wrong_state_breaks_one_invariant(expected):
    assert outcomes(WRONG[expected], Violation) == [expected]


EITHER = {
    "a second assume is refused or moves the pod": ([*ASSUMED, Assumed("u1", "b")], "b"),
    "an assumption lasts until the pod runs": ([*SEEN_BOUND, Forgot("u1")], None),
    "a resync need not mend that": (
        [*SEEN_BOUND, Forgot("u1"), told("update", BOUND, "resync")],
        None,
    ),
    "a forget reads the bind before the informer": ([*ASSUMED, stored(BOUND), Forgot("u1")], None),
    "a forget reads the deletion before the informer": (
        [*SEEN_RUNNING, stored(RUNNING, deleted=True), Forgot("u1")],
        None,
    ),
    "a deleted pod waits for its forget": ([*ASSUMED, *both("delete", P)], None),
    "so does one that is being deleted": (
        [*ASSUMED, *both("update", replace(P, terminating=True))],
        None,
    ),
    "an assumption goes with its node": ([*ASSUMED, *both("delete", A), *both("add", A)], None),
}


@pytest.mark.parametrize("race", EITHER)
def test_correct_caches_may_differ(race):
    entries, other = EITHER[race]
    assert outcomes([*entries, seen(a="u1")], Violation) == []
    assert outcomes([*entries, seen(**{other: "u1"} if other else {})], Violation) == []


@pytest.mark.parametrize(
    "entries",
    [
        [*SEEN_BOUND, Forgot("u1"), *both("update", RUNNING), seen()],
        [*ASSUMED, *both("delete", P), Forgot("u1"), seen(a="u1")],
        [*ASSUMED, Assumed("u1", "b"), seen()],
    ],
)
def test_the_choice_ends(entries):
    assert len(outcomes(entries, Violation)) == 1


def test_an_event_that_has_not_been_delivered_is_not_held_against_the_cache():
    entries = [*SEEN_BOUND, stored(BOUND, deleted=True), stored(B, deleted=True), seen(a="u1")]
    assert outcomes(entries, Violation) == []
    assert ("matches-apiserver", None) not in outcomes(entries, Held)


def test_a_pod_on_a_node_that_is_gone_need_not_show():
    assert outcomes([*SEEN_BOUND, *both("delete", A), seen(a=None)], Violation) == []
