"""Names for the situations that a search should reach. Causes are spelt with the same words."""

from collections.abc import Container, Iterator
from dataclasses import replace
from typing import NamedTuple

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Node, Pod, World
from reference_impl.preemption import PREEMPTION
from strategies.steps import OWN, Change, PlacePod, Release, Step

WITHDRAWN = "nomination-withdrawn"


def pod_change(old: Pod | None, new: Pod | None, own: bool = False) -> str:
    """What happened to a pod; `own` if it is the one whose blockage is in question."""
    if own and old and new:
        if old.spec.gates != new.spec.gates:
            return "gate-lifted"
        if old.spec.containers != new.spec.containers:
            return "own-requests-changed"
        return "own-labels-changed" if old.labels != new.labels else "own-tolerations-changed"
    if old and old.nominated and old.node is None:
        if new is None or new.terminating:
            return "nominee-deleted"
        if new.node or new.nominated != old.nominated:
            return "nominee-bound" if new.node else WITHDRAWN
        if old.spec.containers != new.spec.containers:
            return "nominee-resized"
        if old.labels != new.labels:
            return "nominee-relabelled"
    if new is None:
        return "pod-deleted"
    if old is None or old.node is None:
        return "pod-bound" if new.node else "pending-pod-changed"
    differences = {
        "bind-failed": new.node is None,
        "pod-bound-elsewhere": new.node != old.node,
        "pod-finished": new.finished,
        "pod-terminating": new.terminating != old.terminating,
        "pod-relabelled": new.labels != old.labels,
        "pod-resized": new.spec.containers != old.spec.containers,
    }
    return next((name for name, differs in differences.items() if differs), "pod-updated")


def node_change(old: Node | None, new: Node | None) -> str:
    if old is None or new is None:
        return "node-added" if new else "node-deleted"
    differences = {
        "node-relabelled": old.labels != new.labels,
        "taints-changed": old.taints != new.taints,
        "cordon-changed": old.cordoned != new.cordoned,
        "node-resized": old.allocatable != new.allocatable,
    }
    return next((name for name, differs in differences.items() if differs), "node-updated")


def change(before: World, after: World, own: str | None = None) -> str:
    """The name of the one change that a step makes."""
    for node in (*before.nodes, *after.nodes):
        if before.node(node.name) is not after.node(node.name):
            return node_change(before.node(node.name), after.node(node.name))
    for pod in (*before.pods, *after.pods):
        if before.pod(pod.name) is not after.pod(pod.name):
            return pod_change(before.pod(pod.name), after.pod(pod.name), pod.name == own)
    return "budget-changed"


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
    blocker: Blocker
    change: str


def outcome(step: Step, world: World, assumed: Container[str]) -> World | None:
    """The world after a step, where the `assumed` pods are on their nodes only for now."""
    if isinstance(step, PlacePod | Release) and step.pod in assumed:
        pod = world.pod(step.pod or "")
        if isinstance(step, PlacePod):
            return world.with_pods([pod.on(step.node)]) if pod else None
        fails = step.write == "bind" and step.outcome in ("fail", "throttle")
        return world.with_pods([pod.on(None)]) if pod and fails else None
    return step.applied(world) if isinstance(step, Change) else None


def unblockings(pod: Pod, before: World, after: World) -> Iterator[Unblocking]:
    """If a blocked pod fits after a change: each blocker that is lifted, with the change's name."""
    freed = after.pod(pod.name)
    if freed is None or not freed.waiting:
        return
    name, node = change(before, after, pod.name), _first_fit(freed, after)
    if node is None and (void := _hopeless(after)) and not _hopeless(before):
        withdrawn = after.with_pods(replace(each, nominated=None) for each in void)
        name, node = WITHDRAWN, _first_fit(freed, withdrawn)
    if node is None:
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
