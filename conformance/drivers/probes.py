"""Probe pods, which measure from outside how much room a scheduler believes a node to have."""

from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import quantity
from reference_impl.objects import HOSTNAME, Container, PodSpec, Toleration, World
from strategies.steps import CreatePod
from strategies.vocabulary import GPU

_ANY_TAINT = (Toleration(exists=True),)


def exact_fits(world: World) -> list[CreatePod]:
    """For each node, a pod that takes all of its free room, if such a pod may go there."""
    probes = []
    for node in world.nodes:
        free = FIT.free(node, world)
        room = {
            name: quantity(name, free[name]) for name in ("cpu", "memory", GPU) if free[name] > 0
        }
        container = Container(room, {GPU: room[GPU]} if GPU in room else {})
        probe = _probe(f"probe-{node.name}", container, {HOSTNAME: node.name}, world)
        if room and FIT.fits(probe.made(), node, world):
            probes.append(probe)
    return probes


def one_more(world: World) -> CreatePod:
    """The smallest pod, which finds no room once the exact fits are bound."""
    return _probe("probe-more", Container({"cpu": "10m"}), {}, world)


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
