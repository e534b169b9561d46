"""Aim: try random steps on the reference first, and keep those that lead somewhere.

Nothing here knows a bug. It knows the kinds of blocker and of change, and prefers the
combinations of them that the run has seen least.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from reference_impl.fit import FIT, Blocker
from reference_impl.objects import Node, Pod, World
from reference_impl.preemption import PREEMPTION
from strategies import constraints, nodes
from strategies.director import PRIORITIES, Director
from strategies.features import Feature
from strategies.situations import Unblocking, unblockings
from strategies.steps import Change, CreatePod, UpdateNode

_TRIES = 6
# These depend on other pods and other nodes, so far more kinds of change can lift them.
_TOPOLOGICAL = {
    Blocker.SPREAD: 8,
    Blocker.POD_AFFINITY: 3,
    Blocker.ANTI_AFFINITY: 3,
    Blocker.REPELLED: 2,
}


def after(world: World, steps: Sequence[Change]) -> World:
    for step in steps:
        world = step.applied(world) or world
    return world


def fitting(director: Director, world: World) -> CreatePod | None:
    """A pod that fits somewhere, often only just."""
    dice = director.dice
    for _ in range(_TRIES if world.nodes else 0):
        demand = director.share(dice.choice(world.nodes), world) if dice.chance(0.7) else None
        trait = dice.choice(constraints.blockers(director.features)) if dice.chance(0.4) else None
        pod = director.pod(world, demand, trait)
        if not pod.spec.gates and FIT.nodes_for(pod.made(), world):
            return pod
    return None


def neglected_blocker(director: Director) -> Blocker:
    """Most likely one that can be lifted in many ways, or in a way that has seldom come about."""
    seen = director.seen
    weights = {
        each: (_TOPOLOGICAL.get(each, 1) * 4) / (4 + seen[each])
        for each in constraints.blockers(director.features)
    }
    if Feature.PREEMPTION in director.features:
        weights[Blocker.NOMINATION] = 16 / (4 + seen[Blocker.NOMINATION])
    for situation, count in seen.items():
        if isinstance(situation, Unblocking) and situation.blocker in weights:
            weights[situation.blocker] += 1 / (1 + count)
    blocker = director.dice.weighted(weights)
    seen[blocker] += 1
    return blocker


def blockade(
    director: Director, world: World, blocker: Blocker
) -> tuple[list[Change], CreatePod] | None:
    """Steps after which a pod fits nowhere, on some node because of `blocker` alone."""
    dice = director.dice
    for _ in range(_TRIES if world.nodes else 0):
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

    def ranked(cpu: int, priority: int, world: World) -> CreatePod:
        pod = director.pod(world, {"cpu": cpu})
        return replace(pod, spec=replace(pod.spec, priority=priority, may_preempt=True))

    victim = director.resident(ranked(room // 2, lower, world), node)
    preemptor = ranked(dice.choice([room, room // 2 + 2]), higher, after(world, [victim]))
    future = after(world, [victim, preemptor])
    rival = ranked(dice.choice([room // 2, room // 4]), dice.choice([lower, higher]), future)
    return victim, director.pinned(preemptor, node), director.pinned(rival, node)


def _alone(pod: Pod, world: World, blocker: Blocker) -> bool:
    kinds = ({each.blocker for each in FIT.obstacles(pod, node, world)} for node in world.nodes)
    return {blocker} in kinds


def _closing(
    director: Director, world: World, pod: CreatePod, node: Node, wanted: Blocker | None
) -> Change | None:
    """A step that keeps the pod off the node, by the `wanted` blocker if there is one."""
    dice, made = director.dice, pod.made()

    def neighbour(trait: Blocker | None, like: bool = False) -> Change:
        other = director.pod(world, trait=trait)
        other = replace(other, spec=replace(other.spec, priority=made.priority))
        return director.resident(replace(other, labels=pod.labels) if like else other, node)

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


def relief(director: Director, world: World, pod: Pod) -> Change | None:
    """A step after which a blocked pod fits."""
    options = (
        (situation, step)
        for step in _every_change(director, world)
        if (future := step.applied(world))
        for situation in unblockings(pod, world, future)
    )
    return director.dice.rarest(options, director.seen)


def _every_change(director: Director, world: World) -> Iterator[Change]:
    groups = [director.pod_changes(pod, world) for pod in world.pods]
    groups += [director.node_changes(node) for node in world.nodes]
    groups += [director.arrivals(world) for _ in range(3)]
    for node in world.nodes:
        for app in constraints.POD_LABELS["app"]:
            yield CreatePod(director.pod_name(world), labels={"app": app}, node=node.name)
    for group in groups:
        for kind, steps in group.items():
            yield from steps if kind not in ("create", "budget", "phase") else ()


def contest(director: Director, world: World) -> tuple[list[Change], CreatePod] | None:
    """Steps after which a pod has to preempt, with a choice of victims that is new to the run."""
    proposals = (_contest(director, world) for _ in range(4 if world.nodes else 0))
    options = (
        (shape, (setup, pod))
        for setup, pod in proposals
        if (shape := _dilemma(pod.made(), after(world, setup)))
    )
    return director.dice.rarest(options, director.seen)


def _contest(director: Director, world: World) -> tuple[list[Change], CreatePod]:
    dice = director.dice
    rank = dice.weighted({len(PRIORITIES) - 1: 4, len(PRIORITIES) - 2: 4, 2: 2, 1: 1})
    smallest = min(FIT.free(node, World())["cpu"] for node in world.nodes)
    need = max(dice.choice([smallest, smallest, smallest * 3 // 4, smallest // 2]), 1)
    trait = dice.choice(constraints.blockers(director.features)) if dice.chance(0.2) else None
    pod = director.pod(world, {"cpu": need}, trait)
    spec = replace(pod.spec, priority=PRIORITIES[rank], may_preempt=True, gates=())
    pod = replace(pod, pod="preemptor", spec=spec)
    setup: list[Change] = []
    if Feature.DISRUPTION_BUDGETS in director.features and dice.chance(0.6):
        setup.append(director.budget())
    for node in world.nodes:
        if not FIT.fits(pod.made(), node, after(world, setup)):
            continue
        room = FIT.free(node, after(world, setup))["cpu"]
        taken = dice.choice([room, room, min(room, room - need + max(need // 2, 1))])
        count = dice.weighted({1: 4, 2: 4, 3: 1}) if len(setup) < 5 else 1
        for _ in range(count):
            other = director.pod(after(world, setup), {"cpu": -(-taken // count)}, trait)
            priority = dice.choice(PRIORITIES[: rank + dice.chance(0.2)])
            other = replace(other, spec=replace(other.spec, priority=priority))
            setup.append(director.resident(other, node))
    return setup, replace(pod, pod=director.pod_name(after(world, setup)))


def _dilemma(pod: Pod, world: World) -> Hashable:
    """What a preemptor has to choose between: each node's victims, by rank and protection."""
    if FIT.nodes_for(pod, world):
        return None
    ranks = sorted({other.priority for other in world.pods})
    choices = (next(PREEMPTION.choices(pod, node, world), None) for node in world.nodes)
    cheapest = sorted(filter(None, choices), key=lambda choice: choice.cost)[:2]
    return tuple(
        tuple(
            (ranks.index(victim.priority), bool(PREEMPTION.protected([victim], world)))
            for victim in choice.victims
        )
        for choice in cheapest
    )
