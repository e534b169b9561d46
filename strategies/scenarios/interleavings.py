"""Interleavings: what may happen in the middle of a scenario, mostly to the pods in its `focus`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from reference_impl.constraints.fit import FIT
from strategies import coverage, situations
from strategies.constraints import catalogue
from strategies.objects.pods import pinned
from strategies.scenarios.setup import Steps, failure
from strategies.scenarios.unblock import BlockedPod
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import (
    Change,
    DelayWatch,
    DeleteNode,
    DeletePod,
    Intercept,
    Outcome,
    PlacePod,
    ReapPod,
    Release,
    Relist,
    Restart,
    ResumeWatch,
    Step,
    Watch,
)

Interleaving = Literal[
    "update",
    "change",
    "delete",
    "bystander",
    "twin",
    "last-room",
    "unblock",
    "setback",
    "reuse-name",
    "place",
    "lag",
    "restart",
    "unusual",
]
Interleavings = Sequence[Interleaving]
_OUTCOMES: tuple[Outcome, ...] = ("pass", "pass", "refuse", "refuse", "fail", "apply-then-fail")
_AT_TIMES: dict[Interleaving, float] = {
    "change": 4,
    "unusual": 3,
    "delete": 2,
    "bystander": 1.5,
    "twin": 2,
    "lag": 3,
    "restart": 1.5,
    "update": 1,
    "last-room": 1,
    "reuse-name": 1,
    "place": 0.5,
    "setback": 0.5,
}


def at_times(factory: StepFactory, chance: float, focus: Sequence[str] = ()) -> Steps:
    """Perhaps one interleaving, for a scenario whose length depends on the cluster."""
    if factory.rng.chance(chance):
        yield from interleave(factory, [factory.rng.weighted(_AT_TIMES)], focus)


def interleave(factory: StepFactory, kinds: Interleavings, focus: Sequence[str] = ()) -> Steps:
    for kind in kinds:
        yield from _INTERLEAVINGS[kind](factory, focus)


def _chosen(factory: StepFactory, focus: Sequence[str]) -> str | None:
    world = factory.cluster.world()
    names = [name for name in focus if world.pod(name)] or [pod.name for pod in world.pods]
    return factory.rng.choice(names) if names else None


def _update(factory: StepFactory, focus: Sequence[str]) -> Steps:
    world, rng = factory.cluster.world(), factory.rng
    if pod := world.pod(_chosen(factory, focus) or ""):
        resizes = factory.resizes(pod, world) if rng.chance(0.15) else []
        yield rng.choice(resizes or factory.pod_updates(pod))


def _change(factory: StepFactory, focus: Sequence[str]) -> Steps:
    if step := factory.change(factory.cluster.world(), focus):
        yield replace(step, no_wait=factory.rng.chance(0.1))


def _delete(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A pod goes, and often another just like it comes."""
    if pod := factory.cluster.world().pod(_chosen(factory, focus) or ""):
        twin = factory.twin(factory.cluster.world(), pod)
        yield DeletePod(pod.name)
        if factory.rng.chance(0.4):
            yield twin


