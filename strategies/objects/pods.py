"""Random pods, and random changes to them."""

from dataclasses import dataclass, replace
from typing import Self

from reference_impl.constraints.constraint import Blocker
from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import amounts, quantity
from reference_impl.objects import HOSTNAME, ZONE, Node, Pod, World
from strategies.constraints import catalogue
from strategies.constraints.node_affinity import node_selector
from strategies.constraints.taints import toleration
from strategies.features import Feature
from strategies.objects.labels import labels, relabellings, requirement
from strategies.objects.shapes import Demand, shaped
from strategies.rng import Rng
from strategies.steps import CreatePod, ResizePod, UpdatePod
from strategies.vocabulary import NODE_LABELS, PRIORITIES, Vocabulary

_MEBIBYTE = 1 << 20


@dataclass(frozen=True)
class Style:
    """The shares of an example's pods that are guaranteed, have a priority, or are constrained.

    Real workloads are alike within, and some bugs hide behind others until all pods are of a kind.
    """

    guaranteed: float
    ranked: float
    constrained: float

    @classmethod
    def random(cls, rng: Rng, vocabulary: Vocabulary) -> Self:
        preempts = Feature.PREEMPTION in vocabulary.features
        return cls(
            rng.choice((0.0, 0.5)),
            rng.choice((0.0, 0.0, 0.3, 0.8)) * preempts,
            rng.choice((0.0, 0.15, 0.5)),
        )


def small(rng: Rng) -> Demand:
    return {} if rng.chance(0.04) else {"cpu": rng.weighted({100: 4, 500: 3, 1000: 1, 1: 0.5})}


def create_pod(
    rng: Rng,
    vocabulary: Vocabulary,
    style: Style,
    world: World,
    demand: Demand,
    blocker: Blocker | None = None,
) -> CreatePod:
    """One of the subject's pods, with the constraint of `blocker` and perhaps others."""
    guaranteed = rng.chance(style.guaranteed)
    if guaranteed:
        demand = {"cpu": 100, "memory": 128 * _MEBIBYTE, **demand}
    spec = shaped(rng, vocabulary, demand, guaranteed)
    if rng.chance(style.ranked):
        spec = replace(spec, priority=rng.choice(PRIORITIES), may_preempt=not rng.chance(0.15))
    own = labels(rng, vocabulary.pod_labels)
    pod = CreatePod(free_name(world), spec, own, "other" if rng.chance(0.08) else "default")
    if Feature.POD_FINALIZERS in vocabulary.features:
        pod = replace(pod, finalizer=rng.chance(0.5))
    adders = catalogue.adders(vocabulary)
    chosen = rng.some(adders, 2) if rng.chance(style.constrained) else ()
    for each in dict.fromkeys((*chosen, blocker)):
        # A gate would hide whatever else the pod was made for.
        if each and each in adders and (each is not Blocker.GATE or blocker is Blocker.GATE):
            pod = replace(pod, spec=adders[each](rng, vocabulary, pod, world))
    return pod


def free_name(world: World) -> str:
    """The first name that is free, so that names are reused as often as can be."""
    names = (f"p{number}" for number in range(1, len(world.pods) + 2))
    return next(name for name in names if world.pod(name) is None)


def pinned(pod: CreatePod, node: Node) -> CreatePod:
    selector = {**pod.spec.node_selector, HOSTNAME: node.name}
    return replace(pod, spec=replace(pod.spec, node_selector=selector))


def fixed_labels(pod: Pod) -> set[str]:
    """Releases differ on a spread whose matchLabelKeys are relabelled, so that is seldom done."""
    return {key for rule in pod.spec.spread for key in rule.match_label_keys}


def pod_updates(rng: Rng, vocabulary: Vocabulary, pod: Pod) -> list[UpdatePod]:
    """One random change to each field of a pod that may change."""
    name, fixed = pod.name, fixed_labels(pod)
    fixed = set() if fixed and rng.chance(0.3) else fixed
    free = {key: values for key, values in vocabulary.pod_labels.items() if key not in fixed}
    updates = [
        UpdatePod(name),
        UpdatePod(name, tolerate=(toleration(rng),)),
        *(UpdatePod(name, labels=each) for each in relabellings(rng, free, pod.labels)),
    ]
    if pod.spec.gates:
        narrowed = UpdatePod(name, node_selector=node_selector(rng))
        updates += [UpdatePod(name, ungate=True), replace(narrowed, ungate=rng.chance(0.5))]
        if Feature.NODE_AFFINITY in vocabulary.features:
            narrow = (requirement(rng, ZONE, NODE_LABELS[ZONE]),)
            updates.append(UpdatePod(name, narrow=narrow, ungate=rng.chance(0.5)))
    return updates


def resizes(vocabulary: Vocabulary, pod: Pod, world: World) -> list[ResizePod]:
    """A request shrinks, or grows up to all that is free: a kubelet would refuse more."""
    first, node = pod.spec.containers[0], world.node(pod.node)
    # From 1.36 the API refuses to resize a pod whose node is gone.
    if (
        Feature.IN_PLACE_RESIZE not in vocabulary.features
        or (pod.node and not node)
        or pod.spec.requests
    ):
        return []
    found = []
    for name, now in (+amounts(first.requests)).items():
        room = max(FIT.free(node, world)[name], 0) if node else now
        # Before 1.34 the API lets no memory limit fall.
        if name == "cpu" or (name == "memory" and name not in first.limits):
            sizes = sorted({1, now // 2, now - 1, now + room // 2, now + room} - {0, now})
            found += [ResizePod(pod.name, {name: quantity(name, size)}) for size in sizes]
    return found
