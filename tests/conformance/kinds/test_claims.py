"""The stand-in for the claim controller leaves a claim as kube-controller-manager does."""

from dataclasses import replace

import pytest

from conformance.cluster.backends import open_cluster
from conformance.cluster.binaries import fetch_published
from conformance.lane.lane import open_lane
from conformance.processes import Process
from conformance.targets.loading import load_target
from conformance.targets.subject import Subject
from reference_impl.objects import (
    AllocatedDevice,
    Allocation,
    Claim,
    DeviceOption,
    DeviceRequest,
    PodSpec,
)
from strategies.steps import AddNode, CreatePod, DeletePod, SetPhase
from strategies.steps.devices import CreateClaim, DeleteClaim, SyncClaim

# Each claim, with the pods that it is reserved for, and what then happens.
CASES = {
    "deleted": (["a"], [DeletePod("a")]),
    "finished": (["b"], [SetPhase("b", "Succeeded")]),
    "shared": (["c", "d"], [DeletePod("c")]),
    "doomed": (["e"], [DeleteClaim("doomed"), DeletePod("e")]),
    "terminating": (["f"], [DeletePod("f", graceful=True)]),
    "in-use": (["g"], [DeleteClaim("in-use")]),
    "unreserved": ([], [DeleteClaim("unreserved")]),
}


def set_up(lane):
    lane.begin("scheduler", frozenset())
    lane.take(AddNode("n1", {"cpu": "4"}))
    for name, (pods, steps) in CASES.items():
        given = Allocation((AllocatedDevice(name, "pool"),))
        lane.take(CreateClaim(name, (DeviceRequest((DeviceOption("gpu"),)),), allocation=given))
        for pod in pods:
            lane.take(CreatePod(pod, PodSpec(claims=(name,)), node="n1"))
        world = lane.watcher.world()
        consumers = {world.pod(pod).uid: pod for pod in pods}
        old = world.named(Claim, name)
        lane.executor._write([old], [replace(old, consumers=consumers, protected=True)])
        assert all(map(lane.take, steps))


def states(lane):
    return {
        each.name: (bool(each.allocation), len(each.consumers), each.protected, each.terminating)
        for each in lane.watcher.world().each(Claim)
    }


@pytest.fixture(scope="module")
def own_cluster():
    """The controller would act on the claims of every other test."""
    with open_cluster("local") as endpoint:
        yield endpoint


def test_it_agrees_with_the_real_controller(own_cluster, kubeconfig_for, tmp_path, eventually):
    with open_lane(own_cluster) as lane:
        lane.install(Subject(load_target("kube-scheduler"), lane.site))
        set_up(lane)
        before = states(lane)
        for name in CASES:
            lane.take(SyncClaim(name))
        expected = states(lane)
        assert {name for name in CASES if expected.get(name) == before[name]} == {
            "terminating",
            "in-use",
        }
        lane.clear()
        set_up(lane)
        command = [
            str(fetch_published("kubernetes-server", "1.34.3") / "kube-controller-manager"),
            f"--kubeconfig={kubeconfig_for(own_cluster)}",
            "--controllers=resourceclaim-controller",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        with Process(command, log=tmp_path / "controller.log"):
            eventually(lambda: states(lane) == expected, timeout=60)
            assert not lane.wait(lambda: states(lane) != expected, 2)
