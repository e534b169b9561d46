"""What the subject owes: the pods that every correct scheduler would now bind, or preempt for.

Each record of `OBLIGATION_RULES` names sets of pods, finds nodes for a set, and lists the policies
for which a scheduler may still hold it back. A set is owed its binds only if it is so however the
subject counts its own unfinished writes. docs/judgement.md works through an example.
"""

from collections.abc import Iterator
from dataclasses import replace

from conformance.history.calls import Bind, StatusWrite
from conformance.history.timeline import Timeline
from conformance.history.undecoded import UNDECODED, undecoded
from conformance.history.views import UndecidedError, variants
from conformance.invariants.models import gang_obligations, pod_obligations, queue_obligations
from conformance.invariants.models.assumptions import assumptions, since_restart, unfinished
from conformance.invariants.models.outlook import Obligation, Outlook, Pods
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Gang, Node, Pod, World
from reference_impl.preemption import PREEMPTION
from strategies.features import Feature, Features
from strategies.steps import OWN

OBLIGATION_RULES = (
    pod_obligations.PROBE_FITS,
    pod_obligations.POD_FITS,
    pod_obligations.POD_PREEMPTS,
    gang_obligations.GANG_COMPLETES,
    gang_obligations.GANG_FITS,
    gang_obligations.GANG_DISPLACES,
    gang_obligations.GANG_IS_STRANDED,
    queue_obligations.QUOTA_IS_FREE,
    queue_obligations.POD_IS_WITHIN_QUOTA,
    queue_obligations.POD_RECLAIMS,
)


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
    owing = bool(waiting) or (Feature.GANG_TEARDOWN in features and bool(world.each(Gang)))
    for each in variants(world, unfinished(line, position, world)) if owing else ():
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
