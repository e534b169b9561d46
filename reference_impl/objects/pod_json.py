"""Pods as the API's JSON has them."""

import json

from reference_impl.objects.pod import (
    Container,
    HostPort,
    NodeTerm,
    Pod,
    PodSpec,
    PodTerm,
    Spread,
    Toleration,
)
from reference_impl.objects.selectors import decode_requirements, decode_selector
from reference_impl.objects.values import Json, Rename

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def decode_pod(raw: Json, rename: Rename = str) -> Pod:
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


def _node_term(raw: Json, rename: Rename) -> NodeTerm:
    return NodeTerm(
        decode_requirements(raw.get("matchExpressions", [])),
        decode_requirements(raw.get("matchFields", []), rename),
    )


def _pod_term(raw: Json, rename: Rename) -> PodTerm:
    return PodTerm(
        topology_key=raw["topologyKey"],
        selector=decode_selector(raw.get("labelSelector")),
        namespaces=tuple(map(rename, raw.get("namespaces", ()))),
        namespace_selector=decode_selector(raw.get("namespaceSelector")),
    )


def _spread(raw: Json) -> Spread:
    return Spread(
        topology_key=raw["topologyKey"],
        selector=decode_selector(raw.get("labelSelector")),
        max_skew=raw["maxSkew"],
        hard=raw["whenUnsatisfiable"] == "DoNotSchedule",
        min_domains=raw.get("minDomains", 1),
        honor_affinity=raw.get("nodeAffinityPolicy") != "Ignore",
        honor_taints=raw.get("nodeTaintsPolicy") == "Honor",
        match_label_keys=tuple(raw.get("matchLabelKeys", ())),
    )
