"""Generates host ports."""

from dataclasses import replace
from typing import TYPE_CHECKING

from reference_impl.constraints import host_ports
from reference_impl.constraints.constraint import Blocker
from reference_impl.objects import Container, HostPort, Node, PodSpec, World
from strategies.constraints import neighbours
from strategies.constraints.generation import Generation
from strategies.rng import Rng
from strategies.steps import CreatePod
from strategies.vocabulary import Vocabulary

if TYPE_CHECKING:
    from strategies.step_factory import StepFactory


def _add(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    """The port goes on any container that keeps running."""
    spec = pod.spec
    port = HostPort(
        rng.weighted({8080: 5, 9090: 1, 65535: 0.3, 1: 0.3}),
        rng.weighted({"TCP": 8, "UDP": 1, "SCTP": 0.5}),
        rng.weighted({"": 6, "0.0.0.0": 1, "127.0.0.1": 1.5, "127.0.0.2": 1}),
    )
    # The one that collides need not be the first.
    ports = (HostPort(7000 + rng.below(2)), port) if rng.chance(0.15) else (port,)
    if rng.chance(0.35):
        sidecar = Container(host_ports=ports, sidecar=True)
        return replace(spec, init_containers=(*spec.init_containers, sidecar))
    *others, last = spec.containers
    return replace(spec, containers=(*others, replace(last, host_ports=ports)))


def _holder(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> CreatePod:
    return factory.peer(factory.pod(world, blocker=Blocker.HOST_PORT), pod, node)


HOST_PORTS = Generation(
    host_ports.HOST_PORTS, _add, host_ports.host_ports, (_holder, neighbours.twin)
)
