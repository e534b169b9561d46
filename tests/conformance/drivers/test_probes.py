"""The closing probes take whatever a node offers."""

from conformance.drivers.probes import exact_fits, one_more
from conformance.lane.lane import open_lane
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
