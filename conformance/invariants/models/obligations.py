"""What the subject owes: the pods that every correct scheduler would now bind, or preempt for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from conformance.history.calls import Bind, StatusWrite
from conformance.history.timeline import Exchange, Timeline
from conformance.history.views import variants
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Node, Pod, World
from reference_impl.preemption import PREEMPTION
from strategies.features import Feature, Features
from strategies.steps import OWN


@dataclass(frozen=True)
class Obligation:
    """The pod fits on `node`: as it is, or with `preempts` once lower priorities are gone."""

    pod: Pod
    node: str
    preempts: bool


def obligations(
    line: Timeline, position: int, features: Features, deleted_while_assumed: Iterable[Pod] = ()
) -> list[Obligation]:
    """The debts that stand whichever way the subject counts its unfinished writes."""
    world = line.truth(position)
    excused = {line.uid_of(bind) for bind in assumptions(line, position)}
    if Feature.RETRIES_BINDS not in features:
        excused |= {line.uid_of(bind) for bind in line.own(Bind, position)}
    waiting = [
        pod for pod in world.pods if pod.waiting and pod.scheduler == OWN and pod.uid not in excused
    ]
    if not waiting or (Feature.NOMINATION not in features and _earmarked(world)):
        return []
    worlds = list(
        variants(world.with_pods(deleted_while_assumed), _unfinished(line, position, world))
    )
    if Feature.NOMINATION in features:
        worlds = [
            each.with_pods(replace(pod, nominated=None) for pod in void_nominees(each))
            for each in worlds
        ]
    found = []
    for pod in waiting:
        first = _obligation(pod, worlds[0], features)
        if first and all(_obligation(pod, other, features) for other in worlds[1:]):
            found.append(first)
    return found


def void_nominees(world: World) -> list[Pod]:
    """The nominees that have nothing to wait for on their nodes, and nothing to gain there."""

    def hopeful(pod: Pod, node: Node | None) -> bool:
        return node is None or (
            any(other.terminating for other in world.pods_on(node.name))
            or FIT.fits_with_nominees(pod, node, world)
            or PREEMPTION.helps(pod, node, world)
        )

    nominees = (pod for pod in world.pods if pod.nominated and pod.waiting)
    return [pod for pod in nominees if not hopeful(pod, world.node(pod.nominated))]


def assumptions(line: Timeline, position: int) -> list[Exchange[Bind]]:
    """The binds that the subject has no reason to think have failed."""
    return [bind for bind in line.own(Bind, position) if bind.pending(position) or bind.succeeded]


def with_assumptions(line: Timeline, position: int, world: World) -> World:
    """The world with each assumed pod that is still in it on the node of its bind."""
    nodes = {line.uid_of(bind): bind.call.node for bind in assumptions(line, position)}
    unbound = (pod for pod in world.pods if pod.uid in nodes and pod.node is None)
    return world.with_pods(pod.on(nodes[pod.uid]) for pod in unbound)


def deleted_while_assumed(line: Timeline, position: int, since: int | None = None) -> list[Pod]:
    """The pods that were deleted while their binds were held, on the nodes of those binds.

    With `since`, a bind that was still held at that position counts too.
    """
    living = {pod.uid for pod in line.truth(position).pods if not pod.terminating}
    return [
        pod.on(bind.call.node)
        for bind in line.own(Bind, position)
        if bind.answered >= (position if since is None else since)
        and (pod := line.pod_of(bind))
        and pod.uid not in living
    ]


def _earmarked(world: World) -> bool:
    """Whether a pod may be waiting for room that is coming free, even if it fits elsewhere.

    Without nominations nothing shows which room is set aside for it, so any pod may have to wait.
    """
    leaving = [pod for pod in world.pods if pod.terminating and pod.charged]
    nodes = [node for node in world.nodes if any(pod.node == node.name for pod in leaving)]
    return any(
        FIT.fits(pod, node, world.without(leaving)) and not FIT.fits(pod, node, world)
        for pod in world.pods
        if pod.waiting and pod.scheduler == OWN
        for node in nodes
    )


def _unfinished(line: Timeline, position: int, world: World) -> list[list[Pod]]:
    """The forms in which the subject may hold each pod for which a write of its own is open."""
    present = {pod.uid: pod for pod in world.pods}
    options = {}
    for write in line.own(StatusWrite, position):
        pod = present.get(line.uid_of(write) or "")
        if pod and pod.waiting and write.call.nominates is not None:
            options[pod.uid] = [pod, replace(pod, nominated=write.call.nominates or None)]
    for bind in assumptions(line, position):
        known, node = line.pod_of(bind), bind.call.node
        pod = present.get(known.uid) if known else None
        if known and pod and (pod.node is None or bind.pending(position)):
            # Until it is stored, a bind takes room, but need not attract other pods.
            options[pod.uid] = [pod.on(pod.node or node), pod.on(node), known.on(node), pod]
    return list(options.values())


def _obligation(pod: Pod, world: World, features: Features) -> Obligation | None:
    # While its victims terminate, a nominee may take another node, but need not.
    if pod.nominated and any(other.terminating for other in world.pods_on(pod.nominated)):
        return None
    for node in world.nodes:
        if FIT.fits_with_nominees(pod, node, world):
            return Obligation(pod, node.name, preempts=False)
    if Feature.PREEMPTION not in features or not pod.spec.may_preempt:
        return None
    # A preemptor may wait for any pod that is on its way out, whoever removed it.
    if any(other.terminating and other.priority < pod.priority for other in world.pods):
        return None
    if Feature.PREEMPTS_ANY_POD not in features:
        world = world.with_pods(
            replace(other, spec=replace(other.spec, priority=pod.priority))
            for other in world.pods
            if other.charged and (other.scheduler != OWN or other.phase != "Running")
        )
    for node in world.nodes:
        if PREEMPTION.helps(pod, node, world):
            return Obligation(pod, node.name, preempts=True)
    return None
