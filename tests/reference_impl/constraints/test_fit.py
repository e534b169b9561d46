"""Each case is a sentence of the Kubernetes API reference, or a branch of kube-scheduler."""

from dataclasses import replace

import pytest

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.taints import CORDON_TAINT
from reference_impl.objects import (
    HOSTNAME,
    ZONE,
    Container,
    HostPort,
    Namespace,
    NodeTerm,
    PodTerm,
    Requirement,
    Selector,
    Spread,
    Taint,
    Toleration,
    World,
)
from tests.reference_impl.builders import catches, node, pod

WEB = {"app": "web"}
NEAR_WEB = PodTerm(ZONE, Selector(WEB))
SPREAD = Spread(ZONE, Selector(WEB))
ZONES = (node("a1", zone="a"), node("a2", zone="a"), node("b1", zone="b"), node("bare"))


def allowed(subject, *others, nodes=ZONES, fit=FIT, **world):
    return [each.name for each in fit.nodes_for(subject, World(nodes, others, **world))]


def obstacles(subject, place, *others):
    found = FIT.obstacles_with_nominees(subject, place, World((place,), others))
    return [(each.blocker, each.disputed) for each in found]


def test_an_exact_fit_fits_and_a_millicore_more_does_not():
    other = pod("other", 3, node="n")
    assert obstacles(pod("p", 1), node("n"), other) == []
    larger = pod("p", containers=(Container({"cpu": "1001m"}),))
    assert obstacles(larger, node("n"), other) == [(Blocker.RESOURCES, False)]


def test_terminating_pods_take_room_and_finished_pods_do_not():
    assert obstacles(pod("p"), node("n"), pod("o", 4, node="n", terminating=True))
    assert not obstacles(pod("p"), node("n"), pod("o", 4, node="n", phase="Failed"))


def test_a_node_has_none_of_a_resource_that_it_does_not_list():
    wanting = pod("p", containers=(Container({"example.com/gpu": "1"}),))
    assert obstacles(wanting, node("n")) == [(Blocker.RESOURCES, False)]


def test_overcommitment_in_a_resource_that_the_pod_does_not_want_is_disputed():
    found = obstacles(pod("p", 0), node("n"), pod("o", 5, node="n"))
    assert found == [(Blocker.RESOURCES, True)]


@catches("ignores-pod-count")
def test_a_node_takes_only_so_many_pods(parts):
    full = (node("n", pods=1),)
    assert not allowed(pod("p"), pod("o", node="n"), nodes=full, fit=parts.fit())


@catches("ignores-overhead")
def test_overhead_takes_room(parts):
    assert not allowed(pod("p", 4, overhead={"cpu": "1m"}), fit=parts.fit())


@catches("sidecar-counts-twice")
def test_a_sidecar_counts_once(parts):
    sidecar = Container({"cpu": "3"}, sidecar=True)
    assert allowed(pod("p", 1, init_containers=(sidecar,)), fit=parts.fit())


@catches("ignores-sidecar-ports")
def test_sidecars_hold_host_ports_and_init_containers_do_not(parts):
    init = Container(host_ports=(HostPort(80),))
    subject = pod("p", containers=(init,))
    holder = pod("o", node="a1", init_containers=(replace(init, sidecar=True),))
    past = pod("past", node="a2", init_containers=(init,))
    assert allowed(subject, holder, past, fit=parts.fit()) == ["a2", "b1", "bare"]


@pytest.mark.parametrize(
    ("effect", "blocks"), [("NoSchedule", True), ("NoExecute", True), ("PreferNoSchedule", False)]
)
def test_taints(effect, blocks):
    tainted = node("n", taints=(Taint("k", effect=effect),))
    assert bool(obstacles(pod("p"), tainted)) == blocks
    assert not obstacles(pod("p", tolerations=(Toleration("k"),)), tainted)


def test_a_cordon_is_disputed_only_for_a_pod_that_tolerates_it():
    cordoned = node("n", cordoned=True)
    assert obstacles(pod("p"), cordoned) == [(Blocker.CORDON, False)]
    tolerant = pod("p", tolerations=(Toleration(CORDON_TAINT.key, exists=True),))
    assert obstacles(tolerant, cordoned) == [(Blocker.CORDON, True)]


def in_zone(zone):
    return (Requirement(ZONE, "In", (zone,)),)


@catches("node-terms-all-required")
def test_one_node_term_is_enough(parts):
    subject = pod("p", node_affinity=(NodeTerm(in_zone("a")), NodeTerm(in_zone("b"))))
    assert allowed(subject, fit=parts.fit()) == ["a1", "a2", "b1"]


def test_a_node_term_needs_its_expressions_and_its_fields():
    term = NodeTerm(in_zone("a"), (Requirement("metadata.name", "NotIn", ("a1",)),))
    assert allowed(pod("p", node_affinity=(term,))) == ["a2"]
    assert allowed(pod("p", node_affinity=(NodeTerm(),))) == []


def test_the_node_selector_and_the_node_affinity_both_hold():
    subject = pod("p", node_selector={HOSTNAME: "b1"}, node_affinity=(NodeTerm(in_zone("a")),))
    assert allowed(subject) == []
    assert allowed(pod("p", node_selector={ZONE: "b"})) == ["b1"]


def test_a_preference_is_no_constraint():
    assert len(allowed(pod("p", preferred_nodes=(NodeTerm(in_zone("a")),)))) == len(ZONES)


