"""Flaws in deciding whether a pod fits on a node."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from reference_impl.constraints.fit import Blocker, Fit, Obstacle
from reference_impl.constraints.requests import Amounts
from reference_impl.flaws.flaw import BLACK_BOX, Flaw, Parts
from reference_impl.objects import HostPort, Node, Pod, PodSpec, Spread, World


class IgnoresPodCount(Fit):
    def room(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        return (
            each for each in super().room(pod, node, world) if each.blocker != Blocker.POD_COUNT
        )


class IgnoresOverhead(Fit):
    def requests(self, spec: PodSpec) -> Amounts:
        return super().requests(replace(spec, overhead={}))


class SidecarCountsTwice(Fit):
    def requests(self, spec: PodSpec) -> Amounts:
        # Each sidecar is followed by a copy that runs beside it, in the init phase only.
        doubled = tuple(
            container
            for each in spec.init_containers
            for container in (each, replace(each, sidecar=False))
        )
        return super().requests(replace(spec, init_containers=doubled))


class IgnoresSidecarPorts(Fit):
    def host_ports(self, spec: PodSpec) -> list[HostPort]:
        return super().host_ports(replace(spec, init_containers=()))


class NodeTermsAllRequired(Fit):
    def node_labels(self, pod: Pod, node: Node) -> Iterator[Obstacle]:
        yield from super().node_labels(pod, node)
        if not all(self.node_matches(term, node) for term in pod.spec.node_affinity):
            yield Obstacle(Blocker.NODE_AFFINITY, "it fails a term of the node affinity")


class OneWayAntiAffinity(Fit):
    def repulsion(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        return iter(())


class IgnoresSpread(Fit):
    def spread(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        return iter(())


class SpreadCountsExcludedNodes(Fit):
    def spread_counts(self, pod: Pod, rule: Spread, world: World) -> Counter[str]:
        eligible = super().spread_counts(pod, rule, world)
        everywhere = super().spread_counts(pod, replace(rule, honor_affinity=False), world)
        return Counter({domain: everywhere[domain] for domain in eligible})


FLAWS = (
    Flaw(
        "ignores-pod-count",
        "volcano@05b8462e0",
        "A node's limit on the number of pods is not checked.",
        BLACK_BOX,
        ("no-overcommit",),
        Parts(fit=IgnoresPodCount),
    ),
    Flaw(
        "ignores-overhead",
        "YUNIKORN-1526",
        "A pod's overhead is left out of its request.",
        BLACK_BOX,
        ("no-overcommit",),
        Parts(fit=IgnoresOverhead),
    ),
    Flaw(
        "sidecar-counts-twice",
        "YUNIKORN-3206",
        "A sidecar is counted twice in the peak of the init phase.",
        BLACK_BOX,
        (
            "no-phantom-usage",
            "fits-gets-bound",
            "preemptor-progresses",
            "victims-allowed",
            "no-spare-victim",
        ),
        Parts(fit=SidecarCountsTwice),
    ),
    Flaw(
        "ignores-sidecar-ports",
        "kubernetes#132040",
        "The host ports of sidecars are not checked.",
        BLACK_BOX,
        ("constraints-hold",),
        Parts(fit=IgnoresSidecarPorts),
    ),
    Flaw(
        "node-terms-all-required",
        "kubernetes#62556, there for volumes",
        "A node has to match every term of a node affinity, where one is enough.",
        BLACK_BOX,
        ("fits-gets-bound", "preemptor-progresses"),
        Parts(fit=NodeTermsAllRequired),
    ),
    Flaw(
        "one-way-anti-affinity",
        "volcano@ca691dd08",
        "The anti-affinity of a placed pod does not repel the pods that come later.",
        BLACK_BOX,
        ("constraints-hold",),
        Parts(fit=OneWayAntiAffinity),
    ),
    Flaw(
        "ignores-spread",
        "volcano@a102ce0e2",
        "Topology spread constraints are not checked.",
        BLACK_BOX,
        ("constraints-hold",),
        Parts(fit=IgnoresSpread),
    ),
    Flaw(
        "spread-counts-excluded-nodes",
        "kubernetes#107009",
        "Pods on nodes that the pod's node affinity excludes count towards a spread's skew.",
        BLACK_BOX,
        ("fits-gets-bound", "constraints-hold", "preemptor-progresses", "victims-allowed"),
        Parts(fit=SpreadCountsExcludedNodes),
    ),
)
