"""Which of the declared features an example really used.

A feature that only gates an invariant is not here: it is used when that invariant is exercised.
"""

from collections.abc import Iterator
from dataclasses import replace

from conformance.history import History
from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.timeline import Exchange, Timeline, timeline
from reference_impl.objects import CsiNode, PodSpec
from reference_impl.queues import QUEUES
from strategies.constraints.catalogue import GENERATIONS
from strategies.features import Feature
from strategies.steps import (
    OWN,
    CreatePod,
    DelayWatch,
    Relist,
    ResizePod,
    ResumeWatch,
    StopLeader,
    Watch,
)
from strategies.steps.features_used import features_used
from strategies.vocabulary import GPU

# A client that resends a call by itself does so within this many seconds, unless told to wait.
_AT_ONCE = 0.3
_SHAPING = (Feature.POD_LEVEL_RESOURCES, Feature.PENDING_RESIZES, Feature.POD_FINALIZERS)


def used_features(history: History) -> set[Feature]:
    line = timeline(history)
    in_areas = (each for each in features_used(history.steps()) if each.base or each in _SHAPING)
    return {*_by_steps(history), *_by_calls(line), *in_areas, *_by_members(line)} & history.features


def undone_binds(line: Timeline) -> list[Exchange[Bind]]:
    """The binds that were made to fail, and that the client did not just resend by itself."""
    failed = (each for each in line.exchanges(Bind) if each.failed and not each.applied)
    return [
        each
        for each in failed
        if each.answer and each.answer.outcome != "pass" and not _resent(line, each)
    ]


def _resent(line: Timeline, bind: Exchange[Bind]) -> bool:
    """Whether the next call about the pod is the same bind, too soon for a new decision."""
    answer = bind.answer
    if answer is None or answer.outcome == "refuse":
        return False
    later = (each for each in line.exchanges(Bind) if each.position > bind.position)
    again = next((each for each in later if each.call.pod == bind.call.pod), None)
    if again is None or (again.call, again.process) != (bind.call, bind.process):
        return False
    reported = any(
        each.call.pod == bind.call.pod and bind.answered < each.position < again.position
        for each in line.exchanges(StatusWrite)
    )
    return not reported and (answer.outcome == "throttle" or again.at - answer.at < _AT_ONCE)


def _by_steps(history: History) -> Iterator[Feature]:
    late: set[Watch] = set()
    for step in history.steps():
        # By the steps, since a standby that keeps the promise may have no watch to be behind in.
        if isinstance(step, DelayWatch) and step.standby:
            late.add(step.watch)
        elif isinstance(step, ResumeWatch | Relist):
            late.discard(step.watch)
        elif isinstance(step, StopLeader) and late:
            yield Feature.FRESH_TAKEOVER
        elif isinstance(step, ResizePod):
            yield Feature.IN_PLACE_RESIZE
        elif isinstance(step, CreatePod):
            yield from _by_spec(step.spec, pending=not (step.node or step.foreign))


def _by_members(line: Timeline) -> Iterator[Feature]:
    for bind in (each for each in line.exchanges(Bind) if each.applied):
        pod, world = line.pod_of(bind), line.truth(bind.position)
        if pod is None or not any(each.member for each in world.pods):
            continue
        if any(each.waiting and each.spec.gang not in (None, pod.spec.gang) for each in world.pods):
            yield from (Feature.GANGS_HOLD_NOTHING, Feature.GANG_TIMEOUT)
        if pod.spec.queue and not QUEUES.within(pod, world.without([pod]), "share"):
            yield Feature.QUEUE_BORROWING
        members = world.members(pod.spec.gang) if pod.spec.gang else []
        if any(replace(each.spec, role=pod.spec.role) != pod.spec for each in members):
            yield Feature.GANG_UNLIKE_MEMBERS
        if any(each.phase == "Succeeded" for each in members):
            yield Feature.GANG_COUNTS_SUCCEEDED
        earlier = line.truth(line.births[pod.uid][0]).pods
        if members and any(each.node and each.spec.gang == pod.spec.gang for each in earlier):
            yield Feature.GANG_REQUORUM


def _by_spec(spec: PodSpec, pending: bool) -> Iterator[Feature]:
    """A pod's size counts wherever it is, but its constraints only if the subject places it."""
    if spec.init_containers or spec.overhead or any(GPU in it.requests for it in spec.containers):
        yield Feature.POD_SHAPES
    for each in GENERATIONS if pending else ():
        if each.constraint.feature and each.present(spec):
            yield Feature(each.constraint.feature)


def _by_calls(line: Timeline) -> Iterator[Feature]:
    binds, writes = line.exchanges(Bind), line.exchanges(StatusWrite)
    limits = (limit for one in line.truth(line.now).each(CsiNode) for limit in one.limits.values())
    if len(line.states["attachments"].objects) > 1 and any(each is not None for each in limits):
        yield Feature.COUNTS_ATTACHMENTS
    if any(each.call.unschedulable for each in writes):
        yield Feature.REPORTS_UNSCHEDULABLE
    if any(each.call.nominates for each in writes):
        yield Feature.NOMINATION
    if any(one.held and one.pending(other.position) for one in binds for other in binds):
        yield Feature.WORKS_WHILE_HELD
    for failed in undone_binds(line):
        uid = line.uid_of(failed)
        if any(each.position > failed.position and line.uid_of(each) == uid for each in binds):
            yield Feature.RETRIES_BINDS
    for removal in line.exchanges(Removal):
        yield Feature.PREEMPTION
        victim, world = line.pod_of(removal), line.truth(removal.position)
        if victim and (victim.scheduler != OWN or victim.phase != "Running"):
            yield Feature.PREEMPTS_ANY_POD
        members = (pod for pod in world.pods if pod.waiting and pod.spec.gang)
        if victim and any(pod.priority > victim.priority for pod in members):
            yield Feature.GANG_DISPLACES
        if any(budget.covers(pod) for budget in world.budgets for pod, _ in world.placed):
            yield Feature.DISRUPTION_BUDGETS
