from dataclasses import replace

import pytest

from conformance.history import History
from conformance.history.calls import Event, Removal, StatusWrite
from conformance.history.component import (
    EvictCalled,
    EvictorSeen,
    EvictReturned,
    Limited,
    ShutDown,
    ShutdownCalled,
)
from conformance.history.entries import Answered, Arrived, Restarted, Stepped, Stored, Waited
from conformance.invariants.eviction import INVARIANTS
from conformance.invariants.invariant import Held, Violation
from reference_impl.objects import Pod
from strategies.features import Feature
from strategies.steps import Release, UpdateNode

P, Q = Pod("p", "u1", node="a"), Pod("q", "u2", node="a")
R = Pod("r", "u3", node="b", namespace="other")
PODS = [Stored("pods", 1, pod=pod) for pod in (P, Q, R)]
ASKED = EvictCalled(P, "100% full")
SENT, HELD = Arrived(1, Removal("p")), Arrived(1, Removal("p"), held=True)
OK, FAILED, HUNG_UP = Answered(1, 201, True), Answered(1, 500, False), Answered(1, 0, False)
LOST = Answered(1, 500, True, "apply-then-fail")
EVICTED = Arrived(9, Event("p", "Evicted", "why: 100% full", "evicted"))
REPORTED = Arrived(9, Event("p", "Failed", "", "eviction-failed"))
RETURNED, RAISED = EvictReturned("p"), EvictReturned("p", "500")
STEP = Stepped(UpdateNode("a"))
ONE = EvictorSeen(("u1",), {"a": 1}, {"default": 1}, 1)
STUCK = EvictorSeen(releasing=("u1",))
CUT_OFF = [ASKED, HELD, ShutdownCalled(), HUNG_UP, RETURNED, ShutDown()]


def evicted(*pods, status=201):
    return [
        entry
        for id, pod in enumerate(pods, 10)
        for entry in (Arrived(id, Removal(pod.name)), Answered(id, status, True))
    ]


def outcomes(machine, entries, kind):
    history = History([*PODS, Limited(), *entries], machine, frozenset(Feature))
    return [
        (each.id, getattr(outcome, "cause", None))
        for each in INVARIANTS
        if each.applies(machine, history.features)
        for outcome in each.check(history)
        if isinstance(outcome, kind)
    ]


@pytest.mark.parametrize(
    ("invariant", "machine", "entries"),
    [
        ("event-after-success", "eviction", [ASKED, SENT, OK, EVICTED, RETURNED, ONE]),
        ("event-after-success", "scheduler", [SENT, OK, EVICTED]),
        ("reason-is-verbatim", "eviction", [ASKED, SENT, OK, EVICTED]),
        ("failure-is-reported", "eviction", [ASKED, SENT, FAILED, RAISED]),
        ("failure-is-reported", "eviction", [ASKED, SENT, FAILED, REPORTED, RETURNED]),
        ("failure-is-reported", "scheduler", [SENT, FAILED, REPORTED]),
        ("failed-eviction-rolls-back", "eviction", [ASKED, SENT, FAILED, RAISED, EvictorSeen()]),
        ("failed-eviction-rolls-back", "eviction", [*CUT_OFF, EvictorSeen()]),
        ("no-calls-after-shutdown", "eviction", CUT_OFF),
        ("no-calls-after-shutdown", "eviction", [ShutdownCalled(), ShutDown(), ASKED, RAISED]),
        ("limits-hold", "evictor", [Limited(1, 1, 2), *evicted(P, R)]),
    ],
)
def test_a_correct_evictor_exercises(invariant, machine, entries):
    assert outcomes(machine, entries, Violation) == []
    assert (invariant, None) in outcomes(machine, entries, Held)


def test_a_failed_removal_needs_no_report_if_another_worked_meanwhile():
    assert outcomes("scheduler", [SENT, *evicted(P), FAILED, Waited(1, at=1)], Violation) == []


