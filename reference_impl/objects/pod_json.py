"""Pods as the API's JSON has them."""

import json
from collections.abc import Iterable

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
from reference_impl.objects.selectors import (
    decode_requirements,
    decode_selector,
    encode_requirements,
    encode_selector,
)
from reference_impl.objects.values import Json, RealNames, Rename, present, renamed

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
# The API has no field for these, so they are annotations, beside whatever a scheduler reads.
GANG, ROLE, QUEUE = (f"schedcheck.dev/{key}" for key in ("gang", "role", "queue"))


_FINALIZER = "schedcheck.dev/keep"
_TEMPLATE = "resourceClaimTemplateName"


def decode_pod(raw: Json, rename: Rename = str) -> Pod:
    meta, spec, status = raw["metadata"], raw.get("spec", {}), dict(raw.get("status", {}))
    nominated = status.pop("nominatedNodeName", None)
    return Pod(
        name=rename(meta["name"]),
        uid=meta.get("uid", ""),
        spec=_pod_spec(spec, meta.get("annotations") or {}, status, rename),
        namespace=rename(meta.get("namespace", "default")),
        labels=meta.get("labels", {}),
        scheduler=spec.get("schedulerName", ""),
        node=rename(spec["nodeName"]) if spec.get("nodeName") else None,
        terminating=bool(meta.get("deletionTimestamp")),
        nominated=rename(nominated) if nominated else None,
        finalizer=_FINALIZER in meta.get("finalizers", ()),
        claim_generated=bool(status.pop("resourceClaimStatuses", ())),
        phase=status.pop("phase", "Pending"),
        conditions={each["type"]: each["status"] for each in status.pop("conditions", ())},
        other_status={key: json.dumps(value, sort_keys=True) for key, value in status.items()},
    )


def _pod_spec(spec: Json, annotations: Json, status: Json, rename: Rename) -> PodSpec:
    affinity = spec.get("affinity", {})
    nodes = affinity.get("nodeAffinity", {})

    def pod_terms(kind: str) -> tuple[PodTerm, ...]:
        return tuple(_pod_term(each, rename) for each in affinity.get(kind, {}).get(REQUIRED, ()))

    def preferred_terms(kind: str) -> tuple[PodTerm, ...]:
        weighted = affinity.get(kind, {}).get(PREFERRED, ())
        return tuple(_pod_term(each["podAffinityTerm"], rename) for each in weighted)

    # A claim that is made from a template gets the template's name.
    entries = spec.get("resourceClaims", ())
    claims = (each.get("resourceClaimName") or each.get(_TEMPLATE) for each in entries)
    volumes = (each.get("persistentVolumeClaim") for each in spec.get("volumes", ()))
    return PodSpec(
        containers=tuple(_container(each, status) for each in spec.get("containers", ())),
        init_containers=tuple(_container(each, {}) for each in spec.get("initContainers", ())),
        overhead=spec.get("overhead", {}),
        priority=spec.get("priority", 0),
        may_preempt=spec.get("preemptionPolicy") != "Never",
        node_selector=spec.get("nodeSelector", {}),
        tolerations=tuple(map(_toleration, spec.get("tolerations", ()))),
        node_affinity=decode_node_terms(nodes.get(REQUIRED), rename),
        preferred_nodes=tuple(
            _node_term(each["preference"], rename) for each in nodes.get(PREFERRED, ())
        ),
        affinity=pod_terms("podAffinity"),
        anti_affinity=pod_terms("podAntiAffinity"),
        spread=tuple(map(_spread, spec.get("topologySpreadConstraints", ()))),
        gates=tuple(gate["name"] for gate in spec.get("schedulingGates", ())),
        gang=renamed(annotations.get(GANG), rename),
        role=annotations.get(ROLE),
        queue=renamed(annotations.get(QUEUE), rename),
        requests=spec.get("resources", {}).get("requests", {}),
        preferred_affinity=preferred_terms("podAffinity"),
        preferred_anti_affinity=preferred_terms("podAntiAffinity"),
        claims=tuple(rename(each) for each in claims if each),
        volumes=tuple(rename(each["claimName"]) for each in volumes if each),
        templated=any(_TEMPLATE in each for each in entries),
    )


def _container(raw: Json, status: Json) -> Container:
    resources = raw.get("resources", {})
    own = (each for each in status.get("containerStatuses", ()) if each["name"] == raw.get("name"))
    reported: Json = next((each.get("resources", {}).get("requests", {}) for each in own), {})
    reasons = ((each["type"], each.get("reason")) for each in status.get("conditions", ()))
    return Container(
        requests=resources.get("requests", {}),
        limits=resources.get("limits", {}),
        host_ports=tuple(
            HostPort(port["hostPort"], port.get("protocol", "TCP"), port.get("hostIP", ""))
            for port in raw.get("ports", ())
            if port.get("hostPort")
        ),
        sidecar=raw.get("restartPolicy") == "Always",
        reported=reported,
        refused=bool(reported) and ("PodResizePending", "Infeasible") in reasons,
    )


def _toleration(raw: Json) -> Toleration:
    exists = raw.get("operator") == "Exists"
    return Toleration(raw.get("key", ""), raw.get("value", ""), raw.get("effect", ""), exists)


