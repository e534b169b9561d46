"""A target's own resources are annotations or labels on the API, and resources everywhere else."""

import pytest

from conformance.errors import InternalError, RejectedStepError
from conformance.names import path
from conformance.targets.loading import load_target
from conformance.targets.model import Place, Resource
from reference_impl.constraints.requests import requests
from reference_impl.objects import Container, PodSpec
from strategies.steps import AddNode, CreatePod, ResizePod, UpdateNode, UpdatePod

SHARE = "schedcheck.dev/share"
PLACES = {
    "annotations": Place(annotation="acme.example/share"),
    "labels": Place(label="acme.example/share"),
}


def host(lane, pod, node):
    own = (Resource(name="share", pod=pod, node=node),)
    lane.host(load_target("reference").model_copy(update={"resources": own}))


def asking(count, **fields):
    return Container({"cpu": "1", SHARE: str(count)}, {SHARE: str(count)}, **fields)


def carried(raw):
    assert SHARE not in str(raw["spec"]) + str(raw["status"])
    return {
        part: raw["metadata"][part]["acme.example/share"]
        for part in PLACES
        if "acme.example/share" in raw["metadata"].get(part, {})
    }


@pytest.mark.parametrize("part", PLACES)
def test_every_pod_carries_its_total(lane, part):
    host(lane, PLACES[part], PLACES[part])
    plain = PodSpec((asking(30),))
    for step, total in [
        (CreatePod("own", plain, {"app": "web"}), 30),
        (CreatePod("foreign", plain, foreign=True), 30),
        (CreatePod("resident", plain, node="n"), 30),
        (CreatePod("sum", PodSpec((asking(1), asking(2)), (asking(4, sidecar=True),))), 7),
        (CreatePod("peak", PodSpec((asking(1),), (asking(9),), overhead={SHARE: "1"})), 10),
        (CreatePod("large", PodSpec((asking("1Ki"),))), 1024),
        (CreatePod("nothing", PodSpec((asking(0),))), 0),
        (CreatePod("silent"), 0),
    ]:
        assert lane.take(step)
        assert lane.take(UpdatePod(step.pod, {"more": "labels"}))
        assert carried(lane.watcher.raw("pods", step.pod)) == ({part: str(total)} if total else {})
        pod = lane.watcher.world().pod(step.pod)
        assert requests(pod.spec) == requests(step.spec)
        assert pod.labels == {**step.labels, "more": "labels"}


@pytest.mark.parametrize("part", PLACES)
def test_a_node_carries_what_it_offers_and_an_update_patches_that(lane, part):
    host(lane, PLACES[part], PLACES[part])
    for step, offered in [
        (AddNode("n", {"cpu": "4", SHARE: "100"}), "100"),
        (UpdateNode("n", allocatable={SHARE: "0"}), "0"),
        (UpdateNode("n", {"a": "b"}, {"cpu": "2", SHARE: "50"}), "50"),
        (UpdateNode("n", cordoned=True), "50"),
        (AddNode("m", {"cpu": "4"}), None),
        (UpdateNode("m", allocatable={SHARE: "5"}), "5"),
    ]:
        expected = step.applied(lane.watcher.world()).node(step.node)
        assert lane.take(step)
        assert carried(lane.watcher.raw("nodes", step.node)) == ({part: offered} if offered else {})
        node = lane.watcher.world().node(step.node)
        assert (node.allocatable, node.labels) == (expected.allocatable, expected.labels)


def test_with_a_capacity_every_node_has_that_much_whatever_a_step_says(lane):
    host(lane, PLACES["labels"], Place(capacity=100))
    for step in (
        AddNode("n", {"cpu": "4", SHARE: "7"}),
        UpdateNode("n", allocatable={SHARE: "8"}),
        AddNode("m", {"cpu": "4"}),
    ):
        assert lane.take(step)
        assert carried(lane.watcher.raw("nodes", step.node)) == {}
        assert lane.watcher.world().node(step.node).allocatable[SHARE] == "100"


def test_a_target_without_the_resource_gets_an_extended_one(lane):
    lane.host(load_target("reference"))
    lane.take(AddNode("n", {SHARE: "100"}))
    lane.take(CreatePod("p", PodSpec((asking(30),))))
    assert lane.watcher.raw("nodes", "n")["status"]["allocatable"][SHARE] == "100"
    assert lane.watcher.raw("pods", "p")["spec"]["containers"][0]["resources"]["limits"] == {
        SHARE: "30"
    }


def test_it_cannot_be_resized_any_more_than_an_extended_one(lane):
    host(lane, PLACES["labels"], PLACES["labels"])
    lane.take(CreatePod("p", PodSpec((asking(30),))))
    with pytest.raises(RejectedStepError, match="only cpu and memory"):
        lane.take(ResizePod("p", {SHARE: "40"}))


def test_a_value_that_is_no_count_is_not_taken_for_none(lane):
    host(lane, PLACES["labels"], PLACES["labels"])
    lane.take(AddNode("n", {SHARE: "100"}))
    body = {"metadata": {"labels": {"acme.example/share": "half"}}}
    lane.admin.call("PATCH", path("nodes", name=lane.names.real("n")), body)
    with pytest.raises(InternalError, match=r"acme.example/share is 'half' in the labels"):
        lane.wait(lambda: False, 30)
