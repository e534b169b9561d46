"""Queues that are filled to the edge of their limits, and shares that are claimed back."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import amounts, quantity
from reference_impl.objects import Node, Queue, World
from reference_impl.queues import QUEUES
from strategies.features import Feature
from strategies.objects.batch import queue_edits
from strategies.objects.pods import pinned
from strategies.rng import Rng
from strategies.scenarios.interleavings import at_times
from strategies.scenarios.setup import Steps, intercepted, lagging, release_all
from strategies.step_factory import MOST_PODS, TRIES, StepFactory
from strategies.steps import Change, CreatePod, DeletePod, ReapPod, SetPhase, SetQueue, Step
from strategies.steps.batch import children

_MOST_QUEUES = 6
# Limits are multiples of these, which every scheduler's units can say.
_UNITS = {"cpu": 250, "memory": 250_000_000}


def some_queue(factory: StepFactory) -> Generator[Step, None, str]:
    """Gives the name of a queue that may have pods, after the steps that make it if it is new."""
    rng, world = factory.rng, factory.cluster.world()
    leaves = [each.name for each in world.each(Queue) if not children(each.name, world)]
    if leaves and (len(world.each(Queue)) >= _MOST_QUEUES or rng.chance(0.6)):
        return rng.choice(leaves)
    limited = factory.vocabulary.quotas.resources
    resources = rng.weighted({limited[:1]: 6, limited[-1:]: 3, limited: 2})
    units = rng.randint(2, 8)
    top = _queue(factory, resources, units, rng.randint(2, units))
    yield top
    if Feature.QUEUE_TREE not in factory.features or rng.chance(0.6):
        return top.queue
    half = {name: quantity(name, n // 2) for name, n in amounts(top.made().share).items()}
    for _ in range(2):
        ceiling = top.ceiling if top.share else half
        yield (
            child := SetQueue(factory.new_name("q"), ceiling, half if top.share else {}, top.queue)
        )
    return child.queue


def fill(factory: StepFactory) -> Steps:
    """Pods ask for what is left of a queue, or for a little more. Then some is given back."""
    yield from intercepted(factory, factory.rng.choice(("queues-update", "queues-status")), 0.05)
    yield from lagging(factory, "queues", _arrivals(factory), 0.15)
    yield from release_all(factory)
    world = factory.cluster.world()
    used = [pod.name for pod in world.pods if pod.spec.queue and pod.charged]
    options: dict[str, list[Change]] = {
        "deleted": [DeletePod(name) for name in used],
        "terminating": [DeletePod(name, graceful=True) for name in used],
        "finished": [SetPhase(name, factory.rng.choice(("Succeeded", "Failed"))) for name in used],
    }
    if Feature.QUEUE_EDITS in factory.features:
        options["edited"] = [step for each in world.each(Queue) for step in queue_edits(each)]
    ways = ((("queue-change", kind), step) for kind, steps in options.items() for step in steps)
    yield from filter(None, [factory.rng.rarest(ways, factory.seen)])


class _Holder(NamedTuple):
    """A queue's share and the sizes of its pods, in units."""

    share: int
    pods: tuple[int, ...]

    @property
    def surplus(self) -> int:
        return sum(self.pods) - self.share


def claim_share(factory: StepFactory) -> Steps:
    """Queues at and over their shares fill a node, and another asks for its own share there."""
    rng, world = factory.rng, factory.cluster.world()
    node = max(rng.shuffled(world.nodes), key=lambda each: FIT.free(each, world)["cpu"])
    free, slots = FIT.free(node, world)["cpu"], rng.randint(4, 6)
    unit = free // slots // 50 * 50
    crowded = len(world.pods) > MOST_PODS - 5 or len(world.each(Queue)) > _MOST_QUEUES - 2
    quotas = factory.vocabulary.quotas
    if crowded or unit < 100 or not quotas.shares or "cpu" not in quotas.resources:
        return (yield from fill(factory))
    layouts = [_layout(rng, slots) for _ in range(2 * TRIES)]
    claim, holders = rng.rarest(((_choice(e[1]), e) for e in layouts), factory.seen) or layouts[0]
    for holder in holders:
        queue = _shared(factory, holder.share * unit, slots * unit)
        yield replace(queue, no_wait=True)
        yield from _residents(factory, queue.queue, node, [size * unit for size in holder.pods])
    yield (claimant := _shared(factory, claim * unit, slots * unit))
    yield from intercepted(factory, "removal", 0.15)
    world = factory.cluster.world()
    cpu = claim * unit + 100 * rng.chance(0.1)
    yield (pod := pinned(factory.plain_pod(world, {"cpu": cpu}, queue=claimant.queue), node))
    yield from at_times(factory, 0.25, [pod.pod])
    yield from release_all(factory)
    yield from (ReapPod(each.name) for each in factory.cluster.world().pods if each.terminating)


