"""Random nodes, and random changes to them."""

from reference_impl.constraints.requests import amount, quantity
from reference_impl.objects import Node, Quantities, Taint, TaintEffect
from strategies.features import Feature
from strategies.objects.labels import labels, relabellings
from strategies.rng import Rng
from strategies.steps import AddNode, UpdateNode
from strategies.vocabulary import GPU, Vocabulary

TAINT_KEYS = ("dedicated", "spot")
TAINT_VALUES = ("", "a", "b")
EFFECTS: dict[TaintEffect, float] = {"NoSchedule": 6, "NoExecute": 3, "PreferNoSchedule": 1}


def add_node(rng: Rng, vocabulary: Vocabulary, name: str, plain: bool = False) -> AddNode:
    """A `plain` node has no taint and is not cordoned."""
    return AddNode(
        name,
        _allocatable(rng, vocabulary),
        labels(rng, vocabulary.node_labels),
        taints(rng) if not plain and rng.chance(0.1) else (),
        cordoned=not plain and rng.chance(0.04),
    )


def _allocatable(rng: Rng, vocabulary: Vocabulary) -> Quantities:
    room = {
        "cpu": rng.weighted({"4": 6, "2": 3, "3": 1, "1500m": 1, "3999m": 0.5}),
        "memory": rng.weighted({"8Gi": 6, "4Gi": 2, "4G": 1, "1.5Gi": 0.5}),
    }
    if rng.chance(0.08):
        room["pods"] = str(rng.randint(1, 3))
    if Feature.POD_SHAPES in vocabulary.features and rng.chance(0.4):
        room[GPU] = str(rng.randint(0, 2))
    for resource in vocabulary.resources:
        if resource.capacity is not None:
            room[resource.key] = str(resource.capacity)
        elif not rng.chance(0.12):
            room[resource.key] = rng.weighted({"4": 5, "2": 4, "100": 3, "1": 2, "0": 0.5})
    return room


def taints(rng: Rng) -> tuple[Taint, ...]:
    return tuple(
        Taint(key, rng.choice(TAINT_VALUES), rng.weighted(EFFECTS))
        for key in rng.some(TAINT_KEYS, 2)
    )


def node_updates(rng: Rng, vocabulary: Vocabulary, node: Node) -> list[UpdateNode]:
    """One random change to each field of a node that may change."""
    name = node.name
    relabelled = relabellings(rng, vocabulary.node_labels, node.labels)
    updates = [
        UpdateNode(name),
        UpdateNode(name, cordoned=not node.cordoned),
        UpdateNode(name, taints=() if node.taints and rng.chance(0.7) else taints(rng)),
        *(UpdateNode(name, labels=each) for each in relabelled),
    ]
    usual = ["cpu", "cpu", "memory", "pods", *[GPU] * (Feature.POD_SHAPES in vocabulary.features)]
    own = [each.key for each in vocabulary.resources if each.capacity is None]
    for resource in dict.fromkeys((*rng.sample(usual, 3), *own)):
        now = amount(resource, node.allocatable.get(resource, "0"))
        size = rng.choice([now * 2, now + 1, now + 1, now // 2, max(now - 1, 0)])
        size = rng.randint(1, 3) if resource == "pods" and now > 10 else size
        if size != now:
            updates.append(UpdateNode(name, allocatable={resource: quantity(resource, size)}))
    return updates
