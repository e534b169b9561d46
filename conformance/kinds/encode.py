"""From objects with short names to the JSON that the apiserver takes."""

from collections.abc import Callable, Iterable

from conformance.names import LANE_LABEL, Names
from reference_impl.objects import (
    Budget,
    Container,
    Json,
    Labels,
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
from reference_impl.objects.pod_json import PREFERRED, REQUIRED


def metadata(name: str, names: Names, labels: Labels | None = None) -> Json:
    return {"name": name, "labels": {**(labels or {}), LANE_LABEL: names.lane}}


def pod(pod: Pod, names: Names, scheduler_name: str) -> Json:
    """The pod, but for the classes that give it its priority and overhead."""
    spec = pod.spec
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            **metadata(names.real(pod.name), names, pod.labels),
            "namespace": names.namespace(pod.namespace),
        },
        "spec": _present(
            schedulerName=scheduler_name,
            nodeName=pod.node and names.real(pod.node),
            containers=_containers("main", spec.containers),
            initContainers=_containers("init", spec.init_containers),
            nodeSelector=dict(spec.node_selector),
            tolerations=tolerations(spec.tolerations),
            affinity=_affinity(spec, names),
            topologySpreadConstraints=[_spread(rule) for rule in spec.spread],
            schedulingGates=[{"name": gate} for gate in spec.gates],
        )
        | {"automountServiceAccountToken": False},
    }


def node(node: Node, names: Names) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata(names.real(node.name), names, node.labels),
        "spec": _present(taints=taints(node.taints), unschedulable=node.cordoned),
        "status": {
            "capacity": dict(node.allocatable),
            "allocatable": dict(node.allocatable),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def budget(budget: Budget, names: Names) -> Json:
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": metadata(names.real(budget.name), names),
        "spec": {"selector": selector(budget.selector), "minAvailable": 1},
    }


def taints(taints: Iterable[Taint]) -> list[Json]:
    return [_present(key=each.key, value=each.value, effect=each.effect) for each in taints]


def tolerations(tolerations: Iterable[Toleration]) -> list[Json]:
    return [
        _present(
            key=each.key,
            value=each.value,
            effect=each.effect,
            operator="Exists" if each.exists else "Equal",
        )
        for each in tolerations
    ]


def selector(chosen: Selector | None) -> Json | None:
    if chosen is None:
        return None
    expressions = _requirements(chosen.expressions)
    return _present(matchLabels=dict(chosen.labels), matchExpressions=expressions)


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _containers(prefix: str, containers: Iterable[Container]) -> list[Json]:
    return [
        _present(
            name=f"{prefix}-{index}",
            image="never-pulled",
            resources=_present(requests=dict(each.requests), limits=dict(each.limits)),
            ports=[
                _present(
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


def _requirements(
    requirements: Iterable[Requirement], rename: Callable[[str], str] = str
) -> list[Json]:
    return [
        _present(key=each.key, operator=each.operator, values=[*map(rename, each.values)])
        for each in requirements
    ]


def _affinity(spec: PodSpec, names: Names) -> Json:
    required = [_node_term(term, names) for term in spec.node_affinity]
    preferred = [
        {"weight": 100, "preference": _node_term(term, names)} for term in spec.preferred_nodes
    ]

    def pod_terms(terms: Iterable[PodTerm]) -> Json:
        return _present(**{REQUIRED: [_pod_term(term, names) for term in terms]})

    return _present(
        nodeAffinity=_present(
            **{REQUIRED: _present(nodeSelectorTerms=required), PREFERRED: preferred}
        ),
        podAffinity=pod_terms(spec.affinity),
        podAntiAffinity=pod_terms(spec.anti_affinity),
    )


def _node_term(term: NodeTerm, names: Names) -> Json:
    return _present(
        matchExpressions=_requirements(term.expressions),
        matchFields=_requirements(term.fields, names.real),
    )


def _pod_term(term: PodTerm, names: Names) -> Json:
    return {
        "topologyKey": term.topology_key,
        "labelSelector": selector(term.selector),
        "namespaceSelector": selector(term.namespace_selector),
        "namespaces": [names.namespace(each) for each in term.namespaces],
    }


def _spread(rule: Spread) -> Json:
    return {
        "topologyKey": rule.topology_key,
        "labelSelector": selector(rule.selector),
        "maxSkew": rule.max_skew,
        "whenUnsatisfiable": "DoNotSchedule" if rule.hard else "ScheduleAnyway",
        **_present(
            minDomains=rule.min_domains if rule.min_domains > 1 else None,
            nodeAffinityPolicy=None if rule.honor_affinity else "Ignore",
            nodeTaintsPolicy="Honor" if rule.honor_taints else None,
            matchLabelKeys=list(rule.match_label_keys),
        ),
    }
