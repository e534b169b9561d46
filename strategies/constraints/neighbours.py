"""Closers for the constraints that read other pods: each proposes a neighbour."""

from dataclasses import replace
from typing import TYPE_CHECKING

from reference_impl.objects import Node, World
from strategies.steps import CreatePod

if TYPE_CHECKING:
    from strategies.step_factory import StepFactory


def any_pod(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> CreatePod:
    return factory.peer(factory.pod(world), pod, node)


def alike(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> CreatePod:
    return replace(any_pod(factory, world, pod, node), labels=pod.labels)


def alike_anywhere(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> CreatePod:
    return alike(factory, world, pod, factory.rng.choice(world.nodes))


def twin(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> CreatePod:
    return factory.resident(factory.twin(world, pod.made()), node)


NEIGHBOURS = (twin, any_pod, alike, alike_anywhere)
