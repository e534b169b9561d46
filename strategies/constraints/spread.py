"""Generates topology spread."""

from dataclasses import replace
from typing import TYPE_CHECKING

from reference_impl.constraints import spread
from reference_impl.objects import (
    HOSTNAME,
    ZONE,
    Labels,
    NodeTerm,
    PodSpec,
    Requirement,
    Selector,
    Spread,
    Taint,
    World,
)
from strategies.constraints import taints
from strategies.constraints.generation import Blockage, Generation
from strategies.constraints.neighbours import NEIGHBOURS
from strategies.features import Feature
from strategies.objects.labels import labels, selector
from strategies.objects.nodes import TAINT_KEYS
from strategies.rng import Rng
from strategies.steps import Change, CreatePod, DeletePod, UpdateNode
from strategies.vocabulary import EDGES, NODE_LABELS, POD_LABELS, Vocabulary

if TYPE_CHECKING:
    from strategies.step_factory import StepFactory

TOPOLOGIES = {ZONE: 5, HOSTNAME: 4, "disk": 1}


def _rule(rng: Rng, key: str, own: Labels) -> Spread:
    # The API forbids a key of matchLabelKeys in the selector too.
    alike = rng.chance(0.1)
    chosen = selector(rng, own, {"app": POD_LABELS["app"]} if alike else POD_LABELS)
    hard = not rng.chance(0.08)
    return Spread(
        key,
        chosen,
        max_skew=rng.weighted({1: 6, 2: 1, EDGES[1]: 0.2}),
        hard=hard,
        min_domains=rng.weighted({1: 8, 2: 1, 3: 1, EDGES[1]: 0.2}) if hard else 1,
        honor_affinity=not rng.chance(0.2),
        honor_taints=rng.chance(0.25),
        match_label_keys=("tier",) if alike and chosen else (),
    )


def _add(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    keys = dict.fromkeys(rng.weighted(TOPOLOGIES) for _ in range(rng.weighted({1: 3, 2: 1})))
    spec = replace(pod.spec, spread=tuple(_rule(rng, key, pod.labels) for key in keys))
    return _with_fewer_domains(rng, vocabulary, spec, world) if rng.chance(0.35) else spec


def _with_fewer_domains(rng: Rng, vocabulary: Vocabulary, spec: PodSpec, world: World) -> PodSpec:
    """A spread's node policies mean something only beside a choice of nodes, or a toleration."""
    choices = [
        {key: node.labels[key]} for node in world.nodes for key in NODE_LABELS if key in node.labels
    ]
    if not choices or rng.chance(0.2):
        return replace(spec, tolerations=(*spec.tolerations, taints.toleration(rng)))
    if Feature.NODE_AFFINITY in vocabulary.features and rng.chance(0.5):
        other = Requirement("metadata.name", "NotIn", (rng.choice(world.nodes).name,))
        return replace(spec, node_affinity=(NodeTerm(fields=(other,)),))
    return replace(spec, node_selector=rng.choice(choices))


def _even_but_for_one(factory: "StepFactory", world: World, change: str) -> Blockage | None:
    """Each node has a pod of the group, but one of them terminates or is on a tainted node."""
    if change not in ("pod-terminating", "own-tolerations-changed", "taints-changed"):
        return None
    rng = factory.rng
    own = {**labels(rng, factory.vocabulary.pod_labels), "app": rng.choice(POD_LABELS["app"])}
    rule = Spread(HOSTNAME, Selector({"app": own["app"]}))
    setup: list[Change] = []
    if len(world.nodes) < 2 and (node := factory.add_node(world, plain=True)):
        setup.append(node)
    for home in rng.shuffled(factory.after(world, setup).nodes):
        name = factory.pod_name(factory.after(world, setup))
        setup.append(factory.resident(CreatePod(name, labels=own), home))
    if change == "pod-terminating":
        setup += [DeletePod(name, graceful=True), UpdateNode(home.name, cordoned=True)]
    else:
        domains = len(factory.after(world, setup).nodes)
        rule = replace(rule, honor_taints=True, min_domains=domains)
        setup.append(UpdateNode(home.name, taints=(Taint(rng.choice(TAINT_KEYS)),)))
    return Blockage(setup, CreatePod("", PodSpec(spread=(rule,)), own))


SPREAD = Generation(
    spread.SPREAD,
    _add,
    lambda spec: any(rule.hard for rule in spec.spread),
    (*NEIGHBOURS, taints.taint),
    blockage=_even_but_for_one,
    weight=5,
)
