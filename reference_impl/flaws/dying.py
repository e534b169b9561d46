"""Flaws that stop the whole scheduler."""

from threading import Event

from reference_impl.cache import SchedulerCache
from reference_impl.constraints.requests import amounts
from reference_impl.flaws.flaw import BLACK_BOX, Flaw, Parts
from reference_impl.objects import Pod


class PanicsOnOvercommit(SchedulerCache):
    def _charge(self, pod: Pod) -> None:
        super()._charge(pod)
        node = self._nodes.get(pod.node or "")
        if node and self.used(node.name) - amounts(node.allocatable):
            raise ArithmeticError(f"the idle resources of {node.name} are negative")


class DeadlocksOnNodeRemoval(SchedulerCache):
    def remove_node(self, name: str) -> None:
        if any(self.is_assumed(pod.uid) for pod in self.pods_on(name)):
            Event().wait()
        super().remove_node(name)


FLAWS = (
    Flaw(
        "panics-on-overcommit",
        "volcano@518da3339",
        "The scheduler exits when a node's pods need more than the node offers.",
        BLACK_BOX,
        ("stays-alive",),
        Parts(cache=PanicsOnOvercommit),
    ),
    Flaw(
        "deadlocks-on-node-removal",
        "YUNIKORN-551",
        "The scheduler hangs when a node is removed while a pod is being placed on it.",
        BLACK_BOX,
        ("stays-alive",),
        Parts(cache=DeadlocksOnNodeRemoval),
    ),
)
