"""Where a correct cache may have each pod, after each call that it gets.

Correct caches differ, so each pod has a set of allowed places, in which None is no node:

1. A second assume may be refused or may move the pod.
2. An assumption may end when the bind is seen or only when the pod runs. Between the two, a forget
   may release the pod until its next version comes.
3. A forget may read the pod afresh, and so run ahead of the informer.
4. An assumed pod that goes, or whose node goes, may be released at once or by its forget. If its
   bind was acknowledged, no forget is coming.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, singledispatchmethod
from typing import Literal

from conformance.history import History
from conformance.history.component import Acknowledged, Assumed, CacheSeen, Forgot, Informed
from conformance.history.entries import Entry, Restarted, Stored
from reference_impl.objects import Node, Pod, Uid

PodStage = Literal["waiting", "assumed", "forgotten", "bound", "finished", "deleted", "replaced"]
NOWHERE: frozenset[str | None] = frozenset({None})


@dataclass(frozen=True)
class Expected:
    """Where a correct cache may have one pod.

    `still_assumed` says that a cache may still call a bound pod assumed.
    `orphaned` says that the node of its latest assumption has been deleted since.
    """

    pod: Pod
    stage: PodStage = "waiting"
    allowed: frozenset[str | None] = NOWHERE
    still_assumed: bool = False
    acknowledged: bool = False
    orphaned: bool = False

    @property
    def ended(self) -> bool:
        return self.stage in ("finished", "deleted", "replaced")


@dataclass(frozen=True)
class Snapshot:
    """A cache's state after one call, beside what is expected of it.

    `nodes` are those that the informer shows, and `current` says that it has nothing to deliver.
    """

    position: int
    call: Informed | Assumed | Forgot | Restarted
    seen: CacheSeen
    pods: Mapping[Uid, Expected]
    nodes: frozenset[str]
    current: bool

    @property
    def after(self) -> str:
        """The call, as a part of a cause."""
        if isinstance(self.call, Informed):
            return f"{'pod' if self.call.pod else 'node'}-{self.call.change}"
        return {Assumed: "assume", Forgot: "forget", Restarted: "restart"}[type(self.call)]

    @property
    def shown(self) -> list[str]:
        return [name for name in self.seen.nodes if name in self.nodes]

    def places(self, uid: Uid) -> list[str]:
        """One node for each charge."""
        return [name for name in self.shown for each in self.seen.nodes[name].pods if each == uid]

    def missing(self, expected: Expected) -> bool:
        must_show = all(place in self.shown for place in expected.allowed)
        return must_show and not self.places(expected.pod.uid)

    def misplaced(self, expected: Expected) -> list[str]:
        return [place for place in self.places(expected.pod.uid) if place not in expected.allowed]


class _Replay:
    def __init__(self) -> None:
        self.pods: dict[Uid, Expected] = {}
        self.nodes: dict[str, Node] = {}
        self.call: Informed | Assumed | Forgot | Restarted = Restarted()
        self._told: dict[tuple[str, str], Pod] = {}
        self._true_pods: dict[tuple[str, str], Pod] = {}
        self._true_nodes: dict[str, Node] = {}

    @property
    def current(self) -> bool:
        return self._told == self._true_pods and self.nodes == self._true_nodes

    @singledispatchmethod
    def apply(self, entry: Entry) -> None:
        """Most entries say nothing about the cache."""

    @apply.register
    def _stored(self, entry: Stored) -> None:
        if entry.pod:
            self._true_pods[_key(entry.pod)] = entry.pod
            if entry.deleted:
                del self._true_pods[_key(entry.pod)]
        if entry.node:
            self._true_nodes[entry.node.name] = entry.node
            if entry.deleted:
                del self._true_nodes[entry.node.name]

    @apply.register
    def _restarted(self, entry: Restarted) -> None:
        self.pods, self.nodes, self._told, self.call = {}, {}, {}, entry

    @apply.register
    def _informed(self, entry: Informed) -> None:
        self.call = entry
        if entry.via == "resync":
            return
        if entry.node:
            self._node(entry.node, entry.change == "delete")
        elif entry.pod and entry.change == "delete":
            self._end(self._told.pop(_key(entry.pod)), "deleted")
        elif entry.pod:
            self._pod(entry.pod)

    @apply.register
    def _assumed(self, entry: Assumed) -> None:
        self.call, was = entry, self.pods[entry.uid]
        kept = was.allowed if was.stage == "assumed" else was.allowed - NOWHERE
        orphaned = was.orphaned and was.stage == "assumed"
        self._set(
            was, stage="assumed", allowed=kept | {entry.node}, still_assumed=True, orphaned=orphaned
        )

    @apply.register
    def _acknowledged(self, entry: Acknowledged) -> None:
        self._set(self.pods[entry.uid], acknowledged=True)

    @apply.register
    def _forgot(self, entry: Forgot) -> None:
        self.call, was = entry, self.pods[entry.uid]
        true = self._true_pods.get(_key(was.pod))
        fresh = true.node if true and true.uid == entry.uid and true.charged else None
        if was.stage == "bound":
            self._set(was, allowed=was.allowed | {None if was.still_assumed else fresh})
        elif was.ended:
            self._set(was, allowed=NOWHERE)
        else:
            self._set(was, stage="forgotten", allowed=NOWHERE | {fresh}, still_assumed=False)

    def _node(self, node: Node, deleted: bool) -> None:
        old = self.nodes.pop(node.name, node)
        if not deleted:
            self.nodes[node.name] = node
        if deleted or old.uid != node.uid:
            for each in list(self.pods.values()):
                if each.stage == "assumed" and node.name in each.allowed:
                    self._set(each, allowed=each.allowed | NOWHERE, orphaned=True)

    def _pod(self, pod: Pod) -> None:
        namesake = self._told.get(_key(pod), pod)
        if namesake.uid != pod.uid:
            self._end(namesake, "replaced")
        self._told[_key(pod)] = pod
        was = self.pods[pod.uid] = replace(self.pods.get(pod.uid, Expected(pod)), pod=pod)
        if pod.finished:
            self._end(pod, "finished")
        elif pod.node:
            still_assumed = was.still_assumed and pod.phase != "Running"
            self._set(
                was, stage="bound", allowed=frozenset({pod.node}), still_assumed=still_assumed
            )
        elif pod.terminating:
            self._set(was, allowed=was.allowed | NOWHERE)

    def _end(self, pod: Pod, stage: PodStage) -> None:
        was = self.pods[pod.uid]
        awaits_forget = (
            was.stage in ("assumed", "forgotten") or was.ended
        ) and not was.acknowledged
        allowed = was.allowed | NOWHERE if awaits_forget else NOWHERE
        self._set(was, stage=was.stage if was.ended else stage, allowed=allowed)

    def _set(self, was: Expected, **changes: object) -> None:
        self.pods[was.pod.uid] = replace(was, **changes)  # type: ignore[arg-type]


def _key(pod: Pod) -> tuple[str, str]:
    return pod.namespace, pod.name


def snapshots(history: History) -> list[Snapshot]:
    """One for each time that the cache's state was read."""
    return _snapshots(history, len(history.entries))


@lru_cache(maxsize=1)
def _snapshots(history: History, length: int) -> list[Snapshot]:
    replay, found = _Replay(), []
    for position, entry in enumerate(history.entries[:length]):
        replay.apply(entry)
        if isinstance(entry, CacheSeen):
            pods, nodes = dict(replay.pods), frozenset(replay.nodes)
            found.append(Snapshot(position, replay.call, entry, pods, nodes, replay.current))
    return found