def decode_node_terms(raw: Json | None, rename: Rename) -> tuple[NodeTerm, ...]:
    """The terms of a node selector. Without one there are none."""
    return tuple(_node_term(each, rename) for each in (raw or {}).get("nodeSelectorTerms", ()))


def encode_node_terms(terms: Iterable[NodeTerm], names: RealNames) -> Json:
    return present(nodeSelectorTerms=[_encode_node_term(term, names) for term in terms])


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


def encode_pod(pod: Pod, names: RealNames) -> Json:
    """The pod, but for its status and the classes that give it its priority and overhead."""
    spec = pod.spec
    containers = _encode_containers("main", spec.containers)
    claims = [
        {"name": f"claim-{index}", "resourceClaimName": names.real(name)}
        for index, name in enumerate(spec.claims)
    ]
    generated = [dict(each) for each in claims[: pod.claim_generated]]
    for each in claims[: spec.templated]:
        each[_TEMPLATE] = each.pop("resourceClaimName")
    if claims:
        used = [{"name": each["name"]} for each in claims]
        containers[0]["resources"] = {**containers[0].get("resources", {}), "claims": used}
    volumes = [
        {"name": f"volume-{index}", "persistentVolumeClaim": {"claimName": names.real(name)}}
        for index, name in enumerate(spec.volumes)
    ]
    gang, queue = (name and names.real(name) for name in (spec.gang, spec.queue))
    return {
        "metadata": {
            "name": names.real(pod.name),
            "namespace": names.namespace(pod.namespace),
            "labels": dict(pod.labels),
            **present(annotations=present(**{GANG: gang, ROLE: spec.role, QUEUE: queue})),
            **present(finalizers=[_FINALIZER] * pod.finalizer),
        },
        "spec": present(
            schedulerName=pod.scheduler,
            nodeName=pod.node and names.real(pod.node),
            containers=containers,
            initContainers=_encode_containers("init", spec.init_containers),
            nodeSelector=dict(spec.node_selector),
            tolerations=encode_tolerations(spec.tolerations),
            affinity=_encode_affinity(spec, names),
            topologySpreadConstraints=[_encode_spread(rule) for rule in spec.spread],
            schedulingGates=[{"name": gate} for gate in spec.gates],
            resources=present(requests=dict(spec.requests)),
            resourceClaims=claims,
            volumes=volumes,
        )
        | {"automountServiceAccountToken": False},
        **present(status=present(resourceClaimStatuses=generated)),
    }


def encode_tolerations(tolerations: Iterable[Toleration]) -> list[Json]:
    return [
        present(
            key=each.key,
            value=each.value,
            effect=each.effect,
            operator="Exists" if each.exists else "Equal",
        )
        for each in tolerations
    ]


def _encode_containers(prefix: str, containers: Iterable[Container]) -> list[Json]:
    return [
        present(
            name=f"{prefix}-{index}",
            image="never-pulled",
            resources=present(requests=dict(each.requests), limits=dict(each.limits)),
            ports=[
                present(
                    containerPort=port.port,
                    hostPort=port.port,
                    protocol=port.protocol,
                    hostIP=port.ip,
                )
                for port in each.host_ports
            ],
            restartPolicy="Always" if each.sidecar else None,
        )
        for index, each in enumerate(containers)
    ]


def _encode_affinity(spec: PodSpec, names: RealNames) -> Json:
    preferred = [
        {"weight": 100, "preference": _encode_node_term(term, names)}
        for term in spec.preferred_nodes
    ]

    def pod_terms(hard: Iterable[PodTerm], soft: Iterable[PodTerm]) -> Json:
        weighted = [{"weight": 100, "podAffinityTerm": _encode_pod_term(e, names)} for e in soft]
        required = [_encode_pod_term(term, names) for term in hard]
        return present(**{REQUIRED: required, PREFERRED: weighted})

    return present(
        nodeAffinity=present(
            **{REQUIRED: encode_node_terms(spec.node_affinity, names), PREFERRED: preferred}
        ),
        podAffinity=pod_terms(spec.affinity, spec.preferred_affinity),
        podAntiAffinity=pod_terms(spec.anti_affinity, spec.preferred_anti_affinity),
    )


def _encode_node_term(term: NodeTerm, names: RealNames) -> Json:
    return present(
        matchExpressions=encode_requirements(term.expressions),
        matchFields=encode_requirements(term.fields, names.real),
    )


def _encode_pod_term(term: PodTerm, names: RealNames) -> Json:
    return {
        "topologyKey": term.topology_key,
        "labelSelector": encode_selector(term.selector),
        "namespaceSelector": encode_selector(term.namespace_selector),
        "namespaces": [names.namespace(each) for each in term.namespaces],
        **present(matchLabelKeys=[*term.same_keys], mismatchLabelKeys=[*term.other_keys]),
    }


def _encode_spread(rule: Spread) -> Json:
    return {
        "topologyKey": rule.topology_key,
        "labelSelector": encode_selector(rule.selector),
        "maxSkew": rule.max_skew,
        "whenUnsatisfiable": "DoNotSchedule" if rule.hard else "ScheduleAnyway",
        **present(
            minDomains=rule.min_domains if rule.min_domains > 1 else None,
            nodeAffinityPolicy=None if rule.honor_affinity else "Ignore",
            nodeTaintsPolicy="Honor" if rule.honor_taints else None,
            matchLabelKeys=list(rule.match_label_keys),
        ),
    }
