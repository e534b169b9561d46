"""Judge what it could have known: every view that the subject may have held when it decided.

A view is one state of each watch, from the last barrier before the decision until the call
arrived, each watch lagging on its own. The subject's own pending and accepted writes are laid over
it. A write that was answered with an error, or that may have been decided in either order with
this call, is there in some views and not in others. docs/judgement.md works through an example.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeVar

from conformance.history import History
from conformance.history.calls import Bind, Call, Handover, OtherWrite, Removal, StatusWrite
from conformance.history.entries import Barrier, Relisted, Restarted, Stepped
from conformance.history.timeline import WATCHES, Exchange, Timeline, timeline
from reference_impl.capped import UndecidedError as UndecidedError
from reference_impl.objects import Pod, Uid, World
from reference_impl.objects.kinds import KINDS
from strategies.features import Feature
from strategies.steps import Watch

MOST_COMBINATIONS = 729
_MOST_STATES = 20_000
_Forms = dict[Uid, list[Pod]]
# The kinds that matter only to a pod that has claims.
CLAIM_WATCHES = tuple(each.name for each in KINDS if each.feature in ("devices", "volumes"))
T = TypeVar("T")


@dataclass(frozen=True)
class Window:
    """The states between which a decision was made.

    `first` is the call that carried the decision first, `opened` is when the earliest state was
    current, and `born` is the position at which the pod that it was for was created. If members
    `wait` for their gangs on nodes that nothing shows, `born` is that of a gang's first member.
    """

    history: History
    timeline: Timeline
    exchange: Exchange[Call]
    first: Exchange[Call]
    states: dict[Watch, range]
    opened: float
    born: int
    wait: bool = False

    def versions(self, uid: Uid) -> list[Pod]:
        """Each form that a pod had in the window, the latest first."""
        states = (self.timeline.states["pods"].objects[index] for index in self.states["pods"])
        return distinct([pod for pods in states for pod in pods.values() if pod.uid == uid])

    def latest(self, uid: Uid) -> Pod | None:
        """A pod as it was when the call arrived."""
        pods = self.timeline.states["pods"].objects[self.states["pods"][0]]
        return next((pod for pod in pods.values() if pod.uid == uid), None)

    def without(self, watches: Container[Watch]) -> "Window":
        """The window with only the latest state of some kinds, for a check that ignores them."""
        states = {w: span[:1] if w in watches else span for w, span in self.states.items()}
        return replace(self, states=states)

    def only(self, *watches: Watch) -> "Window":
        return self.without(set(WATCHES) - set(watches))

    def worlds(self) -> Iterator[tuple[int, World]]:
        """Each mixture of states, the latest first, with the index of that of pods."""
        for count, indexes in enumerate(product(*(self.states[watch] for watch in WATCHES))):
            if count == _MOST_STATES:
                raise UndecidedError("too many views")
            chosen = dict(zip(WATCHES, indexes, strict=True))
            yield chosen["pods"], self.timeline.world(chosen)

    def views(self, actor: Uid, order_matters: bool = True) -> Iterator[World]:
        """The views, the latest first, without the binds of the pod that the decision was for."""
        spec = self.timeline.births[actor][1].spec if actor in self.timeline.births else None
        claims = spec and (spec.claims or spec.volumes)
        for index, world in (self if claims else self.without(CLAIM_WATCHES)).worlds():
            options = self._own_writes(world, index, actor, order_matters)
            yield from variants(world, [*(options | self._unseen(world, actor, options)).values()])

    def _unseen(self, world: World, actor: Uid, written: _Forms) -> _Forms:
        """A pod that waits on a node for its gang or its claims can attract or displace another."""
        spec = self.timeline.births[actor][1].spec if actor in self.timeline.births else None
        attracted = spec is not None and bool(spec.affinity or spec.spread)
        found = {}
        for pod in world.pods if attracted or isinstance(self.exchange.call, Removal) else ():
            waits = (self.wait and pod.spec.gang) or preparations(self.timeline, pod)
            forms = written.get(pod.uid, [pod])
            if waits and pod.waiting and pod.uid != actor and any(f.node is None for f in forms):
                shapes = self._pending_shapes(pod, self.exchange.position)
                found[pod.uid] = [*forms, *(s.on(n.name) for s in shapes for n in world.nodes)]
        return found

    def _pending_shapes(self, pod: Pod, position: int) -> list[Pod]:
        """The pod, and each other spec and labels with which it had been pending by then."""
        life = self.timeline.life(pod.uid, self.timeline.states["pods"].before(position))
        return _shapes([pod, *(each for each in life if each.waiting)])

    def _as_assumed(self, bind: Exchange[Call], known: Pod) -> list[Pod]:
        """A cache may keep a pod as it was when its node was chosen, however late the bind came."""
        if len(self._pending_shapes(known, bind.position)) == 1:
            return [known]
        return _shapes([known, *window(self.history, bind, known.uid).versions(known.uid)])

    def _own_writes(self, world: World, index: int, actor: Uid, order_matters: bool) -> _Forms:
        """For each pod that the subject has written about, the forms in which it may hold it."""
        line, this = self.timeline, self.exchange
        present = {pod.uid: pod for pod in world.pods}
        # The subject knows a pod that it has written about, even if this state is older.
        for uid, (position, pod) in line.births.items():
            if position > line.states["pods"].positions[index]:
                present.setdefault(uid, pod)
        options: _Forms = {}
        for other in line.every_exchange():
            call = other.call
            if not isinstance(call, Bind | StatusWrite) or other.process != this.process:
                continue
            unordered = order_matters and self._either_order(other)
            if other.position > this.position and not unordered:
                continue
            known = line.pod_of(other)
            if known is None or known.uid == actor or known.uid not in present:
                continue
            pod = present[known.uid]
            over = other.answer is not None and other.answer.at < self.opened
            if pod.node or pod.terminating or (other.failed and over):
                continue
            forms = options.setdefault(pod.uid, [pod])
            if isinstance(call, StatusWrite):
                if order_matters and not over:
                    forms += after_status_write(pod, call)
                continue
            assumed = [each.on(call.node) for each in (pod, *self._as_assumed(other, known))]
            stands = other.pending(this.position) or other.succeeded
            options[pod.uid] = assumed if stands and not unordered else [*assumed, *forms]
        for other in line.own(StatusWrite, this.position, this.sender):
            # The subject keeps a nomination that it failed to write.
            nominee = present.get(line.uid_of(other) or "")
            if other.call.nominates and not other.applied and nominee and nominee.waiting:
                forms = options.setdefault(nominee.uid, [nominee])
                forms.append(replace(nominee, nominated=other.call.nominates))
        return options

    def _either_order(self, other: Exchange[Call]) -> bool:
        """Whether another write may have been decided before this call, and may have been after."""
        this = self.exchange
        decided = self.first if isinstance(this.call, Bind) else this
        member = (pod := self.timeline.pod_of(this)) and pod.spec.gang
        if self.wait and member and self.born < other.position < this.position:
            return True
        slack = self.history.slack
        within = decided.at - slack <= other.at <= this.at + slack
        return within and (other.position > self.born or other.position > this.position)


def after_status_write(pod: Pod, call: StatusWrite) -> list[Pod]:
    """The forms that a pending pod may have in the cache of a subject that sends this write."""
    if call.nominates is None:
        return []
    nominee = replace(pod, nominated=call.nominates or None)
    # From Kubernetes 1.35, a pod that is already assumed may be nominated ahead of its bind.
    assumed = call.nominates and not call.unschedulable
    return [nominee, pod.on(call.nominates)] if assumed else [nominee]


def _shapes(forms: Sequence[Pod]) -> list[Pod]:
    """One of the forms of a pod for each spec and labels that it had."""
    keys = [(pod.spec, pod.labels) for pod in forms]
    return [forms[keys.index(key)] for key in distinct(keys)]


def distinct(values: Sequence[T]) -> list[T]:
    """The values without repeats, in order. They need not be hashable."""
    return [each for index, each in enumerate(values) if each not in values[:index]]


def variants(world: World, options: Sequence[Sequence[Pod]]) -> Iterator[World]:
    """The world with one form of each of some pods, in every combination.

    It raises UndecidedError where it leaves off, so that no caller takes some of them for all.
    """
    for count, pods in enumerate(product(*map(distinct, options))):
        if count == MOST_COMBINATIONS:
            raise UndecidedError("too many views")
        yield world.with_pods(pods) if pods else world


def window(history: History, exchange: Exchange[Call], actor: Uid | None) -> Window:
    """The window of a call made for the sake of the pod `actor`.

    Across a relist the subject may see any mixture of old and new, and it raises UndecidedError.
    """
    line = timeline(history)
    first = _first_attempt(history, exchange)
    born = line.births[actor][0] if actor in line.births else -1
    wait = Feature.GANGS_HOLD_NOTHING not in history.features
    eldest = eldest_member(line, actor) if wait else None
    floor, opened = dict.fromkeys(WATCHES, 0), 0.0
    for position, entry in enumerate(line.entries[: first.position]):
        if isinstance(entry, Restarted):
            behind = {} if Feature.FRESH_TAKEOVER in history.features else dict(entry.behind)
            floor, opened = line.stored_versions(position) | behind, entry.at
        # A decision may precede a barrier and arrive after it, unless its pod came later still.
        elif (
            isinstance(entry, Barrier)
            and entry.process == first.sender
            and (position < born or entry.at <= first.at - history.slack)
            and (eldest is None or position < eldest)
        ):
            floor, opened = floor | dict(entry.versions), entry.at
    states = {}
    for watch, each in line.states.items():
        latest = line.latest_index(watch, exchange.position, exchange.sender)
        states[watch] = range(latest, min(each.up_to(floor[watch]), latest) - 1, -1)
    for position, relist in history.each(Relisted):
        each, span = line.states[relist.watch], states[relist.watch]
        overlaps = each.up_to(relist.since) < span[0] and each.up_to(relist.version) > span[-1]
        if overlaps and position < exchange.position:
            raise UndecidedError("decided across a relist")
    born = born if eldest is None else eldest
    return Window(history, line, exchange, first, states, opened - history.slack, born, wait)


def eldest_member(line: Timeline, uid: Uid | None) -> int | None:
    """Where the first member of a pod's gang was born. From then on, room may be held for it."""
    if uid not in line.births:
        return None
    born, pod = line.births[uid]
    return min(line.members(pod.spec.gang, born + 1).values()) if pod.spec.gang else None


