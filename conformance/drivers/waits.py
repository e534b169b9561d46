"""Waiting for a scheduler: until it has digested what it was told, and until it has acted on it."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from conformance.drivers.driver import Setting
from conformance.errors import HarnessError
from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Arrived, Barrier, Died, Lingered, Stored, Waited
from conformance.history.timeline import timeline
from conformance.invariants.catalogue import judge
from conformance.invariants.client_behaviour import actions
from conformance.invariants.models.deadlines import expired_waits
from conformance.invariants.models.obligations import obligations
from conformance.invariants.models.outlook import Obligation
from conformance.invariants.models.queue_obligations import POD_RECLAIMS
from conformance.targets.subject import Subject
from reference_impl.objects import Container, Pod, PodSpec
from reference_impl.objects.kinds import KINDS, kind_named
from strategies.features import Feature
from strategies.steps import OWN, Watch

# It fits nowhere, and is taken last. Unlike a probe or a change to a node, it wakes no parked pod.
SENTINEL = PodSpec((Container({"cpu": "1000000"}),), priority=-1000, may_preempt=False)


class Waiter:
    """Waits until the subject has seen each step, and has made the binds that it owes.

    `over` is set once the subject has died or let a deadline pass, or the example is `cut_short`.
    While it is `elected`, it is right to exit if it cannot renew its Lease.
    """

    def __init__(self, setting: Setting, subject: Subject) -> None:
        self._setting = setting
        self._lane = setting.lane
        self._subject = subject
        self._declared = setting.target.features
        self._sentinels = count()
        self.elected = False
        self.begin(1.0)

    def begin(self, patience: float) -> None:
        timing = self._setting.target.timing
        # Less patience shortens the deadline alone: a barrier must stay sound.
        self.timing = timing.model_copy(update={"multiplier": max(patience, 1)}).multiplied()
        self._patience = patience
        self.over = self.died = self.cut_short = False
        self._known: tuple[int, list[Obligation]] = (-1, [])

    @property
    def deadline(self) -> float:
        timing, owed = self._setting.target.timing, self._known[1]
        slow = any(each.rule is POD_RECLAIMS for each in owed)
        return max(timing.deadline, timing.reclaim * slow) * self._patience

    def until(self, condition: Callable[[], object], timeout: float) -> bool:
        """Wait, unless the subject exits."""
        self._lane.wait(lambda: condition() or self._subject.exit_code() is not None, timeout)
        if (code := self._subject.exit_code()) is not None:
            self.die(code)
        return not self.died and bool(condition())

    @property
    def obstructed(self) -> bool:
        """Whether a held write may be keeping the subject from all else."""
        patient = Feature.WORKS_WHILE_HELD in self._declared
        return any(held.call.write != "bind" or not patient for held in self._lane.proxy.held())

    @property
    def faulty(self) -> bool:
        return self.obstructed or any(tap.delayed for tap in self._lane.proxy.taps.values())

    def barrier(self, timeout: float | None = None) -> bool:
        """Wait until the subject has digested each watch that flows; False if it cannot now."""
        lane, started = self._lane, time.monotonic()
        versions: dict[Watch, int] = {}
        for kind in KINDS:
            versions |= self._delivered(kind.name, self.deadline) if kind.type is not Pod else {}
        # The sentinel's companion may be of the kind that stands for gangs.
        needed = ("pods", "gangs") if self._setting.target.pods.companions else ("pods",)
        if self.obstructed or any(lane.proxy.taps[watch].delayed for watch in needed):
            self._silence(4 * self.timing.digest)
            return False
        if Feature.REPORTS_UNSCHEDULABLE in self._declared:
            version = self._sentinel(timeout or self.timing.barrier)
            if version is None:
                return False
            versions["pods"] = version
            time.sleep(max(0, started + self.timing.digest - time.monotonic()))
        else:
            # A watch that selects by field is not sent every event.
            self._delivered("pods", self.timing.quiet)
            versions["pods"] = lane.proxy.taps["pods"].delivered
            self._silence(self.timing.quiet)
        lane.drain()
        if not self.over:
            lane.record(Barrier(versions))
        return not self.over

    def obligations(self) -> list[Obligation]:
        line = timeline(self._lane.history)
        if self._known[0] != line.now:
            self._known = line.now, obligations(line, line.now, self._setting.features)
        return self._known[1]

    def settle(self) -> None:
        """Wait for what the subject owes. Each thing that it does starts the deadline afresh."""
        began = time.monotonic()
        while not self.over and not self.faulty and self.obligations():
            if time.monotonic() - began > 4 * self.deadline:
                return  # It is busy, to no end; whether it ever rests is judged last.
            if not self._progresses(self.deadline / 4):
                self._await_deadline()
        if not self.over:
            self._lane.drain()

    def await_nomination(self, since: int) -> None:
        """After a removal for which no pod is nominated, give it its time and then a barrier."""
        if Feature.NOMINATION not in self._setting.features or self.over or self.faulty:
            return

        def nominated() -> bool:
            """A write that has only arrived could still be overtaken by the next step."""
            stored = self._lane.history.entries[since:]
            pods = [each.pod for each in stored if isinstance(each, Stored) and each.pod]
            return any(pod.nominated for pod in (*pods, *self._lane.watcher.world().pods))

        entries = self._lane.history.entries[since:]
        removed = any(isinstance(e, Arrived) and isinstance(e.call, Removal) for e in entries)
        if removed and not self.until(nominated, self.timing.slack):
            self.barrier()

    def await_quiescence(self) -> None:
        """Give a subject whose binds or removals were refused the time to show that it stops."""
        line = timeline(self._lane.history)
        futile = [
            each.call
            for each in actions(line)
            if each.failed and each.answer and each.answer.outcome == "pass"
        ]
        calls = [each.call for each in actions(line)]
        if not futile and all(calls.count(call) < 4 for call in calls):
            return
        repeated = any(futile.count(call) > 1 or calls.count(call) > 3 for call in calls)
        began = time.monotonic()
        self._silence(self.deadline / 3 if repeated else self.timing.quiet, most=self.deadline)
        if not self.over:
            self._lane.record(Lingered(time.monotonic() - began))

    def reported(self, pod: str, since: int) -> bool:
        """Wait a little for the subject to call a new pod unschedulable, which is as good as a
        barrier if nothing else has changed.
        """

        def arrived() -> bool:
            return any(
                isinstance(entry, Arrived)
                and isinstance(entry.call, StatusWrite | Bind)
                and entry.call.pod == pod
                for entry in self._lane.history.entries[since:]
            )

        able = Feature.REPORTS_UNSCHEDULABLE in self._declared and not self.faulty
        found = able and self.until(arrived, self.timing.slack)
        self._lane.drain()
        return found

    def _progresses(self, timeout: float) -> bool:
        owed, made = self.obligations(), self._actions()
        if not owed:
            # It was met since the caller looked, so no later change would end the wait.
            return True
        moved = self.until(
            lambda: self.faulty or self.obligations() != owed or self._actions() > made, timeout
        )
        return moved or self.over

    def _actions(self) -> int:
        return sum(
            isinstance(entry, Arrived) and isinstance(entry.call, Bind | Removal)
            for entry in self._lane.history.entries
        )

    def _await_deadline(self) -> None:
        """Wait for the rest of the deadline, and then for as many more as the failure is worth."""
        history = self._lane.history
        expiry = Waited(self.deadline, expired=True, at=self._lane.recorder.now)
        coming = judge(replace(history, entries=[*history.entries, expiry])).failure
        stuck = coming and coming.history.entries[coming.violation.position] is expiry
        patience = self._setting.patience(coming) if coming and stuck else 0
        if not patience:
            self.over, self.cut_short = True, not coming or coming.non_fatal or bool(stuck)
        elif self._expires(1, self.deadline * 3 / 4):
            if patience > 1 and (failure := judge(history).failure):
                self._setting.expired(failure)
                self._expires(patience, self.deadline * (patience - 1))
            self.over = True

    def _expires(self, deadlines: float, left: float) -> bool:
        """A slow machine is not a bug: it must answer a barrier promptly, and still owe.

        If that barrier is what wakes it, it must answer at once.
        """
        end = time.monotonic() + left
        if self._progresses(left):
            return False
        owed, began = self.obligations(), time.monotonic()
        # A wait that ends late shows that the harness was stopped, and with it the subject's calls.
        if Feature.REPORTS_UNSCHEDULABLE in self._declared and began < end + self.timing.slack:
            self._lane.record(Waited(self.deadline * deadlines))
        if not self.barrier():
            return False
        if self.obligations() != owed:
            return bool(expired_waits(self._lane.history))
        if time.monotonic() - began > self.deadline * deadlines / 2 + self.timing.quiet:
            raise HarnessError("a deadline passed while the machine was too slow to tell")
        self._lane.record(Waited(self.deadline * deadlines, expired=True))
        return True

    def _delivered(self, watch: Watch, timeout: float) -> dict[Watch, int]:
        tap, version = self._lane.proxy.taps[watch], self._lane.watcher.versions[watch]
        if kind_named(watch).feature and not (tap.delayed or tap.delivered):
            # The subject reads this kind from pods or other objects, or not at all.
            return {watch: version} if version else {}
        if tap.delayed or not tap.streams:
            return {}
        tap.awaited = True
        self.until(lambda: tap.delivered >= version or not tap.streams, timeout)
        tap.awaited = False
        return {watch: min(tap.delivered, version)}

    def _sentinel(self, timeout: float) -> int | None:
        """The version of a new pod that the subject has called unschedulable."""
        lane = self._lane
        name = lane.names.sentinel(next(self._sentinels))
        pod = lane.executor.pod_json(Pod("sentinel", spec=SENTINEL, scheduler=OWN), name)
        stored = lane.executor.create(pod).body
        version = int(stored["metadata"]["resourceVersion"])

        def answered() -> bool:
            seen = lane.watcher.versions["pods"] >= version
            return seen and lane.proxy.writes.last_sentinel == name

        self.until(lambda: answered() or self.obstructed, timeout)
        success, began = answered(), time.monotonic()
        lane.executor.discard("pods", stored)
        if success or self.obstructed or self.over:
            return version if success else None
        if time.monotonic() - began > timeout / 4 or lane.watcher.versions["pods"] < version:
            raise HarnessError("a barrier was missed while the apiserver was slow")
        self.die(None)
        return None

    def _silence(self, seconds: float, most: float | None = None) -> None:
        """Wait until the subject has made no bind or removal for so long."""
        end = time.monotonic() + (most or 10 * seconds)
        while not self.over and time.monotonic() < end:
            made = self._actions()
            if not self.until(lambda made=made: self._actions() > made, seconds):  # type: ignore[misc]
                return

    def die(self, code: int | None, detail: str = "") -> None:
        lapsed = self._lane.proxy.leases.leadership.lapsed(time.monotonic())
        if code is not None and self.elected and lapsed:
            raise HarnessError("the leader lost its Lease while the machine was too slow")
        if not self.died:
            stalled = [name for name, tap in self._lane.proxy.taps.items() if tap.stalled]
            unread = f"it has stopped reading its watch of {', '.join(stalled)}"
            self._lane.record(Died(code, detail or (unread if code is None and stalled else "")))
        self.over = self.died = True
