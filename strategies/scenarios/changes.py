"""The interleavings that change pods and nodes, mostly the pods in a scenario's `focus`."""

from collections.abc import Sequence
from dataclasses import replace

from reference_impl.constraints.fit import FIT
from strategies import situations
from strategies.objects.pods import pinned
from strategies.scenarios.setup import Steps
from strategies.scenarios.unblock import BlockedPod
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import (
    Change,
    DeleteNode,
    DeletePod,
    PlacePod,
    ReapPod,
    Release,
    Step,
    Watch,
)


def _chosen(factory: StepFactory, focus: Sequence[str]) -> str | None:
    world = factory.cluster.world()
    names = [name for name in focus if world.pod(name)] or [pod.name for pod in world.pods]
    return factory.rng.choice(names) if names else None


def update(factory: StepFactory, focus: Sequence[str]) -> Steps:
    world, rng = factory.cluster.world(), factory.rng
    if pod := world.pod(_chosen(factory, focus) or ""):
        resizes = factory.resizes(pod, world) if rng.chance(0.15) else []
        yield rng.choice(resizes or factory.pod_updates(pod))


def change(factory: StepFactory, focus: Sequence[str]) -> Steps:
    if step := factory.change(factory.cluster.world(), focus):
        yield replace(step, no_wait=factory.rng.chance(0.1))


def delete(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A pod goes, and often another just like it comes."""
    if pod := factory.cluster.world().pod(_chosen(factory, focus) or ""):
        other = factory.twin(factory.cluster.world(), pod)
        yield DeletePod(pod.name)
        if factory.rng.chance(0.4):
            yield other


def bystander(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A placed pod that has no part in the scenario goes. If there is none, one comes first."""
    yield from some_placed_pod(factory, focus)
    names = [pod.name for pod, _ in factory.cluster.world().placed if pod.name not in focus]
    yield from [DeletePod(factory.rng.choice(names))] if names else ()


def some_placed_pod(factory: StepFactory, besides: Sequence[str] = ()) -> Steps:
    world = factory.cluster.world()
    if world.nodes and all(pod.name in besides for pod, _ in world.placed):
        node = factory.rng.choice(world.nodes)
        free, little = FIT.free(node, world), {"cpu": 100} | dict.fromkeys(factory.own, 1)
        demand = {key: size for key, size in little.items() if free[key] >= size}
        yield factory.resident(factory.plain_pod(world, demand), node)


def twin(factory: StepFactory, focus: Sequence[str]) -> Steps:
    world = factory.cluster.world()
    if (pod := world.pod(_chosen(factory, focus) or "")) and len(world.pods) < MOST_PODS:
        yield factory.twin(world, pod)


def last_room(factory: StepFactory, focus: Sequence[str], over: float = 0.35) -> Steps:
    """A pod wants the last room on the node that matters, or a little more; then it may get it."""
    world, rng = factory.cluster.world(), factory.rng
    pod = world.pod(_chosen(factory, focus) or "")
    node = pod and world.node(pod.node or pod.nominated)
    if node and len(world.pods) < MOST_PODS:
        rival = factory.pod(world, factory.share(node, world, rng.chance(over)))
        yield pinned(rival, node) if len(world.nodes) > 1 else rival
        if rng.chance(0.6):
            yield from unblock(factory, [rival.pod])


def unblock(factory: StepFactory, focus: Sequence[str], planned: Step | None = None) -> Steps:
    """A blocked pod comes to fit: by the `planned` step, if that would still do it."""
    world = factory.cluster.world()
    stuck = situations.blocked(world)
    if not (pods := [pod for pod in stuck if pod.name in focus] or stuck):
        return
    blocked = BlockedPod(factory, world, factory.rng.choice(pods), factory.held("bind"))
    step = planned if planned and blocked.lifted(planned) else blocked.step()
    if isinstance(step, Release) and step.pod and factory.rng.chance(0.7):
        # Left alone, the pod would soon be back in the way.
        yield replace(step, no_wait=True)
        yield DeletePod(step.pod)
    elif step:
        yield step


def setback(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A pod stops fitting on the node that it was given, and another wants the room there."""
    world, rng = factory.cluster.world(), factory.rng
    nominees = [each.name for each in world.pods if each.waiting and each.nominated]
    pod = world.pod(_chosen(factory, nominees or focus) or "")
    node = pod and world.node(pod.node or pod.nominated)
    if not (pod and node) or len(world.pods) >= MOST_PODS - 1:
        return
    lower = (each for each in world.pods if each.terminating or each.priority < pod.priority)
    bare = world.without([pod, *lower])
    spare = FIT.free(node, bare)["cpu"] - FIT.requests(pod.spec)["cpu"]
    peer = factory.plain_pod(world, {"cpu": max(spare, 0) + 100}, priority=pod.priority)
    steps: Sequence[Change] = [factory.resident(peer, node)]
    for step in rng.shuffled(factory.node_updates(node)) if rng.chance(0.35) else ():
        after = factory.after(bare, [step])
        if (changed := after.node(node.name)) and not FIT.fits(pod.on(None), changed, after):
            steps = [step]
    yield from steps
    yield from (ReapPod(each.name) for each in world.pods_on(node.name) if each.terminating)
    world = factory.cluster.world()
    if (node := world.node(node.name)) and (room := FIT.free(node, world)["cpu"]) > 0:
        yield pinned(factory.plain_pod(world, {"cpu": room}, priority=min(pod.priority, 0)), node)


def reuse_name(factory: StepFactory, focus: Sequence[str], watch: Watch | None = None) -> Steps:
    """A pod or a node is deleted, and another takes its name."""
    world, rng = factory.cluster.world(), factory.rng
    pod = world.pod(_chosen(factory, focus) or "")
    if pod and (watch == "pods" or (watch is None and rng.chance(0.55))):
        successor = factory.twin(world, pod) if rng.chance(0.5) else factory.pod(world)
        if world.nodes and rng.chance(0.5):
            successor = factory.resident(successor, world.node(pod.node) or world.nodes[0])
        yield DeletePod(pod.name)
        yield replace(successor, pod=pod.name)
    elif world.nodes:
        node = (pod and world.node(pod.node)) or rng.choice(world.nodes)
        yield DeleteNode(node.name)
        if rng.chance(0.4):
            yield from change(factory, [each.name for each in world.pods_on(node.name)])
        if fresh := factory.add_node(factory.cluster.world(), plain=True):
            same = {"allocatable": node.allocatable} if rng.chance(0.7) else {}
            yield replace(
                fresh, node=node.name, allocatable=same.get("allocatable", fresh.allocatable)
            )


def place(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """Someone else binds a pod, even one that the subject has assumed."""
    world, name = factory.cluster.world(), _chosen(factory, focus)
    if name and world.nodes:
        yield PlacePod(name, factory.rng.choice(world.nodes).name)
