"""The table of how each constraint is generated, and the part of it that one example uses."""

from collections.abc import Mapping
from functools import lru_cache

from reference_impl.constraints.constraint import Blocker
from reference_impl.objects.kinds import KINDS
from strategies.constraints import (
    claims,
    gates,
    host_ports,
    node_affinity,
    pod_affinity,
    resources,
    spread,
    taints,
)
from strategies.constraints.generation import Adder, Generation
from strategies.constraints.neighbours import any_pod
from strategies.objects import batch
from strategies.objects.budgets import BUDGETS
from strategies.objects.edit import Edit
from strategies.steps import Watch
from strategies.vocabulary import RECENT, Vocabulary

GENERATIONS = (
    resources.RESOURCES,
    resources.POD_COUNT,
    taints.CORDON,
    taints.TAINTS,
    node_affinity.NODE_SELECTOR,
    node_affinity.NODE_AFFINITY,
    host_ports.HOST_PORTS,
    spread.SPREAD,
    pod_affinity.AFFINITY,
    pod_affinity.ANTI_AFFINITY,
    pod_affinity.REPULSION,
    gates.GATES,
    claims.DEVICE_CLAIMS,
    claims.VOLUME_CLAIMS,
    claims.SINGLE_POD_VOLUMES,
    claims.ATTACH_LIMITS,
)


@lru_cache(maxsize=RECENT)
def generations(vocabulary: Vocabulary) -> Mapping[Blocker, Generation]:
    """The constraints that an example can set up."""
    found = [each for each in GENERATIONS if vocabulary.allows(each.constraint.feature)]
    if vocabulary.rule:
        # Its labels are in the vocabulary, so every pod and node may have them.
        found.append(Generation(vocabulary.rule.constraint, closers=(any_pod, any_pod)))
    return {each.constraint.blocker: each for each in found}


@lru_cache(maxsize=RECENT)
def adders(vocabulary: Vocabulary) -> Mapping[Blocker, Adder]:
    """How to add each constraint that is written in a pod's own spec."""
    return {blocker: each.add for blocker, each in generations(vocabulary).items() if each.add}


@lru_cache(maxsize=RECENT)
def edits(vocabulary: Vocabulary) -> tuple[Edit, ...]:
    """How an example can change objects other than pods and nodes."""
    offered = (edit for each in generations(vocabulary).values() for edit in each.edits)
    every = dict.fromkeys((BUDGETS, *offered, *batch.EDITS))
    return tuple(edit for edit in every if vocabulary.allows(edit.feature))


def watches(vocabulary: Vocabulary) -> list[Watch]:
    """The watches that a lag can delay: those of the kinds that a step can change."""
    changing = {"pods", "nodes", *(edit.watch for edit in edits(vocabulary))}
    return [kind.name for kind in KINDS if kind.name in changing]
