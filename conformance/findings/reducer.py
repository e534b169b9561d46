"""Makes a failing trace shorter and plainer, for as long as it keeps failing and time allows.

Hypothesis's shrinker expects determinism and cheap runs. Here a run takes seconds and a scheduler
breaks ties at random, so the passes are few and coarse.
"""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any

from conformance.findings.edits import Steps
from conformance.history.calls import Bind
from conformance.history.entries import Stepped
from conformance.history.timeline import timeline
from conformance.invariants.catalogue import Failure
from reference_impl.constraints.requests import Amounts, amounts, quantity, requests
from reference_impl.objects import (
    Container,
    Device,
    DeviceRequest,
    Node,
    PodSpec,
    Quantities,
    World,
)
from reference_impl.objects.kinds import KINDS
from strategies.steps import (
    AddNode,
    CreatePod,
    DelayWatch,
    DeleteQueue,
    Intercept,
    Release,
    Relist,
    ResumeWatch,
    SetGang,
    SetQueue,
    StartStandby,
    UpdateNode,
)
from strategies.steps.component import SetLimits
from strategies.steps.devices import CreateClaim, SetDeviceClass, SetSlice
from strategies.steps.trace import AnyStep
from strategies.steps.volumes import SetStorageClass

# The steps that make what later ones build on.
_SETTING = AddNode | SetGang | SetQueue | SetDeviceClass | SetSlice | SetStorageClass | StartStandby


def steps_of(failure: Failure) -> list[AnyStep]:
    """The steps that did something, up to the violation."""
    return failure.history.steps(failure.violation.position + 1)


def reduce(
    failure: Failure, fails: Callable[[Steps], Failure | None], in_time: Callable[[], bool]
) -> Failure:
    """`fails` runs steps, and gives their breach if it is the same finding."""
    best, tried = failure, set[str]()

    def improve(candidates: Callable[[Failure], Iterator[Steps]]) -> bool:
        """Take the first candidate that fails, and go on from there with the same pass."""
        nonlocal best
        improved, done = False, 0
        while in_time():
            options = list(candidates(best))
            fresh = (
                (index, steps)
                for index, steps in [*enumerate(options)][done:]
                if steps and repr(steps) not in tried and list(steps) != steps_of(best)
            )
            done, steps = next(fresh, (0, ()))
            if not steps:
                break
            tried.add(repr(steps))
            if found := fails(steps):
                best, improved = found, True
        return improved

    improve(lambda failure: iter([without_ties(failure)]))
    for shorter in (_tails, _without_objects, _without_faults, _without_membership):
        improve(shorter)
    finer = (
        _without_one,
        _with_fewer_members,
        _without_ballast,
        _without_counted,
        _folded,
        _plainer,
    )
    while in_time() and sum(map(improve, finer)):
        pass
    return best


def without_ties(failure: Failure) -> Steps:
    """Pods are born where the subject put them, so that no replay depends on its luck."""
    history, line = failure.history, timeline(failure.history)
    marks = [position for position, _ in history.each(Stepped)] + [line.now]
    steps = steps_of(failure)
    for bind in line.exchanges(Bind):
        index = sum(position < bind.position for position in marks) - 1
        step = steps[index] if 0 <= index < len(steps) - 1 else None
        plain = bind.succeeded and not bind.held and isinstance(step, CreatePod)
        several = len(line.truth(bind.position).nodes) > 1
        if (
            isinstance(step, CreatePod)
            and plain
            and several
            and step.pod == bind.call.pod
            and not (step.spec.claims or step.spec.volumes)
        ):
            steps[index] = replace(step, node=bind.call.node)
    return steps


def _tails(failure: Failure) -> Iterator[Steps]:
    """Only the nodes and the last steps: an example's episodes are largely independent."""
    steps = steps_of(failure)
    for kept in (4, 7, 11) if len(steps) > 8 else ():
        needed = (step for step in steps[:-kept] if isinstance(step, _SETTING))
        yield [*needed, *steps[-kept:]]


def _without_objects(failure: Failure) -> Iterator[Steps]:
    steps = steps_of(failure)
    # A step names an object in a field that is called after its kind.
    for field in (kind.noun for kind in reversed(KINDS)):
        for name in dict.fromkeys(filter(None, (getattr(step, field, None) for step in steps))):
            yield [step for step in steps if getattr(step, field, None) != name]


def _without_membership(failure: Failure) -> Iterator[Steps]:
    """A gang or a queue goes and its pods stay, or a gang's roles do."""
    steps = steps_of(failure)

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
    steps = steps_of(failure)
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
    steps = steps_of(failure)
    for kinds in (Intercept | Release, DelayWatch | ResumeWatch | Relist):
        yield [step for step in steps if not isinstance(step, kinds)]


def _without_one(failure: Failure) -> Iterator[Steps]:
    steps = steps_of(failure)
    for index in range(len(steps)):
        yield steps[:index] + steps[index + 1 :]


def _without_ballast(failure: Failure) -> Iterator[Steps]:
    """A pod that only takes room goes, and its node shrinks by as much."""
    steps, world = steps_of(failure), timeline(failure.history).truth(failure.violation.position)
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
    steps = steps_of(failure)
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
    steps = steps_of(failure)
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


def _plainer(failure: Failure) -> Iterator[Steps]:
    """One kind of detail goes from every step at once."""
    steps = steps_of(failure)
    for name in ("no_wait", "namespace", "foreign", "finalizer", "taints", "cordoned"):
        yield [_default(step, name) for step in steps]
    for kind in (CreatePod, AddNode):
        yield [_default(step, "labels") if isinstance(step, kind) else step for step in steps]
    yield from _plainer_claims(steps)
    changes: list[Callable[[PodSpec], PodSpec]] = [_one_container]
    changes += [
        lambda spec, name=field.name: replace(spec, **{name: getattr(PodSpec(), name)})
        for field in fields(PodSpec)
        if field.name not in ("containers", "gang", "role", "queue")
    ]
    for change in changes:
        yield [
            replace(step, spec=change(step.spec)) if isinstance(step, CreatePod) else step
            for step in steps
        ]


def _plainer_claims(steps: Steps) -> Iterator[Steps]:
    def each(kind: Any, change: Callable[[Any], dict[str, Any]]) -> Steps:
        return [replace(step, **change(step)) if isinstance(step, kind) else step for step in steps]

    def unselective(claim: CreateClaim) -> dict[str, Any]:
        options = ((replace(one, selectors=()) for one in it.options) for it in claim.requests)
        return {"requests": tuple(DeviceRequest(tuple(some)) for some in options)}

    yield each(SetDeviceClass, lambda _: {"selectors": ()})
    yield each(CreateClaim, unselective)
    yield each(CreateClaim, lambda _: {"constraints": ()})
    yield each(SetSlice, lambda it: {"devices": tuple(Device(d.name) for d in it.devices)})


def _default(step: AnyStep, name: str) -> AnyStep:
    """A creation without one of its optional fields. Of other steps, only `no_wait` is a detail."""
    if name != "no_wait" and not isinstance(step, AddNode | CreatePod):
        return step
    return type(step)(**{key: value for key, value in vars(step).items() if key != name})


def _one_container(spec: PodSpec) -> PodSpec:
    """The same demand and ports, in one container."""
    demand = {name: quantity(name, n) for name, n in requests(spec).items() if name != "pods"}
    limits = {name: text for name, text in demand.items() if "/" in name}
    ports = (port for each in (*spec.containers, *spec.init_containers) for port in each.host_ports)
    container = Container(demand, limits, tuple(ports))
    return replace(spec, containers=(container,), init_containers=(), overhead={}, requests={})
