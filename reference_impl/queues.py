"""How much the pods of a queue may use, and from whom they may take it back.

The rules:

1. A pod counts against its queue, and each queue above that, from when it is assumed or seen on a
   node until it is forgotten, finishes or terminates.
2. No pod is bound that would take one of those queues over its ceiling in a resource that the pod
   asks for. A ceiling that is lowered removes nothing.
3. Up to its ceiling, a queue may borrow whatever is idle.
4. A pod that keeps its queue within its share may reclaim room from other queues.
5. No victim of that takes its queue below its share.
"""

from collections.abc import Iterator
from typing import Literal

from reference_impl.constraints.requests import Amounts, amounts, requests, usage
from reference_impl.gangs import Fits
from reference_impl.objects import Node, Pod, Queue, World

Limit = Literal["ceiling", "share"]


class Queues:
    """The rules of queues, one method each. `pod` is not yet placed in `world`."""

    def counts(self, pod: Pod, world: World) -> bool:
        return pod.charged and not pod.terminating

    def lineage(self, name: str | None, world: World) -> list[Queue]:
        """The queue of this name, and those above it."""
        found: list[Queue] = []
        while (queue := world.named(Queue, name)) and queue not in found:
            found.append(queue)
            name = queue.parent
        return found

    def used(self, queue: Queue, world: World) -> Amounts:
        return usage(
            pod
            for pod in world.pods
            if pod.spec.queue
            and self.counts(pod, world)
            and queue in self.lineage(pod.spec.queue, world)
        )

    def excesses(self, pod: Pod, world: World, limit: Limit) -> Iterator[tuple[Queue, str]]:
        """Each queue that the pod would take over a limit, with the resource."""
        wanted = requests(pod.spec)
        for queue in self.lineage(pod.spec.queue, world):
            used = self.used(queue, world)
            for name, most in amounts(getattr(queue, limit)).items():
                if wanted[name] and used[name] + wanted[name] > most:
                    yield queue, name

    def within(self, pod: Pod, world: World, limit: Limit) -> bool:
        """A pod whose queue is not known has to wait for it."""
        known = pod.spec.queue is None or world.named(Queue, pod.spec.queue) is not None
        return known and not any(self.excesses(pod, world, limit))

    def admits(self, pod: Pod, world: World) -> bool:
        return self.within(pod, world, "ceiling")

    def can_spare(self, victim: Pod, world: World) -> bool:
        """Whether each queue of a placed pod is over its share, and keeps all of it without it."""
        taken = requests(victim.spec)
        for queue in self.lineage(victim.spec.queue, world):
            used = self.used(queue, world)
            over = [(name, n) for name, n in amounts(queue.share).items() if used[name] > n]
            if not any(0 < taken[name] <= used[name] - share for name, share in over):
                return False
        return world.named(Queue, victim.spec.queue) is not None

    def may_take(self, pod: Pod, victim: Pod) -> bool:
        other = victim.spec.queue not in (None, pod.spec.queue)
        return other and victim.spec.gang is None and victim.priority <= pod.priority

    def victims(self, pod: Pod, node: Node, world: World, fits: Fits) -> list[Pod]:
        """The pods that have to leave a node for a pod that may reclaim, if any would do."""
        if not (pod.spec.queue and pod.spec.may_preempt and self.within(pod, world, "share")):
            return []
        taken: list[Pod] = []
        for victim in world.pods_on(node.name):
            if self.may_take(pod, victim) and self.can_spare(victim, world.without(taken)):
                taken.append(victim)
                if fits(pod, node, world.without(taken)):
                    return taken
        return []


QUEUES = Queues()
