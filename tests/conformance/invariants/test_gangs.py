"""The invariants of gangs, on written histories."""

from dataclasses import replace

import pytest

from conformance.history.calls import Bind
from conformance.history.entries import Ended, Probed
from reference_impl import capped
from reference_impl.objects import Container
from strategies.features import Feature
from strategies.steps import DeleteGang, DeletePod, SetGang, SetPhase
from tests.conformance.invariants.written import Script


def gang(*without, members="ab", minimum=2, cpu="1", **traits):
    script = Script(*without).node().do(SetGang("g", minimum, **traits))
    for name in members:
        script.pod(name, cpu, gang="g", priority=traits.get("priority", 0))
    return script


def test_no_member_is_bound_while_too_few_exist():
    assert gang().bind("a").holds("gang-needs-quorum")
    script = gang(members="a").bind("a")
    assert script.failure == ("gang-needs-quorum", "too-few-members")
    assert not script.violation.timed


def test_no_member_is_bound_while_there_is_no_room_for_the_rest():
    assert gang(cpu="3").bind("a").failure == ("gang-needs-quorum", "no-room")
    assert gang(cpu="3").node("n2").bind("a").holds("gang-needs-quorum")


def test_each_role_needs_its_own_minimum():
    def started(second):
        script = gang(members="", roles={"chief": 1, "worker": 1})
        return script.pod("a", gang="g", role="worker").pod("b", gang="g", role=second).bind("a")

    assert started("chief").holds("gang-needs-quorum")
    assert started("worker").failure == ("gang-needs-quorum", "too-few-members")


def test_a_gang_may_be_bound_against_its_old_minimum_while_its_watch_lags():
    """volcano#6010"""
    assert gang().lag("gangs").do(SetGang("g", 3)).bind("a").bind("b").holds("gang-needs-quorum")
    assert gang().do(SetGang("g", 3)).bind("a").failure[0] == "gang-needs-quorum"


def test_a_member_that_is_deleted_between_two_binds_breaks_nothing():
    script = gang(members="abc", minimum=3).bind("a").hurried(DeletePod("c")).bind("b")
    assert script.holds("gang-needs-quorum")


def test_a_new_quorum_is_asked_only_of_those_that_promise_it():
    def replaced(*without):
        script = gang(*without).bind("a").bind("b").do(DeletePod("a"), DeletePod("b"))
        return script.pod("c", gang="g").bind("c").failure

    assert replaced() == ("gang-needs-quorum", "too-few-members")
    assert replaced(Feature.GANG_REQUORUM) is None


def test_members_that_were_gone_before_a_pod_came_make_no_quorum_with_it():
    script = gang()
    script.pace = 0.001
    script.bind("a").bind("b").do(DeletePod("a"), DeletePod("b")).pod("c", gang="g").bind("c")
    assert script.failure == ("gang-needs-quorum", "too-few-members")


def test_a_search_over_members_that_reaches_its_cap_is_unknown(monkeypatch):
    script = gang(members="abc", minimum=3, cpu="2").bind("a")
    monkeypatch.setattr(capped, "MOST_TRIES", 1)
    assert script.unknown("gang-needs-quorum")


def test_a_gang_that_fits_is_owed_its_binds():
    assert gang().expire().failure == ("gang-fits-gets-bound", "after-create-pod")
    assert gang().bind("a").bind("b").expire().holds("gang-fits-gets-bound")
    assert gang(cpu="3").expire().failure is None
    assert gang(members="a").expire().failure is None


def test_unlike_members_are_owed_binds_only_where_that_is_promised():
    def stuck(*without):
        return gang(*without, members="a").pod("b", "2", gang="g").expire().failure

    assert stuck()[0] == "gang-fits-gets-bound"
    assert stuck(Feature.GANG_UNLIKE_MEMBERS) is None


@pytest.mark.parametrize(("roles", "owed"), [("xy", True), ("xx", False)])
def test_unlike_members_are_owed_binds_only_in_different_roles(roles, owed):
    script = Script().node().do(SetGang("g", 2, roles={r: roles.count(r) for r in roles}))
    script.pod("a", "1", gang="g", role=roles[0]).pod("b", "2", gang="g", role=roles[1])
    assert bool(script.expire().failure) == owed


