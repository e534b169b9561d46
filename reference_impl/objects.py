"""The parts of Kubernetes objects that scheduling depends on, as frozen values."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

Labels = Mapping[str, str]
Quantities = Mapping[str, str]
Uid = str
Phase = Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
_INTEGER = re.compile(r"[+-]?[0-9]+")


@dataclass(frozen=True)
class Requirement:
    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def matches(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or not all(map(_INTEGER.fullmatch, (value, self.values[0]))):
            return False
        difference = int(value) - int(self.values[0])
        return difference > 0 if self.operator == "Gt" else difference < 0


@dataclass(frozen=True)
class Selector:
    """A label selector. An empty one matches everything; an absent one (None) matches nothing."""

    labels: Labels = field(default_factory=dict)
    expressions: tuple[Requirement, ...] = ()

    @property
    def empty(self) -> bool:
        return not self.labels and not self.expressions

    def matches(self, labels: Labels) -> bool:
        return self.labels.items() <= labels.items() and all(
            expression.matches(labels) for expression in self.expressions
        )


@dataclass(frozen=True)
class NodeTerm:
    """One alternative of a node affinity: `expressions` test labels, `fields` the node's name."""

    expressions: tuple[Requirement, ...] = ()
    fields: tuple[Requirement, ...] = ()


@dataclass(frozen=True)
class PodTerm:
    """One term of a required pod affinity or anti-affinity."""

    topology_key: str
    selector: Selector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None


@dataclass(frozen=True)
class Spread:
    """A topology spread constraint."""

    topology_key: str
    selector: Selector | None = None
    max_skew: int = 1
    hard: bool = True
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False
    match_label_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Taint:
    key: str
    value: str = ""
    effect: Effect = "NoSchedule"


@dataclass(frozen=True)
class Toleration:
    """An empty key or effect stands for any; `exists` stands for any value."""

    key: str = ""
    value: str = ""
    effect: Effect | Literal[""] = ""
    exists: bool = False

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.key in ("", taint.key)
            and self.effect in ("", taint.effect)
            and (self.exists or self.value == taint.value)
        )


@dataclass(frozen=True)
class HostPort:
    port: int
    protocol: Literal["TCP", "UDP", "SCTP"] = "TCP"
    ip: str = ""

    def conflicts(self, other: Self) -> bool:
        everywhere = bool({self.ip, other.ip} & {"", "0.0.0.0"})
        same_port = (self.port, self.protocol) == (other.port, other.protocol)
        return same_port and (everywhere or self.ip == other.ip)


@dataclass(frozen=True)
class Container:
    """A sidecar is an init container that keeps running."""

    requests: Quantities = field(default_factory=dict)
    limits: Quantities = field(default_factory=dict)
    host_ports: tuple[HostPort, ...] = ()
    sidecar: bool = False


@dataclass(frozen=True)
class PodSpec:
    """What a pod asks of the scheduler."""

    containers: tuple[Container, ...] = (Container(),)
    init_containers: tuple[Container, ...] = ()
    overhead: Quantities = field(default_factory=dict)
    priority: int = 0
    may_preempt: bool = True
    node_selector: Labels = field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()
    node_affinity: tuple[NodeTerm, ...] = ()
    preferred_nodes: tuple[NodeTerm, ...] = ()
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    gates: tuple[str, ...] = ()

    @cached_property
    def memo(self) -> dict[str, Counter[str]]:
        """Keeps sums over the spec, which a search asks for thousands of times a second."""
        return {}


@dataclass(frozen=True)
class Pod:
    """`other_status` holds, as JSON, each field of the status that has no field of its own here."""

    name: str
    uid: Uid = ""
    spec: PodSpec = field(default_factory=PodSpec)
    namespace: str = "default"
    labels: Labels = field(default_factory=dict)
    scheduler: str = ""
    node: str | None = None
    phase: Phase = "Pending"
    terminating: bool = False
    nominated: str | None = None
    conditions: Mapping[str, str] = field(default_factory=dict)
    other_status: Mapping[str, str] = field(default_factory=dict)

    @property
    def priority(self) -> int:
        return self.spec.priority

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def charged(self) -> bool:
        """A pod takes room from when it has a node until it finishes or is gone."""
        return self.node is not None and not self.finished

    @property
    def waiting(self) -> bool:
        """Whether its scheduler should be looking for a node for it."""
        return self.node is None and not (self.finished or self.terminating or self.spec.gates)

    def on(self, node: str | None) -> Self:
        return replace(self, node=node)


@dataclass(frozen=True)
class Node:
    name: str
    allocatable: Quantities = field(default_factory=dict)
    labels: Labels = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    uid: Uid = ""


@dataclass(frozen=True)
class Budget:
    """A PodDisruptionBudget; `allowed` is its status.disruptionsAllowed."""

    name: str
    selector: Selector | None = None
    allowed: int = 0
    namespace: str = "default"
    uid: Uid = ""

    def covers(self, pod: Pod) -> bool:
        return (
            pod.namespace == self.namespace
            and self.selector is not None
            and self.selector.matches(pod.labels)
        )


@dataclass(frozen=True)
class World:
    """One view of a cluster. `namespaces` maps each namespace to its labels."""

    nodes: tuple[Node, ...] = ()
    pods: tuple[Pod, ...] = ()
    budgets: tuple[Budget, ...] = ()
    namespaces: Mapping[str, Labels] = field(default_factory=dict)

    def node(self, name: str | None) -> Node | None:
        return next((node for node in self.nodes if node.name == name), None)

    def pod(self, name: str) -> Pod | None:
        return next((pod for pod in self.pods if pod.name == name), None)

    @cached_property
    def placed(self) -> tuple[tuple[Pod, Node], ...]:
        """Each charged pod with its node. A pod whose node is gone is in no topology."""
        nodes = {node.name: node for node in self.nodes}
        return tuple(
            (pod, nodes[pod.node]) for pod in self.pods if pod.charged and pod.node in nodes
        )

    def pods_on(self, node: str) -> list[Pod]:
        return [pod for pod in self.pods if pod.node == node and pod.charged]

    def without(self, pods: Iterable[Pod]) -> Self:
        gone = {pod.uid for pod in pods}
        return replace(self, pods=tuple(pod for pod in self.pods if pod.uid not in gone))

    def with_pods(self, pods: Iterable[Pod]) -> Self:
        """This world with `pods` added, each in place of any pod of its UID."""
        merged = {pod.uid: pod for pod in (*self.pods, *pods)}
        return replace(self, pods=tuple(merged.values()))
