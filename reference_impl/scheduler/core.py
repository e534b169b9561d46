"""The scheduler's decisions: changes and replies go in, and calls come out.

Nothing is remembered about a plan. Whenever something relevant changes, each waiting pod is looked
at afresh, so no call rests on a view from before another call was held up.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from reference_impl.eviction import Announce, BackgroundEvictor, Effect, Start
from reference_impl.objects import Node, Pod, Uid, World
from reference_impl.preemption import Choice, Preemption
from reference_impl.scheduler.batch import Members
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.outbox import Call, Outbox, Purpose
from reference_impl.scheduler.prebind import PreBind
from reference_impl.scheduler.store import Delta
from reference_impl.scheduler.view import View
from reference_impl.scheduler.writes import VICTIM_MARK, ApiWrites

# How long a report that a pod fits nowhere lets a call go first. Whoever reads the report can then
# take it that the decisions before it have arrived.
RIGHT_OF_WAY = 0.05
# Nominees of one priority can in principle push each other out in a circle.
MOST_ATTEMPTS = 10_000


class Scheduler:
    """Decides what to bind, preempt and report. It does no I/O."""

    def __init__(
        self, view: View, preemption: Preemption, evictor: BackgroundEvictor, writes: ApiWrites
    ) -> None:
        self.view = view
        self.cache = view.cache
        self.preemption = preemption
        self.fit = preemption.fit
        self.evictor = evictor
        self.writes = writes
        self.outbox = Outbox()
        self.batch = Members(self)
        self.prebind = PreBind(self)

    def pod_changed(self, change: Delta) -> None:
        for uid in self.view.pod_changed(change):
            self.evictor.gone(uid)
            self.outbox.drop(uid)

    def answered(self, call: Call, reply: Reply, now: float) -> None:
        self.outbox.now = now
        self.outbox.answered(call, reply)

    def decide(self, now: float) -> list[Call]:
        """Make every decision that is due, and return the calls to start."""
        self.outbox.now = now
        if self.outbox.expire():
            self.view.wake_all()
        for _ in range(MOST_ATTEMPTS):
            pod = self.view.next_awake()
            if pod is None:
                break
            if not self.occupied(pod):
                world = self.view.world()
                if pod.member:
                    self.batch.attempt(pod, world)
                else:
                    self.attempt(pod, self.batch.shielded(pod, world))
        self.batch.tear_down(now)
        self.report()
        return self.outbox.take()

    def next_decision(self) -> float | None:
        """When to decide again even if nothing happens."""
        teardowns = self.batch.teardowns(self.outbox.now)
        return min([*self.outbox.retries(), *self._rights_of_way(), *teardowns], default=None)

    def occupied(self, pod: Pod) -> bool:
        """Whether a pod of the queue is on its way to a node, on its way out, or backing off."""
        cached = self.cache.pod(pod.uid)
        return (
            (cached is not None and cached.node is not None)
            or pod.uid in self.evictor.releasing
            or pod.uid in self.view.others.assumed
            or self.outbox.backing_off(Purpose.BIND, pod.uid)
            or self.outbox.backing_off(Purpose.PREBIND, pod.uid)
        )

    def attempt(self, pod: Pod, world: World) -> None:
        node = self.select_node(pod, world)
        if node is not None:
            self.bind(pod, node.name)
        elif self.preemption.may_preempt(pod, self._with_releasing(world)):
            choice = self.preemption.choose(pod, world)
            if choice is None:
                self.give_up(pod)
            else:
                self.preempt(pod, choice, world)

    def select_node(self, pod: Pod, world: World) -> Node | None:
        nodes = sorted(world.nodes, key=lambda node: node.name != pod.nominated)
        return next((node for node in nodes if self.fit.fits_with_nominees(pod, node, world)), None)

    def bind(self, pod: Pod, node: str) -> None:
        """The pod keeps its nomination, which holds its room again should the bind fail."""
        if not self.prebind.is_ready(pod, node):
            return
        self.cache.assume(pod.uid, node)
        request = self.writes.bind(pod, node)
        self.outbox.send(Purpose.BIND, pod.uid, request, partial(self.bind_answered, pod))
        self.view.wake_all()

    def bind_answered(self, pod: Pod, reply: Reply) -> None:
        if not reply.ok:
            self.cache.forget(pod.uid)
            self.view.wake_all()

    def give_up(self, pod: Pod) -> None:
        """No removal would help, so a nomination that the pod has is void."""
        self.view.nominate(pod.uid, None)

    def preempt(self, pod: Pod, choice: Choice, world: World) -> None:
        """Mark the victims. If they are still the choice once the marks show, remove them."""
        victims = [
            victim
            for victim in choice.victims
            if not victim.terminating and victim.uid not in self.evictor.releasing
        ]
        unmarked = [victim for victim in victims if victim.conditions.get(VICTIM_MARK) != "True"]
        for victim in unmarked:
            mark = self.writes.mark_victim(victim, pod, self.view.versions.get(victim.uid))
            self.outbox.send_once(Purpose.MARK, victim.uid, mark)
        if unmarked or any(self.outbox.backing_off(Purpose.REMOVAL, each.uid) for each in victims):
            return
        if pod.nominated != choice.node:
            for other in self.preemption.displaced(pod, choice.node, world):
                self.view.nominate(other.uid, None)
            self.view.nominate(pod.uid, choice.node)
        for victim in victims:
            self.perform(self.evictor.evict(victim, f"Preempted on node {choice.node}"))

    def perform(self, effects: Iterable[Effect]) -> None:
        """No call is ever cancelled: the scheduler shuts down by exiting, which ends them all."""
        for effect in effects:
            pod = effect.pod
            if isinstance(effect, Start):
                then = partial(self.removal_answered, pod.uid)
                self.outbox.send(
                    Purpose.REMOVAL, pod.uid, self.writes.remove(pod, effect.uid), then
                )
            elif isinstance(effect, Announce):
                event = self.writes.event(pod, effect.evicted, effect.message)
                self.outbox.send(Purpose.EVENT, pod.uid, event)

    def removal_answered(self, uid: Uid, reply: Reply) -> None:
        error = None if reply.ok else f"{reply.status} {reply.message}"
        self.perform(self.evictor.answered(uid, error))
        self.view.wake_all()

    def report(self) -> None:
        """Bring the status of each pod that has to wait into line with what we have decided."""
        for uid, pod in self.view.queue.items():
            node = self.view.nominations[uid]
            unreported = pod.conditions.get("PodScheduled") != "False"
            due = node != pod.nominated or (unreported and not self._rights_of_way())
            if due and not self.occupied(pod):
                request = self.writes.nominate(pod, node, self.view.versions[uid])
                self.outbox.send_once(Purpose.STATUS, uid, request)

    def _rights_of_way(self) -> list[float]:
        ends = (
            call.sent_at + RIGHT_OF_WAY
            for call in self.outbox.in_flight
            if call.purpose in (Purpose.BIND, Purpose.PREBIND, Purpose.MARK, Purpose.REMOVAL)
        )
        return [end for end in ends if end > self.outbox.now]

    def _with_releasing(self, world: World) -> World:
        """For a preemptor's patience, a removal under way is as good as a pod that terminates."""
        releasing = [pod for pod in world.pods if pod.uid in self.evictor.releasing]
        if not releasing:
            return world
        return world.with_pods(replace(pod, terminating=True) for pod in releasing)