@pytest.mark.parametrize(("held", "members"), [("1", 1), ("500m", 0)])
def test_a_placeholder_keeps_room_for_one_member_of_its_size_on_a_node_that_fills(held, members):
    script = Script(Feature.GANG_REQUORUM).node().do(SetGang("g", 1)).pod("a", gang="g")
    holder = replace(script.world.pod("a"), name="holder", uid="holder", placeholder=True)
    holder = replace(holder, spec=replace(holder.spec, containers=(Container({"cpu": held}),)))
    script.become(script.world.with_pods([holder])).barrier().bind("holder")
    script.pod("b", gang="g").pod("other", "4", on="n1", foreign=True).do(DeletePod("holder"))
    for name in "ab"[:members]:
        assert script.bind(name).holds("no-overcommit")
    assert script.bind("ab"[members]).failure[0] == "no-overcommit"


def test_a_gang_that_is_begun_is_completed():
    def failed(*without):
        return gang(*without).bind("a").bind("b", "n1", 403, outcome="refuse")

    assert failed().expire().failure == ("gang-completes", "after-failed-bind")
    assert failed().bind("b").expire().holds("gang-completes")
    assert failed(Feature.RETRIES_BINDS).expire().failure is None


def test_a_bind_in_flight_is_not_owed_again():
    assert gang().bind("a").hold(Bind("b", "n1")).expire().failure is None


def test_a_succeeded_member_counts_only_where_that_is_promised():
    def stuck(*without):
        script = gang(*without).bind("a").bind("b").do(SetPhase("a", "Succeeded"), DeletePod("b"))
        return script.pod("c", gang="g").expire().failure

    assert stuck()[0] == "gang-completes"
    assert stuck(Feature.GANG_COUNTS_SUCCEEDED) is None


def test_a_waiting_gang_keeps_others_waiting_unless_it_is_to_hold_nothing():
    def stuck(*without):
        return gang(*without, members="a", cpu="3").pod("other", "2").expire().failure

    assert stuck()[0] == "fits-gets-bound"
    assert stuck(Feature.GANGS_HOLD_NOTHING, Feature.GANG_TIMEOUT) is None


def test_a_deleted_gang_leaves_no_room_taken():
    def probed():
        return gang(members="a").do(DeletePod("a"), DeleteGang("g")).record(Probed()).pod("p", "4")

    assert probed().expire().failure[0] == "gang-leaves-nothing"
    assert probed().bind("p").holds("gang-leaves-nothing")


def test_a_gang_takes_a_victim_only_if_its_quorum_then_fits():
    def preempted(cpu):
        script = gang(members="", priority=9).pod("low", "4", on="n1")
        return script.pod("a", cpu, gang="g", priority=9).pod("b", cpu, gang="g", priority=9)

    assert preempted("2").remove("low").holds("gang-preempts-whole")
    assert preempted("3").remove("low").failure == ("gang-preempts-whole", "no-room")


def test_victims_leave_a_gang_its_quorum_or_nothing():
    def preempted(minimum, *victims):
        script = gang(Feature.MINIMAL_VICTIMS, minimum=minimum, cpu="2").bind("a").bind("b")
        return script.pod("high", "2", priority=9).remove(*victims)

    assert preempted(1, "a").holds("gang-victims-whole")
    assert preempted(2, "a", "b").holds("gang-victims-whole")
    assert preempted(2, "a").failure == ("gang-victims-whole", "below-quorum")


def test_a_stranded_gang_is_torn_down_where_that_is_promised():
    def stranded(*without):
        return gang(*without).bind("a").bind("b").do(DeletePod("b")).record(Ended())

    assert stranded().expire().failure == ("gang-torn-down", "at-the-end")
    assert stranded().remove("a").expire().holds("gang-torn-down")
    assert stranded(Feature.GANG_TEARDOWN).expire().failure is None


def outranking(*without, cpu="2", low=-1):
    script = Script(*without).node().pod("low", "4", on="n1", priority=low)
    script.do(SetGang("g", 2))
    return script.pod("a", cpu, gang="g").pod("b", cpu, gang="g")


def test_a_gang_is_owed_the_room_of_lower_priorities_only_if_that_is_promised():
    assert outranking().expire().failure == ("gang-fits-gets-bound", "after-create-pod")
    assert outranking(Feature.GANG_DISPLACES).expire().failure is None


def test_a_gang_is_owed_no_victim_that_is_its_equal_is_of_no_use_or_is_leaving():
    for script in (outranking(low=0), outranking(cpu="3"), outranking().remove("low")):
        assert script.expire().failure is None
