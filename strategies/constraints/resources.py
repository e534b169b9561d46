"""Generates shortages of a node's room."""

from typing import TYPE_CHECKING

from reference_impl.constraints import resources
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Node, World
from strategies.constraints import neighbours
from strategies.constraints.generation import Blockage, Generation, Nomination
from strategies.steps import CreatePod, UpdateNode
from strategies.vocabulary import PRIORITIES

if TYPE_CHECKING:
    from strategies.step_factory import StepFactory


def _filler(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> CreatePod:
    """A pod that takes all of a resource, or leaves one unit too little."""
    rng, wanted = factory.rng, FIT.requests(pod.spec)
    names = [name for name in wanted if name != "pods"] or ["cpu"]
    resource = rng.choice([name for name in names if name in factory.own] or names)
    room = FIT.free(node, world)[resource]
    size = rng.choice([room, max(room - wanted[resource], 0) + 1])
    return factory.peer(factory.pod(world, {resource: size}), pod, node)


def _fewer_slots(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> UpdateNode:
    return UpdateNode(node.name, allocatable={"pods": str(len(world.pods_on(node.name)))})


def _last_slot(factory: "StepFactory", world: World, change: str) -> Blockage:
    """A node's limit matters to a departure only if it has a pod."""
    pod, node = factory.pod(world), factory.rng.choice(world.nodes)
    other = neighbours.any_pod(factory, world, pod, node)
    return Blockage([other, _fewer_slots(factory, factory.after(world, [other]), pod, node)], pod)


def _nomination(factory: "StepFactory", world: World, node: Node) -> Nomination:
    rng, room = factory.rng, max(FIT.free(node, world)["cpu"], 4)
    lower, higher = sorted(rng.sample(PRIORITIES, 2))
    return Nomination(
        factory.ranked(world, room // 2, lower),
        factory.ranked(world, rng.choice([room, room * 3 // 4, room // 2 + 2]), higher),
        factory.ranked(world, room // rng.choice([2, 4]), rng.choice([lower, higher])),
    )


RESOURCES = Generation(
    resources.RESOURCES, closers=(_filler, _filler, neighbours.twin), nomination=_nomination
)
POD_COUNT = Generation(resources.POD_COUNT, closers=(_fewer_slots,), blockage=_last_slot)
