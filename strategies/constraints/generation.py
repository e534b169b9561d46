"""What generation has to know about a constraint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from reference_impl.constraints.constraint import Constraint
from reference_impl.objects import Node, PodSpec, World
from strategies.objects.edit import Edit
from strategies.rng import Rng
from strategies.steps import Change, CreatePod
from strategies.vocabulary import Vocabulary

if TYPE_CHECKING:
    from strategies.step_factory import StepFactory


class Blockage(NamedTuple):
    """Steps, and a pod that should fit nowhere after them."""

    setup: Sequence[Change]
    pod: CreatePod


class Nomination(NamedTuple):
    """A victim, its preemptor, and a rival that fits beside the one but not beside both."""

    victim: CreatePod
    preemptor: CreatePod
    rival: CreatePod


Adder = Callable[[Rng, Vocabulary, CreatePod, World], PodSpec]
Closer = Callable[["StepFactory", World, CreatePod, Node], Change]


@dataclass(frozen=True)
class Generation:
    """How to generate a constraint and block a pod with it. The reference tries each proposal.

    `add` gives a pod's spec with the constraint, and `present` says whether a spec has it.
    Each of the `closers` proposes a step that keeps a pod off a node.
    `blockage` proposes a whole set-up for a change that closers seldom prepare, or gives None.
    `nomination` proposes a nominee on a node that is in a pod's way by this constraint.
    `edits` change the objects of further kinds that it reads.
    `weight` grows with its number of fields, since it takes more pods to try each.
    """

    constraint: Constraint
    add: Adder | None = None
    present: Callable[[PodSpec], object] = lambda spec: False
    closers: tuple[Closer, ...] = ()
    blockage: Callable[["StepFactory", World, str], Blockage | None] | None = None
    nomination: Callable[["StepFactory", World, Node], Nomination] | None = None
    edits: tuple[Edit, ...] = ()
    weight: int = 1
