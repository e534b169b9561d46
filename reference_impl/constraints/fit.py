"""Whether a pod may go on a node: every hard constraint, one method each.

Where the API reference and kube-scheduler disagree, or correct schedulers differ, an obstacle is
`disputed`: a scheduler may bind in spite of it, and may also refuse because of it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from reference_impl.constraints.requests import Amounts, amounts, quantity, requests
from reference_impl.objects import (
    HostPort,
    Node,
    NodeTerm,
    Pod,
    PodSpec,
    PodTerm,
    Spread,
    Taint,
    World,
)

CORDON = Taint("node.kubernetes.io/unschedulable")


class Blocker(StrEnum):
    """The kinds of reason for which a pod cannot go on a node."""

    NO_NODE = "no-node"
    GATE = "gate"
    CORDON = "cordon"
    TAINT = "taint"
    NODE_SELECTOR = "node-selector"
    NODE_AFFINITY = "node-affinity"
    HOST_PORT = "host-port"
    RESOURCES = "resources"
    POD_COUNT = "pod-count"
    SPREAD = "spread"
    POD_AFFINITY = "pod-affinity"
    ANTI_AFFINITY = "anti-affinity"
    REPELLED = "repelled"
    NOMINATION = "nomination"


@dataclass(frozen=True)
class Obstacle:
    blocker: Blocker
    detail: str
    disputed: bool = False


class Fit:
    """The hard constraints. In each method, `pod` is not yet placed in `world`."""

    def fits(self, pod: Pod, node: Node, world: World) -> bool:
        """Whether every correct scheduler finds room for the pod here."""
        return next(self.obstacles(pod, node, world), None) is None

    def obstacles(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        yield from self.cordon(pod, node)
        yield from self.taints(pod, node)
        yield from self.node_labels(pod, node)
        yield from self.ports(pod, node, world)
        yield from self.room(pod, node, world)
        yield from self.spread(pod, node, world)
        yield from self.affinity(pod, node, world)
        yield from self.anti_affinity(pod, node, world)
        yield from self.repulsion(pod, node, world)

    def cordon(self, pod: Pod, node: Node) -> Iterator[Obstacle]:
        if node.cordoned:
            yield Obstacle(Blocker.CORDON, "it is cordoned", disputed=self.tolerates(pod, CORDON))

    def taints(self, pod: Pod, node: Node) -> Iterator[Obstacle]:
        for taint in node.taints:
            if taint.effect != "PreferNoSchedule" and not self.tolerates(pod, taint):
                yield Obstacle(Blocker.TAINT, f"its taint {taint.key} is not tolerated")

    def tolerates(self, pod: Pod, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in pod.spec.tolerations)

    def node_labels(self, pod: Pod, node: Node) -> Iterator[Obstacle]:
        if not pod.spec.node_selector.items() <= node.labels.items():
            yield Obstacle(Blocker.NODE_SELECTOR, "it does not match the nodeSelector")
        terms = pod.spec.node_affinity
        if terms and not any(self.node_matches(term, node) for term in terms):
            yield Obstacle(Blocker.NODE_AFFINITY, "it matches no term of the node affinity")

    def node_matches(self, term: NodeTerm, node: Node) -> bool:
        """All of a term's requirements must hold, and a term without any matches no node."""
        return (
            bool(term.expressions or term.fields)
            and all(each.matches(node.labels) for each in term.expressions)
            and all(each.matches({"metadata.name": node.name}) for each in term.fields)
        )

    def ports(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        for wanted in self.host_ports(pod.spec):
            for other in world.pods_on(node.name):
                if any(wanted.conflicts(taken) for taken in self.host_ports(other.spec)):
                    yield Obstacle(Blocker.HOST_PORT, f"{other.name} has host port {wanted.port}")

    def host_ports(self, spec: PodSpec) -> list[HostPort]:
        """Ports are held by whatever runs for the pod's whole life."""
        running = (*spec.containers, *(each for each in spec.init_containers if each.sidecar))
        return [port for container in running for port in container.host_ports]

    def room(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        """Whether a node that is overcommitted in one resource takes other pods is disputed."""
        wanted = self.requests(pod.spec)
        free = self.free(node, world)
        for name in sorted({*wanted, *free}):
            if wanted[name] > free[name]:
                yield Obstacle(
                    Blocker.POD_COUNT if name == "pods" else Blocker.RESOURCES,
                    f"it has {quantity(name, max(free[name], 0))} {name} free, "
                    f"and the pod needs {quantity(name, wanted[name])}",
                    disputed=not wanted[name],
                )

    def requests(self, spec: PodSpec) -> Amounts:
        return requests(spec)

    def free(self, node: Node, world: World) -> Amounts:
        """What is left of the node's allocatable; negative where it is overcommitted."""
        free = amounts(node.allocatable)
        for pod in world.pods_on(node.name):
            for name, taken in self.requests(pod.spec).items():
                free[name] -= taken
        return free

    def spread(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        for rule in pod.spec.spread:
            if not rule.hard:
                continue
            if rule.topology_key not in node.labels:
                yield Obstacle(Blocker.SPREAD, f"it has no label {rule.topology_key}")
                continue
            skews = [self.skew(pod, rule, node, world)]
            if leaving := [other for other in world.pods if other.terminating]:
                # The API does not say whether terminating pods count.
                skews.append(self.skew(pod, rule, node, world.without(leaving)))
            if max(skews) > rule.max_skew:
                # By the API an empty selector counts every pod; kube-scheduler counts none.
                empty = rule.selector is not None and rule.selector.empty
                yield Obstacle(
                    Blocker.SPREAD,
                    f"the skew over {rule.topology_key} would be {max(skews)}",
                    disputed=empty or min(skews) <= rule.max_skew,
                )

    def skew(self, pod: Pod, rule: Spread, node: Node, world: World) -> int:
        counts = self.spread_counts(pod, rule, world)
        least = min(counts.values()) if len(counts) >= rule.min_domains else 0
        own = int(self.spread_selects(pod, rule, pod))
        return counts[node.labels[rule.topology_key]] + own - least

    def spread_counts(self, pod: Pod, rule: Spread, world: World) -> Counter[str]:
        """The selected pods in each eligible domain."""
        counts: Counter[str] = Counter()
        for node in world.nodes:
            if self.spreads_over(pod, rule, node):
                counts[node.labels[rule.topology_key]] += sum(
                    self.spread_selects(pod, rule, other) for other in world.pods_on(node.name)
                )
        return counts

    def spreads_over(self, pod: Pod, rule: Spread, node: Node) -> bool:
        return (
            all(each.topology_key in node.labels for each in pod.spec.spread if each.hard)
            and not (rule.honor_affinity and any(self.node_labels(pod, node)))
            and not (rule.honor_taints and any(self.taints(pod, node)))
        )

    def spread_selects(self, pod: Pod, rule: Spread, other: Pod) -> bool:
        if rule.selector is None or other.namespace != pod.namespace:
            return False
        alike = {key: pod.labels[key] for key in rule.match_label_keys if key in pod.labels}
        return rule.selector.matches(other.labels) and alike.items() <= other.labels.items()

    def affinity(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        """By the API each term needs some pod; kube-scheduler wants one pod to match them all."""
        terms = pod.spec.affinity
        if not terms:
            return
        jointly = self.attracted(pod, terms, node, world)
        severally = all(self.attracted(pod, (term,), node, world) for term in terms)
        if not (jointly and severally):
            detail = "no pod near it satisfies the pod affinity"
            yield Obstacle(Blocker.POD_AFFINITY, detail, disputed=jointly or severally)

    def attracted(self, pod: Pod, terms: tuple[PodTerm, ...], node: Node, world: World) -> bool:
        """The first pod of a group that attracts itself may go anywhere in the topology."""
        if any(term.topology_key not in node.labels for term in terms):
            return False
        homes = [
            home
            for other, home in world.placed
            if all(self.selects(pod, term, other, world) for term in terms)
            and any(term.topology_key in home.labels for term in terms)
        ]
        if not homes:
            return all(self.selects(pod, term, pod, world) for term in terms)
        return all(any(self.near(term, node, home) for home in homes) for term in terms)

    def anti_affinity(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        for term in pod.spec.anti_affinity:
            for other, home in world.placed:
                if self.near(term, node, home) and self.selects(pod, term, other, world):
                    yield Obstacle(Blocker.ANTI_AFFINITY, f"the pod avoids {other.name}")

    def repulsion(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        """Anti-affinity is symmetric: a placed pod's terms bind the pods that come later."""
        for other, home in world.placed:
            for term in other.spec.anti_affinity:
                if self.near(term, node, home) and self.selects(other, term, pod, world):
                    yield Obstacle(Blocker.REPELLED, f"{other.name} repels the pod")

    def near(self, term: PodTerm, one: Node, other: Node) -> bool:
        key = term.topology_key
        return key in one.labels and one.labels[key] == other.labels.get(key)

    def selects(self, owner: Pod, term: PodTerm, other: Pod, world: World) -> bool:
        """A term that names no namespace in either way means its owner's."""
        if term.namespace_selector is None:
            in_scope = other.namespace in (term.namespaces or (owner.namespace,))
        else:
            in_scope = other.namespace in term.namespaces or term.namespace_selector.matches(
                world.namespaces.get(other.namespace, {})
            )
        return in_scope and term.selector is not None and term.selector.matches(other.labels)

    def nominees(self, pod: Pod, node: Node, world: World) -> list[Pod]:
        """The pods whose nomination to this node the pod has to respect."""
        return [
            other
            for other in world.pods
            if other.nominated == node.name
            and other.waiting
            and other.priority >= pod.priority
            and other.uid != pod.uid
        ]

    def obstacles_with_nominees(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        """A nominee may or may not arrive, so the pod has to fit both with and without it."""
        plain = list(self.obstacles(pod, node, world))
        yield from plain
        nominees = self.nominees(pod, node, world)
        if nominees and all(obstacle.disputed for obstacle in plain):
            reserved = world.with_pods(other.on(node.name) for other in nominees)
            for obstacle in self.obstacles(pod, node, reserved):
                yield replace(obstacle, blocker=Blocker.NOMINATION)

    def fits_with_nominees(self, pod: Pod, node: Node, world: World) -> bool:
        return next(self.obstacles_with_nominees(pod, node, world), None) is None

    def nodes_for(self, pod: Pod, world: World) -> list[Node]:
        """The nodes on which every correct scheduler finds room for the pod."""
        return [node for node in world.nodes if self.fits_with_nominees(pod, node, world)]


FIT = Fit()
