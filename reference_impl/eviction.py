"""Evictions that run in the background. Each method returns what its caller must now do.

The rules:

1. A pod is releasing from when its eviction starts until it is gone. If the eviction fails or is
   abandoned, it is releasing no longer.
2. An eviction is announced only once it is answered, as what it was, with its reason unchanged.
3. A call in flight counts against the limits, since it may yet succeed. The counters show only
   the evictions that were acknowledged.
4. Shutdown cancels the calls in flight, and nothing starts after it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from reference_impl.objects import Pod, Uid


@dataclass(frozen=True)
class Limits:
    """How many pods may be evicted. None is no limit."""

    per_node: int | None = None
    per_namespace: int | None = None
    total: int | None = None

    def allow(self, pod: Pod, taken: Sequence[Pod]) -> bool:
        counts = (
            (self.per_node, sum(other.node == pod.node for other in taken)),
            (self.per_namespace, sum(other.namespace == pod.namespace for other in taken)),
            (self.total, len(taken)),
        )
        return all(limit is None or count < limit for limit, count in counts)


@dataclass(frozen=True)
class Start:
    """Make the call in the background, and pass its result to `BackgroundEvictor.answered`.

    `uid` is the call's precondition.
    """

    pod: Pod
    uid: Uid | None


@dataclass(frozen=True)
class Cancel:
    """Hang up on the pod's call."""

    pod: Pod


@dataclass(frozen=True)
class Announce:
    """Record an Event on the pod."""

    pod: Pod
    evicted: bool
    message: str


Effect = Start | Cancel | Announce
UNLIMITED = Limits()


class BackgroundEvictor:
    """Keeps track of evictions. Every counter is a count over `evicted`, the acknowledged ones."""

    def __init__(self, limits: Limits = UNLIMITED) -> None:
        self.limits = limits
        self.releasing: set[Uid] = set()
        self.evicted: list[Pod] = []
        self.stopped = False
        self._calls: dict[Uid, tuple[Pod, str]] = {}

    @property
    def in_flight(self) -> list[Pod]:
        return [pod for pod, _ in self._calls.values()]

    def evict(self, pod: Pod, reason: str) -> list[Effect]:
        """Nothing to do means that the eviction is refused."""
        if not self._admits(pod):
            return []
        self.releasing.add(pod.uid)
        self._calls[pod.uid] = (pod, reason)
        return [Start(pod, pod.uid)]

    def answered(self, uid: Uid, error: str | None = None) -> list[Effect]:
        """The pod's call is over. The answer to a cancelled call changes nothing."""
        if uid not in self._calls:
            return []
        pod, reason = self._calls.pop(uid)
        return self._succeeded(pod, reason) if error is None else self._failed(pod, reason, error)

    def gone(self, uid: Uid) -> None:
        """The watch shows that the pod no longer exists."""
        self.releasing.discard(uid)

    def shutdown(self) -> list[Effect]:
        self.stopped = True
        return [self._abandon(pod) for pod in self.in_flight]

    def _admits(self, pod: Pod) -> bool:
        under_way = pod.uid in self.releasing or pod.uid in self._calls
        return not self.stopped and not under_way and self.limits.allow(pod, self._taken())

    def _taken(self) -> list[Pod]:
        return self.evicted + self.in_flight

    def _succeeded(self, pod: Pod, reason: str) -> list[Effect]:
        self.evicted.append(pod)
        return [Announce(pod, True, reason)]

    def _failed(self, pod: Pod, reason: str, error: str) -> list[Effect]:
        self.releasing.discard(pod.uid)
        return [Announce(pod, False, f"{reason}: {error}")]

    def _abandon(self, pod: Pod) -> Effect:
        del self._calls[pod.uid]
        self.releasing.discard(pod.uid)
        return Cancel(pod)
