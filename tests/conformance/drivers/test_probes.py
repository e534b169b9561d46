"""The closing probes take whatever a node offers."""

from contextlib import closing

import pytest

from conformance.drivers.driver import Setting
from conformance.drivers.probes import exact_fits, one_more
from conformance.drivers.scheduler import SchedulerDriver
from conformance.invariants.catalogue import judge
from conformance.lane.lane import open_lane
from conformance.targets.loading import load_target
from conformance.targets.model import Place, Resource
from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import requests
from reference_impl.objects import Container, PodSpec
from strategies.steps import AddNode, CreatePod

SHARE = "schedcheck.dev/share"


def test_probes_are_accepted_and_leave_no_room_of_any_resource(endpoint):
    room = {"cpu": "4", "ephemeral-storage": "1Gi", "hugepages-2Mi": "4Mi", SHARE: "100"}
    with open_lane(endpoint) as lane:
        lane.begin("scheduler", frozenset())
        lane.take(AddNode("n", {**room, "attachable-volumes-x": "3"}))
        lane.take(AddNode("pages-only", {"hugepages-2Mi": "4Mi"}))
        taken = Container({"cpu": "1", SHARE: "30"}, {SHARE: "30"})
        lane.take(CreatePod("p", PodSpec((taken,)), node="n"))
        world = lane.watcher.world()
        (probe,) = exact_fits(world)
        more = one_more(world, [SHARE])
        assert all(map(lane.take, [probe, *more]))
    assert [+requests(each.spec) for each in more] == [
        {"cpu": 10, "pods": 1},
        {SHARE: 1, "pods": 1},
    ]
    full = world.with_pods([probe.made().on("n")])
    assert [FIT.free(full.node("n"), full)[name] for name in room] == [0] * len(room)
    assert all(FIT.nodes_for(each.made(), world) for each in more)
    assert not any(FIT.nodes_for(each.made(), full) for each in more)


@pytest.mark.parametrize("described", [False, True])
def test_the_probes_catch_a_scheduler_that_ignores_a_resource_of_its_own(endpoint, described):
    """The reference counts an extended resource, and reads no annotation."""
    place = Place(annotation="acme.example/share")
    own = (Resource(name="share", pod=place, node=place),) if described else ()
    target = load_target("reference").model_copy(update={"resources": own})
    with (
        open_lane(endpoint) as lane,
        closing(SchedulerDriver(Setting(lane, target, target.features))) as driver,
    ):
        driver.begin()
        driver.take(AddNode("n", {"cpu": "4", "memory": "8Gi", SHARE: "100"}))
        failure = judge(driver.finish()).failure
    assert (failure and failure.invariant) == ("no-overcommit" if described else None)
