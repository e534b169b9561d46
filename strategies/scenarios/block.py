"""Finds steps after which a pod fits nowhere, for a chosen kind of reason."""

from dataclasses import replace

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Node, Pod, World
from strategies.constraints import catalogue
from strategies.constraints.generation import Blockage
from strategies.objects.pods import pinned
from strategies.step_factory import TRIES, StepFactory
from strategies.steps import Change, CreatePod

_MOST_STEPS = 4


def block(
    factory: StepFactory, world: World, blocker: Blocker, change: str = ""
) -> Blockage | None:
    """A pod that fits nowhere, on some node because of `blocker` alone. `change` is to lift it."""
    propose = catalogue.generations(factory.vocabulary)[blocker].blockage
    for _ in range(TRIES if world.nodes else 0):
        proposed = propose(factory, world, change) if propose else None
        first, pod = proposed or Blockage([], _pod(factory, world, blocker))
        setup, pod = list(first), replace(pod, pod="blocked")
        made, future = pod.made(), factory.after(world, setup)
        while not pod.spec.gates and (open_nodes := FIT.nodes_for(made, future)):
            wanted = None if _alone(made, future, blocker) else blocker
            step = _closing(factory, future, pod, factory.rng.choice(open_nodes), wanted)
            if step is None or len(setup) == len(first) + _MOST_STEPS:
                break
            setup.append(step)
            future = factory.after(future, [step])
        if pod.spec.gates or (not FIT.nodes_for(made, future) and _alone(made, future, blocker)):
            return Blockage(setup, replace(pod, pod=factory.pod_name(future)))
    return None


def _pod(factory: StepFactory, world: World, blocker: Blocker) -> CreatePod:
    rng, demand = factory.rng, None
    if blocker is Blocker.RESOURCES and ((over := rng.chance(0.5)) or factory.own):
        demand = factory.share(rng.choice(world.nodes), world, over)
    pod = factory.pod(world, demand, blocker)
    # A pin would change the domains of a spread.
    if len(world.nodes) > 1 and not pod.spec.spread and rng.chance(0.2):
        return pinned(pod, rng.choice(world.nodes))
    return pod


def _alone(pod: Pod, world: World, blocker: Blocker) -> bool:
    kinds = ({each.blocker for each in FIT.obstacles(pod, node, world)} for node in world.nodes)
    return {blocker} in kinds


def _any_update(factory: StepFactory, world: World, pod: CreatePod, node: Node) -> Change:
    return factory.rng.choice(factory.node_updates(node))


def _closing(
    factory: StepFactory, world: World, pod: CreatePod, node: Node, wanted: Blocker | None
) -> Change | None:
    """A step that keeps the pod off the node, by the `wanted` blocker if there is one."""
    every, made = catalogue.generations(factory.vocabulary), pod.made()
    usable = [every[wanted]] if wanted else every.values()
    closers = [*(closer for each in usable for closer in each.closers), _any_update]
    for closer in factory.rng.shuffled(closers) * 2:
        step = closer(factory, world, pod, node)
        future = factory.after(world, [step])
        obstacles = FIT.obstacles(made, future.node(node.name) or node, future)
        found = {each.blocker for each in obstacles}
        if found == {wanted} or (found and wanted is None):
            return step
    return None
