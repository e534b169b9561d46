"""Where releases of the apiserver treat pods differently. KUBEBUILDER_ASSETS chooses another."""

import pytest

from conformance.cluster.versions import is_before
from conformance.history.entries import Stepped, Stored
from conformance.lane.lane import open_lane
from conformance.names import path
from reference_impl.objects import ZONE, Container, PodSpec
from reference_impl.objects.node import REGION
from strategies.steps import AddNode, CreatePod, DeleteNode, PlacePod, ResizePod, UpdatePod

TOPOLOGY = {ZONE: "z1", REGION: "r1"}
SMALL = PodSpec((Container({"cpu": "1"}),))


@pytest.fixture
def lane(endpoint):
    with open_lane(endpoint) as lane:
        lane.begin("scheduler", frozenset())
        lane.take(AddNode("n", {"cpu": "4", "memory": "8Gi"}, TOPOLOGY))
        yield lane


def test_labels_that_a_bind_copies_from_the_node_are_no_relabelling(lane, endpoint, eventually):
    def copied():
        lane.take(CreatePod(name := f"p{len(lane.watcher.events)}", labels={"app": "web"}))
        lane.take(PlacePod(name, "n"))
        if is_before(endpoint.version, "1.35"):
            where = path("pods", lane.names.namespace("default"), lane.names.real(name))
            lane.admin.call("PATCH", where, {"metadata": {"labels": TOPOLOGY}})
        # Admission copies them only once its own cache has the node.
        return lane.wait(lambda: ZONE in lane.watcher.raw("pods", name)["metadata"]["labels"], 1)

    eventually(copied, 30)
    labels = [entry.pod.labels for _, entry in lane.history.each(Stored) if entry.pod]
    assert len(labels) >= 2
    assert all(each == {"app": "web"} for each in labels)
    assert TOPOLOGY.items() <= lane.watcher.world().node("n").labels.items()


def test_such_a_label_is_kept_where_a_step_has_set_it(lane):
    lane.take(CreatePod("p", labels={ZONE: "mine"}))
    assert lane.watcher.world().pod("p").labels == {ZONE: "mine"}
    lane.take(UpdatePod("p", {REGION: "also"}))
    assert lane.watcher.world().pod("p").labels == {ZONE: "mine", REGION: "also"}


@pytest.mark.parametrize(("before", "cpu"), [((), "5"), ((DeleteNode("n"),), "2")])
def test_a_resize_that_the_apiserver_refuses_does_not_apply(
    lane, endpoint, eventually, before, cpu
):
    lane.take(CreatePod("p", SMALL, node="n"))
    assert eventually(lambda: lane.take(ResizePod("p", {"cpu": "3"})), 30)
    for step in before:
        lane.take(step)
    resize, refuses = ResizePod("p", {"cpu": cpu}), not is_before(endpoint.version, "1.36")
    # Admission's cache may lag behind the node's removal.
    eventually(lambda: lane.executor.applies(resize) != refuses, 30)
    assert lane.take(resize) != refuses
    assert (resize in [entry.step for _, entry in lane.history.each(Stepped)]) != refuses
    size = lane.watcher.world().pod("p").spec.containers[0].requests["cpu"]
    assert size == ("3" if refuses else cpu)
