import pytest

from reference_impl.objects import (
    Budget,
    HostPort,
    Requirement,
    Selector,
    Taint,
    Toleration,
    World,
)
from tests.reference_impl.builders import node, pod


@pytest.mark.parametrize(
    ("operator", "values", "matched"),
    [
        ("In", ("5", "x"), ["5", "x"]),
        ("NotIn", ("5",), [None, "", "7", "x", "1_0"]),
        ("Exists", (), ["", "5", "7", "x", "1_0"]),
        ("DoesNotExist", (), [None]),
        ("Gt", ("5",), ["7"]),
        ("Lt", ("7",), ["5"]),
    ],
)
def test_requirement(operator, values, matched):
    requirement = Requirement("k", operator, values)
    assert matched == [
        value
        for value in (None, "", "5", "7", "x", "1_0")
        if requirement.matches({} if value is None else {"k": value})
    ]


def test_a_selector_needs_all_of_its_parts():
    selector = Selector({"a": "1"}, (Requirement("b", "Exists"),))
    assert selector.matches({"a": "1", "b": "2", "c": "3"})
    assert not selector.matches({"a": "1"})
    assert not selector.matches({"a": "2", "b": "2"})
    assert Selector().matches({})


@pytest.mark.parametrize(
    ("toleration", "tolerates"),
    [
        (Toleration("k", "v", "NoSchedule"), True),
        (Toleration("k", "v"), True),
        (Toleration("k", exists=True), True),
        (Toleration(exists=True), True),
        (Toleration("k"), False),
        (Toleration("k", "v", "NoExecute"), False),
        (Toleration("other", exists=True), False),
    ],
)
def test_toleration(toleration, tolerates):
    assert toleration.tolerates(Taint("k", "v", "NoSchedule")) == tolerates


@pytest.mark.parametrize(
    ("other", "conflicts"),
    [
        (HostPort(80, ip="10.0.0.1"), True),
        (HostPort(80), True),
        (HostPort(80, ip="0.0.0.0"), True),
        (HostPort(80, ip="10.0.0.2"), False),
        (HostPort(80, "UDP"), False),
        (HostPort(81), False),
    ],
)
def test_host_ports_conflict_either_way_round(other, conflicts):
    one = HostPort(80, ip="10.0.0.1")
    assert one.conflicts(other) == other.conflicts(one) == conflicts


@pytest.mark.parametrize(
    ("traits", "charged", "waiting"),
    [
        ({}, False, True),
        ({"gates": ("g",)}, False, False),
        ({"terminating": True}, False, False),
        ({"node": "n"}, True, False),
        ({"node": "n", "terminating": True}, True, False),
        ({"node": "n", "phase": "Unknown"}, True, False),
        ({"node": "n", "phase": "Succeeded"}, False, False),
        ({"node": "n", "phase": "Failed"}, False, False),
    ],
)
def test_when_a_pod_takes_room_and_when_it_waits(traits, charged, waiting):
    subject = pod("a", **traits)
    assert (subject.charged, subject.waiting) == (charged, waiting)


def test_a_budget_covers_selected_pods_of_its_namespace():
    budget = Budget("b", Selector({"app": "x"}))
    assert budget.covers(pod("a", labels={"app": "x"}))
    assert not budget.covers(pod("a", labels={"app": "y"}))
    assert not budget.covers(pod("a", labels={"app": "x"}, namespace="other"))
    assert not Budget("b", None).covers(pod("a", labels={"app": "x"}))


def test_a_world_tells_pods_apart_by_uid():
    first, second = pod("a", uid="1"), pod("a", uid="2")
    world = World(pods=(first,)).with_pods([second, first.on("n")])
    assert world.pods == (first.on("n"), second)
    assert world.without([first]).pods == (second,)


def test_a_pod_whose_node_is_gone_is_charged_but_in_no_topology():
    here, orphan = pod("here", node="n"), pod("orphan", node="gone")
    world = World((node("n"),), (here, orphan))
    assert world.placed == ((here, node("n")),)
    assert world.pods_on("gone") == [orphan]