def handover(line: Timeline, exchange: Exchange[Call]) -> Exchange[Call] | None:
    """The call by which a bind was asked for. It outlasts a restart of either process."""
    asked = [
        each
        for each in line.exchanges(Handover)
        if each.position < exchange.position and each.call.pod == exchange.call.pod
        if each.answer is None or each.applied
    ]
    return asked[-1] if asked and isinstance(exchange.call, Bind) else None


def preparations(line: Timeline, pod: Pod) -> list[Exchange[OtherWrite]]:
    """The writes to claims and volumes that may have been made for a pod, once it was assumed."""
    spec = pod.spec
    if not (spec.claims or spec.volumes):
        return []
    named = {("claims", name) for name in spec.claims}
    named |= {("volume-claims", name) for name in spec.volumes}
    return [
        each
        for each in line.exchanges(OtherWrite)
        if (each.call.watch, each.call.name) in named
        or (each.call.watch == "volumes" and spec.volumes)
        if each.position > step_start(line, line.births[pod.uid][0])
    ]


def _first_attempt(history: History, exchange: Exchange[Call]) -> Exchange[Call]:
    """The decision on a node comes before the writes to a pod's claims, and those may be held."""
    line, call, first = timeline(history), exchange.call, _first_call(history, exchange)
    pod = line.pod_of(exchange) if isinstance(call, Bind) else None
    earlier = preparations(line, pod) if pod else []
    if isinstance(call, OtherWrite) and call.watch in CLAIM_WATCHES:
        waiting = (each for each in line.truth(exchange.position).pods if each.waiting)
        earlier = [write for each in waiting for write in preparations(line, each)]
    own = (each for each in earlier if each.process == exchange.process)
    return min((first, *own), key=lambda each: each.position)


