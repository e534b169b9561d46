"""A write that could not be read is unknown, and so is whatever it might explain."""

import pytest

from conformance.history.calls import Event, Undecoded
from conformance.history.timeline import timeline
from conformance.history.undecoded import UNDECODED
from conformance.invariants.models.obligations import obligations
from reference_impl.objects import HOSTNAME, PodTerm, Selector
from strategies.steps import DeletePod
from tests.conformance.invariants.written import Script

WEB = {"app": "web"}
POD = "/api/v1/namespaces/default/pods/a"
BIND = Undecoded("POST", f"{POD}/binding", "a")
STATUS = Undecoded("PATCH", f"{POD}/status", "a")
REMOVAL = Undecoded("DELETE", POD, "a")
EVENT = Undecoded("POST", "/api/v1/namespaces/default/events")


@pytest.mark.parametrize(
    ("call", "invariant"),
    [
        (BIND, "no-overcommit"),
        (STATUS, "victim-status-intact"),
        (REMOVAL, "victims-allowed"),
        (EVENT, "event-after-success"),
        (BIND, "writes-are-valid"),
    ],
)
@pytest.mark.parametrize("status", [200, 415])
def test_it_is_neither_right_nor_wrong(call, invariant, status):
    script = Script().node().pod("a").call(call, status)
    assert script.unknown(invariant) == [UNDECODED]
    assert not script.holds(invariant)


@pytest.mark.parametrize("call", [BIND, STATUS])
def test_it_makes_no_pod_look_stuck(call):
    script = Script().node().pod("a", "3").hold(call).pod("b", "3").expire()
    line = timeline(script.history)
    assert obligations(line, line.now, script.history.features) == []
    assert script.unknown("fits-gets-bound") == [UNDECODED]


def test_it_excuses_no_stuck_pod_once_its_own_is_gone():
    script = Script().node().pod("a").call(BIND, 415).do(DeletePod("a")).pod("b")
    assert script.expire().failure == ("fits-gets-bound", "never-blocked")


def test_it_makes_no_later_bind_look_wrong():
    script = Script().node().pod("a", labels=WEB).hold(BIND)
    script.pod("b", affinity=(PodTerm(HOSTNAME, Selector(WEB)),)).bind("b")
    assert script.unknown("constraints-hold") == [UNDECODED] * 2


def test_it_makes_no_event_look_early():
    script = Script().node().pod("a", on="n1").call(REMOVAL)
    script.call(Event("a", "Preempted", means="evicted"))
    assert script.unknown("event-after-success") == [UNDECODED] * 2


def test_it_excuses_no_earlier_bind_and_an_event_excuses_none():
    def overcommitted(script):
        return script.node().pod("b", "5").bind("b")

    assert overcommitted(Script()).pod("a").call(BIND).failure[0] == "no-overcommit"
    assert overcommitted(Script().call(EVENT)).failure[0] == "no-overcommit"
