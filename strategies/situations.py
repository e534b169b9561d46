"""Names for changes, and for the wake-ups that they cause. Causes are spelt with the same words."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from reference_impl.constraints.constraint import ARRIVAL, DEPARTURE, ITSELF, Blocker
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Node, Pod, World
from reference_impl.preemption import PREEMPTION
from strategies.features import Feature
from strategies.steps import OWN, Change, PlacePod, Release, Step

WITHDRAWN = "nomination-withdrawn"
NOMINEES = "nominees"


@dataclass(frozen=True)
class FieldChange:
    """A kind of change that a step can make to a pod or a node.

    `whose` and `field` are as in `Constraint.reads`. `differs` tells it from the object before and
    after, either of which may be None. One that is for `assumed` pods happens to no others.
    """

    name: str
    whose: str
    field: str
    differs: Callable[[Any, Any], object]
    feature: Feature | None = None
    assumed: bool = False


def _in(read: Callable[[Any], object]) -> Callable[[Any, Any], object]:
    return lambda old, new: old and new and read(old) != read(new)


_LABELS = _in(lambda each: each.labels)
_REQUESTS = _in(lambda pod: pod.spec.containers)
_GENERATED = _in(lambda pod: pod.claim_generated)
_NODE = _in(lambda pod: pod.node)
_RESIZE, _HELD = Feature.IN_PLACE_RESIZE, Feature.WORKS_WHILE_HELD

# Of several differences, the first names the change.
FIELD_CHANGES = (
    FieldChange("gate-lifted", ITSELF, "gates", _in(lambda pod: pod.spec.gates)),
    FieldChange("own-requests-changed", ITSELF, "requests", _REQUESTS, _RESIZE),
    FieldChange("own-labels-changed", ITSELF, "labels", _LABELS),
    FieldChange(
        "own-tolerations-changed", ITSELF, "tolerations", _in(lambda pod: pod.spec.tolerations)
    ),
    FieldChange("own-claim-generated", ITSELF, "claims", _GENERATED, Feature.CLAIM_TEMPLATES),
    FieldChange("nominee-deleted", NOMINEES, DEPARTURE, lambda _, new: not new or new.terminating),
    FieldChange("nominee-bound", NOMINEES, DEPARTURE, _NODE),
    FieldChange(WITHDRAWN, NOMINEES, DEPARTURE, _in(lambda pod: pod.nominated)),
    FieldChange("nominee-resized", NOMINEES, "requests", _REQUESTS, _RESIZE),
    FieldChange("nominee-relabelled", NOMINEES, "labels", _LABELS),
    FieldChange("pod-deleted", "pods", DEPARTURE, lambda old, new: not new),
    FieldChange("pod-bound", "pods", ARRIVAL, lambda old, new: not (old and old.node)),
    FieldChange("bind-failed", "pods", DEPARTURE, lambda old, new: not new.node, _HELD, True),
    FieldChange("pod-bound-elsewhere", "pods", DEPARTURE, _NODE, _HELD, True),
    FieldChange("pod-finished", "pods", DEPARTURE, lambda old, new: new.finished),
    FieldChange("pod-terminating", "pods", "terminating", _in(lambda pod: pod.terminating)),
    FieldChange("pod-relabelled", "pods", "labels", _LABELS),
    FieldChange("pod-resized", "pods", "requests", _REQUESTS, _RESIZE),
    FieldChange("node-added", "nodes", ARRIVAL, lambda old, new: new and not old),
    FieldChange("node-deleted", "nodes", DEPARTURE, lambda old, new: not new),
    FieldChange("node-relabelled", "nodes", "labels", _LABELS),
    FieldChange("taints-changed", "nodes", "taints", _in(lambda node: node.taints)),
    FieldChange("cordon-changed", "nodes", "cordoned", _in(lambda node: node.cordoned)),
    FieldChange("node-resized", "nodes", "allocatable", _in(lambda node: node.allocatable)),
)


def _named(whose: str, old: object, new: object) -> str | None:
    found = (each for each in FIELD_CHANGES if each.whose == whose and each.differs(old, new))
    return next((each.name for each in found), None)


def pod_change(old: Pod | None, new: Pod | None, own: bool = False) -> str:
    """What happened to a pod; `own` if it is the one whose blockage is in question."""
    if own and old and new:
        return _named(ITSELF, old, new) or "pod-updated"
    if old and old.nominated and not old.node and (name := _named(NOMINEES, old, new)):
        return name
    if new and not new.node and not (old and old.node):
        return "pending-pod-changed"
    return _named("pods", old, new) or "pod-updated"


def field_change(kind: type, field: str) -> str:
    """The name of a change to one field of an object that is neither a pod nor a node."""
    verbs = {ARRIVAL: "added", DEPARTURE: "deleted", "labels": "relabelled"}
    return f"{kind.__name__.lower()}-{verbs.get(field, f'{field}-changed')}".replace("_", "-")


def object_change(old: Any, new: Any, own: bool = False) -> str:
    """What happened to an object of any kind. One of the two may be None."""
    kind = type(old or new)
    if kind is Pod:
        return pod_change(old, new, own)
    if kind is Node:
        return _named("nodes", old, new) or "node-updated"
    if not (old and new):
        return field_change(kind, ARRIVAL if new else DEPARTURE)
    names = (each.name for each in fields(kind) if each.name != "uid")
    differing = (name for name in names if getattr(old, name) != getattr(new, name))
    updated = f"{kind.__name__.lower()}-updated"
    return next((field_change(kind, name) for name in differing), updated)


def change(before: World, after: World, own: str | None = None) -> str | None:
    """The name of the change that a step makes, or None. Of several, an update names it."""
    olds, news = _objects(before), _objects(after)
    changed = [key for key in reversed({**olds, **news}) if olds.get(key) is not news.get(key)]
    for key in sorted(changed, key=lambda key: key not in olds or key not in news):
        return object_change(olds.get(key), news.get(key), key[1] == own)
    return None


def _objects(world: World) -> dict[tuple[type, str], object]:
    every: tuple[Any, ...] = (*world.nodes, *world.pods, *world.others)
    return {(type(each), each.name): each for each in every}


def blocked(world: World) -> list[Pod]:
    """The subject's pending pods that can go nowhere."""
    return [
        pod
        for pod in world.pods
        if pod.scheduler == OWN
        and pod.node is None
        and not pod.terminating
        and (pod.spec.gates or not FIT.nodes_for(pod, world))
    ]


