"""What is owed to gangs: binds for one that fits, and removals for one that is stranded."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from conformance.history.calls import Bind
from conformance.history.entries import Ended, Stored
from conformance.invariants.models.assumptions import assumptions
from conformance.invariants.models.outlook import ObligationRule, Outlook, Pods
from conformance.invariants.models.pod_obligations import WAITS, ceiling_is_exceeded
from conformance.invariants.models.queue_obligations import is_within_quota
from reference_impl.capped import Cap
from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import requests
from reference_impl.gangs import Gangs
from reference_impl.objects import Gang, Pod, World
from strategies.features import Feature
from strategies.steps import OWN

_RULES = Gangs(FIT.fits)


def _gang_of(pods: Pods, outlook: Outlook) -> Gang:
    gang = outlook.world.named(Gang, pods[0].spec.gang)
    assert gang
    return gang


def _placed(gang: Gang, outlook: Outlook) -> list[Pod]:
    """The members that every scheduler counts."""
    line = outlook.line
    assumed = {line.uid_of(bind) for bind in assumptions(line, outlook.position)}
    succeeded = Feature.GANG_COUNTS_SUCCEEDED in outlook.features
    return [
        pod
        for pod in outlook.world.members(gang.name)
        if not (pod.placeholder or pod.terminating)
        and (
            pod.charged
            or (pod.uid in assumed and pod.waiting)
            or (succeeded and pod.phase == "Succeeded")
        )
    ]


def _waiting(outlook: Outlook) -> list[Pods]:
    """The members of each gang that lacks its quorum. Past that, each member is on its own."""
    sets: list[Pods] = []
    for gang in outlook.world.each(Gang):
        pods = [p for p in outlook.waiting if p.spec.gang == gang.name and not p.placeholder]
        if pods and not _RULES.quorum(gang, _placed(gang, outlook)):
            sets.append(tuple(pods))
        elif Feature.GANG_REQUORUM in outlook.features:
            sets += [(pod,) for pod in pods]
    return sets


def _begun(outlook: Outlook) -> list[Pods]:
    line, position = outlook.line, outlook.position
    tried = {line.uid_of(each) for each in line.exchanges(Bind) if each.position < position}
    real = {uid for uid in tried if uid and not line.births[uid][1].placeholder}
    return [
        pods
        for pods in _waiting(outlook)
        if real & line.members(pods[0].spec.gang or "", position).keys()
    ]


def _nodes(pods: Pods, outlook: Outlook) -> tuple[str, ...] | None:
    """Nodes for a quorum, if that is reached whichever member is tried next, on whichever node."""
    gang, cap = _gang_of(pods, outlook), Cap("placements of a gang")
    world = outlook.world.without(p for p in outlook.world.members(gang.name) if p.placeholder)
    placed, settled = _placed(gang, outlook), dict[object, tuple[str, ...] | None]()
    shapes = [(pod.spec, pod.labels) for pod in pods]

    def shape(pod: Pod) -> int:
        return shapes.index((pod.spec, pod.labels))

    def reached(chosen: list[Pod], rest: Sequence[Pod]) -> tuple[str, ...] | None:
        if chosen and _RULES.quorum(gang, [*placed, *chosen]):
            return tuple(pod.node or "" for pod in chosen)
        state = tuple(sorted((shape(pod), pod.node) for pod in chosen))
        if state not in settled:
            cap.count()
            settled[state] = every_way(chosen, rest)
        return settled[state]

    def every_way(chosen: list[Pod], rest: Sequence[Pod]) -> tuple[str, ...] | None:
        now, found = world.with_pods(chosen), None
        for pod in {shape(each): each for each in rest}.values():
            nodes = [node for node in now.nodes if outlook.fits(pod, node, now)]
            if not (nodes and is_within_quota([pod], outlook, now)):
                return None
            for node in nodes:
                found = reached([*chosen, pod.on(node.name)], [p for p in rest if p is not pod])
                if found is None:
                    return None
        return found

    return reached([], pods) if _RULES.quorum(gang, [*placed, *pods]) else None


def _displacing(outlook: Outlook) -> list[Pods]:
    """The members of each gang that has yet to start, and may take the room of others for that."""
    if Feature.GANG_DISPLACES not in outlook.features:
        return []
    return [
        pods
        for pods in _waiting(outlook)
        if not _placed(_gang_of(pods, outlook), outlook)
        and all(pod.spec.may_preempt and not pod.spec.queue for pod in pods)
    ]


def _nodes_with_victims(pods: Pods, outlook: Outlook) -> tuple[str, ...] | None:
    rank = min(_gang_of(pods, outlook).priority, *(pod.priority for pod in pods))
    any_pod = Feature.PREEMPTS_ANY_POD in outlook.features
    lower = [
        pod
        for pod, _ in outlook.stored.placed
        if pod.priority < rank
        and not pod.member
        and (any_pod or (pod.scheduler == OWN and pod.phase == "Running"))
    ]
    return _nodes(pods, replace(outlook, world=outlook.world.without(lower))) if lower else None


def _room_is_in_flux(pods: Pods, outlook: Outlook) -> bool:
    """Whether a pod is leaving or nominated, or a budget may stand in the way."""
    world = outlook.stored
    moving = any(pod.terminating or (pod.nominated and pod.waiting) for pod in world.pods)
    return moving or bool(world.budgets)


def _members_are_intricate(pods: Pods, outlook: Outlook) -> bool:
    """Whether members differ, depend on other pods, or are kept back by a gate."""
    members = outlook.world.members(pods[0].spec.gang or "")
    specs = [pod.spec for pod in members if pod.node is None and not pod.placeholder]
    if any(each.affinity or each.anti_affinity or each.spread or each.gates for each in specs):
        return True
    # Some schedulers place a member that asks for nothing apart from the rest.
    if any(requests(each).keys() == {"pods"} for each in specs):
        return True
    holders = [pod for pod in members if pod.placeholder]
    if Feature.GANG_UNLIKE_MEMBERS in outlook.features and not holders:
        # A role is one template, so a scheduler may try one of its pods for all.
        return any(a.role and a.role == b.role and a != b for a, b in combinations(specs, 2))
    # Each member as it was born too, since the first may have been taken for a model of all.
    line = outlook.line
    born = (line.births[uid][1] for uid in line.members(pods[0].spec.gang or "", outlook.position))
    forms = [replace(pod.spec, role=None) for pod in (*pods, *born) if not pod.placeholder]
    return any(form != forms[0] for form in forms) or any(p.labels != pods[0].labels for p in pods)


def _another_gang_waits(pods: Pods, outlook: Outlook) -> bool:
    return any(pod.spec.gang != pods[0].spec.gang for pod in outlook.unseen)


def _has_lost_a_member(pods: Pods, outlook: Outlook) -> bool:
    """What becomes of such a gang is promised only with `gang-requorum`."""
    line, gang = outlook.line, _gang_of(pods, outlook)
    members = line.members(gang.name, outlook.position)
    present = outlook.world.members(gang.name)
    if any(pod.charged and not outlook.world.node(pod.node) for pod in present):
        return True
    binds = [each for each in line.exchanges(Bind) if line.uid_of(each) in members]
    if Feature.RETRIES_BINDS not in outlook.features and any(each.failed for each in binds):
        return True
    if Feature.GANG_REQUORUM in outlook.features:
        return any(pod.terminating for pod in present)
    stored = [each for each in line.entries[: outlook.position] if isinstance(each, Stored)]
    hosts = {each.pod.node for each in stored if each.pod and each.pod.uid in members}
    return any(
        (each.node and each.deleted and each.node.name in hosts)
        or (
            each.pod
            and each.pod.uid in members
            and not each.pod.placeholder
            and (each.deleted or each.pod.terminating or each.pod.finished)
        )
        for each in stored
    )


def _stranded(outlook: Outlook) -> list[Pods]:
    if Feature.GANG_TEARDOWN not in outlook.features or not outlook.is_past(Ended):
        return []
    world = outlook.stored
    found = (_RULES.stranded(gang, world) for gang in world.each(Gang) if _is_plain(gang, world))
    return [tuple(pods) for pods in found if pods]


def _is_plain(gang: Gang, world: World) -> bool:
    """Whether schedulers agree on which of its members count."""
    return not any(
        pod.terminating
        or pod.spec.gates
        or pod.phase in ("Succeeded", "Unknown")
        or (pod.node and not world.node(pod.node))
        for pod in world.members(gang.name)
    )


_HELD_BACK = (_members_are_intricate, _another_gang_waits, _has_lost_a_member, *WAITS)
_FITS = "is bound: its gang's quorum fits, with a member on {node}"

GANG_COMPLETES = ObligationRule("gang-completes", _begun, _nodes, _HELD_BACK, owes=_FITS)
GANG_FITS = ObligationRule("gang-fits-gets-bound", _waiting, _nodes, _HELD_BACK, owes=_FITS)
GANG_DISPLACES = ObligationRule(
    "gang-fits-gets-bound",
    _displacing,
    _nodes_with_victims,
    (*_HELD_BACK, _room_is_in_flux, ceiling_is_exceeded),
    preempts=True,
    owes="preempts: its gang's quorum fits without the lower priorities, with a member on {node}",
)
GANG_IS_STRANDED = ObligationRule(
    "gang-torn-down",
    _stranded,
    lambda pods, _: tuple(pod.node or "" for pod in pods),
    owes="is removed from {node}: too few members of its gang are left for a quorum",
)
