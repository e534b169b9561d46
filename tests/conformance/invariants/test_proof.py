"""Which violations the order of events proves, and which rest on time."""

import pytest

from conformance.history.calls import Bind
from conformance.history.entries import Restarted
from reference_impl.objects import HOSTNAME, Container, PodSpec, PodTerm, Selector, Taint
from strategies.features import Feature
from strategies.steps import CreatePod, DeleteNode, DeletePod, SetPhase, UpdateNode, UpdatePod
from tests.conformance.invariants.written import Script

WEB = {"app": "web"}
BESIDE_WEB = (PodTerm(HOSTNAME, Selector(WEB)),)
BIG = PodSpec((Container({"cpu": "3"}),))


def quiet():
    """A subject whose barriers are quiet periods."""
    return Script(Feature.REPORTS_UNSCHEDULABLE)


def full(script):
    return script.node().pod("a", "3", on="n1")


def overcommit(script):
    return script.pod("b", "3").bind("b")


def busy():
    """Other nodes and pods, in many forms, and none of them in the way."""
    script = Script()
    for number in range(2, 12):
        script.node(f"n{number}", "1").do(UpdateNode(f"n{number}", cordoned=True))
        script.pod(f"p{number}", "9")
    return script


PROVEN = {
    "a node full of bound pods": lambda: overcommit(full(Script())),
    "also in a busy cluster": lambda: overcommit(full(busy())),
    "also if the node has been relabelled": lambda: overcommit(
        full(Script()).do(UpdateNode("n1", labels={"disk": "ssd"}))
    ),
    "also if a pod leaves at a later step": lambda: overcommit(full(Script())).do(DeletePod("a")),
    "its own accepted bind, with no barrier": lambda: overcommit(
        quiet().node().pod("a", "3").bind("a")
    ),
    "its own held bind": lambda: overcommit(
        Script().node().pod("a", "3").hold(Bind("a", "n1"))
    ).answer(Bind("a", "n1"), 500, outcome="fail"),
    "what a new process has listed": lambda: overcommit(full(quiet()).record(Restarted())),
    "a taint that the node always had": lambda: (
        Script().node(taints=(Taint("spot"),)).pod("a").bind("a")
    ),
    "a pod that it avoids": lambda: (
        Script().node().pod("a", on="n1", labels=WEB).pod("b", anti_affinity=BESIDE_WEB).bind("b")
    ),
    "a gate": lambda: Script().node().pod("a", gates=("wait",)).bind("a", "n1", 409),
    "a victim with no pod above it": lambda: full(Script()).pod("b", "3").remove("a"),
}

TIMED = {
    "a quiet period shows nothing": lambda: overcommit(full(quiet())),
    "bound pods may go through another queue than pending ones": lambda: overcommit(
        Script().node().hurried(CreatePod("a", BIG, node="n1"))
    ),
    "the decision may be older than any barrier after its pod": lambda: (
        Script().node().pod("b", "3").pod("a", "3", on="n1").bind("b")
    ),
    "the node was larger once": lambda: overcommit(
        Script().node().do(UpdateNode("n1", allocatable={"cpu": "1"}))
    ),
    "a larger node had its name": lambda: overcommit(
        Script().node().do(DeleteNode("n1")).node(cpu="1")
    ),
    "an assumption may go with its node": lambda: overcommit(
        Script().node().pod("a", "3").hold(Bind("a", "n1")).do(DeleteNode("n1")).node()
    ).answer(Bind("a", "n1"), 500, outcome="fail"),
    "it may have given up its held bind": lambda: overcommit(
        Script().node().pod("a", "3").hold(Bind("a", "n1"))
    ).answer(Bind("a", "n1"), 0, applied=False),
    "it may have read what the harness had not yet seen": lambda: (
        full(Script())
        .pod("b", "3")
        .unseen(SetPhase("a", "Succeeded"))
        .hold(Bind("b", "n1"))
        .barrier()
    ),
    "a bind without a UID may be for an earlier pod of the name": lambda: overcommit(
        Script().node().pod("b").do(DeletePod("b")).pod("a", "3", on="n1")
    ),
    "the node watch may be any way behind": lambda: (
        Script().node().do(UpdateNode("n1", cordoned=True)).pod("a").bind("a")
    ),
    "the pod that attracts it may be assumed, its bind unsent": lambda: (
        Script().node().pod("a", labels=WEB).pod("b", affinity=BESIDE_WEB).bind("b")
    ),
    "a pod of the example before may attract it": lambda: (
        quiet().node().pod("b", affinity=BESIDE_WEB).bind("b")
    ),
    "the widest views are too many": lambda: (
        busy().node(taints=(Taint("spot"),)).pod("a").bind("a")
    ),
    "the pod was pending once": lambda: (
        Script().node().node("n2").pod("a").bind("a").barrier().bind("a", "n2", 409)
    ),
    "a preemptor was waiting once": lambda: (
        full(Script()).pod("b", "3", priority=9).do(DeletePod("b")).remove("a")
    ),
    "any pod may be assumed beside the victim": lambda: (
        full(Script()).pod("b", "1", priority=9).remove("a")
    ),
}


@pytest.mark.parametrize("case", PROVEN)
def test_order_alone_proves(case):
    assert not PROVEN[case]().violation.timed


@pytest.mark.parametrize("case", TIMED)
def test_it_rests_on_time_where(case):
    assert TIMED[case]().violation.timed


def test_each_pod_may_be_known_as_of_another_moment():
    """One of two pods repels it at every moment, but not in every mixture."""
    script = Script().node().pod("x", on="n1", labels=WEB).pod("y", on="n1")
    script.pod("b", anti_affinity=BESIDE_WEB)
    script.do(UpdatePod("y", labels=WEB), UpdatePod("x", labels={"app": None}))
    assert script.bind("b").violation.timed
