"""The calls that a scheduler has made, so that none is repeated while it stands or too soon."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from reference_impl.objects import Uid
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.writes import OutgoingRequest

FIRST_RETRY = 0.05
LONGEST_RETRY = 0.5


class Purpose(Enum):
    """What a call is for."""

    BIND = auto()
    PREBIND = auto()
    STATUS = auto()
    MARK = auto()
    REMOVAL = auto()
    EVENT = auto()


@dataclass(eq=False)
class Call:
    """A request for the sake of one pod, and how it has fared.

    `failures` counts those in a row, and `retry_at` is set while the next try has to wait.
    """

    purpose: Purpose
    uid: Uid
    request: OutgoingRequest
    then: Callable[[Reply], None] | None
    sent_at: float
    failures: int = 0
    failed: bool = False
    retry_at: float | None = None


class Outbox:
    """The latest call for each pod and purpose. `now` is set by its owner."""

    def __init__(self) -> None:
        self.now = 0.0
        self.in_flight: list[Call] = []
        self._unsent: list[Call] = []
        self._latest: dict[tuple[Purpose, Uid], Call] = {}

    def send(
        self,
        purpose: Purpose,
        uid: Uid,
        request: OutgoingRequest,
        then: Callable[[Reply], None] | None = None,
    ) -> None:
        last = self._latest.get((purpose, uid))
        call = Call(purpose, uid, request, then, self.now, last.failures if last else 0)
        if purpose is not Purpose.EVENT:
            self._latest[purpose, uid] = call
        self._unsent.append(call)
        self.in_flight.append(call)

    def send_once(self, purpose: Purpose, uid: Uid, request: OutgoingRequest) -> None:
        """Send a request, unless the very same is in flight, has succeeded, or has to wait."""
        last = self._latest.get((purpose, uid))
        if last is None or last.request != request or (last.failed and last.retry_at is None):
            self.send(purpose, uid, request)

    def backing_off(self, purpose: Purpose, uid: Uid) -> bool:
        last = self._latest.get((purpose, uid))
        return last is not None and last.retry_at is not None

    def take(self) -> list[Call]:
        unsent, self._unsent = self._unsent, []
        return unsent

    def answered(self, call: Call, reply: Reply) -> None:
        self.in_flight.remove(call)
        call.failed = not reply.ok
        call.failures = call.failures + 1 if call.failed else 0
        if call.failed:
            call.retry_at = self.now + self.delay(call, reply)
        if call.then:
            call.then(reply)

    def delay(self, call: Call, reply: Reply) -> float:
        """A 404 or a 409 says that our view is stale, which the watch will mend sooner."""
        if reply.status in (404, 409):
            return LONGEST_RETRY
        return min(FIRST_RETRY * 2.0 ** min(call.failures - 1, 10), LONGEST_RETRY)

    def expire(self) -> bool:
        """End the waits that are over, and say whether there was one."""
        due = [
            call
            for call in self._latest.values()
            if call.retry_at is not None and call.retry_at <= self.now
        ]
        for call in due:
            call.retry_at = None
        return bool(due)

    def retries(self) -> list[float]:
        return [call.retry_at for call in self._latest.values() if call.retry_at is not None]

    def drop(self, uid: Uid) -> None:
        """The pod is gone."""
        for purpose in Purpose:
            self._latest.pop((purpose, uid), None)
