"""A node's room: its allocatable resources, and its limit on the number of pods."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from reference_impl.constraints.constraint import DEPARTURE, ITSELF, Blocker, Constraint, Obstacle
from reference_impl.constraints.requests import Amounts, amount, amounts, quantity, requests
from reference_impl.objects import Node, Pod, PodSpec, World

Requests = Callable[[PodSpec], Amounts]


def free(node: Node, world: World, requests: Requests = requests) -> Amounts:
    """What is left of the node's allocatable; negative where it is overcommitted."""
    left = amounts(node.allocatable)
    for pod in world.pods_on(node.name):
        for name, taken in requests(pod.spec).items():
            left[name] -= taken
    return left


def shortages(
    pod: Pod, node: Node, world: World, requests: Requests = requests
) -> Iterator[Obstacle]:
    """Whether a node that is overcommitted in one resource takes other pods is disputed."""
    wanted, left = requests(pod.spec), free(node, world, requests)
    for name in sorted({*wanted, *left}):
        if wanted[name] > left[name] and name != "pods":
            yield _shortage(Blocker.RESOURCES, name, wanted[name], left[name])


def _pod_count(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    left = amount("pods", node.allocatable.get("pods", "0")) - len(world.pods_on(node.name))
    if left < 1:
        yield _shortage(Blocker.POD_COUNT, "pods", 1, left)


@lru_cache(maxsize=4096)
def _shortage(blocker: Blocker, name: str, wanted: int, left: int) -> Obstacle:
    has, needs = quantity(name, max(left, 0)), quantity(name, wanted)
    return Obstacle(blocker, f"it has {has} {name} free, and the pod needs {needs}", not wanted)


RESOURCES = Constraint(
    Blocker.RESOURCES,
    shortages,
    {ITSELF: ("requests",), "pods": (DEPARTURE, "requests"), "nodes": ("allocatable",)},
)
POD_COUNT = Constraint(
    Blocker.POD_COUNT, _pod_count, {"pods": (DEPARTURE,), "nodes": ("allocatable",)}
)
