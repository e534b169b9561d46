"""Random nodes, and random changes to them. The vocabulary is small, so that things collide."""

from reference_impl.constraints.requests import amount, quantity
from reference_impl.objects import ZONE, Node, Quantities, Taint, TaintEffect
from strategies.dice import Dice
from strategies.features import Feature, Features
from strategies.steps import AddNode, UpdateNode
from strategies.vocabulary import GPU as GPU

NODE_NAMES = ("n1", "n2", "n3", "n4")
NODE_LABELS = {ZONE: ("a", "b", "c"), "disk": ("ssd", "hdd", ""), "rank": ("1", "2", "3", "x")}
TAINT_KEYS = ("dedicated", "spot")
TAINT_VALUES = ("", "a", "b")
EFFECTS: dict[TaintEffect, float] = {"NoSchedule": 6, "NoExecute": 3, "PreferNoSchedule": 1}


def add_node(dice: Dice, features: Features, name: str, plain: bool = False) -> AddNode:
    """A `plain` node has no taint and is not cordoned."""
    odds = {ZONE: 0.9, "disk": 0.5, "rank": 0.4}
    labels = {key: label_value(dice, key) for key in NODE_LABELS if dice.chance(odds[key])}
    return AddNode(
        name,
        allocatable(dice, features),
        labels,
        taints(dice) if not plain and dice.chance(0.1) else (),
        cordoned=not plain and dice.chance(0.04),
    )


def label_value(dice: Dice, key: str) -> str:
    values = NODE_LABELS[key]
    return dice.choice(values[:2] if dice.chance(0.8) else values)


def allocatable(dice: Dice, features: Features) -> Quantities:
    room = {
        "cpu": dice.weighted({"4": 6, "2": 3, "3": 1, "1500m": 1, "3999m": 0.5}),
        "memory": dice.weighted({"8Gi": 6, "4Gi": 2, "4G": 1, "1.5Gi": 0.5}),
    }
    if dice.chance(0.08):
        room["pods"] = str(dice.randint(1, 3))
    if Feature.POD_SHAPES in features and dice.chance(0.4):
        room[GPU] = str(dice.randint(0, 2))
    return room


def taints(dice: Dice) -> tuple[Taint, ...]:
    return tuple(
        Taint(key, dice.choice(TAINT_VALUES), dice.weighted(EFFECTS))
        for key in dice.some(TAINT_KEYS, 2)
    )


def node_updates(dice: Dice, features: Features, node: Node) -> list[UpdateNode]:
    """One random change to each field of a node that may change."""
    name = node.name
    updates = [
        UpdateNode(name),
        UpdateNode(name, cordoned=not node.cordoned),
        UpdateNode(name, taints=() if node.taints and dice.chance(0.7) else taints(dice)),
    ]
    for key, values in NODE_LABELS.items():
        others = [value for value in (*values[:2], *values, None) if value != node.labels.get(key)]
        updates.append(UpdateNode(name, labels={key: dice.choice(others)}))
    resources = ["cpu", "cpu", "memory", "pods", *([GPU] if Feature.POD_SHAPES in features else [])]
    for resource in dict.fromkeys(dice.sample(resources, 3)):
        now = amount(resource, node.allocatable.get(resource, "0"))
        size = dice.choice([now * 2, now + 1, now + 1, now // 2, max(now - 1, 0)])
        size = dice.randint(1, 3) if resource == "pods" and now > 10 else size
        if size != now:
            updates.append(UpdateNode(name, allocatable={resource: quantity(resource, size)}))
    return updates
