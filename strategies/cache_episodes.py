"""Episodes for a cache: binding cycles, with anything at all between their steps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, cast

from reference_impl.objects import Node, Pod, World
from strategies import episodes, nodes
from strategies.director import MOST_PODS, Director
from strategies.interludes import Interlude, Steps, interludes
from strategies.shapes import Demand
from strategies.steps import (
    AddNode,
    Change,
    DelayWatch,
    DeleteNode,
    DeletePod,
    Relist,
    ResizePod,
    Restart,
    ResumeWatch,
    SetPhase,
)
from strategies.steps.component import (
    Assume,
    BindAssumed,
    BindOutcome,
    Deliver,
    Forget,
    Informer,
    Resync,
)

Own = Literal["assume", "bind", "forget", "phase", "resync", "lag", "restart"]
Happenings = Sequence[Own | Interlude]
_ROOMY = {"cpu": "1000", "memory": "1Ti", nodes.GPU: "100"}


class CacheDirector(Director):
    """Its nodes have room for everything: caches differ on what to do with one that is overfull."""

    def add_node(self, world: World, plain: bool = False) -> AddNode | None:
        node = super().add_node(world, plain)
        return node and replace(
            node, allocatable={name: _ROOMY[name] for name in node.allocatable if name in _ROOMY}
        )

    def share(self, node: Node, world: World, over: bool = False) -> Demand:
        sizes = {"cpu": (1, 250, 1000, 1500), "memory": (1, 10**9, 1 << 30), nodes.GPU: (1, 2)}
        offered = (name for name in sizes if name in node.allocatable)
        return {name: self.dice.choice(sizes[name]) for name in self.dice.some(offered, 3)}

    def resizes(self, pod: Pod, world: World) -> list[ResizePod]:
        return super().resizes(pod, replace(world, nodes=()))

    def node_changes(self, node: Node) -> dict[str, Sequence[Change]]:
        changes = super().node_changes(node)
        updates = changes["update-node"]
        kept = [each for each in updates if "pods" not in getattr(each, "allocatable", {})]
        return {**changes, "update-node": kept}


def cycle(
    director: Director, between: Happenings, outcome: BindOutcome | None, then: Happenings
) -> Steps:
    """A pod is assumed. After `between`, its bind meets its fate; if that is bad, a forget."""
    dice = director.dice
    if not director.scene.world().nodes:
        yield from episodes.opening(director, 1)
    world = director.scene.world()
    if len(world.pods) >= MOST_PODS:
        return
    node = dice.choice(world.nodes)
    pod = director.pod(world, director.share(node, world))
    yield pod
    yield Assume(pod.pod, node.name)
    yield from happenings(director, between, [pod.pod])
    if outcome:
        late = outcome != "fail" and dice.chance(0.3)
        if late:
            yield DelayWatch("pods")
        yield BindAssumed(pod.pod, outcome)
        if outcome != "fail" and dice.chance(0.6):
            yield SetPhase(pod.pod)
        yield Forget(pod.pod)
        yield from happenings(director, then, [pod.pod])
        if late:
            yield from _catch_up(director, "pods")


def happenings(director: Director, kinds: Happenings, focus: Sequence[str] = ()) -> Steps:
    """Whatever may happen, mostly to the pods in `focus`."""
    for kind in kinds:
        if kind in _OWN:
            yield from _OWN[kind](director, focus)
        else:
            yield from interludes(director, [cast(Interlude, kind)], focus)


def _name(director: Director, focus: Sequence[str]) -> str:
    names = [pod.name for pod in director.scene.world().pods]
    near = focus and director.dice.chance(0.8)
    return director.dice.choice(focus if near else names or ["p1"])


def _assume(director: Director, focus: Sequence[str]) -> Steps:
    """The informers may be behind, so the pod or the node may be one that is gone."""
    names = [node.name for node in director.scene.world().nodes] or nodes.NODE_NAMES
    yield Assume(_name(director, focus), director.dice.choice(names))


def _bind(director: Director, focus: Sequence[str]) -> Steps:
    if holds := director.scene.holds():
        outcomes: list[BindOutcome] = ["pass", "pass", "fail", "apply-then-fail"]
        yield BindAssumed(director.dice.choice(holds).pod, director.dice.choice(outcomes))


def _forget(director: Director, focus: Sequence[str]) -> Steps:
    yield Forget(_name(director, [*focus, *(hold.pod for hold in director.scene.holds())]))


def _phase(director: Director, focus: Sequence[str]) -> Steps:
    world = director.scene.world()
    if pod := world.pod(_name(director, focus)):
        changes = director.pod_changes(pod, world)
        yield from changes[director.dice.weighted({"phase": 4, "finish": 1, "terminate": 1})]


def _resync(director: Director, focus: Sequence[str]) -> Steps:
    yield Resync(_informer(director))


def _lag(director: Director, focus: Sequence[str]) -> Steps:
    """An informer falls behind, and some of its events trickle through."""
    dice, watch = director.dice, _informer(director)
    yield DelayWatch(watch)
    for _ in range(dice.randint(1, 3)):
        world = director.scene.world()
        if watch == "nodes" and world.nodes and dice.chance(0.3):
            yield DeleteNode(dice.choice(world.nodes).name)
        elif watch == "pods" and dice.chance(0.2):
            yield DeletePod(_name(director, focus))
        else:
            yield from happenings(director, [dice.weighted(_DURING_LAG)], focus)
        if dice.chance(0.2):
            yield Deliver(watch)
    yield from _catch_up(director, watch)


def _catch_up(director: Director, watch: Informer) -> Steps:
    """Or it stays behind, for the next episode to meet."""
    ending = director.dice.weighted({Relist(watch): 5, ResumeWatch(watch): 4, None: 1})
    if ending:
        yield ending


def _restart(director: Director, focus: Sequence[str]) -> Steps:
    """A new cache recovers pods in any phase, before their nodes or after. Their lives go on."""
    dice, world = director.dice, director.scene.world()
    if world.nodes and len(world.pods) < MOST_PODS and dice.chance(0.8):
        node = dice.choice(world.nodes)
        pod = director.resident(director.pod(world, director.share(node, world)), node)
        focus = [*focus, pod.pod]
        yield pod
        if dice.chance(0.4):
            yield from _phase(director, [pod.pod])
    pods_first = dice.chance(0.3)
    if pods_first:
        yield DelayWatch("nodes")
    yield Restart()
    if pods_first:
        yield ResumeWatch("nodes")
    for name in focus:
        yield from happenings(director, [dice.choice(_AFTER_RESTART)], [name])


def _informer(director: Director) -> Informer:
    return "pods" if director.dice.chance(0.7) else "nodes"


_OWN: dict[Own, Callable[[Director, Sequence[str]], Steps]] = {
    "assume": _assume,
    "bind": _bind,
    "forget": _forget,
    "phase": _phase,
    "resync": _resync,
    "lag": _lag,
    "restart": _restart,
}
_DURING_LAG: dict[Own | Interlude, float] = {
    "change": 3,
    "recycle": 4,
    "update": 1,
    "steal": 1,
    "assume": 2,
    "bind": 3,
    "forget": 1,
    "phase": 2,
    "resync": 0.5,
}
_AFTER_RESTART: Happenings = ("phase", "phase", "phase", "update", "delete", "assume")
