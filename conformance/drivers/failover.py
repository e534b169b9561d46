"""Starts a standby beside a scheduler, and has it take over."""

import time

from conformance.drivers.waits import Waiter
from conformance.errors import HarnessError
from conformance.history.entries import Restarted
from conformance.lane.lane import Lane
from conformance.proxy.leases import Leadership
from conformance.targets.subject import Subject
from strategies.steps import StopLeader


class Failover:
    """The two instances of one example. `ready` says that there is a standby that can take over."""

    def __init__(self, lane: Lane, subject: Subject, waiter: Waiter) -> None:
        self.ready = False
        self._lane = lane
        self._subject = subject
        self._waiter = waiter

    @property
    def _leadership(self) -> Leadership:
        return self._lane.proxy.leases.leadership

    def reset(self, with_standby: bool) -> None:
        """No instance is running. The next may lose its Lease even before it has a standby."""
        self._lane.proxy.leases.leadership = Leadership()
        self.ready, self._waiter.elected = False, with_standby

    def start_standby(self) -> None:
        """A leader that has taken no Lease gets none, since both would be right to act."""
        if self._leadership.renewed is None:
            return
        self._subject.start_standby()
        self._waiter.until(
            lambda: self._leadership.looked or not self._subject.standby_runs,
            self._waiter.timing.start,
        )
        self.ready = self._leadership.looked and self._subject.standby_runs

    def stop_leader(self, step: StopLeader) -> None:
        lane, waiter, kill = self._lane, self._waiter, step.by == "kill"
        self.ready = False
        watched = [tap for tap in lane.proxy.taps.values() if tap.streams]
        if not kill:
            self._leadership.contested, self._leadership.failing = False, True
            if not lane.wait(lambda: self._leadership.contested, waiter.timing.start):
                return waiter.die(None, "the standby did not try to take a Lease that had run out")
        # The standby has its own watches to digest, and answers no barrier.
        time.sleep(waiter.timing.slack)
        self._subject.promote(kill)
        if kill or not self._subject.standby_runs:
            lane.wait(lambda: not lane.proxy.held(), 5)
        lane.drain()
        lane.on_proxy(lambda: lane.record(Restarted(True, lane.proxy.promote(kill))))
        if not waiter.until(lambda: self._leadership.renewed, waiter.timing.start):
            return waiter.die(None, "the standby did not take the Lease")
        if not waiter.until(lambda: all(tap.streams for tap in watched), waiter.timing.start):
            if not waiter.over:
                raise HarnessError("the new leader did not open its watches in time")
        elif not waiter.over:
            waiter.barrier(waiter.timing.start)
        return None
