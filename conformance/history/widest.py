"""The widest views: all that a subject may have held, as far as the order of events can tell.

No clock is read here. A call that is wrong in each of these views is proven wrong. They are wider
than those of `views` in every way, and docs/judgement.md gives the reason for each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from conformance.history import History
from conformance.history.calls import Bind, Call
from conformance.history.entries import Barrier, Restarted
from conformance.history.timeline import WATCHES, Exchange, Timeline, timeline
from conformance.history.views import (
    CLAIM_WATCHES,
    MOST_COMBINATIONS,
    UndecidedError,
    distinct,
    eldest_member,
    handover,
    step_end,
)
from reference_impl.objects import Node, Pod, Uid, World
from strategies.features import Feature
from strategies.steps import OWN, Watch


@dataclass(frozen=True)
class WidestWindow:
    """The states that order cannot exclude for a call about the pod of one name.

    `meant` are the pods that the call can have been about, and `born` is when the first was
    created. Unless it is `anchored` by a barrier or a restart, the subject may even hold pods of
    the example before, which the history does not have.
    """

    line: Timeline
    exchange: Exchange[Call]
    meant: tuple[Uid, ...]
    born: int
    states: dict[Watch, range]
    anchored: bool

    def forms(self, watch: Watch) -> dict[str, list[Any]]:
        """What each object was in each state, or None. Pods go by UID, and all else by name."""
        states = [
            {each.uid if watch == "pods" else name: each for name, each in objects.items()}
            for objects in (self.line.states[watch].objects[at] for at in self.states[watch])
        ]
        keys = dict.fromkeys(key for state in states for key in state)
        return {key: [state.get(key) for state in states] for key in keys}

    def versions(self) -> list[Pod]:
        """Each form of each pod that the call can have been about."""
        forms = self.forms("pods")
        return distinct([pod for uid in self.meant for pod in forms.get(uid, ()) if pod])

    def views(self) -> Iterator[World]:
        """Every mixture of the forms of all objects but the call's own pod."""
        nodes = self.forms("nodes")
        earlier = [bind for bind in self._standing_binds() if bind.position < self.born]
        return self._mixtures([*nodes.values(), *self._placements(earlier, list(nodes))])

    def views_of_room(self, node: str) -> Iterator[World]:
        """The views of one node alone, without each pod that the subject need not count there.

        Room adds up the same in any order, so a bind counts whenever it was decided.
        """
        pods = [
            forms
            for forms in self._placements(self._standing_binds(), [])
            if all(pod and pod.node == node for pod in forms)
        ]
        return self._mixtures([self.forms("nodes").get(node, [None]), *pods])

    def _mixtures(self, options: Sequence[Sequence[Node | Pod | None]]) -> Iterator[World]:
        apart = ("pods", "nodes", *CLAIM_WATCHES)
        further = (self.forms(watch) for watch in WATCHES if watch not in apart)
        choices = [distinct(each) for each in (*options, *(f for k in further for f in k.values()))]
        if prod(map(len, choices)) > MOST_COMBINATIONS:
            raise UndecidedError("too many views")
        fixed = self.line.world(dict.fromkeys(WATCHES, 0)).others
        for chosen in product(*choices):
            yield World.of((*fixed, *filter(None, chosen)))

    def _placements(
        self, certain: list[Exchange[Bind]], nodes: list[str]
    ) -> Iterator[list[Pod | None]]:
        """Where the subject may count each other pod. None is nowhere.

        A bind can be any time on its way, so a pod of its own that has none of the `certain` ones
        may be assumed on any of `nodes`.
        """
        homes = {self.line.uid_of(bind): bind.call.node for bind in certain}
        for uid, forms in self.forms("pods").items():
            if uid in self.meant:
                continue
            places: list[Pod | None] = [pod for pod in forms if pod and pod.charged]
            unbound = any(pod is None or pod.node is None for pod in forms)
            leaves = forms[-1] is None or any(
                pod and not pod.charged and (pod.finished or pod.terminating) for pod in forms
            )
            if leaves or (unbound and uid not in homes):
                places.append(None)
            if unbound:
                # A cache may keep an assumed pod as it was when it was assumed.
                life = self.line.life(uid, self.states["pods"][-1])
                pending = [pod for pod in life if pod.node is None and pod.scheduler == OWN]
                targets = [homes[uid]] if uid in homes else nodes
                places += [pod.on(node) for pod in pending for node in targets]
            yield [pod and _without_status(pod) for pod in places or [None]]

    def _standing_binds(self) -> list[Exchange[Bind]]:
        """The earlier binds that the process which made this call has to count."""
        line, this = self.line, self.exchange
        nodes = self.forms("nodes")
        return [
            bind
            for bind in line.own(Bind, this.position, this.sender)
            if len(_meant(line, bind)) == 1
            # The harness learns late that a client has hung up, and has given up its bind.
            if bind.succeeded
            or (bind.pending(this.position) and bind.answer and bind.answer.status)
            # An assumption may go with its node.
            if not _was_deleted(nodes.get(bind.call.node, []))
        ]


def widest_window(history: History, exchange: Exchange[Call]) -> WidestWindow:
    """The widest window of a call. A barrier moves it for pods alone: only they get an answer."""
    line = timeline(history)
    meant = _meant(line, exchange)
    born = min((line.births[uid][0] for uid in meant), default=-1)
    born = min([born, *(at for uid in meant if (at := eldest_member(line, uid)) is not None)])
    decided = handover(line, exchange) or exchange
    # Without a sentinel pod to report on, a barrier is a quiet period.
    answered = Feature.REPORTS_UNSCHEDULABLE in history.features
    fresh = Feature.FRESH_TAKEOVER in history.features
    floor, anchored = dict.fromkeys(WATCHES, 0), False
    for position, entry in enumerate(line.entries[: decided.position]):
        if isinstance(entry, Restarted) and (fresh or not entry.takeover):
            floor, anchored = line.stored_versions(position), True
        elif (
            isinstance(entry, Barrier)
            and answered
            and position < born
            and entry.process == decided.sender
            and "pods" in entry.versions
        ):
            floor, anchored = floor | {"pods": entry.versions["pods"]}, True
    end, states = step_end(line, exchange.position), {}
    for watch, each in line.states.items():
        latest = line.latest_index(watch, end, exchange.sender)
        states[watch] = range(min(each.up_to(floor[watch]), latest), latest + 1)
    return WidestWindow(line, exchange, meant, born, states, anchored)


def _meant(line: Timeline, exchange: Exchange[Call]) -> tuple[Uid, ...]:
    """Without a UID, a call may be about any pod that has had its name."""
    call, end = exchange.call, step_end(line, exchange.position)
    return tuple(
        uid
        for uid, (position, pod) in line.births.items()
        if pod.name == call.pod and position < end and getattr(call, "uid", None) in (None, uid)
    )


def _was_deleted(forms: list[Node | None]) -> bool:
    lives = distinct([form and form.uid for form in forms])
    return bool(forms) and (forms[-1] is None or len([uid for uid in lives if uid]) > 1)


def _without_status(pod: Pod) -> Pod:
    """Forms that differ only in what no constraint reads are one form."""
    return replace(pod, nominated=None, conditions={}, other_status={})
