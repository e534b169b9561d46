"""From the API's JSON to objects.

`rename` is applied to the name of every pod, node, budget and namespace, wherever it appears.
"""

import json
from collections.abc import Callable
from typing import Any

from reference_impl.objects import (
    Budget,
    Container,
    HostPort,
    Node,
    NodeTerm,
    Pod,
    PodSpec,
    PodTerm,
    Requirement,
    Selector,
    Spread,
    Taint,
    Toleration,
)

Json = dict[str, Any]
Rename = Callable[[str], str]

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def pod(raw: Json, rename: Rename = str) -> Pod:
    meta, spec, status = raw["metadata"], raw.get("spec", {}), dict(raw.get("status", {}))
    nominated = status.pop("nominatedNodeName", None)
    return Pod(
        name=rename(meta["name"]),
        uid=meta.get("uid", ""),
        spec=_pod_spec(spec, rename),
        namespace=rename(meta.get("namespace", "default")),
        labels=meta.get("labels", {}),
        scheduler=spec.get("schedulerName", ""),
        node=rename(spec["nodeName"]) if spec.get("nodeName") else None,
        terminating=bool(meta.get("deletionTimestamp")),
        nominated=rename(nominated) if nominated else None,
        phase=status.pop("phase", "Pending"),
        conditions={each["type"]: each["status"] for each in status.pop("conditions", ())},
        other_status={key: json.dumps(value, sort_keys=True) for key, value in status.items()},
    )


def node(raw: Json, rename: Rename = str) -> Node:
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


def budget(raw: Json, rename: Rename = str) -> Budget:
    meta = raw["metadata"]
    return Budget(
        name=rename(meta["name"]),
        selector=_selector(raw["spec"].get("selector")),
        allowed=raw.get("status", {}).get("disruptionsAllowed", 0),
        namespace=rename(meta.get("namespace", "default")),
        uid=meta.get("uid", ""),
    )


def _pod_spec(spec: Json, rename: Rename) -> PodSpec:
    affinity = spec.get("affinity", {})
    nodes = affinity.get("nodeAffinity", {})

    def pod_terms(kind: str) -> tuple[PodTerm, ...]:
        return tuple(_pod_term(each, rename) for each in affinity.get(kind, {}).get(REQUIRED, ()))

    return PodSpec(
        containers=tuple(map(_container, spec.get("containers", ()))),
        init_containers=tuple(map(_container, spec.get("initContainers", ()))),
        overhead=spec.get("overhead", {}),
        priority=spec.get("priority", 0),
        may_preempt=spec.get("preemptionPolicy") != "Never",
        node_selector=spec.get("nodeSelector", {}),
        tolerations=tuple(map(_toleration, spec.get("tolerations", ()))),
        node_affinity=tuple(
            _node_term(each, rename)
            for each in nodes.get(REQUIRED, {}).get("nodeSelectorTerms", ())
        ),
        preferred_nodes=tuple(
            _node_term(each["preference"], rename) for each in nodes.get(PREFERRED, ())
        ),
        affinity=pod_terms("podAffinity"),
        anti_affinity=pod_terms("podAntiAffinity"),
        spread=tuple(map(_spread, spec.get("topologySpreadConstraints", ()))),
        gates=tuple(gate["name"] for gate in spec.get("schedulingGates", ())),
    )


def _container(raw: Json) -> Container:
    resources = raw.get("resources", {})
    return Container(
        requests=resources.get("requests", {}),
        limits=resources.get("limits", {}),
        host_ports=tuple(
            HostPort(port["hostPort"], port.get("protocol", "TCP"), port.get("hostIP", ""))
            for port in raw.get("ports", ())
            if port.get("hostPort")
        ),
        sidecar=raw.get("restartPolicy") == "Always",
    )


def _toleration(raw: Json) -> Toleration:
    exists = raw.get("operator") == "Exists"
    return Toleration(raw.get("key", ""), raw.get("value", ""), raw.get("effect", ""), exists)


def _requirements(raws: list[Json], rename: Rename = str) -> tuple[Requirement, ...]:
    return tuple(
        Requirement(raw["key"], raw["operator"], tuple(map(rename, raw.get("values", ()))))
        for raw in raws
    )


def _selector(raw: Json | None) -> Selector | None:
    if raw is None:
        return None
    return Selector(raw.get("matchLabels", {}), _requirements(raw.get("matchExpressions", [])))


def _node_term(raw: Json, rename: Rename) -> NodeTerm:
    return NodeTerm(
        _requirements(raw.get("matchExpressions", [])),
        _requirements(raw.get("matchFields", []), rename),
    )


def _pod_term(raw: Json, rename: Rename) -> PodTerm:
    return PodTerm(
        topology_key=raw["topologyKey"],
        selector=_selector(raw.get("labelSelector")),
        namespaces=tuple(map(rename, raw.get("namespaces", ()))),
        namespace_selector=_selector(raw.get("namespaceSelector")),
    )


def _spread(raw: Json) -> Spread:
    return Spread(
        topology_key=raw["topologyKey"],
        selector=_selector(raw.get("labelSelector")),
        max_skew=raw["maxSkew"],
        hard=raw["whenUnsatisfiable"] == "DoNotSchedule",
        min_domains=raw.get("minDomains", 1),
        honor_affinity=raw.get("nodeAffinityPolicy") != "Ignore",
        honor_taints=raw.get("nodeTaintsPolicy") == "Honor",
        match_label_keys=tuple(raw.get("matchLabelKeys", ())),
    )
