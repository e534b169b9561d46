"""What gangs promise. Nobody binds atomically, so decisions are judged, and states after quiet."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from conformance.history import History
from conformance.history.calls import Bind, Removal
from conformance.history.entries import Stored
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.history.views import Window, step_end
from conformance.invariants.binding import each_bind, wrong_bind
from conformance.invariants.invariant import Held, Result, Violation, decided, invariant
from conformance.invariants.models.batch_removals import may_be_teardown, views_of, waiting_at
from conformance.invariants.models.deadlines import successes, unmet, waiting_member_was_deleted
from conformance.invariants.queues import excess
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.requests import requests
from reference_impl.gangs import Gangs
from reference_impl.objects import Gang, Node, Pod, World
from strategies.features import Feature

_EVERY_ONE = "Kubernetes KEP-4671, and the gang scheduling guides of Volcano, YuniKorn and KAI"
_STUCK = (
    "`after-failed-bind` if a member's bind has failed. Otherwise `after-STEP` by the last step, "
    "such as `after-add-node`, or `at-the-end`."
)
# Whether these hold depends on the order in which members are placed.
_ORDERED = (Blocker.POD_AFFINITY, Blocker.SPREAD)


class _Lenient(Gangs):
    """Counts each member that some scheduler counts."""

    def counts(self, pod: Pod) -> bool:
        return pod.node is not None or requests(pod.spec).keys() == {"pods"}


def _may_fit(pod: Pod, node: Node, world: World) -> bool:
    obstacles = FIT.obstacles(pod, node, world)
    fits = all(each.disputed or each.blocker in _ORDERED for each in obstacles)
    return fits and not excess(pod, world, tree=False)


_LENIENT, _RULES = _Lenient(_may_fit), Gangs(FIT.fits)


def _binds(line: Timeline, gang: str, position: int) -> list[tuple[Exchange[Bind], Pod]]:
    """The binds of the members that the gang has had by a position, but for placeholders."""
    members = line.members(gang, position)
    binds = ((each, line.pod_of(each)) for each in line.exchanges(Bind))
    return [
        (each, pod) for each, pod in binds if pod and pod.uid in members and not pod.placeholder
    ]


@invariant(
    "gang-needs-quorum",
    area="gangs",
    promised_by=f"{_EVERY_ONE}: no member is bound unless the minimum can be.",
    causes="`too-few-members`, or `no-room` if enough exist.",
    needs=(Feature.GANGS,),
    reads=(Bind,),
)
def gang_needs_quorum(history: History) -> Iterator[Result]:
    """At a gang's first bind, its minimum of members can be placed together. With `gang-requorum`
    that holds at each bind.
    """
    return each_bind(history, _without_quorum, lambda spec: spec.gang)


def _without_quorum(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result | None:
    line, pod, name = span.timeline, forms[0], forms[0].spec.gang
    if name is None or pod.placeholder:
        return None
    end = step_end(line, bind.position)
    binds, members = _binds(line, name, end), line.members(name, end)
    if Feature.GANG_REQUORUM in history.features:
        # One that was gone before this pod came can have had no part in the same decision.
        born = line.births[pod.uid][0]
        gone = {e.pod.uid for at, e in history.each(Stored) if e.pod and e.deleted and at < born}
        recent = (one for each, one in binds if each.at >= span.opened and each.position < end)
        counted = [one for one in recent if one.uid not in gone]
    elif binds[0][0] is bind:
        stored = (each.pod for at, each in history.each(Stored) if at < end and each.pod)
        counted = [one for one in stored if one.uid in members and one.node]
        counted += [one for each, one in binds if each.position < end]
    else:
        return None
    enough, gang = False, None
    for view in span.views(pod.uid):
        if not (known := view.named(Gang, name)):
            continue
        gang = gang or known
        # Whether their own binds were right is for the other invariants to say.
        placed = (each.on(each.node or "elsewhere") for each in counted)
        world = view.with_pods(placed).with_pods([pod.on(bind.call.node)])
        waiting = [each for each in world.members(name) if each.waiting]
        waiting = [each for each in waiting if not _LENIENT.counts(each)]
        if _LENIENT.placement(known, waiting, world) is not None:
            return Held(bind.position)
        enough |= _LENIENT.quorum(known, world.members(name))
    if gang is None:
        return None
    every = (each[name] for each in line.states["gangs"].objects if name in each)
    proven = len(members) < min(each.minimum for each in every)
    lack = "there is no room for them" if enough else "too few exist"
    why = (
        f"gang {name} needs {gang.minimum} members{' in its roles' * bool(gang.roles)}, and {lack}"
    )
    return wrong_bind(bind, pod, "no-room" if enough else "too-few-members", why, proven)


def _quorums(history: History, applied: bool) -> Iterator[Held]:
    """Where the subject had tried to bind a quorum of a gang, or had bound one."""
    line = timeline(history)
    gangs = {
        each.other.name: each.other for _, each in history.each(Stored) if each.watch == "gangs"
    }
    for name, gang in gangs.items():
        tried: dict[str, Pod] = {}
        for bind, pod in _binds(line, name, line.now):
            tried |= {pod.uid: pod} if bind.applied or not applied else {}
            if _RULES.quorum(gang, list(tried.values())):
                yield Held(bind.position)
                break


@invariant(
    "gang-completes",
    area="gangs",
    promised_by=f"{_EVERY_ONE}: a gang that is started is started whole.",
    causes=_STUCK,
    needs=(Feature.GANGS,),
)
def gang_completes(history: History) -> Iterator[Result]:
    """Once one member's bind is tried, the rest of the quorum is bound if it still fits. With
    `gang-requorum`, so are later members.
    """
    yield from _quorums(history, applied=False)
    yield from unmet(history, "gang-completes")


@invariant(
    "gang-fits-gets-bound",
    area="gangs",
    promised_by="Kubernetes KEP-4671: a placement is found for a group of identical pods that have "
    "no constraints on each other.",
    causes=_STUCK,
    needs=(Feature.GANGS,),
)
def gang_fits_gets_bound(history: History) -> Iterator[Result]:
    """Once faults stop, a gang of identical members whose quorum fits is bound. With
    `gang-displaces`, so is one that fits without the pods of lower priority.
    """
    yield from _quorums(history, applied=True)
    yield from unmet(history, "gang-fits-gets-bound")


@invariant(
    "gang-leaves-nothing",
    area="gangs",
    promised_by=f"{_EVERY_ONE}: room is held only for a gang that exists.",
    causes="As for `no-phantom-usage`.",
    needs=(Feature.GANGS,),
)
def gang_leaves_nothing(history: History) -> Iterator[Result]:
    """After a waiting gang is deleted, probe pods of exactly the free size are bound."""
    if waiting_member_was_deleted(history):
        yield from (Held(position) for position, _, _ in successes(history, probes=True))
    yield from unmet(history, "gang-leaves-nothing")


@invariant(
    "gang-preempts-whole",
    area="gangs",
    promised_by="Kubernetes KEP-5710, and Volcano's preempt action: victims go only if the whole "
    "group can then be placed.",
    causes="`no-room`.",
    needs=(Feature.GANG_PREEMPTION,),
    reads=(Bind, Removal),
)
def gang_preempts_whole(history: History) -> Iterator[Result]:
    """A pod is removed for a gang only if the quorum fits once the lower priorities are gone."""
    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(_useless, history, removal))


def _useless(history: History, removal: Exchange[Removal]) -> Result | None:
    victim, waiting = timeline(history).pod_of(removal), waiting_at(history, removal)
    above = [pod for pod in waiting if victim and pod.priority > victim.priority]
    if not above or any(not pod.spec.gang for pod in above) or any(p.spec.queue for p in waiting):
        return None
    if may_be_teardown(history, removal):
        return None
    judged = False
    for _, view in views_of(history, removal):
        for gang in (g for g in view.each(Gang) if any(pod.spec.gang == g.name for pod in above)):
            lower = (pod for pod in view.pods if pod.priority < gang.priority or pod.terminating)
            world = view.without(pod for pod in lower if pod.spec.gang != gang.name)
            members = [pod for pod in world.members(gang.name) if pod.waiting]
            if _LENIENT.placement(gang, members, world) is not None:
                return Held(removal.position)
            judged = True
    expected = (
        f"{removal.call.pod} stays: gang {above[0].spec.gang} would not fit without it either"
    )
    observed = f"the subject tried to {removal.call}"
    wrong = Violation(removal.position, "no-room", expected, observed, True, above[0].uid)
    return wrong if judged else None


@invariant(
    "gang-victims-whole",
    area="gangs",
    promised_by="KAI's and Volcano's guides to gangs: only members beyond the minimum are taken, "
    "or else all.",
    causes="`below-quorum`.",
    needs=(Feature.GANG_VICTIMS,),
    reads=(Removal,),
)
def gang_victims_whole(history: History) -> Iterator[Result]:
    """Removals leave a gang its quorum, or none of its members."""
    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(_breaks_gang, history, removal))


def _breaks_gang(history: History, removal: Exchange[Removal]) -> Result | None:
    line = timeline(history)
    victim = line.pod_of(removal)
    if victim is None or victim.spec.gang is None or may_be_teardown(history, removal):
        return None
    members = line.members(victim.spec.gang, line.now)
    removals = [each for each in line.exchanges(Removal) if line.uid_of(each) in members]
    # The rest may have been kept back by a call that was held or failed.
    if any(each.held or not each.succeeded for each in removals):
        return None
    gone = {line.uid_of(each) for each in removals if each.position <= removal.position}
    doomed, left = {line.uid_of(each) for each in removals}, []
    for _, view in views_of(history, removal):
        gang = view.named(Gang, victim.spec.gang)
        left = [p for p in view.members(victim.spec.gang) if p.node and p.uid not in gone]
        running = (pod for pod in left if pod.charged and not pod.terminating)
        if not gang or _RULES.quorum(gang, left) or all(pod.uid in doomed for pod in running):
            return Held(removal.position)
    expected = f"gang {victim.spec.gang} keeps its quorum, or loses all of its members"
    observed = f"the subject tried to {removal.call}, and left {', '.join(p.name for p in left)}"
    wrong = Violation(removal.position, "below-quorum", expected, observed, timed=True)
    return replace(wrong, pod=victim.uid) if left else None


@invariant(
    "gang-torn-down",
    area="gangs",
    promised_by="KAI's stalegangeviction action: a gang that stays below its minimum is evicted.",
    causes="`at-the-end`, or `after-failed-bind` if a member's bind has failed.",
    needs=(Feature.GANG_TEARDOWN,),
)
def gang_torn_down(history: History) -> Iterator[Result]:
    """At the end, no member is left running of a gang that has too few for a quorum."""

    def met(removal: Exchange[Removal]) -> Held | None:
        return Held(removal.position) if may_be_teardown(history, removal) else None

    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(met, removal))
    yield from unmet(history, "gang-torn-down")


INVARIANTS = (
    gang_needs_quorum,
    gang_completes,
    gang_fits_gets_bound,
    gang_leaves_nothing,
    gang_preempts_whole,
    gang_victims_whole,
    gang_torn_down,
)
