"""What an adapter implements. Each method is one call of the wire protocol, of the same name.

Objects are the API's own JSON. The harness makes a new instance for every example, and calls
`close()` on the one before if it has such a method.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

PROTOCOL = 1

Json = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """What a new instance is given. The limits are for an evictor, and None is no limit."""

    kubeconfig: str
    scheduler_name: str
    max_per_node: int | None = None
    max_per_namespace: int | None = None
    max_total: int | None = None


@dataclass(frozen=True)
class NodeState:
    """The UIDs of the pods charged to a node, and the cache's own total of their requests.

    cpu is in millicores, and everything else in whole units.
    """

    pods: Sequence[str] = ()
    requested: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class EvictorState:
    """The UIDs of the pods that an evictor believes to be on their way out, and its counters."""

    releasing: Sequence[str] = ()
    per_node: Mapping[str, int] = field(default_factory=dict)
    per_namespace: Mapping[str, int] = field(default_factory=dict)
    total: int = 0


class Cache(Protocol):
    """A scheduler's cache behind its informers' handlers. Calls come one at a time.

    The informers are unfiltered: they show unassigned, foreign and finished pods too. Any method
    but `state` may raise, since only the state is judged.
    """

    def add_pod(self, pod: Json, initial: bool, /) -> None:
        """`initial` says that the pod is of the first list after a start."""

    def update_pod(self, old: Json, new: Json, /) -> None:
        """In a resync, `old is new`. After a relist, they may be two pods of one name."""

    def delete_pod(self, pod: Json, missed: bool, /) -> None:
        """`missed` says that a relist found the pod gone, so that `pod` may be out of date."""

    def add_node(self, node: Json, initial: bool, /) -> None: ...

    def update_node(self, old: Json, new: Json, /) -> None: ...

    def delete_node(self, node: Json, missed: bool, /) -> None: ...

    def assume(self, pod: Json, node: str, /) -> None:
        """The scheduler has chosen a node for the pod, and is about to bind it."""

    def forget(self, pod: Json, node: str, /) -> None:
        """The bind failed. The arguments are those of the `assume` that this takes back."""

    def state(self) -> Mapping[str, NodeState]:
        """Every node that the cache believes to exist, by name."""


class Preemptor(Protocol):
    """Makes room for a pod, with real writes through `Setup.kubeconfig`."""

    def preempt(self, pod: Json, objects: Sequence[Json], /) -> None:
        """Make one attempt for a pod that fits nowhere, and return when its writes are over.

        `objects` is the whole cluster: every Node, Pod, PodDisruptionBudget and Namespace.
        """


class Evictor(Protocol):
    """Removes pods, with real writes through `Setup.kubeconfig`."""

    def evict(self, pod: Json, reason: str, /) -> None:
        """Return when the eviction and its Events are over; raise if it failed or was refused.

        Several calls may be under way at once, each in a thread of its own.
        """

    def shutdown(self) -> None:
        """Stop for good. Calls of `evict` may be under way, and more may follow."""

    def state(self) -> EvictorState:
        """Called only while no `evict` is under way."""
