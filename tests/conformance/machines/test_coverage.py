"""What an example is said to have covered, on written histories."""

import pytest

from conformance.history.calls import Bind, StatusWrite
from conformance.history.entries import Probed
from conformance.machines.coverage import scheduler
from reference_impl.objects import HOSTNAME, PodTerm, Selector
from strategies.features import Feature
from strategies.steps import (
    DelayWatch,
    ResumeWatch,
    SetBudget,
    SetPhase,
    StartStandby,
    StopLeader,
    UpdatePod,
)
from tests.conformance.invariants.written import Script

AVOIDS = (PodTerm(HOSTNAME, Selector({"app": "a"})),)


@pytest.mark.parametrize(
    ("outcome", "status", "pause", "reported", "forgot"),
    [
        ("refuse", 403, 0.01, False, True),
        ("fail", 500, 0.01, False, False),
        ("fail", 500, 1.0, False, True),
        ("fail", 500, 0.01, True, True),
        ("throttle", 429, 1.0, False, False),
        ("throttle", 429, 1.0, True, True),
    ],
)
def test_a_failure_that_the_client_resent_is_no_forget(outcome, status, pause, reported, forgot):
    script = Script().node().pod("p").bind("p", "n1", status, outcome=outcome)
    script.pace = pause
    if reported:
        script.call(StatusWrite("p"))
    script.bind("p").record(Probed()).pod("probe", "3").bind("probe")
    found = scheduler(script.history)
    assert "bind-fail" in found.actions
    assert ("forget" in found.actions) == forgot
    assert (Feature.RETRIES_BINDS in found.features) == forgot


def test_an_update_counts_whether_or_not_the_pod_is_assumed():
    script = Script().node().pod("p")
    assert scheduler(script.do(UpdatePod("p")).history).actions == {"update"}
    script.hold(Bind("p", "n1")).do(UpdatePod("p"))
    assert scheduler(script.history).actions == {"assume", "update", "update-while-assumed"}


def features(script):
    return {each.value for each in scheduler(script.history).features}


def test_a_constraint_is_used_by_a_pod_that_the_subject_is_to_place():
    assert features(Script().node().pod("p").bind("p")) == set()
    assert features(Script().node().pod("p", on="n1", anti_affinity=AVOIDS)) == set()
    assert features(Script().node().pod("p", anti_affinity=AVOIDS)) == {"pod-affinity"}
    assert features(Script(Feature.POD_AFFINITY).node().pod("p", anti_affinity=AVOIDS)) == set()


def test_the_features_of_preemption_are_used_by_what_the_subject_does():
    def running():
        return Script().node().pod("low", on="n1").do(SetPhase("low"))

    assert features(running().remove("low")) == {"preemption"}
    budgeted = running().do(SetBudget("b", Selector()))
    assert features(budgeted) == set()
    assert features(budgeted.remove("low")) == {"preemption", "disruption-budgets"}
    assert "preempts-any-pod" in features(Script().node().pod("low", on="n1").remove("low"))
    nominated = running().pod("p").call(StatusWrite("p", "n1", unschedulable=True))
    assert features(nominated) == {"nomination", "reports-unschedulable"}


def test_working_while_held_takes_a_second_bind():
    script = Script().node().pod("p").pod("q").hold(Bind("p", "n1"))
    assert features(script) == set()
    assert features(script.bind("q")) == {"works-while-held"}


def test_a_takeover_tests_freshness_only_while_the_standbys_watch_is_late():
    def used(*steps):
        return Feature.FRESH_TAKEOVER in scheduler(Script().node().do(*steps).history).features

    late = DelayWatch("pods", standby=True)
    assert used(StartStandby(), late, StopLeader())
    assert not used(StartStandby(), StopLeader())
    assert not used(StartStandby(), late, ResumeWatch("pods"), StopLeader())
