"""Interludes: what may happen in the middle of an episode, mostly to the pods in its `focus`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from strategies import aiming, cells, situations
from strategies.director import MOST_PODS, Director
from strategies.features import Feature
from strategies.reliefs import Plight
from strategies.steps import (
    DelayWatch,
    DeleteBudget,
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

Steps = Iterator[Step]
Interlude = Literal[
    "update",
    "change",
    "delete",
    "rival",
    "squeeze",
    "unblock",
    "recycle",
    "steal",
    "lag",
    "restart",
    "unusual",
]
Interludes = Sequence[Interlude]
_OUTCOMES: tuple[Outcome, ...] = ("pass", "fail", "apply-then-fail")


def interludes(director: Director, kinds: Interludes, focus: Sequence[str] = ()) -> Steps:
    for kind in kinds:
        yield from _INTERLUDES[kind](director, focus)


def _chosen(director: Director, focus: Sequence[str]) -> str | None:
    world = director.scene.world()
    names = [name for name in focus if world.pod(name)] or [pod.name for pod in world.pods]
    return director.dice.choice(names) if names else None


def _update(director: Director, focus: Sequence[str]) -> Steps:
    world, dice = director.scene.world(), director.dice
    if pod := world.pod(_chosen(director, focus) or ""):
        resizes = director.resizes(pod, world) if dice.chance(0.15) else []
        yield dice.choice(resizes or director.pod_updates(pod))


def _change(director: Director, focus: Sequence[str]) -> Steps:
    if step := director.change(director.scene.world(), focus):
        yield replace(step, no_wait=director.dice.chance(0.1))


def _delete(director: Director, focus: Sequence[str]) -> Steps:
    """A pod goes, and often another just like it comes."""
    if pod := director.scene.world().pod(_chosen(director, focus) or ""):
        twin = director.twin(director.scene.world(), pod)
        yield DeletePod(pod.name)
        if director.dice.chance(0.4):
            yield twin


def _rival(director: Director, focus: Sequence[str]) -> Steps:
    world = director.scene.world()
    if (pod := world.pod(_chosen(director, focus) or "")) and len(world.pods) < MOST_PODS:
        yield director.twin(world, pod)


def _squeeze(director: Director, focus: Sequence[str]) -> Steps:
    """A pod wants the last room on the node that matters, or a little more; then it may get it."""
    world, dice = director.scene.world(), director.dice
    pod = world.pod(_chosen(director, focus) or "")
    node = pod and world.node(pod.node or pod.nominated)
    if node and len(world.pods) < MOST_PODS:
        rival = director.pod(world, director.share(node, world, over=dice.chance(0.35)))
        yield director.pinned(rival, node) if len(world.nodes) > 1 else rival
        if dice.chance(0.6):
            yield from unblock(director, [rival.pod])


def unblock(director: Director, focus: Sequence[str], planned: Step | None = None) -> Steps:
    """A blocked pod comes to fit: by the `planned` step, if that would still do it."""
    world = director.scene.world()
    blocked = situations.blocked(world)
    if not (pods := [pod for pod in blocked if pod.name in focus] or blocked):
        return
    assumed = [hold.pod for hold in director.scene.holds() if hold.write == "bind"]
    plight = Plight(director, world, director.dice.choice(pods), assumed)
    step = planned if planned and plight.lifted(planned) else plight.relief()
    if isinstance(step, Release) and step.pod and director.dice.chance(0.7):
        # Left alone, the pod would soon be back in the way.
        yield replace(step, no_wait=True)
        yield DeletePod(step.pod)
    elif step:
        yield step


def _recycle(director: Director, focus: Sequence[str], watch: Watch | None = None) -> Steps:
    """A pod or a node is deleted, and another takes its name."""
    world, dice = director.scene.world(), director.dice
    pod = world.pod(_chosen(director, focus) or "")
    if pod and (watch == "pods" or (watch is None and dice.chance(0.55))):
        successor = director.twin(world, pod) if dice.chance(0.5) else director.pod(world)
        if world.nodes and dice.chance(0.5):
            successor = director.resident(successor, world.node(pod.node) or world.nodes[0])
        yield DeletePod(pod.name)
        yield replace(successor, pod=pod.name)
    elif world.nodes:
        node = (pod and world.node(pod.node)) or dice.choice(world.nodes)
        yield DeleteNode(node.name)
        if dice.chance(0.4):
            yield from _change(director, [each.name for each in world.pods_on(node.name)])
        if fresh := director.add_node(director.scene.world(), plain=True):
            same = {"allocatable": node.allocatable} if dice.chance(0.7) else {}
            yield replace(
                fresh, node=node.name, allocatable=same.get("allocatable", fresh.allocatable)
            )


def _steal(director: Director, focus: Sequence[str]) -> Steps:
    """Someone else binds a pod, even one that the subject has assumed."""
    world, name = director.scene.world(), _chosen(director, focus)
    if name and world.nodes:
        yield PlacePod(name, director.dice.choice(world.nodes).name)


def _lag(director: Director, focus: Sequence[str]) -> Steps:
    """A watch falls behind. Then it catches up, or expires."""
    dice = director.dice
    watch = dice.weighted(_watches(director))
    yield DelayWatch(watch)
    director.delayed.add(watch)
    for _ in range(dice.randint(1, 3)):
        if dice.chance(0.25):
            yield from _recycle(director, focus, watch)
        else:
            kinds = (_change, _unusual, _unusual, unblock, _squeeze, _rival)
            yield from dice.choice(kinds)(director, focus)
    holds = director.scene.holds()
    if holds and dice.chance(0.35):
        yield Release(holds[0].write, holds[0].pod, dice.choice(_OUTCOMES))
    director.delayed.discard(watch)
    yield Relist(watch) if dice.chance(0.35) else ResumeWatch(watch)


def _watches(director: Director) -> dict[Watch, float]:
    budgets = Feature.DISRUPTION_BUDGETS in director.features
    return {"pods": 6, "nodes": 4, "budgets": 3 * budgets}


def _unusual(director: Director, focus: Sequence[str]) -> Steps:
    """A step of a kind that has seldom come during the faults that now last."""
    faults = [cells.held(hold.write) for hold in director.scene.holds()]
    faults += map(cells.delayed, sorted(director.delayed))
    if not faults:
        return (yield from _change(director, focus))
    options = (
        (cells.Meanwhile(fault, getattr(steps[-1], "do", "")), steps)
        for steps in _every_kind(director, focus)
        for fault in faults
    )
    for step in director.dice.rarest(options, director.seen) or ():
        yield step
        if isinstance(step, Intercept):
            yield from filter(None, [aiming.fitting(director, director.scene.world())])
        elif isinstance(step, DelayWatch):
            yield from _change(director, focus)
            yield ResumeWatch(step.watch)


def _every_kind(director: Director, focus: Sequence[str]) -> Iterator[Sequence[Step]]:
    """Steps of every kind that applies, each behind whatever it needs first."""
    dice, world = director.dice, director.scene.world()
    groups = [director.arrivals(world)]
    groups += [director.node_changes(node) for node in world.nodes]
    groups += [director.pod_changes(pod, world) for pod in world.pods if pod.name in focus]
    groups += [director.pod_changes(dice.choice(world.pods), world)] if world.pods else []
    steps = (step for group in groups for kind in group.values() for step in kind)
    yield from ([step] for step in steps if step.applied(world))
    for pod in (pod for pod in world.pods if pod.charged and not pod.terminating):
        yield DeletePod(pod.name, graceful=True), ReapPod(pod.name)
    for pod in (pod for pod in world.pods if pod.waiting and world.nodes):
        yield [PlacePod(pod.name, dice.choice(world.nodes).name)]
    if Feature.DISRUPTION_BUDGETS in director.features and not world.budgets:
        yield (budget := director.budget()), DeleteBudget(budget.budget)
    for hold in director.scene.holds():
        yield [Release(hold.write, hold.pod, dice.choice(_OUTCOMES))]
    watch = dice.weighted(_watches(director))
    if watch not in director.delayed:
        yield from ([DelayWatch(watch)], [Relist(watch)])
    yield from ([Intercept("bind", dice.choice(("hold", "fail")))], [Restart()])


def _restart(director: Director, focus: Sequence[str]) -> Steps:
    """A new process has to recover the pods that are there, which then go on with their lives."""
    dice, world = director.dice, director.scene.world()
    if world.nodes and len(world.pods) < 3:
        node = dice.choice(world.nodes)
        yield director.resident(director.pod(world, director.share(node, world)), node)
    yield Restart()
    for pod in director.scene.world().pods:
        if pod.charged and dice.chance(0.6):
            kinds = director.pod_changes(pod, world)
            yield dice.choice(kinds[dice.weighted({"phase": 4, "update": 1, "delete": 1})])


_INTERLUDES: dict[Interlude, Callable[[Director, Sequence[str]], Steps]] = {
    "update": _update,
    "change": _change,
    "delete": _delete,
    "rival": _rival,
    "squeeze": _squeeze,
    "unblock": unblock,
    "recycle": _recycle,
    "steal": _steal,
    "lag": _lag,
    "restart": _restart,
    "unusual": _unusual,
}
