"""Whether a pod may go on a node: the loop over the constraints, and the room of nominees."""

from collections.abc import Iterator
from dataclasses import replace

from reference_impl.constraints import host_ports, pod_affinity, resources
from reference_impl.constraints.catalogue import CONSTRAINTS
from reference_impl.constraints.constraint import Blocker, Constraint, Obstacle
from reference_impl.constraints.requests import requests
from reference_impl.constraints.rule import RULE_IN_FORCE
from reference_impl.objects import Node, Pod, World

__all__ = ["FIT", "Blocker", "Fit", "Obstacle"]


class Fit:
    """The hard constraints taken together. In each method, `pod` is not yet placed in `world`."""

    constraints: tuple[Constraint, ...] = CONSTRAINTS

    requests = staticmethod(requests)
    free = staticmethod(resources.free)
    ports = staticmethod(host_ports.conflicts)
    selects = staticmethod(pod_affinity.selects)

    def fits(self, pod: Pod, node: Node, world: World) -> bool:
        """Whether every correct scheduler finds room for the pod here."""
        return next(self.obstacles(pod, node, world), None) is None

    def obstacles(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        for constraint in self.constraints:
            if constraint.only_with is None or getattr(pod.spec, constraint.only_with):
                yield from constraint.obstacles(pod, node, world)
        if rule := RULE_IN_FORCE.get():
            yield from rule.constraint.obstacles(pod, node, world)

    def room(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        """The obstacles that would overcommit the node."""
        for constraint in (resources.RESOURCES, resources.POD_COUNT):
            yield from constraint.obstacles(pod, node, world)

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
        if not self.fits(pod, node, world):
            return False
        alone = not self.nominees(pod, node, world)
        return alone or next(self.obstacles_with_nominees(pod, node, world), None) is None

    def nodes_for(self, pod: Pod, world: World) -> list[Node]:
        """The nodes on which every correct scheduler finds room for the pod."""
        return [node for node in world.nodes if self.fits_with_nominees(pod, node, world)]


FIT = Fit()
