from dataclasses import replace

import pytest

from conformance.history import History
from conformance.history.calls import Event, Removal
from conformance.history.component import Limited
from conformance.history.entries import Answered, Arrived, Stepped, Stored
from conformance.invariants.budgets import budgets_hold
from conformance.invariants.catalogue import judge
from conformance.invariants.invariant import Held, Violation
from reference_impl.objects import Budget, Pod, Selector
from strategies.features import Feature
from strategies.steps import SetBudget, SetPhase

FIRST = Pod("p1", "u1", labels={"app": "a"}, node="n1", phase="Running")
SECOND = replace(FIRST, name="p2", uid="u2")
ONE_MAY_GO = Budget("b1", Selector({"app": "a"}), allowed=1)


def outcomes(second=SECOND, between=(), status=200):
    """One run that removes p1, and then tries p2."""
    entries = [
        Stored("budgets", 1, budget=ONE_MAY_GO),
        Stored("pods", 2, pod=FIRST),
        Stored("pods", 3, pod=second),
        Limited(),
        Arrived(1, Removal("p1")),
        Answered(1, 200, applied=True),
        *between,
        Arrived(2, Removal("p2")),
        Answered(2, status, applied=status == 200),
    ]
    return [type(each) for each in budgets_hold.check(History(entries, "evictor"))]


def test_a_refused_eviction_passes():
    assert outcomes(status=429) == [Held, Held]


def test_a_removal_past_the_budget_fails():
    assert outcomes() == [Held, Violation]


@pytest.mark.parametrize(
    "changes",
    [
        {"second": replace(SECOND, phase="Pending")},
        {"second": replace(SECOND, terminating=True)},
        {"second": replace(SECOND, namespace="other")},
        {"between": [Stepped(SetPhase("p2", "Succeeded"))]},
        {"between": [Stepped(SetBudget("b1", ONE_MAY_GO.selector, allowed=1))]},
    ],
    ids=["not-running", "terminating", "not-covered", "finished-meanwhile", "budget-refilled"],
)
def test_a_removal_that_the_budget_does_not_guard_passes(changes):
    assert Violation not in outcomes(**changes)


@pytest.mark.parametrize(
    ("status", "broken"), [(200, "budgets-hold"), (429, "event-after-success")]
)
def test_an_early_event_hides_nothing_that_follows_it(status, broken):
    entries = [
        Stored("budgets", 1, budget=replace(ONE_MAY_GO, allowed=0)),
        Stored("pods", 2, pod=FIRST),
        Limited(),
        Arrived(1, Event("p1", "Evict", means="evicted")),
        Arrived(2, Removal("p1")),
        Answered(2, status, applied=status == 200),
    ]
    result = judge(History(entries, "evictor", frozenset(Feature)))
    assert result.failure.invariant == broken
    assert "budgets-hold" in result.exercised
