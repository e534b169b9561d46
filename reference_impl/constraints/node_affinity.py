"""The node selector and required node affinity, by which a pod chooses among nodes."""

from collections.abc import Iterator, Sequence

from reference_impl.constraints.constraint import ITSELF, Blocker, Constraint, Obstacle
from reference_impl.objects import Node, NodeTerm, Pod, World


def node_matches(term: NodeTerm, node: Node) -> bool:
    """All of a term's requirements must hold, and a term without any matches no node."""
    return (
        bool(term.expressions or term.fields)
        and all(each.matches(node.labels) for each in term.expressions)
        and all(each.matches({"metadata.name": node.name}) for each in term.fields)
    )


def reaches(terms: Sequence[NodeTerm], node: Node) -> bool:
    """Whether a node matches any of the terms, or there are none."""
    return not terms or any(node_matches(term, node) for term in terms)


def _selector(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    if not pod.spec.node_selector.items() <= node.labels.items():
        yield Obstacle(Blocker.NODE_SELECTOR, "it does not match the nodeSelector")


def _affinity(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    if not reaches(pod.spec.node_affinity, node):
        yield Obstacle(Blocker.NODE_AFFINITY, "it matches no term of the node affinity")


NODE_SELECTOR = Constraint(
    Blocker.NODE_SELECTOR, _selector, {ITSELF: ("node_selector",), "nodes": ("labels",)}
)
NODE_AFFINITY = Constraint(
    Blocker.NODE_AFFINITY,
    _affinity,
    {ITSELF: ("node_affinity",), "nodes": ("labels",)},
    "node-affinity",
    only_with="node_affinity",
)
