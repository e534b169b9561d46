"""Generates node selectors and node affinity."""

from dataclasses import replace

from reference_impl.constraints import node_affinity
from reference_impl.objects import Labels, NodeTerm, PodSpec, Requirement, World
from strategies.constraints.generation import Generation
from strategies.objects.labels import node_requirements, value
from strategies.rng import Rng
from strategies.steps import CreatePod
from strategies.vocabulary import NODE_LABELS, NODE_NAMES, Vocabulary


def node_selector(rng: Rng) -> Labels:
    return {key: value(rng, NODE_LABELS[key]) for key in rng.some(NODE_LABELS, 2)}


def _term(rng: Rng) -> NodeTerm:
    expressions = node_requirements(rng)
    fields = tuple(
        Requirement("metadata.name", rng.choice(("In", "In", "NotIn")), (name,))
        for name in rng.some(NODE_NAMES, 2)
    )
    forms = {NodeTerm(expressions): 14, NodeTerm((), fields): 4, NodeTerm(expressions, fields): 1.5}
    return rng.weighted({**forms, NodeTerm(): 0.5})


def _add_selector(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    return replace(pod.spec, node_selector=node_selector(rng))


def _add_affinity(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    terms = tuple(_term(rng) for _ in range(rng.weighted({1: 6, 2: 3, 3: 1})))
    terms += terms[:1] * rng.chance(0.04)
    preferred = (_term(rng),) if rng.chance(0.15) else ()
    return replace(pod.spec, node_affinity=terms, preferred_nodes=preferred)


NODE_SELECTOR = Generation(
    node_affinity.NODE_SELECTOR, _add_selector, lambda spec: spec.node_selector
)
NODE_AFFINITY = Generation(
    node_affinity.NODE_AFFINITY, _add_affinity, lambda spec: spec.node_affinity
)
