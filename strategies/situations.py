"""Names for the situations that a search should reach. Causes are spelt with the same words."""

from collections.abc import Iterator
from typing import NamedTuple

from reference_impl.fit import FIT, Blocker
from reference_impl.objects import Node, Pod, World
from strategies.steps import OWN


def pod_change(old: Pod | None, new: Pod | None, own: bool = False) -> str:
    """What happened to a pod; `own` if it is the one whose blockage is in question."""
    if own and old and new:
        if old.spec.gates != new.spec.gates:
            return "gate-lifted"
        return "own-labels-changed" if old.labels != new.labels else "own-tolerations-changed"
    if old and old.nominated and old.node is None:
        if new is None or new.terminating:
            return "nominee-deleted"
        if new.node or new.nominated != old.nominated:
            return "nominee-bound" if new.node else "nomination-withdrawn"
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


def unblockings(pod: Pod, before: World, after: World) -> Iterator[Unblocking]:
    """If a blocked pod fits after a change: each blocker that is lifted, with the change's name."""
    freed = after.pod(pod.name)
    if freed is None or not freed.waiting:
        return
    node = next((each for each in after.nodes if FIT.fits_with_nominees(freed, each, after)), None)
    if node is None:
        return
    known = before.node(node.name)
    blockers = {
        obstacle.blocker
        for each in ([known] if known else before.nodes)
        for obstacle in FIT.obstacles_with_nominees(pod, each, before)
    }
    name = change(before, after, pod.name)
    for blocker in [Blocker.GATE] if pod.spec.gates else sorted(blockers) or [Blocker.NO_NODE]:
        yield Unblocking(blocker, name)
