"""Judge what it could have known: every view that the subject may have held when it decided.

A view is one state of each watch, from the last barrier before the decision until the call
arrived, each watch lagging on its own. The subject's own pending and accepted writes are laid over
it. A write that was answered with an error, or that may have been decided in either order with
this call, is there in some views and not in others. docs/judgement.md works through an example.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from conformance.history import History
from conformance.history.calls import Bind, Call, Removal, StatusWrite
from conformance.history.entries import Barrier, Relisted, Restarted
from conformance.history.timeline import WATCHES, Exchange, Timeline, timeline
from reference_impl.objects import Pod, Uid, World
from strategies.steps import Watch

_MOST_COMBINATIONS = 729


@dataclass(frozen=True)
class Window:
    """The states between which a decision was made. `opened` is when the earliest was current."""

    timeline: Timeline
    exchange: Exchange[Call]
    states: dict[Watch, range]
    opened: float
    born: int
    slack: float

    def versions(self, uid: Uid) -> list[Pod]:
        """Each form that a pod had in the window, the latest first."""
        found: list[Pod] = []
        for index in self.states["pods"]:
            for pod in self.timeline.states["pods"].objects[index].values():
                if pod.uid == uid and pod not in found:
                    found.append(pod)
        return found

    def views(self, actor: Uid, order_matters: bool = True) -> Iterator[World]:
        """The views, the latest first, without the binds of the pod that the decision was for."""
        for indexes in product(*(self.states[watch] for watch in WATCHES)):
            chosen = dict(zip(WATCHES, indexes, strict=True))
            world = self.timeline.world(chosen)
            options = self._own_writes(world, chosen["pods"], actor, order_matters)
            yield from variants(world, options)

    def _own_writes(
        self, world: World, index: int, actor: Uid, order_matters: bool
    ) -> list[list[Pod]]:
        line, this = self.timeline, self.exchange
        present = {pod.uid: pod for pod in world.pods}
        # The subject knows a pod that it has written about, even if this state is older.
        for uid, (position, pod) in line.births.items():
            if position > line.states["pods"].positions[index]:
                present.setdefault(uid, pod)
        options: dict[Uid, list[Pod]] = {}
        for other in line.every_exchange():
            call, recent = other.call, abs(other.at - this.at) <= self.slack
            if not isinstance(call, Bind | StatusWrite) or other.process != this.process:
                continue
            if other.position > this.position and not (recent and order_matters):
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
                if call.nominates is not None and order_matters and not over:
                    forms.append(replace(pod, nominated=call.nominates or None))
                continue
            # A cache may keep an assumed pod as it was when it was assumed.
            assumed = [pod.on(call.node), known.on(call.node)]
            stands = other.pending(this.position) or other.succeeded
            either_order = order_matters and recent and other.position > self.born
            certain = stands and other.position < this.position and not either_order
            options[pod.uid] = assumed if certain else [*assumed, *forms]
        for other in line.own(StatusWrite, this.position):
            # The subject keeps a nomination that it failed to write.
            nominee = present.get(line.uid_of(other) or "")
            if other.call.nominates and not other.applied and nominee and nominee.waiting:
                forms = options.setdefault(nominee.uid, [nominee])
                forms.append(replace(nominee, nominated=other.call.nominates))
        return list(options.values())


def variants(world: World, options: Sequence[Sequence[Pod]]) -> Iterator[World]:
    """The world with one form of each of some pods, in every combination."""
    distinct = [[pod for i, pod in enumerate(forms) if pod not in forms[:i]] for forms in options]
    for pods in islice(product(*distinct), _MOST_COMBINATIONS):
        yield world.with_pods(pods) if pods else world


def window(history: History, exchange: Exchange[Call], actor: Uid | None) -> Window | None:
    """The window of a call made for the sake of the pod `actor`.

    There is none across a relist, in which the subject may see any mixture of old and new.
    """
    line = timeline(history)
    began = _first_attempt(line, exchange, history.slack)
    born = line.births[actor][0] if actor in line.births else -1
    floor, opened = dict.fromkeys(WATCHES, 0), 0.0
    for position, entry in enumerate(line.entries[: began.position]):
        if isinstance(entry, Restarted):
            floor, opened = line.stored_versions(position), entry.at
        # A decision may precede a barrier and arrive after it, unless its pod came later still.
        elif isinstance(entry, Barrier) and (
            position < born or entry.at <= began.at - history.slack
        ):
            floor, opened = floor | dict(entry.versions), entry.at
    states = {}
    for watch, each in line.states.items():
        latest = max(each.before(exchange.position), line.told_index(watch, exchange.position))
        states[watch] = range(latest, min(each.up_to(floor[watch]), latest) - 1, -1)
    for _, relist in history.each(Relisted):
        each, span = line.states[relist.watch], states[relist.watch]
        if each.up_to(relist.since) < span[0] and each.up_to(relist.version) > span[-1]:
            return None
    return Window(line, exchange, states, opened - history.slack, born, history.slack)


def _first_attempt(line: Timeline, exchange: Exchange[Call], slack: float) -> Exchange[Call]:
    """A bind may be retried without a new decision, and victims are removed one after another."""
    call, first = exchange.call, exchange
    for other in reversed(line.every_exchange()):
        if other.position >= exchange.position or other.process != exchange.process:
            continue
        if isinstance(call, Bind):
            if other.call == call and line.uid_of(other) == line.uid_of(exchange):
                first = other
        elif preempts(other.call) and (other.answer is None or other.answer.at >= first.at - slack):
            first = other
    return first


def preempts(call: Call) -> bool:
    """Whether a call is part of carrying out a preemption."""
    if isinstance(call, StatusWrite):
        return call.marks_victim or bool(call.nominates)
    return isinstance(call, Removal)