def _first_call(history: History, exchange: Exchange[Call]) -> Exchange[Call]:
    """A bind may be retried without a new decision, and victims are removed one after another."""
    line, call, first = timeline(history), exchange.call, exchange
    if asked := handover(line, exchange):
        return asked
    if isinstance(call, Bind) and Feature.RECHECKS_RETRIED_BINDS in history.features:
        return exchange
    for other in reversed(line.every_exchange()):
        if other.position >= exchange.position or other.process != exchange.process:
            continue
        if isinstance(call, Bind):
            if other.call == call and line.uid_of(other) == line.uid_of(exchange):
                first = other
        elif preempts(other.call) and (
            other.answer is None or other.answer.at >= first.at - history.slack
        ):
            first = other
    return first


def step_start(line: Timeline, position: int) -> int:
    """The position from which the subject may know of what the harness's own watch shows here."""
    earlier = reversed(range(position))
    return next((at for at in earlier if isinstance(line.entries[at], Stepped | Barrier)), -1)


def step_end(line: Timeline, position: int) -> int:
    """The position by which the harness has recorded what was stored before this one.

    Its own watch may show a change after the subject has acted on it, but it catches up before the
    next step or barrier.
    """
    later = range(min(position + 1, line.now), line.now)
    return next((at for at in later if isinstance(line.entries[at], Stepped | Barrier)), line.now)


def preempts(call: Call) -> bool:
    """Whether a call is part of carrying out a preemption."""
    if isinstance(call, StatusWrite):
        return call.marks_victim or bool(call.nominates)
    return isinstance(call, Removal)
