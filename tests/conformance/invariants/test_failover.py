"""What a standby and a new leader may do, on written histories."""

from conformance.history.calls import Bind, Event
from conformance.history.entries import Died, Restarted
from conformance.history.entry import STANDBY
from strategies.features import Feature
from strategies.steps import StartStandby, StopLeader
from tests.conformance.invariants.written import Script


def pair(*without):
    return Script(*without).node().do(StartStandby())


def test_a_standby_writes_nothing_but_events():
    assert pair().pod("a").bind("a").holds("standby-writes-nothing")
    assert pair().pod("a").hold(Event("a", "Seen"), False, STANDBY).failure is None
    script = pair().pod("a").hold(Bind("a", "n1"), False, STANDBY)
    assert script.failure == ("standby-writes-nothing", "never-led")


def test_an_exit_under_leader_election_has_to_recur():
    script = pair().record(Died(1))
    assert (script.failure, script.violation.timed) == (("stays-alive", "exited"), True)


def test_a_deposed_leaders_last_write_may_still_arrive():
    def late(seconds):
        script = pair().pod("a").hurried(StopLeader("failed-renewals")).record(Restarted(True))
        script.pace = seconds
        return script.hold(Bind("a", "n1"), False, STANDBY).failure

    assert late(0.01) is None
    assert late(5) == ("standby-writes-nothing", "lost-lease")


def test_a_new_leader_owes_a_bind_to_a_pod_that_fits():
    script = pair().hurried(StopLeader()).record(Restarted(True)).pod("a").expire()
    assert script.failure[0] == "fits-gets-bound"


def test_a_new_leader_may_be_behind_unless_a_fresh_takeover_is_promised():
    def overcommit(*without):
        script = pair(*without).pod("a", "3").pod("b", "3")
        behind = {"pods": script.history.entries[-1].versions["pods"]}
        script.bind("a").hurried(StopLeader()).record(Restarted(True, behind))
        return script.bind("b").failure

    assert overcommit()[0] == "no-overcommit"
    assert overcommit(Feature.FRESH_TAKEOVER) is None