WRONG = {
    ("event-after-success", "not-made", "scheduler"): [EVICTED, SENT, OK],
    ("event-after-success", "pending", "scheduler"): [
        *(HELD, EVICTED, Stepped(Release("removal")), OK)
    ],
    ("event-after-success", "not-made/then-failed", "scheduler"): [EVICTED, SENT, FAILED],
    ("event-after-success", "pending/then-failed", "scheduler"): [SENT, EVICTED, FAILED],
    ("event-after-success", "failed", "evictor"): [SENT, FAILED, EVICTED],
    ("failure-is-reported", "error", "eviction"): [ASKED, SENT, FAILED, RETURNED],
    ("failure-is-reported", "refused", "eviction"): [
        *(ASKED, SENT, Answered(1, 429, False), RETURNED)
    ],
    ("failure-is-reported", "error", "scheduler"): [SENT, FAILED, Waited(1, at=1)],
    ("failed-eviction-rolls-back", "failed", "eviction"): [ASKED, SENT, FAILED, RAISED, STUCK],
    ("failed-eviction-rolls-back", "abandoned", "eviction"): [*CUT_OFF, STUCK],
    ("failed-eviction-rolls-back", "declined", "eviction"): [ASKED, RAISED, STUCK],
    ("no-calls-after-shutdown", "in-flight", "eviction"): [
        *(ASKED, HELD, ShutdownCalled(), ShutDown(), OK)
    ],
    ("no-calls-after-shutdown", "new-call", "eviction"): [ShutDown(), ASKED, SENT, OK],
    ("reason-is-verbatim", "percent", "eviction"): [
        *(ASKED, SENT, OK, Arrived(9, Event("p", "Evicted", "100%!f(MISSING)ull", "evicted")))
    ],
    ("limits-hold", "exceeded/node", "evictor"): [Limited(per_node=1), *evicted(P, R, Q)],
    ("limits-hold", "exceeded/namespace", "evictor"): [Limited(per_namespace=1), *evicted(P, Q)],
    ("limits-hold", "exceeded/total", "eviction"): [Limited(total=0), ASKED, SENT, OK],
    ("limits-hold", "counter/total", "eviction"): [
        *(ASKED, SENT, FAILED, RAISED, EvictorSeen(total=1))
    ],
    ("limits-hold", "counter/node", "eviction"): [
        *(ASKED, SENT, OK, RETURNED, replace(ONE, per_node={}))
    ],
}


@pytest.mark.parametrize("expected", WRONG, ids=" ".join)
def test_a_wrong_history_breaks_one_invariant(expected):
    assert outcomes(expected[2], WRONG[expected], Violation) == [expected[:2]]


RACES = {
    "the watch shows the removal before the answer": ("scheduler", [SENT, EVICTED, STEP, OK]),
    "and so for one just released": (
        "scheduler",
        [HELD, Stepped(Release("removal")), EVICTED, STEP, OK],
    ),
    "the pod was gone already": ("scheduler", [SENT, Answered(1, 404, False), EVICTED]),
    "the mark found it gone": (
        "scheduler",
        [Arrived(1, StatusWrite("p", marks_victim=True)), Answered(1, 404, False), EVICTED],
    ),
    "the report has had no time": ("scheduler", [SENT, FAILED, Waited(0.1, at=0.1)]),
    "the report was lost in a restart": ("scheduler", [SENT, FAILED, Restarted(at=1)]),
    "a prompt second try worked": ("scheduler", [SENT, FAILED, *evicted(P), Waited(1, at=1)]),
    "a one-shot evictor exits before its events": ("evictor", [SENT, FAILED, Waited(1, at=1)]),
    "the client tried again": ("eviction", [ASKED, SENT, FAILED, *evicted(P), RETURNED, ONE]),
    "an answer was lost, and the pod is releasing": (
        "eviction",
        [ASKED, SENT, LOST, RAISED, STUCK],
    ),
    "someone else deleted the pod": (
        "eviction",
        [ASKED, SENT, FAILED, RAISED, Stored("pods", 2, replace(P, terminating=True)), STUCK],
    ),
    "a call was in the socket at shutdown": (
        "eviction",
        [ASKED, ShutdownCalled(), RAISED, ShutDown(), SENT, OK, EvictorSeen()],
    ),
    "the answer beat the shutdown": (
        "eviction",
        [ASKED, SENT, ShutdownCalled(), OK, RETURNED, ONE],
    ),
    "a new evictor follows a shutdown": ("eviction", [ShutDown(), Limited(), ASKED, SENT, OK]),
    "a call of the evictor before arrives late": (
        "eviction",
        [ASKED, ShutdownCalled(), RAISED, ShutDown(), Limited(total=0), SENT, OK, EvictorSeen()],
    ),
    "lost answers are not counted": ("evictor", [Limited(total=1), *evicted(P, Q, status=500)]),
    "a pod counts once": ("evictor", [Limited(total=1), *evicted(P, P)]),
    "each run counts afresh": (
        "evictor",
        [Limited(total=1), SENT, OK, Limited(total=1), *evicted(Q)],
    ),
}


@pytest.mark.parametrize("race", RACES)
def test_a_legitimate_race_passes(race):
    assert outcomes(*RACES[race], Violation) == []


@pytest.mark.parametrize("guard", [None, "u1"])
def test_a_removal_justifies_no_event_about_a_later_pod_of_its_name(guard):
    def events_about(uid):
        successor = [STEP, Stored("pods", 2, replace(P, uid="u9"))]
        event = Arrived(9, Event("p", "Evicted", "", "evicted", uid))
        entries = [Arrived(1, Removal("p", guard)), OK, *successor, event]
        return outcomes("scheduler", entries, Violation)

    assert events_about("u1") == []
    assert events_about("u9") == [("event-after-success", "not-made")]


def test_a_call_long_after_shutdown_is_no_race():
    entries = [*CUT_OFF, Arrived(2, Removal("p"), at=1)]
    assert outcomes("eviction", entries, Violation) == [("no-calls-after-shutdown", "new-call")]
