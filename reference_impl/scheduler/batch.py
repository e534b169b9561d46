"""The scheduler's decisions about the members of gangs and queues."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from reference_impl.capped import UndecidedError
from reference_impl.gangs import Gangs
from reference_impl.objects import Gang, Node, Pod, World
from reference_impl.queues import Queues
from reference_impl.scheduler.outbox import Purpose

if TYPE_CHECKING:
    from reference_impl.scheduler.core import Scheduler

# How long a gang may be without its quorum, so that a member that is lost can be replaced.
GRACE = 1.0


class Members:
    """Binds, preempts and tears down on behalf of a scheduler, by the rules that it is given."""

    def __init__(
        self, scheduler: "Scheduler", gangs: type[Gangs] = Gangs, queues: type[Queues] = Queues
    ) -> None:
        self.scheduler = scheduler
        self.gangs = gangs(self.fits)
        self.queues = queues()
        self._teardowns: dict[str, float] = {}

    def fits(self, pod: Pod, node: Node, world: World) -> bool:
        fit = self.scheduler.fit
        return self.queues.admits(pod, world) and fit.fits_with_nominees(pod, node, world)

    def attempt(self, pod: Pod, world: World) -> None:
        gang = world.named(Gang, pod.spec.gang)
        if gang and not self.gangs.quorum(gang, self.gangs.placed(gang, world)):
            with suppress(UndecidedError):
                self.start(gang, world)
        elif gang or pod.spec.gang is None:
            self.attempt_alone(pod, world)

    def attempt_alone(self, pod: Pod, world: World) -> None:
        if node := next((node for node in world.nodes if self.fits(pod, node, world)), None):
            return self.scheduler.bind(pod, node.name)
        world = world.without(each for each in world.pods if self._leaving(each))
        if pod.spec.gang is None and not any(self.fits(pod, node, world) for node in world.nodes):
            choices = (self.queues.victims(pod, node, world, self.fits) for node in world.nodes)
            self.evict(next(filter(None, choices), []), "Reclaimed for another queue")
        return None

    def start(self, gang: Gang, world: World) -> None:
        members = (pod for pod in self.scheduler.view.queue.values() if pod.spec.gang == gang.name)
        waiting = [pod for pod in members if not self.scheduler.occupied(pod)]
        if placement := self.gangs.placement(gang, waiting, world):
            self.bind(placement)
        elif all(pod.spec.may_preempt for pod in waiting):
            self.evict(self.gangs.victims(gang, waiting, world), "Preempted for a gang")

    def bind(self, placement: list[Pod]) -> None:
        for pod in placement:
            self.scheduler.bind(pod.on(None), pod.node or "")

    def evict(self, victims: list[Pod], reason: str) -> None:
        scheduler = self.scheduler
        for pod in victims:
            if not (self._leaving(pod) or scheduler.outbox.backing_off(Purpose.REMOVAL, pod.uid)):
                scheduler.perform(scheduler.evictor.evict(pod, reason))

    def shielded(self, pod: Pod, world: World) -> World:
        """The world as a preemptor meets it: only the spare members of gangs rank below it."""
        members = [each for each in world.pods if each.member and each.priority < pod.priority]
        if not members:
            return world
        staying = world.without(each for each in members if self._leaving(each))
        spare = [each for gang in world.each(Gang) for each in self.gangs.spare(gang, staying)]
        return world.with_pods(
            replace(each, spec=replace(each.spec, priority=pod.priority))
            for each in members
            if not (self._leaving(each) or each in spare)
        )

    def tear_down(self, now: float) -> None:
        view = self.scheduler.view
        world = view.world() if view.others.has(Gang) else World()
        stranded = {gang.name: self.gangs.stranded(gang, world) for gang in world.each(Gang)}
        due = self._teardowns
        self._teardowns = {name: due.get(name, now + GRACE) for name in stranded if stranded[name]}
        for name, at in self._teardowns.items():
            if at <= now:
                self.evict(stranded[name], "Its gang has lost its quorum")

    def teardowns(self, now: float) -> list[float]:
        return [at for at in self._teardowns.values() if at > now]

    def _leaving(self, pod: Pod) -> bool:
        return pod.terminating or pod.uid in self.scheduler.evictor.releasing
