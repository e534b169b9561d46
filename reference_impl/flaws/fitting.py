"""Flaws in deciding whether a pod fits on a node."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from reference_impl.constraints import host_ports, node_affinity, resources, spread
from reference_impl.constraints.catalogue import CONSTRAINTS
from reference_impl.constraints.constraint import Blocker, Constraint, Obstacle, Obstacles
from reference_impl.constraints.fit import Fit
from reference_impl.constraints.requests import Amounts, requests
from reference_impl.flaws.flaw import BLACK_BOX, Flaw, Parts
from reference_impl.objects import HostPort, Node, Pod, PodSpec, Spread, World


def without_constraint(blocker: Blocker) -> tuple[Constraint, ...]:
    return tuple(each for each in CONSTRAINTS if each.blocker is not blocker)


def with_obstacles(blocker: Blocker, obstacles: Obstacles) -> tuple[Constraint, ...]:
    return tuple(
        replace(each, obstacles=obstacles) if each.blocker is blocker else each
        for each in CONSTRAINTS
    )


def _without_overhead(spec: PodSpec) -> Amounts:
    return requests(replace(spec, overhead={}))


def _with_sidecars_doubled(spec: PodSpec) -> Amounts:
    # Each sidecar is followed by a copy that runs beside it, in the init phase only.
    doubled = tuple(
        container
        for each in spec.init_containers
        for container in (each, replace(each, sidecar=False))
    )
    return requests(replace(spec, init_containers=doubled))


def _without_sidecar_ports(spec: PodSpec) -> list[HostPort]:
    return host_ports.host_ports(replace(spec, init_containers=()))


def _every_term(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    if not all(node_affinity.node_matches(term, node) for term in pod.spec.node_affinity):
        yield Obstacle(Blocker.NODE_AFFINITY, "it fails a term of the node affinity")


def _counts_on_every_node(pod: Pod, rule: Spread, world: World) -> Counter[str]:
    eligible = spread.domain_counts(pod, rule, world)
    everywhere = spread.domain_counts(pod, replace(rule, honor_affinity=False), world)
    return Counter({domain: everywhere[domain] for domain in eligible})


class IgnoresPodCount(Fit):
    constraints = without_constraint(Blocker.POD_COUNT)


class IgnoresOverhead(Fit):
    constraints = with_obstacles(
        Blocker.RESOURCES, partial(resources.shortages, requests=_without_overhead)
    )


class SidecarCountsTwice(Fit):
    constraints = with_obstacles(
        Blocker.RESOURCES, partial(resources.shortages, requests=_with_sidecars_doubled)
    )


class IgnoresSidecarPorts(Fit):
    constraints = with_obstacles(
        Blocker.HOST_PORT, partial(host_ports.conflicts, ports=_without_sidecar_ports)
    )


class NodeTermsAllRequired(Fit):
    constraints = with_obstacles(Blocker.NODE_AFFINITY, _every_term)


class OneWayAntiAffinity(Fit):
    constraints = without_constraint(Blocker.REPELLED)


class IgnoresSpread(Fit):
    constraints = without_constraint(Blocker.SPREAD)


class SpreadCountsExcludedNodes(Fit):
    constraints = with_obstacles(
        Blocker.SPREAD, partial(spread.skews, counts=_counts_on_every_node)
    )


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
            "share-reclaimed",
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
