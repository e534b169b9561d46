"""What the subject owes: the pods that every correct scheduler would now bind, or preempt for.

Each record of `OBLIGATION_RULES` names sets of pods, finds nodes for a set, and lists the policies
for which a scheduler may still hold it back. A set is owed its binds only if it is so however the
subject counts its own unfinished writes. docs/judgement.md works through an example.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from conformance.history.calls import Bind, StatusWrite
from conformance.history.entries import Probed
from conformance.history.timeline import Timeline
from conformance.history.undecoded import UNDECODED, undecoded
from conformance.history.views import UndecidedError, variants
from conformance.invariants.models.assumptions import assumptions, since_restart, unfinished
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Node, Pod, World
from reference_impl.preemption import PREEMPTION
from strategies.features import Feature, Features
from strategies.steps import OWN

Pods = tuple[Pod, ...]


@dataclass(frozen=True)
class Outlook:
    """The cluster at one position, with the subject's unfinished writes counted in one way.

    `waiting` are the subject's pods that it has still to find a node for.
    """

    line: Timeline
    position: int
    features: Features
    waiting: Pods
    world: World

    @cached_property
    def stored(self) -> World:
        return self.line.truth(self.position)


# Whether a correct scheduler may keep these pods waiting, although there are nodes for them.
Policy = Callable[[Pods, Outlook], bool]


@dataclass(frozen=True)
class ObligationRule:
    """One ground on which pods are owed binds.

    `sets` gives the sets of pods that it speaks for, and `nodes` a node for each pod of a set, if
    there is room. A set that stays pending breaks `invariant`. If it last waited for a reservation
    that has since ended, it breaks the invariant that `released` gives for that blocker.
    """

    invariant: str
    sets: Callable[[Outlook], Iterable[Pods]]
    nodes: Callable[[Pods, Outlook], tuple[str, ...] | None]
    policies: tuple[Policy, ...] = ()
    preempts: bool = False
    released: Mapping[Blocker, str] = field(default_factory=dict)

    def owed(self, pods: Pods, outlook: Outlook) -> "Obligation | None":
        if any(policy(pods, outlook) for policy in self.policies):
            return None
        nodes = self.nodes(pods, outlook)
        return None if nodes is None else Obligation(self, pods, nodes)


@dataclass(frozen=True)
class Obligation:
    """A set of pods that is owed binds, with a node for each that shows that there is room."""

    rule: ObligationRule = field(repr=False)
    pods: Pods
    nodes: tuple[str, ...]

    @property
    def pod(self) -> Pod:
        """The pod that a finding names."""
        return self.pods[0]

    @property
    def node(self) -> str:
        return self.nodes[0]

    @property
    def preempts(self) -> bool:
        """Whether the room is there only once pods of lower priority are gone."""
        return self.rule.preempts


def obligations(line: Timeline, position: int, features: Features) -> list[Obligation]:
    """What the subject certainly owes. That is nothing, where it cannot be decided."""
    try:
        return decide_obligations(line, position, features)
    except UndecidedError:
        return []


def decide_obligations(line: Timeline, position: int, features: Features) -> list[Obligation]:
    """The obligations that stand whichever way the subject counts its unfinished writes."""
    outlooks = _outlooks(line, position, features)
    if Feature.NOMINATION in features:
        outlooks = map(_without_void_nominations, outlooks)
    found = _owed_in_all(outlooks)
    if found and _has_undecoded_write(line, position):
        raise UndecidedError(UNDECODED)
    return found


def rests_on_void_nomination(
    line: Timeline, position: int, features: Features, obligation: Obligation
) -> bool:
    """Whether the same would not be owed if void nominations still held their room."""
    try:
        anyway = _owed_in_all(_outlooks(line, position, features))
    except UndecidedError:
        return False
    return not any((each.rule, each.pods) == (obligation.rule, obligation.pods) for each in anyway)


def _owed_in_all(outlooks: Iterator[Outlook]) -> list[Obligation]:
    first = next(outlooks, None)
    found = list(_owed(first)) if first else []
    while found and (outlook := next(outlooks, None)):
        standing = [each.pods for each in _owed(outlook)]
        found = [each for each in found if each.pods in standing]
    return found


def _owed(outlook: Outlook) -> Iterator[Obligation]:
    """Each set that is owed binds, under the first rule by which it is."""
    seen: list[Pods] = []
    for rule in OBLIGATION_RULES:
        for pods in rule.sets(outlook):
            if pods not in seen and (obligation := rule.owed(pods, outlook)):
                seen.append(pods)
                yield obligation


def _outlooks(line: Timeline, position: int, features: Features) -> Iterator[Outlook]:
    world = line.truth(position)
    tried = {line.uid_of(bind) for bind in assumptions(line, position)}
    if Feature.RETRIES_BINDS not in features:
        tried |= {line.uid_of(bind) for bind in since_restart(line, line.exchanges(Bind), position)}
    waiting = tuple(
        pod for pod in world.pods if pod.waiting and pod.scheduler == OWN and pod.uid not in tried
    )
    for each in variants(world, unfinished(line, position, world)) if waiting else ():
        yield Outlook(line, position, features, waiting, each)


def _has_undecoded_write(line: Timeline, position: int) -> bool:
    """Whether the subject may count a pending pod somewhere by a write that nothing shows."""
    pending = {pod.name for pod in line.truth(position).pods if pod.waiting}
    return any(
        (each.pending(position) or not each.applied)
        and (not each.call.pod or each.call.pod in pending)
        for each in since_restart(line, undecoded(line, Bind, StatusWrite), position)
    )


def _without_void_nominations(outlook: Outlook) -> Outlook:
    void = (replace(pod, nominated=None) for pod in void_nominees(outlook.world))
    return replace(outlook, world=outlook.world.with_pods(void))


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


def _each_pod(outlook: Outlook) -> list[Pods]:
    return [(pod,) for pod in outlook.waiting]


def _each_probe(outlook: Outlook) -> list[Pods]:
    probing = any(isinstance(each, Probed) for each in outlook.line.entries[: outlook.position])
    return _each_pod(outlook) if probing else []


def _free_node(pods: Pods, outlook: Outlook) -> tuple[str] | None:
    (pod,), world = pods, outlook.world
    free = (node for node in world.nodes if FIT.fits_with_nominees(pod, node, world))
    return next(((node.name,) for node in free), None)


def _node_with_victims(pods: Pods, outlook: Outlook) -> tuple[str] | None:
    (pod,), world = pods, outlook.world
    if Feature.PREEMPTS_ANY_POD not in outlook.features:
        world = world.with_pods(
            replace(other, spec=replace(other.spec, priority=pod.priority))
            for other in world.pods
            if other.charged and (other.scheduler != OWN or other.phase != "Running")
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
    return not (declared and all(pod.spec.may_preempt for pod in pods))


def _lower_pod_is_leaving(pods: Pods, outlook: Outlook) -> bool:
    """Whether a pod that it outranks is on its way out. It may wait, whoever removed that pod."""
    leaving = (other for other in outlook.world.pods if other.terminating)
    return any(other.priority < pod.priority for other in leaving for pod in pods)


_WAITS = (_room_is_set_aside, _awaits_its_victims)
_RELEASED = {Blocker.NOMINATION: "nomination-released"}

PROBE_FITS = ObligationRule("no-phantom-usage", _each_probe, _free_node, _WAITS)
POD_FITS = ObligationRule("fits-gets-bound", _each_pod, _free_node, _WAITS, released=_RELEASED)
POD_PREEMPTS = ObligationRule(
    "preemptor-progresses",
    _each_pod,
    _node_with_victims,
    (_may_not_preempt, _lower_pod_is_leaving, *_WAITS),
    preempts=True,
    released=_RELEASED,
)
OBLIGATION_RULES = (PROBE_FITS, POD_FITS, POD_PREEMPTS)
