"""The cells of the two situation tables that a search can reach, and so has to.

A wake-up cell is a constraint with a change to a field that it reads. For example, a node selector
reads a node's labels and a step can change those, which gives `node-selector` by `node-relabelled`.
It also reads the pod's own selector, which no step can relax, and that gives no cell.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, get_args

from reference_impl.constraints.constraint import ARRIVAL, ITSELF, Blocker
from strategies.constraints import catalogue
from strategies.constraints.generation import Generation
from strategies.features import Feature
from strategies.rng import AVOIDED, Seen
from strategies.situations import FIELD_CHANGES, NOMINEES, FieldChange, Unblocking
from strategies.steps import (
    ClusterStep,
    ReportSize,
    ResizePod,
    StartStandby,
    StopLeader,
    Watch,
    Write,
)
from strategies.vocabulary import RECENT, Vocabulary


@lru_cache(maxsize=RECENT)
def unblockings(vocabulary: Vocabulary) -> tuple[Unblocking, ...]:
    """Each blocker, with each kind of change that can lift it."""
    every = catalogue.generations(vocabulary)
    cells = [
        Unblocking(blocker, change)
        for blocker, each in every.items()
        for change in _lifting(each, vocabulary)
    ]
    if {Feature.PREEMPTION, Feature.NOMINATION} <= vocabulary.features:
        cells += [
            Unblocking(Blocker.NOMINATION, change)
            for each in every.values()
            for change in lifting_a_nomination(each, vocabulary)
        ]
    return tuple(dict.fromkeys(cells))


def _changes(vocabulary: Vocabulary) -> list[FieldChange]:
    return [each for each in FIELD_CHANGES if vocabulary.allows(each.feature)]


def _lifting(generation: Generation, vocabulary: Vocabulary) -> Iterator[str]:
    reads = generation.constraint.reads
    of_node = generation.constraint.of_node and reads.keys() != {ITSELF}
    for change in _changes(vocabulary):
        # What depends on a node at all may be otherwise on a new one.
        elsewhere = (change.whose, change.field) == ("nodes", ARRIVAL)
        if (elsewhere or change.name == "pod-bound-elsewhere") and not of_node:
            continue
        if elsewhere or change.field in reads.get(change.whose, ()):
            yield change.name
    for edit in catalogue.edits(vocabulary):
        yield from (edit.name(each) for each in edit.fields if each in reads.get(edit.watch, ()))


def lifting_a_nomination(generation: Generation, vocabulary: Vocabulary) -> list[str]:
    """The changes that free a pod from a nominee that is in its way by this constraint.

    A constraint reads a nominee as it reads a placed pod. Where it counts a node's room, a pod that
    goes or a node that grows also makes room beside the nominee.
    """
    reads = generation.constraint.reads
    of_pods = reads.get("pods", ()) if generation.nomination else ()
    beside = {"pod-deleted", "pod-finished", "node-resized"} if "requests" in of_pods else set()
    return [
        each.name
        for each in _changes(vocabulary)
        if (each.whose == NOMINEES and each.field in of_pods)
        or (each.name in beside | {"node-added"} and of_pods)
    ]


def steer_clear(seen: Seen, cause: str) -> None:
    """Have the search mostly avoid the wake-up of a cause `BLOCKER/CHANGE`.

    The blocker may be several, joined by `+`. Any other cause has no effect.
    """
    blockers, _, change = cause.partition("/")
    for blocker in blockers.split("+") if change else ():
        seen[Unblocking(Blocker(blocker), change.partition("/")[0])] = AVOIDED


class Overlap(NamedTuple):
    """A kind of step, taken while a fault lasts."""

    fault: str
    step: str


def held(write: Write) -> str:
    return f"{write} held"


def delayed(watch: Watch) -> str:
    return f"{watch} watch delayed"


def overlaps(vocabulary: Vocabulary) -> list[Overlap]:
    """Any step can come during any fault."""
    features = vocabulary.features
    faults = [held("bind"), *map(delayed, catalogue.watches(vocabulary))]
    faults += [held("status")] * (Feature.REPORTS_UNSCHEDULABLE in features)
    faults += [held("removal")] * (Feature.PREEMPTION in features)
    optional = {
        ResizePod,
        ReportSize,
        StartStandby,
        StopLeader,
        *(kind for edit in catalogue.edits(Vocabulary()) for kind in edit.steps),
    }
    used = {kind for edit in catalogue.edits(vocabulary) for kind in edit.steps}
    used |= {ResizePod} if Feature.IN_PLACE_RESIZE in features else set()
    steps = [kind.do for kind in get_args(ClusterStep) if kind not in optional - used]
    return [Overlap(fault, step) for fault in faults for step in steps]
