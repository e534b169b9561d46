"""What `doctor` tries of devices and volumes."""

from conformance.doctor.script import Expect, bound, node, of_feature, only_later, pod
from conformance.history.timeline import Timeline
from reference_impl.objects import (
    Device,
    DeviceOption,
    DeviceRequest,
    NodeTerm,
    Requirement,
    VolumeClaim,
)
from strategies.features import Feature
from strategies.steps.devices import CreateClaim, GenerateClaim, SetDeviceClass, SetSlice
from strategies.steps.volumes import BindVolumeClaim, CreateVolumeClaim, SetStorageClass


def _has_selected(line: Timeline) -> bool:
    return any(each.selected_node for each in line.truth(line.now).each(VolumeClaim))


CLAIM_CHECKS = (
    of_feature(
        Feature.DEVICES,
        node("n1"),
        SetDeviceClass("gpu"),
        SetSlice("s1", (Device("d1"),), "n2"),
        CreateClaim("c1", (DeviceRequest((DeviceOption("gpu"),)),)),
        *only_later(pod("p1", claims=("c1",)), node("n2")),
    ),
    of_feature(
        Feature.CLAIM_TEMPLATES,
        node("n1"),
        SetDeviceClass("gpu"),
        SetSlice("s1", (Device("d1"),), "n1"),
        pod("p1", claims=("c1",), templated=True),
        GenerateClaim("p1", (DeviceRequest((DeviceOption("gpu"),)),)),
        bound("p1", "n1"),
    ),
    of_feature(
        Feature.VOLUMES,
        node("n1"),
        CreateVolumeClaim("v1", nodes=(NodeTerm((Requirement("pool", "In", ("b",)),)),)),
        *only_later(pod("p1", volumes=("v1",)), node("n2", pool="b")),
    ),
    of_feature(
        Feature.VOLUME_BINDING,
        node("n1"),
        SetStorageClass("late"),
        CreateVolumeClaim("v1", "late"),
        pod("p1", volumes=("v1",)),
        Expect("a node is selected for the volume claim v1", _has_selected),
        BindVolumeClaim("v1"),
        bound("p1", "n1"),
    ),
)
