"""The parts of Kubernetes objects that scheduling depends on, as frozen values."""

from reference_impl.objects.budget import Budget, decode_budget
from reference_impl.objects.device import (
    AllocatedDevice,
    Allocation,
    Claim,
    Device,
    DeviceClass,
    DeviceOption,
    DeviceRequest,
    SameAttribute,
    Slice,
)
from reference_impl.objects.gang import Gang
from reference_impl.objects.namespace import Namespace, decode_namespace
from reference_impl.objects.node import HOSTNAME, ZONE, Node, Taint, TaintEffect, decode_node
from reference_impl.objects.pod import (
    Container,
    HostPort,
    NodeTerm,
    Phase,
    Pod,
    PodSpec,
    PodTerm,
    Spread,
    Toleration,
)
from reference_impl.objects.pod_json import decode_pod
from reference_impl.objects.queue import Queue
from reference_impl.objects.selectors import Operator, Requirement, Selector
from reference_impl.objects.values import Json, Labels, Quantities, Uid
from reference_impl.objects.volume import (
    AccessMode,
    Attachment,
    CsiNode,
    StorageClass,
    Volume,
    VolumeClaim,
)
from reference_impl.objects.world import World

__all__ = [
    "HOSTNAME",
    "ZONE",
    "AccessMode",
    "AllocatedDevice",
    "Allocation",
    "Attachment",
    "Budget",
    "Claim",
    "Container",
    "CsiNode",
    "Device",
    "DeviceClass",
    "DeviceOption",
    "DeviceRequest",
    "Gang",
    "HostPort",
    "Json",
    "Labels",
    "Namespace",
    "Node",
    "NodeTerm",
    "Operator",
    "Phase",
    "Pod",
    "PodSpec",
    "PodTerm",
    "Quantities",
    "Queue",
    "Requirement",
    "SameAttribute",
    "Selector",
    "Slice",
    "Spread",
    "StorageClass",
    "Taint",
    "TaintEffect",
    "Toleration",
    "Uid",
    "Volume",
    "VolumeClaim",
    "World",
    "decode_budget",
    "decode_namespace",
    "decode_node",
    "decode_pod",
]
