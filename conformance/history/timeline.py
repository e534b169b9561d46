"""A history, indexed: every state of each watch, what the subject was told, and its calls."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from conformance.history import Ceiling, History
from conformance.history.calls import Call, OtherWrite, Undecoded
from conformance.history.entries import (
    Answered,
    AnyEntry,
    Arrived,
    Barrier,
    Delivered,
    Relisted,
    Restarted,
    Stored,
)
from conformance.history.entry import MAIN_PROCESS
from reference_impl.constraints.spread import with_labels_lacked
from reference_impl.objects import Pod, Uid, World
from reference_impl.objects.kinds import KINDS
from strategies.steps import INITIAL, Watch

WATCHES: tuple[Watch, ...] = tuple(kind.name for kind in KINDS)
NEVER = sys.maxsize
C = TypeVar("C", bound=Call, covariant=True)


@dataclass
class Exchange(Generic[C]):
    """A call and its answer, at their positions.

    `sender` is the name of the process that made it, and `process` is that process's number, as
    `Timeline.process` gives it: two calls are from one process only if their numbers are equal.
    """

    position: int
    at: float
    call: C
    held: bool
    process: int
    answer: Answered | None = None
    answered: int = NEVER
    sender: str = MAIN_PROCESS

    @property
    def succeeded(self) -> bool:
        """Whether the subject was told so."""
        return self.answer is not None and 200 <= self.answer.status < 300

    @property
    def failed(self) -> bool:
        return self.answer is not None and not self.succeeded

    @property
    def applied(self) -> bool:
        return self.answer is not None and self.answer.applied

    def pending(self, position: int) -> bool:
        return self.position < position <= self.answered


@dataclass
class States:
    """The objects of one watch, by name, after each stored version."""

    positions: list[int] = field(default_factory=lambda: [-1])
    versions: list[int] = field(default_factory=lambda: [0])
    objects: list[Mapping[str, Any]] = field(default_factory=lambda: [{}])

    def add(self, position: int, stored: Stored) -> None:
        objects = {**self.objects[-1], stored.object.name: stored.object}
        if stored.deleted:
            del objects[stored.object.name]
        self.positions.append(position)
        self.versions.append(stored.version)
        self.objects.append(objects)

    def before(self, position: int) -> int:
        return bisect_left(self.positions, position) - 1

    def up_to(self, version: int) -> int:
        return bisect_right(self.versions, version) - 1


class Timeline:
    """The index of a history. It answers for a position as of just before the entry there."""

    def __init__(self, ceiling: Ceiling | None = None) -> None:
        self.ceiling = ceiling
        self.entries: list[AnyEntry] = []
        self.states = {
            kind.name: States(objects=[{each.name: each for each in INITIAL.each(kind.type)}])
            for kind in KINDS
        }
        self.births: dict[Uid, tuple[int, Pod]] = {}
        self._exchanges: dict[int, Exchange[Call]] = {}
        self._told = {(MAIN_PROCESS, watch): [(-1, 0)] for watch in WATCHES}
        self._sides: dict[tuple[str, int], int] = {}
        self._restarts: list[int] = []

    def extend(self, entries: list[AnyEntry]) -> None:
        for entry in entries:
            position = len(self.entries)
            self.entries.append(entry)
            match entry:
                case Stored():
                    self._store(position, entry)
                case Arrived():
                    process = self.process(position, entry.process)
                    self._exchanges[entry.id] = Exchange(
                        position, entry.at, entry.call, entry.held, process, sender=entry.process
                    )
                case Answered() if entry.id in self._exchanges:
                    self._exchanges[entry.id].answer = entry
                    self._exchanges[entry.id].answered = position
                case Delivered() | Relisted():
                    self._tell(position, entry.process, {entry.watch: entry.version})
                case Barrier():
                    self._tell(position, entry.process, entry.versions)
                case Restarted():
                    self._restarts.append(position)
                    stored = self.stored_versions(position)
                    for name, watch in self._told:
                        self._tell(position, name, {watch: stored[watch]})

    def _store(self, position: int, stored: Stored) -> None:
        if pod := stored.pod:
            _, born = self.births.setdefault(pod.uid, (position, pod))
            if pod.spec.spread:
                stored = replace(stored, pod=with_labels_lacked(pod, born))
        self.states[stored.watch].add(position, stored)

    def _tell(self, position: int, name: str, versions: Mapping[Watch, int]) -> None:
        for watch, version in versions.items():
            told = self._told.setdefault((name, watch), [(-1, 0)])
            if version > told[-1][1]:
                told.append((position, version))

    @property
    def now(self) -> int:
        return len(self.entries)

    def process(self, position: int, name: str = MAIN_PROCESS) -> int:
        """The number of the process that has this name at this position.

        A restart replaces every process. The main one's number counts the restarts so far, and
        side processes are numbered below zero.
        """
        restarts = bisect_left(self._restarts, position)
        if name == MAIN_PROCESS:
            return restarts
        return self._sides.setdefault((name, restarts), -1 - len(self._sides))

    def exchanges(self, kind: type[C]) -> list[Exchange[C]]:
        found: list[Exchange[Any]] = list(self._exchanges.values())
        return [each for each in found if isinstance(each.call, kind)]

    def every_exchange(self) -> list[Exchange[Call]]:
        return list(self._exchanges.values())

    def own(self, kind: type[C], position: int, name: str | None = None) -> Iterator[Exchange[C]]:
        """The calls so far of the process that has this name at this position.

        Without a name they are those of all that run there: a binder acts for its scheduler.
        """
        for each in self.exchanges(kind):
            running = each.process == self.process(position, each.sender)
            if running and each.position < position and name in (None, each.sender):
                yield each

    def stored_versions(self, position: int) -> dict[Watch, int]:
        return {watch: each.versions[each.before(position)] for watch, each in self.states.items()}

    def told_index(self, watch: Watch, position: int, name: str = MAIN_PROCESS) -> int:
        """The last state passed on to a process. One without this watch goes by the main one's."""
        told = self._told.get((name, watch)) or self._told[MAIN_PROCESS, watch]
        return self.states[watch].up_to(told[bisect_left(told, (position, 0)) - 1][1])

    def latest_index(self, watch: Watch, position: int, name: str = MAIN_PROCESS) -> int:
        """The last state that a process may know. Its watch may be ahead of the harness's own."""
        return max(self.states[watch].before(position), self.told_index(watch, position, name))

    def world(self, indexes: Mapping[Watch, int]) -> World:
        found = {watch: self.states[watch].objects[indexes[watch]].values() for watch in WATCHES}
        nodes, pods = tuple(found.pop("nodes")), tuple(found.pop("pods"))
        return World(nodes, pods, tuple(chain(*found.values())))

    def truth(self, position: int) -> World:
        return self.world({watch: each.before(position) for watch, each in self.states.items()})

    def told(self, position: int, name: str = MAIN_PROCESS) -> World:
        """The world as far as each watch had been passed on to a process."""
        return self.world({watch: self.told_index(watch, position, name) for watch in WATCHES})

    def pod_of(self, exchange: Exchange[Call]) -> Pod | None:
        """The pod that a call was meant for, as its sender had last been told of it.

        That is the pod with the call's UID, or else the latest that it knew under that name.
        """
        call = exchange.call
        if isinstance(call, OtherWrite | Undecoded):
            return None
        states = self.states["pods"].objects
        told = self.told_index("pods", exchange.position, exchange.sender)
        for objects in (*reversed(states[: told + 1]), *states[told + 1 :]):
            pod: Pod | None = objects.get(call.pod)
            if pod and call.uid in (None, pod.uid):
                return pod
        return None

    def uid_of(self, exchange: Exchange[Call]) -> Uid | None:
        pod = self.pod_of(exchange)
        return pod.uid if pod else None

    def life(self, uid: Uid, state: int) -> list[Pod]:
        """A pod as it was in each state of pods up to the one with this index."""
        name = self.births[uid][1].name
        named = (pods.get(name) for pods in self.states["pods"].objects[: state + 1])
        return [pod for pod in named if pod and pod.uid == uid]

    def members(self, gang: str, position: int) -> dict[Uid, int]:
        """Where each pod was born that has belonged to the gang which has this name there."""
        gangs = self.states["gangs"]
        lives = zip(gangs.positions[1:], gangs.objects[1:], gangs.objects, strict=False)
        starts = [at for at, now, old in lives if gang in now and gang not in old and at < position]
        return {
            uid: at
            for uid, (at, pod) in self.births.items()
            if pod.spec.gang == gang and max(starts, default=-1) < at < position
        }


_TIMELINES: WeakKeyDictionary[History, Timeline] = WeakKeyDictionary()


def timeline(history: History) -> Timeline:
    """The history's index, brought up to date. A history only ever grows."""
    index = _TIMELINES.get(history) or _TIMELINES.setdefault(history, Timeline(history.ceiling))
    index.extend(history.entries[index.now :])
    return index
