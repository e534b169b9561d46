"""Probe pods, which measure from outside how much room a scheduler believes a node to have."""

from collections.abc import Iterable

from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import quantity
from reference_impl.objects import HOSTNAME, Container, PodSpec, Quantities, Toleration, World
from strategies.steps import CreatePod

_ANY_TAINT = (Toleration(exists=True),)
# Any other resource needs a limit that equals its request.
_OVERCOMMITTABLE = ("cpu", "memory", "ephemeral-storage")


def exact_fits(world: World) -> list[CreatePod]:
    """For each node, a pod that takes all of its free room, if such a pod may go there."""
    probes = []
    for node in world.nodes:
        free = FIT.free(node, world)
        room = {name: quantity(name, left) for name, left in free.items() if left > 0}
        container = _container(room)
        probe = _probe(f"probe-{node.name}", container, {HOSTNAME: node.name}, world)
        if container.requests and FIT.fits(probe.made(), node, world):
            probes.append(probe)
    return probes


def one_more(world: World, own: Iterable[str] = ()) -> list[CreatePod]:
    """The smallest pods, which find no room once the exact fits are bound.

    One asks for cpu. For each resource in `own`, another asks for that and nothing else.
    """
    sizes = {"probe-more": {"cpu": "10m"}}
    sizes |= {f"probe-more-{number}": {name: "1"} for number, name in enumerate(own, 1)}
    return [_probe(name, _container(size), {}, world) for name, size in sizes.items()]


def _container(room: Quantities) -> Container:
    """A container that asks for as much of `room` as the API lets one ask for."""
    plain = {name: size for name, size in room.items() if name in _OVERCOMMITTABLE}
    pages = bool(plain.keys() & {"cpu", "memory"})
    limits = {
        name: size
        for name, size in room.items()
        if "/" in name or (pages and name.startswith("hugepages-"))
    }
    return Container(plain | limits, limits)


def _probe(name: str, container: Container, pin: dict[str, str], world: World) -> CreatePod:
    # Not every scheduler heeds preemptionPolicy, so no pod is below a probe either.
    lowest = min((pod.priority for pod in world.pods), default=0)
    spec = PodSpec(
        (container,),
        priority=min(lowest, 0),
        may_preempt=False,
        node_selector=pin,
        tolerations=_ANY_TAINT,
    )
    return CreatePod(name, spec)
