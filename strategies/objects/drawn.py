"""Hypothesis strategies for objects and their changes.

Each gives a step, and `made()` turns that of a pod or a node into the object. Without a vocabulary
they use every feature.
"""

from collections.abc import Mapping
from itertools import accumulate
from typing import TypeVar

from hypothesis import strategies as st

from reference_impl.objects import Pod
from strategies.constraints import catalogue
from strategies.features import Feature
from strategies.objects import nodes as random_nodes
from strategies.objects import pods as random_pods
from strategies.rng import Rng
from strategies.steps import INITIAL, AddNode, CreatePod, UpdateNode, UpdatePod
from strategies.vocabulary import GPU, Vocabulary

T = TypeVar("T")


class DrawnRng(Rng):
    """Leaves each choice to Hypothesis, so that its shrinker and its database see them all."""

    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw

    def below(self, limit: int) -> int:
        return self._draw(st.integers(0, limit - 1))

    def weighted(self, weights: Mapping[T, float]) -> T:
        ranked = sorted(weights, key=lambda option: -weights[option])
        limits = list(accumulate(weights[option] for option in ranked))
        point = self.below(100) / 100 * limits[-1]
        return next(option for option, limit in zip(ranked, limits, strict=True) if point < limit)


@st.composite
def pods(draw: st.DrawFn, vocabulary: Vocabulary | None = None) -> CreatePod:
    """Pending pods called p1, of any shape and with any constraints."""
    rng, vocabulary = DrawnRng(draw), vocabulary or Vocabulary()
    sizes = {"memory": (1 << 30, 10**9, 1)}
    sizes |= {GPU: (1, 1, 2)} if Feature.POD_SHAPES in vocabulary.features else {}
    sizes |= dict.fromkeys(vocabulary.own_keys, (1, 1, 2))
    more = {name: rng.choice(sizes[name]) for name in sizes if rng.chance(0.25)}
    demand, style = {**random_pods.small(rng), **more}, random_pods.Style.random(rng, vocabulary)
    blocker = rng.choice(list(catalogue.generations(vocabulary))) if rng.chance(0.4) else None
    return random_pods.create_pod(rng, vocabulary, style, INITIAL, demand, blocker)


@st.composite
def nodes(draw: st.DrawFn, vocabulary: Vocabulary | None = None) -> AddNode:
    """Nodes called n1, of any size and with any labels and taints."""
    return random_nodes.add_node(DrawnRng(draw), vocabulary or Vocabulary(), "n1")


@st.composite
def pod_updates(draw: st.DrawFn, vocabulary: Vocabulary | None = None) -> UpdatePod:
    """Changes to an annotation, a label or the tolerations of p1."""
    rng = DrawnRng(draw)
    return rng.choice(random_pods.pod_updates(rng, vocabulary or Vocabulary(), Pod("p1")))


@st.composite
def node_updates(draw: st.DrawFn, vocabulary: Vocabulary | None = None) -> UpdateNode:
    """Changes to one field of n1."""
    rng, node = DrawnRng(draw), draw(nodes(vocabulary)).made()
    return rng.choice(random_nodes.node_updates(rng, vocabulary or Vocabulary(), node))
