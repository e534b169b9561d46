"""Host ports, each of which only one pod on a node can have."""

from collections.abc import Callable, Iterator

from reference_impl.constraints.constraint import DEPARTURE, ITSELF, Blocker, Constraint, Obstacle
from reference_impl.objects import HostPort, Node, Pod, PodSpec, World


def host_ports(spec: PodSpec) -> list[HostPort]:
    """The ports of whatever runs for the pod's whole life."""
    running = (*spec.containers, *(each for each in spec.init_containers if each.sidecar))
    return [port for container in running for port in container.host_ports]


def conflicts(
    pod: Pod, node: Node, world: World, ports: Callable[[PodSpec], list[HostPort]] = host_ports
) -> Iterator[Obstacle]:
    for wanted in ports(pod.spec):
        for other in world.pods_on(node.name):
            if any(wanted.conflicts(taken) for taken in ports(other.spec)):
                yield Obstacle(Blocker.HOST_PORT, f"{other.name} has host port {wanted.port}")


HOST_PORTS = Constraint(
    Blocker.HOST_PORT,
    conflicts,
    {ITSELF: ("host_ports",), "pods": (DEPARTURE, "host_ports")},
    "pod-shapes",
)
