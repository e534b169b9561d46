from conformance.lane.lane import open_lane
from conformance.targets.loading import load_target
from conformance.targets.subject import Subject
from reference_impl.objects import CsiNode
from reference_impl.objects.volume import DISK_DRIVER
from strategies.steps import AddNode, DeleteNode
from strategies.steps.volumes import CreateVolumeClaim, SetAttachLimit


def test_a_node_that_comes_back_registers_its_drivers_afresh(endpoint):
    node = AddNode("n1", {"cpu": "4"})
    with open_lane(endpoint) as lane:
        lane.install(Subject(load_target("kube-scheduler"), lane.site))
        lane.begin("scheduler", frozenset())

        def limits_after(*steps):
            assert all(map(lane.take, steps))
            return [each.limits for each in lane.watcher.world().each(CsiNode)]

        assert limits_after(node, CreateVolumeClaim("v1")) == [{DISK_DRIVER: None}]
        assert limits_after(SetAttachLimit("n1", 2)) == [{DISK_DRIVER: 2}]
        assert limits_after(DeleteNode("n1")) == []
        assert limits_after(node) == [{DISK_DRIVER: None}]
