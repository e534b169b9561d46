"""Generates taints, tolerations and cordons."""

from dataclasses import replace
from typing import TYPE_CHECKING

from reference_impl.constraints import taints
from reference_impl.objects import Node, PodSpec, Toleration, World
from strategies.constraints.generation import Generation
from strategies.objects import nodes
from strategies.objects.nodes import EFFECTS, TAINT_KEYS, TAINT_VALUES
from strategies.rng import Rng
from strategies.steps import CreatePod, UpdateNode
from strategies.vocabulary import Vocabulary

if TYPE_CHECKING:
    from strategies.step_factory import StepFactory


def toleration(rng: Rng) -> Toleration:
    key = rng.weighted({TAINT_KEYS[0]: 4, TAINT_KEYS[1]: 4, "": 1, taints.CORDON_TAINT.key: 1})
    exists = key not in TAINT_KEYS or rng.chance(0.6)
    value = "" if exists else rng.choice(TAINT_VALUES)
    return Toleration(key, value, rng.weighted(EFFECTS) if rng.chance(0.4) else "", exists)


def _add(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    return replace(pod.spec, tolerations=(*pod.spec.tolerations, toleration(rng)))


def _cordon(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> UpdateNode:
    return UpdateNode(node.name, cordoned=True)


def taint(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> UpdateNode:
    return UpdateNode(node.name, taints=nodes.taints(factory.rng))


CORDON = Generation(taints.CORDON, closers=(_cordon,))
TAINTS = Generation(taints.TAINTS, _add, lambda spec: spec.tolerations, (taint,))
