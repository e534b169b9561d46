"""Nodes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from reference_impl.objects.values import Json, Labels, Quantities, RealNames, Rename, Uid, present

TaintEffect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"


@dataclass(frozen=True)
class Taint:
    key: str
    value: str = ""
    effect: TaintEffect = "NoSchedule"


@dataclass(frozen=True)
class Node:
    name: str
    allocatable: Quantities = field(default_factory=dict)
    labels: Labels = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    uid: Uid = ""


def decode_node(raw: Json, rename: Rename = str) -> Node:
    meta, spec = raw["metadata"], raw.get("spec", {})
    return Node(
        name=rename(meta["name"]),
        allocatable=raw.get("status", {}).get("allocatable", {}),
        labels=meta.get("labels", {}),
        taints=tuple(
            Taint(each["key"], each.get("value", ""), each["effect"])
            for each in spec.get("taints", ())
        ),
        cordoned=spec.get("unschedulable", False),
        uid=meta.get("uid", ""),
    )


def encode_node(node: Node, names: RealNames) -> Json:
    return {
        "metadata": {"name": names.real(node.name), "labels": dict(node.labels)},
        "spec": present(taints=encode_taints(node.taints), unschedulable=node.cordoned),
        "status": {
            "capacity": dict(node.allocatable),
            "allocatable": dict(node.allocatable),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def encode_taints(taints: Iterable[Taint]) -> list[Json]:
    return [present(key=each.key, value=each.value, effect=each.effect) for each in taints]