class Unblocking(NamedTuple):
    """A wake-up cell: a blocker, and the name of a change that lifts it."""

    blocker: Blocker
    change: str


def outcome(step: Step, world: World, assumed: Container[str]) -> World | None:
    """The world after a step, where the `assumed` pods are on their nodes only for now."""
    if isinstance(step, PlacePod | Release) and step.pod in assumed:
        pod = world.pod(step.pod or "")
        if isinstance(step, PlacePod):
            return world.with_pods([pod.on(step.node)]) if pod else None
        fails = step.write == "bind" and step.outcome in ("refuse", "fail", "throttle")
        return world.with_pods([pod.on(None)]) if pod and fails else None
    return step.applied(world) if isinstance(step, Change) else None


def unblockings(pod: Pod, before: World, after: World) -> Iterator[Unblocking]:
    """If a blocked pod fits after a change: each blocker that is lifted, with the change's name."""
    freed = after.pod(pod.name)
    if freed is None or not freed.waiting:
        return
    if node := _first_fit(freed, after):
        name = change(before, after, pod.name)
    elif (void := _hopeless(after)) and not _hopeless(before):
        withdrawn = after.with_pods(replace(each, nominated=None) for each in void)
        name, node = WITHDRAWN, _first_fit(freed, withdrawn)
    if node is None or name is None:
        return
    known = before.node(node.name)
    blockers = {
        obstacle.blocker
        for each in ([known] if known else before.nodes)
        for obstacle in FIT.obstacles_with_nominees(pod, each, before)
    }
    for blocker in [Blocker.GATE] if pod.spec.gates else sorted(blockers) or [Blocker.NO_NODE]:
        yield Unblocking(blocker, name)


def _first_fit(pod: Pod, world: World) -> Node | None:
    return next((node for node in world.nodes if FIT.fits_with_nominees(pod, node, world)), None)


def _hopeless(world: World) -> list[Pod]:
    """The nominees that their nodes could not take, whoever made way."""
    return [
        pod
        for pod in world.pods
        if pod.waiting
        and (node := world.node(pod.nominated))
        and not FIT.fits(pod, node, world.without(PREEMPTION.candidates(pod, node, world)))
    ]
