"""The table of kinds: each one's decode undoes its encode, and nothing else passes for one."""

import pytest

from reference_impl.objects import (
    AllocatedDevice,
    Allocation,
    Attachment,
    Budget,
    Claim,
    Container,
    CsiNode,
    Device,
    DeviceClass,
    DeviceOption,
    DeviceRequest,
    Gang,
    HostPort,
    Namespace,
    Node,
    NodeTerm,
    Pod,
    PodSpec,
    PodTerm,
    Queue,
    Requirement,
    SameAttribute,
    Selector,
    Slice,
    Spread,
    StorageClass,
    Taint,
    Toleration,
    Volume,
    VolumeClaim,
)
from reference_impl.objects.kinds import KINDS, kind_named, kind_of

WEB = Selector({"app": "web"}, (Requirement("tier", "NotIn", ("a", "b")),))
NAMED = NodeTerm((Requirement("disk", "Exists"),), (Requirement("metadata.name", "In", ("n",)),))
SPEC = PodSpec(
    containers=(Container({"cpu": "1"}, {"cpu": "2"}, (HostPort(80, "UDP", "10.0.0.1"),)),),
    init_containers=(Container({"memory": "1Gi"}, sidecar=True), Container()),
    node_selector={"disk": "ssd"},
    tolerations=(Toleration("a", "b", "NoExecute"), Toleration(exists=True)),
    node_affinity=(NAMED,),
    preferred_nodes=(NAMED,),
    affinity=(PodTerm("zone", WEB, ("other",), Selector()),),
    anti_affinity=(PodTerm("host", None),),
    spread=(Spread("zone", WEB, 2, False, 3, False, True, ("app",)), Spread("host", Selector())),
    gates=("g",),
    gang="g",
    role="chief",
    queue="q",
    requests={"cpu": "3"},
    claims=("c",),
    volumes=("v",),
)
ANY = DeviceOption("gpu", None)
SAMPLES = {
    Pod: Pod("p", "", SPEC, "other", {"app": "web"}, "mine", "n"),
    Node: Node("n", {"cpu": "4"}, {"disk": "ssd"}, (Taint("a", "b", "NoExecute"),), True),
    Budget: Budget("b", WEB, namespace="other"),
    Namespace: Namespace("other", {"team": "b"}),
    Gang: Gang("g", 3, "q", {"chief": 1}, 10),
    Queue: Queue("q", {"cpu": "2"}, {"cpu": "1"}, "top"),
    Claim: Claim(
        "c",
        (DeviceRequest((ANY,)), DeviceRequest((DeviceOption("gpu", 2, ("true",)), ANY))),
        (SameAttribute("example.com/numa", (0, 1)),),
        Allocation((AllocatedDevice("d0", "pool", request=1, option=1),), (NAMED,)),
        {"uid-1": "p"},
        protected=True,
    ),
    Slice: Slice("s", (Device("d0", {"a": 1, "b": True, "c": "x"}, {"m": "1Gi"}),), "pool", "n"),
    DeviceClass: DeviceClass("gpu", ("true",)),
    VolumeClaim: VolumeClaim("v", "2Gi", ("ReadWriteMany",), "fast", WEB, True, "pv", "n"),
    Volume: Volume(
        "pv", "2Gi", ("ReadWriteMany",), "fast", (NAMED,), labels={"a": "b"}, block=True
    ),
    StorageClass: StorageClass("fast", nodes=(NodeTerm((Requirement("disk", "In", ("ssd",)),)),)),
    CsiNode: CsiNode("n", {"disk.example.com": 2, "file.example.com": None}),
    Attachment: Attachment("a", "pv", "n"),
}


class Prefixed:
    def real(self, short):
        return f"object-{short}"

    def namespace(self, short):
        return f"lane-{short}"


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_decode_undoes_encode_with_every_name_changed(kind):
    value = SAMPLES[kind.type]
    raw = kind.encode(value, Prefixed())
    assert raw["metadata"]["name"] == f"{'lane' if kind.lasting else 'object'}-{value.name}"
    assert ("namespace" in raw["metadata"]) == kind.namespaced
    assert kind.decode(raw, lambda real: real.split("-", 1)[1]) == value
    assert kind_of(value) is kind_named(kind.name) is kind


def test_an_unknown_kind_is_an_error():
    with pytest.raises(KeyError):
        kind_named("secrets")
    with pytest.raises(KeyError):
        kind_of(WEB)
