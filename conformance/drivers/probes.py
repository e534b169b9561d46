"""Probe pods, which measure from outside how much room a scheduler believes a node to have."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from conformance.history import Ceiling
from conformance.invariants.models.queue_obligations import room_in
from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import quantity
from reference_impl.devices import DEVICES, MOST_DEVICES
from reference_impl.gangs import Gangs
from reference_impl.objects import (
    HOSTNAME,
    Claim,
    Container,
    DeviceOption,
    DeviceRequest,
    Gang,
    Node,
    PodSpec,
    Quantities,
    Queue,
    Toleration,
    World,
)
from strategies.features import Features
from strategies.steps import AddNode, Change, CreatePod, DeleteGang, DeletePod
from strategies.steps.batch import children
from strategies.steps.devices import CreateClaim, DeleteClaim, SetDeviceClass, SyncClaim

SPARE_NODE = AddNode("probe-node", {"cpu": "1000", "memory": "1000Gi"})
_MOST_QUEUES = 3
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


def unfinished_gangs(world: World) -> Iterator[Change]:
    """The steps that delete each gang for which a scheduler may still hold room."""
    rules = Gangs(FIT.fits)
    for gang in world.each(Gang):
        members = world.members(gang.name)
        held = any(pod.placeholder for pod in members)
        if held or not rules.quorum(gang, rules.placed(gang, world)):
            yield from (DeletePod(pod.name) for pod in members if not pod.placeholder)
            yield DeleteGang(gang.name)


def queue_fits(
    world: World, features: Features, ceiling: Ceiling | None
) -> Iterator[tuple[CreatePod, CreatePod]]:
    """For some queues, a pod that takes all that the queue is sure to get, and a small one."""
    leaves = [each for each in world.each(Queue) if not children(each.name, world)]
    for queue in leaves[:_MOST_QUEUES]:
        room = room_in(queue.name, world, features, ceiling)
        if room and min(room.values()) > 0:
            all_of_it = {name: quantity(name, left) for name, left in room.items()}
            little = {name: "10m" if name == "cpu" else "20Mi" for name in room}
            pin = {HOSTNAME: SPARE_NODE.node}
            exact, more = (
                _probe(f"probe-{word}-{queue.name}"[:30], Container(size), pin, world)
                for word, size in (("all", all_of_it), ("more", little))
            )
            yield _in_queue(exact, queue), _in_queue(more, queue)


def without_claims(world: World) -> Iterator[Change]:
    """The steps that free every device."""
    yield from (DeletePod(pod.name) for pod in world.pods if pod.spec.claims)
    for claim in world.each(Claim):
        yield from (SyncClaim(claim.name), DeleteClaim(claim.name, force=True))


def all_devices(node: Node, world: World) -> tuple[Change, ...]:
    """A class, a claim on every free device that a node can reach, and a pod that has the claim."""
    taken, name = DEVICES.taken(world), f"probe-all-{node.name}"[:30]
    free = [each for each in DEVICES.offers(world, node, whole=True) if each.id not in taken]
    request = DeviceRequest((DeviceOption("probe", min(len(free), MOST_DEVICES)),))
    probe = _probe(name, Container(), {HOSTNAME: node.name}, world)
    probe = replace(probe, spec=replace(probe.spec, claims=(name,)))
    return (SetDeviceClass("probe"), CreateClaim(name, (request,)), probe) if free else ()


def _in_queue(probe: CreatePod, queue: Queue) -> CreatePod:
    return replace(probe, spec=replace(probe.spec, queue=queue.name))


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