def test_pod_affinity_follows_the_topology():
    web = pod("web", node="a1", labels=WEB)
    assert allowed(pod("p", affinity=(NEAR_WEB,)), web) == ["a1", "a2"]
    assert allowed(pod("p", affinity=(NEAR_WEB,))) == []


def test_the_first_pod_of_a_group_may_go_anywhere_in_the_topology():
    first = pod("p", labels=WEB, affinity=(NEAR_WEB,))
    assert allowed(first) == ["a1", "a2", "b1"]
    assert allowed(first, pod("web", node="bare", labels=WEB)) == ["a1", "a2", "b1"]
    assert allowed(first, pod("web", node="b1", labels=WEB)) == ["b1"]


def test_terms_met_by_different_pods_are_disputed():
    subject = pod("p", affinity=(NEAR_WEB, PodTerm(ZONE, Selector({"app": "db"}))))
    others = pod("web", node="n", labels=WEB), pod("db", node="n", labels={"app": "db"})
    assert obstacles(subject, node("n", zone="a"), *others) == [(Blocker.POD_AFFINITY, True)]


@pytest.mark.parametrize(
    ("scope", "reaches"),
    [
        ({}, False),
        ({"namespaces": ("other",)}, True),
        ({"namespace_selector": Selector()}, True),
        ({"namespace_selector": Selector({"team": "b"})}, True),
        ({"namespace_selector": Selector({"team": "c"})}, False),
        ({"namespace_selector": Selector({"team": "c"}), "namespaces": ("other",)}, True),
        ({"namespaces": ("other",), "selector": None}, False),
    ],
)
def test_which_namespaces_a_term_reaches(scope, reaches):
    subject = pod("p", anti_affinity=(replace(NEAR_WEB, **scope),))
    web = pod("web", node="a1", labels=WEB, namespace="other")
    assert (
        "a2" not in allowed(subject, web, others=(Namespace("other", {"team": "b"}),))
    ) == reaches


@catches("one-way-anti-affinity")
def test_anti_affinity_holds_both_ways(parts):
    web, loner = pod("web", labels=WEB), pod("loner", anti_affinity=(NEAR_WEB,))
    assert allowed(loner, web.on("a1"), fit=parts.fit()) == ["b1", "bare"]
    assert allowed(web, loner.on("a1"), fit=parts.fit()) == ["b1", "bare"]


@pytest.mark.parametrize(
    ("rule", "traits", "nodes"),
    [
        ({}, {}, ["b1"]),
        ({"max_skew": 2}, {}, ["a1", "a2", "b1"]),
        ({"hard": False}, {}, ["a1", "a2", "b1", "bare"]),
        ({"selector": None}, {}, ["a1", "a2", "b1"]),
        ({}, {"labels": {}}, ["a1", "a2", "b1"]),
        ({}, {"namespace": "other"}, ["a1", "a2", "b1"]),
        ({"match_label_keys": ("v",)}, {"labels": {**WEB, "v": "2"}}, ["a1", "a2", "b1"]),
        ({"match_label_keys": ("v",)}, {}, ["b1"]),
        ({}, {"node_selector": {ZONE: "a"}}, ["a1", "a2"]),
        ({"honor_affinity": False}, {"node_selector": {ZONE: "a"}}, []),
        ({"min_domains": 2}, {"node_selector": {ZONE: "a"}}, []),
    ],
)
def test_spread_with_one_pod_in_zone_a(rule, traits, nodes):
    subject = pod("p", **{"labels": WEB, "spread": (replace(SPREAD, **rule),), **traits})
    assert allowed(subject, pod("web", node="a1", labels=WEB)) == nodes


@pytest.mark.parametrize(("honor", "nodes"), [(False, []), (True, ["a1"])])
def test_a_tainted_domain_counts_unless_taints_are_honoured(honor, nodes):
    zones = (node("a1", zone="a"), node("b1", zone="b", taints=(Taint("k"),)))
    subject = pod("p", labels=WEB, spread=(replace(SPREAD, honor_taints=honor),))
    assert allowed(subject, pod("web", node="a1", labels=WEB), nodes=zones) == nodes


@catches("ignores-spread", "spread-counts-excluded-nodes")
def test_pods_on_nodes_that_the_pod_cannot_use_do_not_skew(parts):
    usable = NodeTerm((Requirement(HOSTNAME, "NotIn", ("a2",)),))
    subject = pod("p", labels=WEB, spread=(SPREAD,), node_affinity=(usable,))
    assert allowed(subject, pod("web", node="a2", labels=WEB), fit=parts.fit()) == ["a1", "b1"]


def test_a_skew_that_only_terminating_pods_cause_is_disputed():
    subject = pod("p", labels=WEB, spread=(SPREAD,))
    for terminating in (False, True):
        world = World(ZONES, (pod("web", node="a1", labels=WEB, terminating=terminating),))
        assert [each.disputed for each in FIT.obstacles(subject, ZONES[0], world)] == [terminating]


@pytest.mark.parametrize(("priority", "blocked"), [(4, True), (5, True), (6, False)])
def test_a_nomination_holds_against_equal_and_lower_priorities(priority, blocked):
    nominee = pod("nominee", 4, priority=5, nominated="n")
    found = obstacles(pod("p", priority=priority), node("n"), nominee)
    assert found == [(Blocker.NOMINATION, False)] * blocked


def test_a_nominee_neither_blocks_itself_nor_attracts_others():
    nominee = pod("nominee", 3, labels=WEB, nominated="a1")
    assert "a1" in allowed(nominee, nominee)
    assert allowed(pod("p", affinity=(NEAR_WEB,)), nominee) == []
