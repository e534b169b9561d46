"""The parts of Kubernetes objects that scheduling depends on, as frozen values."""

from reference_impl.objects.budget import Budget, decode_budget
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
from reference_impl.objects.world import World

__all__ = [
    "HOSTNAME",
    "ZONE",
    "Budget",
    "Container",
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
    "Selector",
    "Spread",
    "Taint",
    "TaintEffect",
    "Toleration",
    "Uid",
    "World",
    "decode_budget",
    "decode_namespace",
    "decode_node",
    "decode_pod",
]
