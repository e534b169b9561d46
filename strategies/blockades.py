"""Blockades: steps after which a pod fits nowhere, for a chosen kind of reason."""

from collections.abc import Callable
from dataclasses import replace

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Node, Pod, World
from strategies import nodes
from strategies.aiming import TRIES, after
from strategies.director import PRIORITIES, Director
from strategies.steps import Change, CreatePod, UpdateNode


def blockade(
    director: Director, world: World, blocker: Blocker
) -> tuple[list[Change], CreatePod] | None:
    """Steps after which a pod fits nowhere, on some node because of `blocker` alone."""
    dice = director.dice
    for _ in range(TRIES if world.nodes else 0):
        over = blocker is Blocker.RESOURCES and dice.chance(0.5)
        demand = director.share(dice.choice(world.nodes), world, over) if over else None
        pod = replace(director.pod(world, demand, blocker), pod="blocked")
        if len(world.nodes) > 1 and blocker is not Blocker.SPREAD and dice.chance(0.2):
            pod = director.pinned(pod, dice.choice(world.nodes))
        setup: list[Change] = []
        future = world
        while len(setup) < 4 and (open_nodes := FIT.nodes_for(pod.made(), future)):
            wanted = None if _alone(pod.made(), future, blocker) else blocker
            step = _closing(director, future, pod, dice.choice(open_nodes), wanted)
            if step is None or pod.spec.gates:
                break
            setup.append(step)
            future = after(future, [step])
        closed = not FIT.nodes_for(pod.made(), future) and _alone(pod.made(), future, blocker)
        if closed or pod.spec.gates:
            return setup, replace(pod, pod=director.pod_name(future))
    return None


def reservation(director: Director, world: World) -> tuple[CreatePod, CreatePod, CreatePod]:
    """A victim, its preemptor, and a pod that would fit beside the one but not beside both."""
    dice = director.dice
    node = max(
        dice.sample(world.nodes, len(world.nodes)), key=lambda each: FIT.free(each, world)["cpu"]
    )
    room = max(FIT.free(node, world)["cpu"], 4)
    lower, higher = sorted(dice.sample(PRIORITIES, 2))
    victim = director.resident(director.ranked(world, room // 2, lower), node)
    world = after(world, [victim])
    preemptor = director.ranked(world, dice.choice([room, room * 3 // 4, room // 2 + 2]), higher)
    world = after(world, [preemptor])
    rival = director.ranked(world, room // dice.choice([2, 4]), dice.choice([lower, higher]))
    if dice.chance(0.5):
        rival = director.pinned(rival, node)
    return victim, director.pinned(preemptor, node), rival


def _alone(pod: Pod, world: World, blocker: Blocker) -> bool:
    kinds = ({each.blocker for each in FIT.obstacles(pod, node, world)} for node in world.nodes)
    return {blocker} in kinds


def _closing(
    director: Director, world: World, pod: CreatePod, node: Node, wanted: Blocker | None
) -> Change | None:
    """A step that keeps the pod off the node, by the `wanted` blocker if there is one."""
    dice, made = director.dice, pod.made()

    def neighbour(trait: Blocker | None, like: bool = False, home: Node = node) -> Change:
        other = director.pod(world, trait=trait)
        other = replace(other, spec=replace(other.spec, priority=made.priority))
        return director.resident(replace(other, labels=pod.labels) if like else other, home)

    def filler() -> Change:
        spare = FIT.free(node, world) - FIT.requests(made.spec)
        resource = dice.choice(
            [name for name in FIT.requests(made.spec) if name != "pods"] or ["cpu"]
        )
        room = FIT.free(node, world)[resource]
        other = director.pod(world, {resource: dice.choice([room, spare[resource] + 1])})
        return director.resident(
            replace(other, spec=replace(other.spec, priority=made.priority)), node
        )

    ways: list[Callable[[], Change]] = [
        lambda: director.resident(director.twin(world, made), node),
        lambda: neighbour(None, like=dice.chance(0.6)),
        lambda: neighbour(None, like=True, home=dice.choice(world.nodes)),
        lambda: neighbour(wanted if wanted is not Blocker.REPELLED else Blocker.ANTI_AFFINITY),
        filler,
        filler,
        lambda: UpdateNode(node.name, allocatable={"pods": str(len(world.pods_on(node.name)))}),
        lambda: UpdateNode(node.name, cordoned=True),
        lambda: UpdateNode(node.name, taints=nodes.taints(dice)),
        lambda: dice.choice(nodes.node_updates(dice, director.features, node)),
    ]
    for way in dice.sample(ways, len(ways)) * 2:
        step = way()
        future = after(world, [step])
        found = {
            each.blocker for each in FIT.obstacles(made, future.node(node.name) or node, future)
        }
        if found == {wanted} or (found and wanted is None):
            return step
    return None
