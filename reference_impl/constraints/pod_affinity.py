"""Required pod affinity and anti-affinity, by which a pod joins or avoids others."""

from collections.abc import Iterator

from reference_impl.constraints.constraint import (
    ARRIVAL,
    DEPARTURE,
    ITSELF,
    Blocker,
    Constraint,
    Obstacle,
)
from reference_impl.objects import Node, Pod, PodTerm, World


def selects(owner: Pod, term: PodTerm, other: Pod, world: World) -> bool:
    """Whether a term of `owner` means `other`. One that names no namespace means its owner's."""
    if term.namespace_selector is None:
        in_scope = other.namespace in (term.namespaces or (owner.namespace,))
    else:
        in_scope = other.namespace in term.namespaces or term.namespace_selector.matches(
            world.namespaces.get(other.namespace, {})
        )
    return in_scope and term.selector is not None and term.selector.matches(other.labels)


def _affinity(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    """By the API each term needs some pod; kube-scheduler wants one pod to match them all."""
    terms = pod.spec.affinity
    if not terms:
        return
    jointly = _attracted(pod, terms, node, world)
    severally = all(_attracted(pod, (term,), node, world) for term in terms)
    if not (jointly and severally):
        detail = "no pod near it satisfies the pod affinity"
        yield Obstacle(Blocker.POD_AFFINITY, detail, disputed=jointly or severally)


def _attracted(pod: Pod, terms: tuple[PodTerm, ...], node: Node, world: World) -> bool:
    """The first pod of a group that attracts itself may go anywhere in the topology."""
    if any(term.topology_key not in node.labels for term in terms):
        return False
    homes = [
        home
        for other, home in world.placed
        if all(selects(pod, term, other, world) for term in terms)
        and any(term.topology_key in home.labels for term in terms)
    ]
    if not homes:
        return all(selects(pod, term, pod, world) for term in terms)
    return all(any(_near(term, node, home) for home in homes) for term in terms)


def _anti_affinity(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    for term in pod.spec.anti_affinity:
        for other, home in world.placed:
            if _near(term, node, home) and selects(pod, term, other, world):
                yield Obstacle(Blocker.ANTI_AFFINITY, f"the pod avoids {other.name}")


def _repulsion(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    """Anti-affinity is symmetric: a placed pod's terms bind the pods that come later."""
    for other, home in world.placed:
        for term in other.spec.anti_affinity:
            if _near(term, node, home) and selects(other, term, pod, world):
                yield Obstacle(Blocker.REPELLED, f"{other.name} repels the pod")


def _near(term: PodTerm, one: Node, other: Node) -> bool:
    key = term.topology_key
    return key in one.labels and one.labels[key] == other.labels.get(key)


_TERMS_READ = {"nodes": (DEPARTURE, "labels"), "namespaces": ("labels",)}
AFFINITY = Constraint(
    Blocker.POD_AFFINITY,
    _affinity,
    {ITSELF: ("affinity", "labels"), "pods": (DEPARTURE, ARRIVAL, "labels"), **_TERMS_READ},
    "pod-affinity",
    only_with="affinity",
)
ANTI_AFFINITY = Constraint(
    Blocker.ANTI_AFFINITY,
    _anti_affinity,
    {ITSELF: ("anti_affinity",), "pods": (DEPARTURE, "labels"), **_TERMS_READ},
    "pod-affinity",
)
REPULSION = Constraint(
    Blocker.REPELLED,
    _repulsion,
    {ITSELF: ("labels",), "pods": (DEPARTURE, "anti_affinity"), **_TERMS_READ},
    "pod-affinity",
)