def _queue(factory: StepFactory, resources: tuple[str, ...], most: int, share: int) -> SetQueue:
    ceiling, entitled = (
        {name: quantity(name, n * _UNITS[name]) for name in resources} for n in (most, share)
    )
    apart = factory.vocabulary.quotas.shares and share < most
    return SetQueue(factory.new_name("q"), ceiling, entitled if apart else {})


def _shared(factory: StepFactory, share: int, most: int) -> SetQueue:
    limits = [{"cpu": quantity("cpu", each)} for each in (most, share)]
    return SetQueue(factory.new_name("q"), limits[0], limits[1])


def _layout(rng: Rng, slots: int) -> tuple[int, list[_Holder]]:
    """A claim, and the queues in its way: one that has borrowed, and often one at its share."""
    claim = rng.randint(1, 3)
    idle = rng.below(claim)
    exact = rng.randint(0, min(slots - claim - 1, 2))
    borrower = slots - idle - exact
    share = max(borrower - (claim - idle) - rng.weighted({0: 4, 1: 2, -1: 1}), 1)
    holders = [_Holder(share, _split(rng, borrower)), _Holder(exact, _split(rng, exact))]
    return claim, rng.shuffled(each for each in holders if each.pods)


def _split(rng: Rng, units: int) -> tuple[int, ...]:
    size = min(rng.weighted({1: 3, 2: 2}), units)
    return (size, *_split(rng, units - size)) if units else ()


def _choice(holders: Sequence[_Holder]) -> tuple[str, ...]:
    """What it would do to its queue's share to take the oldest pod, and the newest."""

    def effect(holder: _Holder, size: int) -> str:
        return "keeps" if size <= holder.surplus else "crosses" if holder.surplus else "breaks"

    return "reclaim", *(effect(holders[end], holders[end].pods[end]) for end in (0, -1))


def _residents(factory: StepFactory, queue: str, node: Node, sizes: Sequence[int]) -> Steps:
    for cpu in sizes:
        pod = factory.plain_pod(factory.cluster.world(), {"cpu": cpu}, queue=queue)
        yield replace(pod, node=node.name, no_wait=True)
        yield SetPhase(pod.pod, no_wait=True)


def _arrivals(factory: StepFactory) -> Steps:
    rng = factory.rng
    name = yield from some_queue(factory)
    for _ in range(rng.randint(2, 3)):
        world = factory.cluster.world()
        queue = world.named(Queue, name)
        if queue is None or len(world.pods) >= MOST_PODS:
            return
        if queue.parent and rng.chance(0.6):
            queue = rng.choice(children(queue.parent, world))
        pod = _at_the_edge(factory, queue, world)
        if world.nodes and rng.chance(0.12):
            pod = factory.resident(pod, rng.choice(world.nodes))
        yield from intercepted(factory, "bind", 0.3)
        yield pod
        yield from at_times(factory, 0.25, [pod.pod])


def _at_the_edge(factory: StepFactory, queue: Queue, world: World) -> CreatePod:
    rng = factory.rng
    limits = amounts(queue.ceiling if rng.chance(0.65) else queue.share)
    resource = rng.choice(sorted(limits) or ["cpu"])
    room, unit = max(limits[resource] - QUEUES.used(queue, world)[resource], 0), _UNITS[resource]
    size = rng.choice([room, room, room // 2, room // 2 + unit // 5, room + unit // 5]) or unit
    return factory.plain_pod(world, {"cpu": 100, resource: size}, queue=queue.name)
