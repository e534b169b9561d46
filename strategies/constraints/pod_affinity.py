"""Generates pod affinity and anti-affinity."""

from dataclasses import replace
from typing import TYPE_CHECKING

from reference_impl.constraints import pod_affinity
from reference_impl.constraints.constraint import Blocker
from reference_impl.objects import HOSTNAME, Labels, Node, PodSpec, PodTerm, Selector, World
from strategies.constraints.generation import Generation, Nomination
from strategies.constraints.neighbours import NEIGHBOURS
from strategies.constraints.spread import TOPOLOGIES
from strategies.features import Feature
from strategies.objects.edit import Edit
from strategies.objects.labels import selector
from strategies.rng import Rng
from strategies.steps import CreatePod
from strategies.steps.cluster import RelabelNamespace
from strategies.vocabulary import POD_LABELS, PRIORITIES, Vocabulary

if TYPE_CHECKING:
    from strategies.step_factory import StepFactory


_TEAMS = ("a", "b")


def _terms(rng: Rng, own: Labels) -> tuple[PodTerm, ...]:
    terms = (
        PodTerm(
            rng.weighted(TOPOLOGIES),
            selector(rng, own),
            rng.some(("default", "other", "absent"), 2) if rng.chance(0.12) else (),
            selector(rng, {}, {"team": _TEAMS}) if rng.chance(0.2) else None,
        )
        for _ in range(rng.weighted({1: 4, 2: 1}))
    )
    made = tuple(_keyed(rng, term) if rng.chance(0.1) else term for term in terms)
    return made * (1 + rng.chance(0.04))


def _keyed(rng: Rng, term: PodTerm) -> PodTerm:
    """The API refuses a key that the selector has already."""
    if term.selector is None:
        return term
    used = {*term.selector.labels, *(each.key for each in term.selector.expressions)}
    keys = tuple(key for key in POD_LABELS if key not in used)[:1]
    return replace(term, same_keys=keys) if rng.chance(0.5) else replace(term, other_keys=keys)


def _add_affinity(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    soft = _terms(rng, pod.labels) if rng.chance(0.12) else ()
    hard = () if soft and rng.chance(0.5) else _terms(rng, pod.labels)
    return replace(pod.spec, affinity=hard, preferred_affinity=soft)


def _add_anti_affinity(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    soft = _terms(rng, pod.labels) if rng.chance(0.12) else ()
    hard = () if soft and rng.chance(0.5) else _terms(rng, pod.labels)
    return replace(pod.spec, anti_affinity=hard, preferred_anti_affinity=soft)


def _repeller(factory: "StepFactory", world: World, pod: CreatePod, node: Node) -> CreatePod:
    return factory.peer(factory.pod(world, blocker=Blocker.ANTI_AFFINITY), pod, node)


def _nomination(factory: "StepFactory", world: World, node: Node) -> Nomination:
    """The preemptor avoids its victim, and the rival avoids the preemptor."""
    rng = factory.rng
    key = rng.choice(list(POD_LABELS))
    one, other = ({key: value} for value in rng.sample(POD_LABELS[key], 2))
    lower, higher = sorted(rng.sample(PRIORITIES, 2))

    def avoiding(labels: Labels, priority: int) -> PodSpec:
        return PodSpec(anti_affinity=(PodTerm(HOSTNAME, Selector(labels)),), priority=priority)

    return Nomination(
        CreatePod("", PodSpec(priority=lower), one),
        CreatePod("", avoiding(one, higher), other),
        CreatePod("", avoiding(other, rng.choice([lower, higher]))),
    )


def _relabellings(rng: Rng, world: World) -> list[RelabelNamespace]:
    def other_team(name: str) -> str | None:
        now = world.namespaces[name].get("team")
        return rng.choice([each for each in (*_TEAMS, None) if each != now])

    return [
        RelabelNamespace("default", {"team": other_team("default")}),
        RelabelNamespace("other", {"team": other_team("other")}),
    ]


_EDITS = (
    Edit("namespaces", ("labels",), (RelabelNamespace,), _relabellings, Feature.POD_AFFINITY),
)
AFFINITY = Generation(
    pod_affinity.AFFINITY,
    _add_affinity,
    lambda spec: spec.affinity,
    NEIGHBOURS,
    edits=_EDITS,
    weight=3,
)
ANTI_AFFINITY = Generation(
    pod_affinity.ANTI_AFFINITY,
    _add_anti_affinity,
    lambda spec: spec.anti_affinity,
    NEIGHBOURS,
    nomination=_nomination,
    weight=3,
)
REPULSION = Generation(pod_affinity.REPULSION, closers=(_repeller, _repeller))
