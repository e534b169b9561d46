"""What is owed to a pod that is in no gang and no queue, and why any pod may have to wait."""

from collections import Counter
from dataclasses import replace

from conformance.history.entries import Probed
from conformance.invariants.models.outlook import ObligationRule, Outlook, Pods
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.requests import amounts, usage
from reference_impl.preemption import PREEMPTION
from strategies.features import Feature
from strategies.steps import OWN


def _each_pod(outlook: Outlook) -> list[Pods]:
    return [(pod,) for pod in outlook.waiting if not pod.member]


def _each_probe(outlook: Outlook) -> list[Pods]:
    return _each_pod(outlook) if outlook.is_past(Probed) else []


def free_node(pods: Pods, outlook: Outlook) -> tuple[str] | None:
    (pod,), world = pods, outlook.world
    free = (node for node in world.nodes if outlook.fits(pod, node, world))
    return next(((node.name,) for node in free), None)


def _node_with_victims(pods: Pods, outlook: Outlook) -> tuple[str] | None:
    (pod,), world = pods, outlook.world
    picky = Feature.PREEMPTS_ANY_POD not in outlook.features
    if picky and list(+FIT.requests(pod.spec)) == ["pods"]:
        return None
    world = world.with_pods(
        replace(other, spec=replace(other.spec, priority=pod.priority))
        for other in world.pods
        if other.charged
        and (other.member or (picky and (other.scheduler != OWN or other.phase != "Running")))
    )
    return next(((node.name,) for node in world.nodes if PREEMPTION.helps(pod, node, world)), None)


def _room_is_set_aside(pods: Pods, outlook: Outlook) -> bool:
    """Whether some pod may be waiting for room that is coming free, even if it fits elsewhere.

    Without nominations nothing shows which room is set aside for it, so any pod may have to wait.
    """
    if Feature.NOMINATION in outlook.features:
        return False
    world = outlook.stored
    leaving = [pod for pod in world.pods if pod.terminating and pod.charged]
    nodes = [node for node in world.nodes if any(pod.node == node.name for pod in leaving)]
    return any(
        FIT.fits(pod, node, world.without(leaving)) and not FIT.fits(pod, node, world)
        for pod in world.pods
        if pod.waiting and pod.scheduler == OWN
        for node in nodes
    )


def _awaits_its_victims(pods: Pods, outlook: Outlook) -> bool:
    """Whether a nominee's victims are terminating. It may then take another node, but need not."""
    nodes = (pod.nominated for pod in pods if pod.nominated)
    return any(other.terminating for node in nodes for other in outlook.world.pods_on(node))


def _may_not_preempt(pods: Pods, outlook: Outlook) -> bool:
    declared = Feature.PREEMPTION in outlook.features
    return bool(outlook.unseen) or not (declared and all(pod.spec.may_preempt for pod in pods))


def _lower_pod_is_leaving(pods: Pods, outlook: Outlook) -> bool:
    """Whether a pod that it outranks is on its way out. It may wait, whoever removed that pod."""
    leaving = (other for other in outlook.world.pods if other.terminating)
    return any(other.priority < pod.priority for other in leaving for pod in pods)


def _cluster_is_full(pods: Pods, outlook: Outlook) -> bool:
    """Whether the subject keeps all pods within the sum of the nodes, and these would pass that."""
    if outlook.line.ceiling != "allocatable":
        return False
    world = outlook.world
    total: Counter[str] = sum((amounts(node.allocatable) for node in world.nodes), Counter())
    holding = {pod.uid: pod for pod in (*outlook.unseen, *pods)}
    used = usage([*(pod for pod in world.pods if pod.charged), *holding.values()])
    return any(used[name] > total[name] for name in used)


def ceiling_is_exceeded(pods: Pods, outlook: Outlook) -> bool:
    """Whether pods that no node has room for count against the sum of the nodes.

    Room that victims leave on one node may then not be there for the whole cluster.
    """
    if outlook.line.ceiling != "allocatable":
        return False
    world = outlook.world
    nodeless = any(pod.charged and not world.node(pod.node) for pod in world.pods)
    return nodeless or any(-FIT.free(node, world) for node in world.nodes)


WAITS = (_room_is_set_aside, _awaits_its_victims, _cluster_is_full)
_RELEASED = {Blocker.NOMINATION: "nomination-released"}

PROBE_FITS = ObligationRule("no-phantom-usage", _each_probe, free_node, WAITS)
POD_FITS = ObligationRule("fits-gets-bound", _each_pod, free_node, WAITS, released=_RELEASED)
POD_PREEMPTS = ObligationRule(
    "preemptor-progresses",
    _each_pod,
    _node_with_victims,
    (
        _may_not_preempt,
        _lower_pod_is_leaving,
        _room_is_set_aside,
        _awaits_its_victims,
        ceiling_is_exceeded,
    ),
    preempts=True,
    released=_RELEASED,
    owes="preempts: it fits on {node} without the lower priorities",
)
