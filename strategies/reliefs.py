"""Reliefs: steps after which a blocked pod fits."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from reference_impl.objects import Phase, Pod, Toleration, World
from strategies import constraints, nodes
from strategies.director import Director, own_labels
from strategies.situations import WITHDRAWN, Unblocking, outcome, unblockings
from strategies.steps import (
    CreatePod,
    DeleteNode,
    DeletePod,
    PlacePod,
    ReapPod,
    Release,
    SetPhase,
    Step,
    UpdateNode,
    UpdatePod,
)


@dataclass(frozen=True)
class Plight:
    """`pod` fits nowhere in `world`, where the `assumed` pods are on the nodes of their binds."""

    director: Director
    world: World
    pod: Pod
    assumed: Collection[str] = ()

    def relief(self) -> Step | None:
        """Most likely one of a kind that the run has seldom seen."""
        steps = (step for source in dict.fromkeys(_SOURCES.values()) for step in source(self))
        options = ((cell, step) for step in steps for cell in self.lifted(step))
        return self.director.dice.rarest(options, self.director.seen)

    def relief_by(self, cell: Unblocking) -> Step | None:
        steps = list(_SOURCES[cell.change](self))
        self.director.dice.shuffle(steps)
        return next((step for step in steps if cell in self.lifted(step)), None)

    def lifted(self, step: Step) -> list[Unblocking]:
        future = outcome(step, self.world, self.assumed)
        return list(unblockings(self.pod, self.world, future)) if future else []

    @property
    def others(self) -> list[Pod]:
        """The pods that can be in its way."""
        rest = self.world.without([self.pod]).pods
        return [pod for pod in rest if pod.charged or (pod.waiting and pod.nominated)]


def _new_nodes(plight: Plight) -> Iterator[Step]:
    for _ in range(4):
        if node := plight.director.add_node(plight.world, plain=True):
            yield node


def _node_deletions(plight: Plight) -> Iterator[Step]:
    return (DeleteNode(node.name) for node in plight.world.nodes)


def _node_updates(field: str) -> Callable[[Plight], Iterator[Step]]:
    def updates(plight: Plight) -> Iterator[Step]:
        director, made = plight.director, []
        for node in plight.world.nodes * 2:
            for each in nodes.node_updates(director.dice, director.features, node):
                if getattr(each, field) != getattr(UpdateNode(""), field) and each not in made:
                    made.append(each)
                    yield each

    return updates


def _own_updates(plight: Plight) -> Iterator[Step]:
    yield from plight.director.pod_updates(plight.pod)
    for node in plight.world.nodes:
        exact = tuple(Toleration(each.key, each.value, each.effect) for each in node.taints)
        yield from [UpdatePod(plight.pod.name, tolerate=exact)] if exact else []


def _relabellings(plight: Plight) -> Iterator[Step]:
    updates = (each for pod in plight.others for each in plight.director.pod_updates(pod))
    return (each for each in updates if each.labels)


def _resizes(plight: Plight) -> Iterator[Step]:
    for pod in (plight.pod, *plight.others):
        yield from plight.director.resizes(pod, plight.world)


def _deletions(plight: Plight) -> Iterator[Step]:
    return (ReapPod(pod.name) if pod.terminating else DeletePod(pod.name) for pod in plight.others)


def _endings(plight: Plight) -> Iterator[Step]:
    phase: Phase = plight.director.dice.choice(("Succeeded", "Failed"))
    return (SetPhase(pod.name, phase) for pod in plight.others if pod.name not in plight.assumed)


def _arrivals(plight: Plight) -> Iterator[Step]:
    director, world = plight.director, plight.world
    for node in world.nodes:
        random = [constraints.pod_labels(director.dice) for _ in range(2)]
        for labels in (own_labels(plight.pod), *random):
            yield CreatePod(director.pod_name(world), labels=labels, node=node.name)


def _failed_binds(plight: Plight) -> Iterator[Step]:
    return (Release("bind", name, "fail") for name in plight.assumed)


def _placements(plight: Plight) -> Iterator[Step]:
    for pod in plight.others:
        for node in plight.world.nodes if pod.waiting or pod.name in plight.assumed else ():
            if node.name != (pod.node or pod.nominated):
                yield PlacePod(pod.name, node.name)


def _setbacks(plight: Plight) -> Iterator[Step]:
    """A nominee's node shrinks, or a pod that it cannot preempt gets there first."""
    director, world = plight.director, plight.world
    for nominee in plight.others:
        if nominee.waiting and (node := world.node(nominee.nominated)):
            yield from nodes.node_updates(director.dice, director.features, node)
            yield director.resident(director.ranked(world, 100, nominee.priority), node)


_SOURCES: dict[str, Callable[[Plight], Iterable[Step]]] = {
    "node-added": _new_nodes,
    "node-deleted": _node_deletions,
    "node-relabelled": _node_updates("labels"),
    "node-resized": _node_updates("allocatable"),
    "taints-changed": _node_updates("taints"),
    "cordon-changed": _node_updates("cordoned"),
    **dict.fromkeys(("own-labels-changed", "own-tolerations-changed", "gate-lifted"), _own_updates),
    **dict.fromkeys(("pod-resized", "nominee-resized", "own-requests-changed"), _resizes),
    **dict.fromkeys(("pod-deleted", "nominee-deleted"), _deletions),
    **dict.fromkeys(("pod-bound-elsewhere", "nominee-bound"), _placements),
    "pod-relabelled": _relabellings,
    "pod-finished": _endings,
    "pod-bound": _arrivals,
    "bind-failed": _failed_binds,
    WITHDRAWN: _setbacks,
}
