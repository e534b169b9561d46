"""Finds steps after which a blocked pod fits."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from reference_impl.constraints.constraint import ARRIVAL, DEPARTURE, ITSELF
from reference_impl.objects import Phase, Pod, Toleration, World
from strategies.constraints import catalogue
from strategies.constraints.claims import GENERATED_CLAIMS
from strategies.objects.edit import Edit
from strategies.objects.labels import labels
from strategies.scenarios.setup import failure
from strategies.situations import (
    FIELD_CHANGES,
    NOMINEES,
    WITHDRAWN,
    Unblocking,
    outcome,
    unblockings,
)
from strategies.step_factory import StepFactory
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
class BlockedPod:
    """A pod that fits nowhere in a world where the `assumed` pods are on their binds' nodes."""

    factory: StepFactory
    world: World
    pod: Pod
    assumed: Collection[str] = ()

    def step(self) -> Step | None:
        """A step that unblocks it, most likely of a kind that the run has seldom seen."""
        steps = (step for source in dict.fromkeys(self._sources.values()) for step in source(self))
        options = ((cell, step) for step in steps for cell in self.lifted(step))
        return self.factory.rng.rarest(options, self.factory.seen)

    def step_for(self, cell: Unblocking) -> Step | None:
        steps = self.factory.rng.shuffled(self._sources[cell.change](self))
        return next((step for step in steps if cell in self.lifted(step)), None)

    @property
    def _sources(self) -> "dict[str, Source]":
        """What proposes steps for each kind of change."""
        edits = catalogue.edits(self.factory.vocabulary)
        return _SOURCES | {edit.name(each): _edits(edit) for edit in edits for each in edit.fields}

    def lifted(self, step: Step) -> list[Unblocking]:
        future = outcome(step, self.world, self.assumed)
        return list(unblockings(self.pod, self.world, future)) if future else []

    @property
    def others(self) -> list[Pod]:
        """The pods that can be in its way."""
        rest = self.world.without([self.pod]).pods
        return [pod for pod in rest if pod.charged or (pod.waiting and pod.nominated)]


Source = Callable[[BlockedPod], Iterable[Step]]


@cache
def _edits(edit: Edit) -> Source:
    return lambda blocked: [
        step for _ in range(2) for step in edit.make(blocked.factory.rng, blocked.world)
    ]


def _new_nodes(blocked: BlockedPod) -> Iterator[Step]:
    for _ in range(4):
        if node := blocked.factory.add_node(blocked.world, plain=True):
            yield node


def _node_deletions(blocked: BlockedPod) -> Iterator[Step]:
    return (DeleteNode(node.name) for node in blocked.world.nodes)


def _node_updates(field: str) -> Source:
    def updates(blocked: BlockedPod) -> Iterator[Step]:
        factory, made = blocked.factory, []
        for node in blocked.world.nodes * 2:
            for each in factory.node_updates(node):
                if getattr(each, field) != getattr(UpdateNode(""), field) and each not in made:
                    made.append(each)
                    yield each

    return updates


def _own_updates(blocked: BlockedPod) -> Iterator[Step]:
    yield from blocked.factory.pod_updates(blocked.pod)
    for node in blocked.world.nodes:
        exact = tuple(Toleration(each.key, each.value, each.effect) for each in node.taints)
        yield from [UpdatePod(blocked.pod.name, tolerate=exact)] if exact else []


def _relabellings(blocked: BlockedPod) -> Iterator[Step]:
    updates = (each for pod in blocked.others for each in blocked.factory.pod_updates(pod))
    return (each for each in updates if each.labels)


def _resizes(blocked: BlockedPod) -> Iterator[Step]:
    for pod in (blocked.pod, *blocked.others):
        yield from blocked.factory.resizes(pod, blocked.world)


def _deletions(blocked: BlockedPod) -> Iterator[Step]:
    return (ReapPod(pod.name) if pod.terminating else DeletePod(pod.name) for pod in blocked.others)


def _endings(blocked: BlockedPod) -> Iterator[Step]:
    phase: Phase = blocked.factory.rng.choice(("Succeeded", "Failed"))
    return (SetPhase(pod.name, phase) for pod in blocked.others if pod.name not in blocked.assumed)


def _arrivals(blocked: BlockedPod) -> Iterator[Step]:
    factory, world = blocked.factory, blocked.world
    for node in world.nodes:
        random = [labels(factory.rng, factory.vocabulary.pod_labels) for _ in range(2)]
        for each in (factory.labels_of(blocked.pod), *random):
            yield CreatePod(factory.pod_name(world), labels=each, node=node.name)


def _terminations(blocked: BlockedPod) -> Iterator[Step]:
    bound = (pod for pod in blocked.others if pod.charged and pod.name not in blocked.assumed)
    return (DeletePod(pod.name, graceful=True) for pod in bound)


def _failed_binds(blocked: BlockedPod) -> Iterator[Step]:
    return (Release("bind", name, failure(blocked.factory)) for name in blocked.assumed)


def _placements(blocked: BlockedPod) -> Iterator[Step]:
    for pod in blocked.others:
        for node in blocked.world.nodes if pod.waiting or pod.name in blocked.assumed else ():
            if node.name != (pod.node or pod.nominated):
                yield PlacePod(pod.name, node.name)


def _setbacks(blocked: BlockedPod) -> Iterator[Step]:
    """A nominee's node shrinks, or a pod that it cannot preempt gets there first."""
    factory, world = blocked.factory, blocked.world
    for nominee in blocked.others:
        if nominee.waiting and (node := world.node(nominee.nominated)):
            yield from factory.node_updates(node)
            yield factory.resident(factory.ranked(world, 100, nominee.priority), node)


_BY_FIELD: dict[tuple[str, str], Source] = {
    ("nodes", ARRIVAL): _new_nodes,
    ("nodes", DEPARTURE): _node_deletions,
    **{
        ("nodes", field): _node_updates(field)
        for field in ("labels", "allocatable", "taints", "cordoned")
    },
    **{(ITSELF, field): _own_updates for field in ("labels", "tolerations", "gates")},
    **{(whose, "requests"): _resizes for whose in (ITSELF, "pods", NOMINEES)},
    **{(whose, "labels"): _relabellings for whose in ("pods", NOMINEES)},
    **{(whose, DEPARTURE): _deletions for whose in ("pods", NOMINEES)},
    (ITSELF, "claims"): _edits(GENERATED_CLAIMS),
    ("pods", ARRIVAL): _arrivals,
    ("pods", "terminating"): _terminations,
}
# The ways in which a pod leaves a node without being deleted.
_DEPARTURES: dict[str, Source] = {
    "pod-bound-elsewhere": _placements,
    "nominee-bound": _placements,
    "pod-finished": _endings,
    "bind-failed": _failed_binds,
    WITHDRAWN: _setbacks,
}
_SOURCES = {each.name: _BY_FIELD[each.whose, each.field] for each in FIELD_CHANGES} | _DEPARTURES
