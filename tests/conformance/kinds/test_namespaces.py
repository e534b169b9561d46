"""Namespaces, a watched kind with no code in the harness, against the reference scheduler."""

from contextlib import closing

import pytest

from conformance.drivers.driver import Setting
from conformance.drivers.scheduler import SchedulerDriver
from conformance.history import file as history_file
from conformance.history.entries import Delivered, Stored
from conformance.history.timeline import timeline
from conformance.invariants.catalogue import judge
from conformance.lane.lane import open_lane
from conformance.targets.loading import load_target
from reference_impl.objects import HOSTNAME, Namespace, PodSpec, PodTerm, Selector
from strategies.steps import INITIAL, AddNode, CreatePod, DelayWatch, ResumeWatch, UpdateNode
from strategies.steps.cluster import RelabelNamespace

JOINS_DB = PodTerm(HOSTNAME, Selector({"app": "db"}), namespace_selector=Selector({"team": "c"}))
WAITING = (
    AddNode("n", {"cpu": "4", "memory": "8Gi"}),
    CreatePod("db", labels={"app": "db"}, namespace="other", node="n"),
    CreatePod("web", PodSpec(affinity=(JOINS_DB,))),
)
RELABEL = RelabelNamespace("other", {"team": "c"})


@pytest.fixture(scope="module")
def lane(endpoint):
    with open_lane(endpoint) as lane:
        yield lane


@pytest.fixture(scope="module")
def driver(lane):
    target = load_target("reference")
    with closing(SchedulerDriver(Setting(lane, target, target.features))) as driver:
        yield driver


def node_after(driver, *steps):
    assert all(map(driver.take, steps))
    return driver.world().pod("web").node


def test_a_relabelling_lets_a_pod_in_and_is_undone_for_the_next_example(driver, lane):
    for _ in range(2):
        driver.begin()
        assert node_after(driver, *WAITING) is None
        assert node_after(driver, RELABEL) == "n"
        assert not driver.take(RELABEL)
        history = history_file.loads(history_file.dumps(driver.finish()))
        assert judge(history).failure is None
        line = timeline(history)
        assert line.truth(0) == INITIAL
        assert line.truth(line.now).each(Namespace) == RELABEL.applied(INITIAL).each(Namespace)
        assert lane.watcher.raw("namespaces", "other")["metadata"]["labels"]["team"] == "b"


def test_a_delayed_watch_of_namespaces_holds_the_pod_back(driver, lane):
    driver.begin()
    # The update of the node has the scheduler look at the pod again.
    assert node_after(driver, *WAITING, DelayWatch("namespaces"), RELABEL, UpdateNode("n")) is None
    (stored,) = (each for _, each in lane.history.each(Stored) if each.watch == "namespaces")

    def delivered():
        entries = lane.history.each(Delivered)
        return ("namespaces", stored.version) in [(each.watch, each.version) for _, each in entries]

    assert not delivered()
    assert node_after(driver, ResumeWatch("namespaces")) == "n"
    assert delivered()
    assert judge(driver.finish()).failure is None
