"""Episodes: a few steps that set a situation up, let anything happen in it, and resolve it.

Hypothesis draws which episodes an example has and how each goes. An episode is a generator: each
of its steps is run before it looks at the cluster again to make the next.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from reference_impl.fit import Blocker
from strategies import aiming, situations
from strategies.close_calls import close_call
from strategies.director import MOST_PODS, Director
from strategies.features import Feature
from strategies.steps import (
    DelayWatch,
    DeleteNode,
    DeletePod,
    Fate,
    Intercept,
    PlacePod,
    ReapPod,
    Release,
    Relist,
    Restart,
    ResumeWatch,
    SetPhase,
    Step,
    Watch,
    Write,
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
]
Interludes = Sequence[Interlude]


def opening(director: Director, nodes: int) -> Steps:
    for index in range(nodes):
        if node := director.add_node(director.scene.world(), plain=index == 0):
            yield node


def block_and_unblock(director: Director, between: Interludes) -> Steps:
    """A pod arrives that fits nowhere; later, something changes so that it fits."""
    yield from _enough_nodes(director)
    blocker = aiming.neglected_blocker(director)
    world = director.scene.world()
    if len(world.pods) >= MOST_PODS:
        yield from _change(director, ())
        return
    if blocker is Blocker.NOMINATION:
        victim, preemptor, pod = aiming.reservation(director, world)
        yield from _started(director, victim)
        yield preemptor
    elif planned := aiming.blockade(director, world, blocker):
        setup, pod = planned
        for step in setup:
            yield from _started(director, step)
    else:
        yield from _change(director, ())
        return
    if director.dice.chance(0.12):
        # The attempt that finds no room is still under way when the room appears.
        yield Intercept("status", director.dice.weighted({"hold": 3, "fail": 1}))
    yield pod
    yield from interludes(director, between, [pod.pod])
    yield from _unblock(director, [pod.pod])
    yield from _release(director, "status", director.dice.weighted({"pass": 3, "fail": 1}))


def assume(director: Director, between: Interludes, fate: Fate | None, then: Interludes) -> Steps:
    """A pod's bind is held while things happen, and then meets its fate, if it has one."""
    yield from _enough_nodes(director)
    pod = aiming.fitting(director, director.scene.world())
    if pod is None:
        yield from _change(director, ())
        return
    yield Intercept("bind")
    yield pod
    yield from interludes(director, between, [pod.pod])
    if fate:
        if fate != "pass" and director.dice.chance(0.15):
            yield Intercept("bind", director.dice.weighted({"hold": 2, "fail": 1}))
        yield Release("bind", pod.pod, fate, hurry=bool(then))
        yield from interludes(director, then, [pod.pod])


def preempt(
    director: Director, fault: tuple[Write, Fate, bool] | None, between: Interludes
) -> Steps:
    """A pod has to preempt. A write may fail, at once or after being held; the victims linger."""
    close = Feature.CHEAPEST_VICTIMS in director.features and director.dice.chance(0.5)
    yield from _enough_nodes(director, 1 + close)
    world = director.scene.world()
    planned = None
    if len(world.pods) < MOST_PODS:
        planned = close_call(director, world) if close else None
        planned = planned or aiming.contest(director, world)
    if planned is None:
        yield from _change(director, ())
        return
    setup, pod = planned
    for step in setup:
        yield from _started(director, step)
    if director.dice.chance(0.06):
        yield replace(pod, spec=replace(pod.spec, may_preempt=False))
        pod = replace(pod, pod=director.pod_name(director.scene.world()))
    if fault:
        write, fate, held = fault
        yield Intercept(write, "hold" if held else fate)
    yield pod
    if fault and held:
        targets = [hold.pod for hold in director.scene.holds() if hold.write == write]
        yield from interludes(director, between or ["change"], [*targets, *targets, pod.pod])
        yield from _release(director, write, fate)
    else:
        yield from interludes(director, between, [pod.pod])
    for victim in director.scene.world().pods:
        if victim.terminating and director.dice.chance(0.6):
            yield ReapPod(victim.name)


def interludes(director: Director, kinds: Interludes, focus: Sequence[str] = ()) -> Steps:
    """Whatever may happen in between, mostly to the pods in `focus`."""
    for kind in kinds:
        yield from _INTERLUDES[kind](director, focus)


def _enough_nodes(director: Director, count: int = 1) -> Steps:
    for _ in range(count - len(director.scene.world().nodes)):
        yield from opening(director, 1)


def _started(director: Director, step: Step) -> Steps:
    """A step of an episode's set-up, to which the subject need not react by itself."""
    yield replace(step, hurry=True)
    pod = director.scene.world().pod(getattr(step, "pod", ""))
    if pod and director.dice.chance(director.starts):
        yield SetPhase(pod.name, hurry=True)


def _release(director: Director, write: Write, fate: Fate) -> Steps:
    if any(hold.write == write for hold in director.scene.holds()):
        yield Release(write, fate=fate)


def _chosen(director: Director, focus: Sequence[str]) -> str | None:
    world = director.scene.world()
    names = [name for name in focus if world.pod(name)] or [pod.name for pod in world.pods]
    return director.dice.choice(names) if names else None


def _update(director: Director, focus: Sequence[str]) -> Steps:
    if pod := director.scene.world().pod(_chosen(director, focus) or ""):
        yield director.dice.choice(director.pod_updates(pod))


def _change(director: Director, focus: Sequence[str]) -> Steps:
    if step := director.change(director.scene.world(), focus):
        yield replace(step, hurry=director.dice.chance(0.1))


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
            yield from _unblock(director, [rival.pod])


def _unblock(director: Director, focus: Sequence[str]) -> Steps:
    world = director.scene.world()
    blocked = situations.blocked(world)
    pods = [pod for pod in blocked if pod.name in focus] or blocked
    if pods and (step := aiming.relief(director, world, director.dice.choice(pods))):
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
    budgets = Feature.DISRUPTION_BUDGETS in director.features and director.scene.world().budgets
    watches: dict[Watch, float] = {"pods": 6, "nodes": 4, "budgets": 1 if budgets else 0}
    watch = dice.weighted(watches)
    yield DelayWatch(watch)
    for _ in range(dice.randint(1, 3)):
        if dice.chance(0.25):
            yield from _recycle(director, focus, watch)
        else:
            yield from dice.choice([_change, _change, _unblock, _squeeze, _rival])(director, focus)
    holds = director.scene.holds()
    if holds and dice.chance(0.35):
        fates: list[Fate] = ["pass", "fail", "apply-then-fail"]
        yield Release(holds[0].write, holds[0].pod, dice.choice(fates))
    yield Relist(watch) if dice.chance(0.35) else ResumeWatch(watch)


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
    "unblock": _unblock,
    "recycle": _recycle,
    "steal": _steal,
    "lag": _lag,
    "restart": _restart,
}
