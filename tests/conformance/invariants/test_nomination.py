from conformance.history.calls import Bind, StatusWrite
from strategies.features import Feature
from strategies.steps import DeletePod, UpdateNode
from tests.conformance.invariants.written import Script

NOMINATE = StatusWrite("high", nominates="n1", unschedulable=True)


def nominated(*without, cpu="4"):
    script = Script(*without).node().pod("low", "2", on="n1").pod("high", cpu, priority=9)
    return script.remove("low").call(NOMINATE).barrier()


def test_a_lower_pod_may_not_take_the_nominees_room():
    script = nominated().pod("small").bind("small")
    assert script.failure == ("nomination-holds", "room-taken")
    assert script.violation.timed
    assert nominated(Feature.NOMINATION).pod("small").bind("small").failure is None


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