def _bystander(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A placed pod that has no part in the scenario goes. If there is none, one comes first."""
    world, rng = factory.cluster.world(), factory.rng
    names = [pod.name for pod, _ in world.placed if pod.name not in focus]
    if not names and world.nodes:
        pod = factory.plain_pod(world, {})
        names = [pod.pod]
        yield factory.resident(pod, rng.choice(world.nodes))
    yield from [DeletePod(rng.choice(names))] if names else ()


def _twin(factory: StepFactory, focus: Sequence[str]) -> Steps:
    world = factory.cluster.world()
    if (pod := world.pod(_chosen(factory, focus) or "")) and len(world.pods) < MOST_PODS:
        yield factory.twin(world, pod)


def _last_room(factory: StepFactory, focus: Sequence[str], over: float = 0.35) -> Steps:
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


def _setback(factory: StepFactory, focus: Sequence[str]) -> Steps:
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


def _reuse_name(factory: StepFactory, focus: Sequence[str], watch: Watch | None = None) -> Steps:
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
            yield from _change(factory, [each.name for each in world.pods_on(node.name)])
        if fresh := factory.add_node(factory.cluster.world(), plain=True):
            same = {"allocatable": node.allocatable} if rng.chance(0.7) else {}
            yield replace(
                fresh, node=node.name, allocatable=same.get("allocatable", fresh.allocatable)
            )


def _place(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """Someone else binds a pod, even one that the subject has assumed."""
    world, name = factory.cluster.world(), _chosen(factory, focus)
    if name and world.nodes:
        yield PlacePod(name, factory.rng.choice(world.nodes).name)


def _lag(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A watch falls behind. Then it catches up, or expires."""
    rng = factory.rng
    watch = rng.weighted(_watches(factory))
    yield DelayWatch(watch)
    factory.delayed.add(watch)
    for _ in range(rng.randint(1, 3)):
        if rng.chance(0.25):
            yield from _reuse_name(factory, focus, watch)
        else:
            kinds = (_change, _unusual, _unusual, unblock, _last_room, _twin)
            yield from rng.choice(kinds)(factory, focus)
    holds = factory.cluster.holds()
    if holds and rng.chance(0.35):
        yield Release(holds[0].write, holds[0].pod, rng.choice(_OUTCOMES))
    factory.delayed.discard(watch)
    yield Relist(watch) if rng.chance(0.35) else ResumeWatch(watch)


def _watches(factory: StepFactory) -> dict[Watch, float]:
    usual = {"pods": 6, "nodes": 4}
    return {watch: usual.get(watch, 3) for watch in catalogue.watches(factory.vocabulary)}


def _unusual(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A step of a kind that has seldom come during the faults that now last."""
    faults = [coverage.held(hold.write) for hold in factory.cluster.holds()]
    faults += map(coverage.delayed, sorted(factory.delayed))
    if not faults:
        return (yield from _change(factory, focus))
    options = (
        (coverage.Overlap(fault, getattr(steps[-1], "do", "")), steps)
        for steps in _every_kind(factory, focus)
        for fault in faults
    )
    for step in factory.rng.rarest(options, factory.seen) or ():
        yield step
        if isinstance(step, Intercept):
            yield from filter(None, [factory.fitting(factory.cluster.world())])
        elif isinstance(step, DelayWatch):
            yield from _change(factory, focus)
            yield ResumeWatch(step.watch)


def _every_kind(factory: StepFactory, focus: Sequence[str]) -> Iterator[Sequence[Step]]:
    """Steps of every kind that applies, each behind whatever it needs first."""
    rng, world = factory.rng, factory.cluster.world()
    groups = [factory.other_changes(world)]
    groups += [factory.node_changes(node) for node in world.nodes]
    groups += [factory.pod_changes(pod, world) for pod in world.pods if pod.name in focus]
    groups += [factory.pod_changes(rng.choice(world.pods), world)] if world.pods else []
    steps = (step for group in groups for kind in group.values() for step in kind)
    yield from ([step] for step in steps if step.applied(world))
    for pod in (pod for pod in world.pods if pod.charged and not pod.terminating):
        yield DeletePod(pod.name, graceful=True), ReapPod(pod.name)
    for pod in (pod for pod in world.pods if pod.waiting and world.nodes):
        yield [PlacePod(pod.name, rng.choice(world.nodes).name)]
    for edit in catalogue.edits(factory.vocabulary):
        for first in edit.make(rng, world)[:1]:
            later = edit.make(rng, factory.after(world, [first]))
            yield from ((first, step) for step in later if not step.applied(world))
    for hold in factory.cluster.holds():
        yield [Release(hold.write, hold.pod, rng.choice(_OUTCOMES))]
    watch = rng.weighted(_watches(factory))
    if watch not in factory.delayed:
        yield from ([DelayWatch(watch)], [Relist(watch)])
    yield from ([Intercept("bind", rng.choice(("hold", failure(factory))))], [Restart()])


def _restart(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A new process has to recover the pods that are there, which then go on with their lives."""
    rng, world = factory.rng, factory.cluster.world()
    if world.nodes and len(world.pods) < 3:
        node = rng.choice(world.nodes)
        yield factory.resident(factory.pod(world, factory.share(node, world)), node)
    yield Restart()
    placed = [pod.name for pod, _ in world.placed] or [factory.pod_name(world)]
    if rng.chance(0.9 if factory.own else 0.3):
        yield from _last_room(factory, placed, over=0.8)
    for pod in factory.cluster.world().pods:
        if pod.charged and rng.chance(0.6):
            kinds = factory.pod_changes(pod, world)
            yield rng.choice(kinds[rng.weighted({"phase": 4, "update": 1, "delete": 1})])


_INTERLEAVINGS: dict[Interleaving, Callable[[StepFactory, Sequence[str]], Steps]] = {
    "update": _update,
    "change": _change,
    "delete": _delete,
    "bystander": _bystander,
    "twin": _twin,
    "last-room": _last_room,
    "unblock": unblock,
    "setback": _setback,
    "reuse-name": _reuse_name,
    "place": _place,
    "lag": _lag,
    "restart": _restart,
    "unusual": _unusual,
}
