"""What passes between a component machine and an adapter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from conformance.history.entry import Entry
from reference_impl.objects import Node, Pod, Uid

Via = Literal["watch", "list", "relist", "resync"]
_ORIGINS = {
    "watch": "",
    "list": ", from the first list",
    "relist": ", from the relist",
    "resync": ", unchanged",
}


@dataclass(frozen=True)
class Informed(Entry):
    """An informer calls the cache's handler for a pod or a node.

    An update by `resync` repeats a version that the cache has seen, whatever set it off.
    """

    change: Literal["add", "update", "delete"]
    pod: Pod | None = None
    node: Node | None = None
    via: Via = "watch"
    kind: Literal["informed"] = "informed"

    @property
    def remark(self) -> str:
        told = self.pod or self.node
        assert told
        pod = self.pod
        state = f" ({pod.phase}, on {pod.node or 'no node'})" if pod else ""
        return f"informer: {self.change} {told.name}{state}{_ORIGINS[self.via]}"


@dataclass(frozen=True)
class Assumed(Entry):
    """The cache is asked to assume a pod on a node."""

    uid: Uid
    node: str
    kind: Literal["assumed"] = "assumed"


@dataclass(frozen=True)
class Acknowledged(Entry):
    """The bind of an assumed pod is known to have succeeded, so no forget will follow."""

    uid: Uid
    kind: Literal["acknowledged"] = "acknowledged"


@dataclass(frozen=True)
class Forgot(Entry):
    """The cache is asked to forget a pod.

    `leftover` names a pod that no step forgot: it was still assumed when the steps were over.
    """

    uid: Uid
    leftover: str | None = None
    kind: Literal["forgot"] = "forgot"

    @property
    def remark(self) -> str:
        return f"at the end, {self.leftover} is forgotten" if self.leftover else ""


@dataclass(frozen=True)
class Charges:
    """The pods that a cache has on one node, and its total of their requests."""

    pods: tuple[Uid, ...] = ()
    requested: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Modified:
    """An object that the cache was handed, and the first field of it that has changed since."""

    name: str
    field: str = ""


@dataclass(frozen=True)
class CacheSeen(Entry):
    """The cache's state after the call before."""

    nodes: Mapping[str, Charges]
    modified: tuple[Modified, ...] = ()
    kind: Literal["cache-seen"] = "cache-seen"


@dataclass(frozen=True)
class Asked(Entry):
    """After the last step, the machine asks the preemptor for room that a pod is still owed."""

    pod: str
    kind: Literal["asked"] = "asked"

    @property
    def remark(self) -> str:
        return f"at the end, room is asked for {self.pod}"


@dataclass(frozen=True)
class Returned(Entry):
    """An adapter's `preempt` or `shutdown` is over."""

    call: str
    error: str | None = None
    kind: Literal["returned"] = "returned"

    @property
    def remark(self) -> str:
        return f"it returns the error {self.error!r}" if self.error is not None else ""


@dataclass(frozen=True)
class Limited(Entry):
    """An evictor starts, with these limits and nothing counted. None is no limit."""

    per_node: int | None = None
    per_namespace: int | None = None
    total: int | None = None
    kind: Literal["limited"] = "limited"


@dataclass(frozen=True)
class EvictCalled(Entry):
    """An evictor is asked to evict a pod. No other call for a pod of this name is under way."""

    pod: Pod
    reason: str
    kind: Literal["evict-called"] = "evict-called"


@dataclass(frozen=True)
class EvictReturned(Entry):
    """An evictor's `evict` is over."""

    pod: str
    error: str | None = None
    kind: Literal["evict-returned"] = "evict-returned"

    @property
    def remark(self) -> str:
        outcome = "no error" if self.error is None else f"the error {self.error!r}"
        return f"evicting {self.pod} returns {outcome}"


@dataclass(frozen=True)
class ShutdownCalled(Entry):
    """An evictor is asked to shut down."""

    kind: Literal["shutdown-called"] = "shutdown-called"


@dataclass(frozen=True)
class ShutDown(Entry):
    """The evictor has stopped, or has had all the time that it is allowed for that."""

    kind: Literal["shut-down"] = "shut-down"


@dataclass(frozen=True)
class EvictorSeen(Entry):
    """The evictor's state while no eviction is under way."""

    releasing: tuple[Uid, ...] = ()
    per_node: Mapping[str, int] = field(default_factory=dict)
    per_namespace: Mapping[str, int] = field(default_factory=dict)
    total: int = 0
    kind: Literal["evictor-seen"] = "evictor-seen"


ComponentEntry = (
    Informed
    | Assumed
    | Acknowledged
    | Forgot
    | CacheSeen
    | Asked
    | Returned
    | Limited
    | EvictCalled
    | EvictReturned
    | ShutdownCalled
    | ShutDown
    | EvictorSeen
)
