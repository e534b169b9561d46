"""Pods, and the parts of their specs that scheduling depends on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from reference_impl.objects.node import Taint, TaintEffect
from reference_impl.objects.selectors import Requirement, Selector
from reference_impl.objects.values import Labels, Quantities, Uid

Phase = Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"]


@dataclass(frozen=True)
class NodeTerm:
    """One alternative of a node affinity: `expressions` test labels, `fields` the node's name."""

    expressions: tuple[Requirement, ...] = ()
    fields: tuple[Requirement, ...] = ()


@dataclass(frozen=True)
class PodTerm:
    """One term of a pod affinity or anti-affinity.

    When the pod is created, the apiserver narrows the selector to the pods that have its own value
    of each of `same_keys`, and another value of each of `other_keys`.
    """

    topology_key: str
    selector: Selector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None
    same_keys: tuple[str, ...] = ()
    other_keys: tuple[str, ...] = ()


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
class Toleration:
    """A toleration. An empty key or effect stands for any, and `exists` for any value."""

    key: str = ""
    value: str = ""
    effect: TaintEffect | Literal[""] = ""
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
    """One of a pod's containers. A sidecar is an init container that keeps running.

    `reported` is what the kubelet says that it has, and `refused` that it will not resize it.
    """

    requests: Quantities = field(default_factory=dict)
    limits: Quantities = field(default_factory=dict)
    host_ports: tuple[HostPort, ...] = ()
    sidecar: bool = False
    reported: Quantities = field(default_factory=dict)
    refused: bool = False


@dataclass(frozen=True)
class PodSpec:
    """What a pod asks of the scheduler.

    `requests` are the whole pod's, in place of the sum of its containers'. `claims` names its
    claims on devices, and `volumes` those on volumes. If it is `templated`, its first claim is one
    that the claim controller makes for it from a template.
    """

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
    gang: str | None = None
    role: str | None = None
    queue: str | None = None
    requests: Quantities = field(default_factory=dict)
    preferred_affinity: tuple[PodTerm, ...] = ()
    preferred_anti_affinity: tuple[PodTerm, ...] = ()
    claims: tuple[str, ...] = ()
    volumes: tuple[str, ...] = ()
    templated: bool = False

    @cached_property
    def memo(self) -> dict[str, Counter[str]]:
        """Keeps sums over the spec, which a search asks for thousands of times a second."""
        return {}


@dataclass(frozen=True)
class Pod:
    """One version of a pod.

    `other_status` holds, as JSON, each field of the status that has no field of its own here.
    A `placeholder` is one that the scheduler has made itself, to hold room for its gang. One with
    a `finalizer` stays when it is deleted, until that is lifted. `claim_generated` says that its
    status names the claim that was made from its template.
    """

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
    placeholder: bool = False
    finalizer: bool = False
    claim_generated: bool = False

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
    def awaits_claim(self) -> bool:
        """Whether the claim controller has yet to make a claim from its template."""
        return self.spec.templated and not (self.claim_generated or self.terminating)

    @property
    def waiting(self) -> bool:
        """Whether its scheduler should be looking for a node for it."""
        return self.node is None and not (self.finished or self.terminating or self.spec.gates)

    @property
    def member(self) -> bool:
        """Whether it belongs to a gang or a queue."""
        return bool(self.spec.gang or self.spec.queue or self.placeholder)

    def on(self, node: str | None) -> Self:
        return replace(self, node=node)
