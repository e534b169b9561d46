"""Candidates for the reducer that have fewer steps."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, cast

from conformance.findings.edits import Steps
from conformance.history.timeline import timeline
from conformance.invariants.catalogue import Failure
from reference_impl.constraints.requests import Amounts, amounts, quantity, requests
from reference_impl.objects import (
    Node,
    Quantities,
    World,
)
from reference_impl.objects.kinds import KINDS
from strategies.steps import (
    AddNode,
    Change,
    CreatePod,
    DelayWatch,
    DeleteQueue,
    Intercept,
    PlacePod,
    Release,
    Relist,
    ResizePod,
    ResumeWatch,
    SetGang,
    SetQueue,
    StartStandby,
    UpdateNode,
    UpdatePod,
)
from strategies.steps.component import SetLimits
from strategies.steps.devices import SetDeviceClass, SetSlice
from strategies.steps.trace import AnyStep
from strategies.steps.volumes import SetStorageClass

# The steps that make what later ones build on.
_SETTING = AddNode | SetGang | SetQueue | SetDeviceClass | SetSlice | SetStorageClass | StartStandby


def _tails(failure: Failure) -> Iterator[Steps]:
    """Only the nodes and the last steps: an example's episodes are largely independent."""
    steps = failure.steps
    for kept in (4, 7, 11) if len(steps) > 8 else ():
        needed = (step for step in steps[:-kept] if isinstance(step, _SETTING))
        yield [*needed, *steps[-kept:]]


def _without_bystanders(failure: Failure) -> Iterator[Steps]:
    """Many pods at once: those that are gone or wait at the end, and those on other nodes."""
    steps, world = failure.steps, timeline(failure.history).truth(failure.violation.position)
    own = {pod.name for pod in world.pods if pod.uid == failure.violation.pod}
    own |= {name for step in steps[-2:] if (name := getattr(step, "pod", None))}
    for node in world.nodes:
        kept = own | {pod.name for pod in world.pods if node.name in (pod.node, pod.nominated)}
        yield [
            step
            for step in steps
            if getattr(step, "pod", None) in (None, *kept)
            and getattr(step, "node", None) in (None, node.name)
        ]
    kept = own | {pod.name for pod in world.pods if pod.charged or pod.nominated}
    yield [step for step in steps if getattr(step, "pod", None) in (None, *kept)]


def _without_objects(failure: Failure) -> Iterator[Steps]:
    # A step names an object in a field that is called after its kind.
    for field in (kind.noun for kind in reversed(KINDS)):
        named = (getattr(step, field, None) for step in failure.steps)
        for name in dict.fromkeys(filter(None, named)):
            yield [step for step in failure.steps if getattr(step, field, None) != name]


def _without_membership(failure: Failure) -> Iterator[Steps]:
    """A gang or a queue goes and its pods stay, or a gang's roles do."""
    steps = failure.steps

    def freed(step: Any, names: tuple[str, ...], cleared: dict[str, Any]) -> Any:
        if isinstance(step, CreatePod):
            return replace(step, spec=freed(step.spec, names, cleared))
        (field, name), own = names, {k: v for k, v in cleared.items() if hasattr(step, k)}
        return replace(step, **own) if getattr(step, field, None) == name else step

    for step in steps:
        if isinstance(step, SetQueue):
            rest = (
                each
                for each in steps
                if not isinstance(each, SetQueue | DeleteQueue) or each.queue != step.queue
            )
            yield [freed(each, ("queue", step.queue), {"queue": None}) for each in rest]
        if isinstance(step, SetGang):
            rest = (each for each in steps if getattr(each, "gang", None) != step.gang)
            yield [freed(each, ("gang", step.gang), {"gang": None, "role": None}) for each in rest]
            yield [freed(each, ("gang", step.gang), {"roles": {}, "role": None}) for each in steps]


def _with_fewer_members(failure: Failure) -> Iterator[Steps]:
    """A member goes, and its gang needs one fewer."""
    steps = failure.steps
    for member in (step for step in steps if isinstance(step, CreatePod) and step.spec.gang):
        yield [
            _needing_less(step, member.spec.role)
            if isinstance(step, SetGang) and step.gang == member.spec.gang
            else step
            for step in steps
            if getattr(step, "pod", None) != member.pod
        ]


def _needing_less(gang: SetGang, role: str | None) -> SetGang:
    roles = {name: left for name, least in gang.roles.items() if (left := least - (name == role))}
    return replace(gang, minimum=max(gang.minimum - 1, 1), roles=roles)


