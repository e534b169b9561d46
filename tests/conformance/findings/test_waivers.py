from datetime import date

import pytest

from conformance.findings.facts import facts
from conformance.findings.waivers import Waivers
from conformance.history.calls import StatusWrite
from conformance.invariants.catalogue import judge
from conformance.targets.loading import read_target
from conformance.targets.model import KnownIssue, Waiver
from reference_impl.objects import HOSTNAME, Selector, Spread
from strategies.steps import DeleteNode
from tests.conformance.invariants.written import Script

TODAY, YESTERDAY = date(2030, 1, 31), date(2030, 1, 30)
FAILURE = judge(Script().node().pod("a", "3", on="n1").pod("b", "3").bind("b").history).failure


def entry(kind=Waiver, invariant="no-overcommit", cause="resources", **more):
    return kind(invariant=invariant, cause=cause, reason="accepted", **more)


def statuses(**waivers):
    matches = Waivers(today=TODAY, **waivers).matches(FAILURE, facts(FAILURE))
    return [each.status for each in matches]


@pytest.mark.parametrize(
    ("changes", "matches"),
    [
        ({}, True),
        ({"cause": "resources/bound-pod"}, True),
        ({"cause": "resource"}, False),
        ({"cause": "bound-pod"}, False),
        ({"cause": "resources/bound-pod/more"}, False),
        ({"invariant": "constraints-hold"}, False),
    ],
)
def test_an_entry_names_a_cause_and_what_it_is_split_into(changes, matches):
    assert statuses(waivers=[entry(**changes)]) == ["waived"] * matches
    assert statuses(known_issues=[entry(KnownIssue, **changes)]) == ["known"] * matches


def test_strict_fails_known_issues_but_not_waivers():
    entries = {"known_issues": [entry(KnownIssue)], "waivers": [entry()]}
    assert statuses(strict=True, **entries) == ["waived", "fail"]


@pytest.mark.parametrize(("key", "kind"), [("waivers", Waiver), ("known_issues", KnownIssue)])
def test_an_entry_holds_through_its_last_day(key, kind):
    assert statuses(**{key: [entry(kind, expires=TODAY)]}) != ["fail"]
    assert statuses(**{key: [entry(kind, expires=YESTERDAY)]}) == ["fail"]


@pytest.mark.parametrize("cause", ["*", "/", "no-such-cause", "resources/", "resources/*"])
def test_a_cause_that_no_finding_can_have_gets_a_warning(cause):
    [warning] = Waivers(waivers=[entry(cause=cause)]).warnings()
    assert f"({cause}) can never match" in warning


@pytest.mark.parametrize(
    ("release", "listed"),
    [("1.30.3", False), ("1.34.0", True), ("1.36.9", True), ("1.37.0", False)],
)
def test_a_known_issue_counts_only_for_the_releases_that_have_it(release, listed):
    issues = Waivers.of(read_target(f"kube-scheduler@{release}")).known_issues
    assert any(each.trace.endswith("negative-namespace-selector.json") for each in issues) == listed


@pytest.mark.parametrize("woken", [False, True])
def test_the_race_at_a_nodes_deletion_does_not_excuse_a_wake_up_that_never_came(woken):
    labels, parked = {"app": "a"}, StatusWrite("b", unschedulable=True)
    script = Script().node().node("n2", "500m").pod("a", on="n1", labels=labels)
    script.pod("b", labels=labels, spread=(Spread(HOSTNAME, Selector(labels)),)).call(parked)
    script.do(DeleteNode("n2"))
    failure = judge((script.call(parked) if woken else script).expire().history).failure
    assert failure.key == ("fits-gets-bound", "spread/node-deleted")
    matches = Waivers.of(read_target("kube-scheduler")).matches(failure, facts(failure))
    assert len(matches) == woken
