import pytest

from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Restarted
from strategies.features import Feature
from strategies.steps import DeletePod, UpdateNode
from tests.conformance.invariants.written import Script

REPORT = StatusWrite("high", unschedulable=True)
NOMINATE = StatusWrite("high", nominates="n1", unschedulable=True)


def crowded(*without, cpu="4"):
    script = Script(*without).node().pod("low", "2", on="n1")
    return script.pod("high", cpu, priority=9).call(REPORT)


def nominated(*without, cpu="4"):
    return crowded(*without, cpu=cpu).remove("low").call(NOMINATE).barrier()


def test_a_preemptor_has_to_be_nominated():
    assert nominated().holds("preemptor-is-nominated")
    script = crowded().remove("low").barrier()
    assert script.failure == ("preemptor-is-nominated", "never-nominated")
    assert script.violation.timed
    assert crowded(Feature.NOMINATION).remove("low").barrier().failure is None


def test_a_nomination_counts_before_the_removal_and_if_it_fails():
    assert crowded().call(NOMINATE).remove("low").barrier().holds("preemptor-is-nominated")
    assert crowded().remove("low").call(NOMINATE, 500).barrier().holds("preemptor-is-nominated")


def test_race_the_nomination_may_be_on_its_way():
    script = crowded().remove("low")
    assert script.failure is None
    script.pace = 0.01
    assert script.barrier().failure is None


def test_race_a_fault_has_kept_the_nomination_back():
    assert crowded().remove("low").record(Restarted()).barrier().failure is None
    assert crowded().hold(Removal("low")).barrier().failure is None
    assert crowded().hold(REPORT).remove("low").barrier().failure is None


def test_race_the_preemptor_needs_no_nomination_any_more():
    assert crowded().remove("low").hurried(DeletePod("high")).barrier().failure is None
    script = crowded().remove("low").hurried(DeletePod("low")).bind("high")
    assert script.barrier().failure is None


def test_a_lower_pod_may_not_take_the_nominees_room():
    script = nominated().pod("small").bind("small")
    assert script.failure == ("nomination-holds", "room-taken")
    assert script.violation.timed
    assert nominated(Feature.NOMINATION).pod("small").bind("small").failure is None


def test_nor_that_of_a_nominee_whose_name_has_been_used_before():
    script = Script().node().pod("high").bind("high").do(DeletePod("high")).pod("low", "2", on="n1")
    script = script.pod("high", "4", priority=9).call(REPORT).remove("low").call(NOMINATE).barrier()
    assert script.pod("small").bind("small").failure == ("nomination-holds", "room-taken")


def test_nor_that_of_a_nominee_which_is_soon_bound_there():
    script = nominated().pod("small").bind("small")
    script.pace = 0.01
    script = script.do(DeletePod("low"), DeletePod("small")).bind("high")
    assert script.failure == ("nomination-holds", "room-taken")


@pytest.mark.parametrize("write", [REPORT, NOMINATE])
def test_nor_that_of_a_nominee_whose_status_met_a_conflict(write):
    before = crowded().remove("low").call(write, 409).call(NOMINATE).barrier()
    for script in (before, nominated().call(write, 409)):
        assert script.pod("small").bind("small").failure == ("nomination-holds", "room-taken")


def test_race_the_subject_has_failed_to_withdraw_the_nomination_or_to_bind_the_nominee():
    withdrawn = nominated().call(StatusWrite("high", nominates=""), 500)
    forgotten = nominated().do(DeletePod("low")).bind("high", "n1", 500)
    for script in (withdrawn, forgotten):
        assert script.pod("small").bind("small").failure is None


def test_it_may_take_what_the_nominee_leaves_or_another_node():
    assert nominated(cpu="3").pod("small").bind("small").holds("nomination-holds")
    assert nominated().node("n2").pod("small").bind("small", "n2").holds("nomination-holds")


def test_a_pod_that_is_not_lower_may_take_it():
    assert nominated().pod("equal", priority=9).bind("equal").failure is None


def test_a_nomination_that_can_no_longer_help_keeps_nothing():
    script = nominated().do(UpdateNode("n1", allocatable={"cpu": "3"}))
    assert script.pod("small").bind("small").failure is None


def test_race_the_nomination_is_being_withdrawn():
    script = nominated().hold(StatusWrite("high", nominates=""))
    assert script.pod("small").bind("small").failure is None


def test_race_the_nominee_is_on_its_way_to_another_node():
    script = nominated().node("n2").hold(Bind("high", "n2"))
    assert script.pod("small").bind("small").failure is None


def test_race_the_nominee_has_just_gone():
    assert nominated().pod("small").hurried(DeletePod("high")).bind("small").failure is None