def _without_faults(failure: Failure) -> Iterator[Steps]:
    """A fault's steps are of little use without each other."""
    steps = failure.steps
    for kinds in (Intercept | Release, DelayWatch | ResumeWatch | Relist):
        yield [step for step in steps if not isinstance(step, kinds)]


def _without_one(failure: Failure) -> Iterator[Steps]:
    steps = failure.steps
    for index in range(len(steps)):
        yield steps[:index] + steps[index + 1 :]


def _without_two(failure: Failure) -> Iterator[Steps]:
    """A step goes with the next one on the same object or fault, which may be there to undo it."""
    steps = failure.steps
    for first, step in enumerate(steps):
        later = (n for n in range(first + 1, len(steps)) if _subject(steps[n]) == _subject(step))
        for second in islice(later, 1):
            yield [each for n, each in enumerate(steps) if n not in (first, second)]


def _subject(step: AnyStep) -> object:
    fields = ("write", "watch", "pod", *(kind.noun for kind in KINDS))
    return next(((key, name) for key in fields if (name := getattr(step, key, None))), step.do)


def _without_ballast(failure: Failure) -> Iterator[Steps]:
    """A pod that only takes room goes, and its node shrinks by as much."""
    steps, world = failure.steps, timeline(failure.history).truth(failure.violation.position)
    for pod, node in world.placed:
        taken = requests(pod.spec)
        yield [
            replace(step, allocatable=_less(step.allocatable, taken))
            if isinstance(step, AddNode | UpdateNode) and step.node == node.name
            else step
            for step in steps
            if getattr(step, "pod", None) != pod.name
        ]


def _without_counted(failure: Failure) -> Iterator[Steps]:
    """A pod that only uses up a limit goes, and the limits fall by one."""
    steps = failure.steps
    lowered = [_lowered(step) if isinstance(step, SetLimits) else step for step in steps]
    for pod in (step.pod for step in steps if isinstance(step, CreatePod) and lowered != steps):
        yield [step for step in lowered if getattr(step, "pod", None) != pod]


def _lowered(limits: SetLimits) -> SetLimits:
    old = (limits.per_node, limits.per_namespace, limits.total)
    per_node, per_namespace, total = (each and max(each - 1, 1) for each in old)
    return replace(limits, per_node=per_node, per_namespace=per_namespace, total=total)


def _less(room: Quantities, taken: Amounts) -> Quantities:
    return {name: quantity(name, max(n - taken[name], 0)) for name, n in amounts(room).items()}


def _folded(failure: Failure) -> Iterator[Steps]:
    """A node is added as an update would leave it."""
    steps = failure.steps
    for index, update in enumerate(steps):
        for at, add in enumerate(steps[:index]):
            if (
                isinstance(update, UpdateNode)
                and isinstance(add, AddNode)
                and add.node == update.node
            ):
                bare = Node(add.node, add.allocatable, add.labels, add.taints, add.cordoned)
                [node] = (update.applied(World((bare,))) or World()).nodes
                folded = AddNode(
                    node.name, node.allocatable, node.labels, node.taints, node.cordoned
                )
                yield [*steps[:at], folded, *steps[at + 1 : index], *steps[index + 1 :]]


def _born_changed(failure: Failure) -> Iterator[Steps]:
    """A pod is created as a later step would leave it."""
    steps = failure.steps
    for at, create in enumerate(steps):
        for index, change in enumerate(steps):
            folds = index > at and isinstance(change, UpdatePod | ResizePod | PlacePod)
            if not (
                folds and isinstance(create, CreatePod) and _subject(change) == _subject(create)
            ):
                continue
            world = timeline(failure.history).truth(failure.violation.position)
            after = cast(Change, change).applied(World(world.nodes, (create.made(),)))
            for pod in after.pods if after else ():
                born = replace(create, spec=pod.spec, labels=pod.labels, node=pod.node)
                yield [*steps[:at], born, *steps[at + 1 : index], *steps[index + 1 :]]


# Those that are tried once, in this order, and those that are tried until none helps.
COARSE = (_tails, _without_bystanders, _without_faults)
FINE = (
    _without_objects,
    _without_membership,
    _without_one,
    _with_fewer_members,
    _without_two,
    _without_ballast,
    _without_counted,
    _folded,
    _born_changed,
)
