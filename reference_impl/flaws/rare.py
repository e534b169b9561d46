"""Flaws that a replay on a fresh process does not show. They test how a finding is confirmed."""

from typing import Literal

from reference_impl.flaws.flaw import BLACK_BOX, NO_ORIGIN, Flaw, Parts
from reference_impl.objects import Node, Pod, Uid, World
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.core import Scheduler
from reference_impl.scheduler.outbox import Purpose
from reference_impl.scheduler.store import Delta
from reference_impl.scheduler.writes import OutgoingRequest

CLAIMS = "/api/v1/namespaces/kube-system/configmaps"
CLAIM = "schedcheck-overcommits-once"
BINDS_IN_A_LIFE = 18


class OvercommitsOnce(Scheduler):
    """Of all the processes on an apiserver, the one that creates a ConfigMap has the one turn.

    It takes it where no lagging watch is likely to excuse it: for a pod that has just arrived, on
    a node whose size it has never seen change.
    """

    turn: Literal["unclaimed", "claiming", "ours", "spent"] = "unclaimed"
    newcomer: Uid | None = None
    sizes: tuple[tuple[str, object], ...] = ()

    def pod_changed(self, change: Delta) -> None:
        super().pod_changed(change)
        if change.new and not change.old and not change.initial and self.turn != "claiming":
            self.newcomer = change.new["metadata"]["uid"]

    def occupied(self, pod: Pod) -> bool:
        return (self.turn == "claiming" and pod.uid == self.newcomer) or super().occupied(pod)

    def attempt(self, pod: Pod, world: World) -> None:
        node = self._full_node(pod, world) if self.turn in ("unclaimed", "ours") else None
        if node is None:
            super().attempt(pod, world)
        elif self.turn == "ours":
            self.turn = "spent"
            self.bind(pod, node.name)
        else:
            self.turn = "claiming"
            # With the harness's own labels, it is removed with the rest of the run's objects.
            labels = {k: value for k, value in node.labels.items() if k.startswith("schedcheck.")}
            claim = OutgoingRequest("POST", CLAIMS, {"metadata": {"name": CLAIM, "labels": labels}})
            self.outbox.send(Purpose.EVENT, pod.uid, claim, self._claimed)

    def _claimed(self, reply: Reply) -> None:
        self.turn = "ours" if reply.ok else "spent"
        self.view.wake_all()

    def _full_node(self, pod: Pod, world: World) -> Node | None:
        sizes = ((node.name, node.allocatable) for node in world.nodes)
        self.sizes += tuple(each for each in sizes if each not in self.sizes)
        if pod.uid != self.newcomer or self.select_node(pod, world):
            return None
        for node in world.nodes:
            residents = world.pods_on(node.name)
            if (
                sum(name == node.name for name, _ in self.sizes) == 1
                and not any(self.cache.is_assumed(each.uid) for each in residents)
                and any(not each.disputed for each in self.fit.room(pod, node, world))
                and self.fit.fits(pod, node, world.without(residents))
            ):
                return node
        return None


class StopsBindingWhenOld(Scheduler):
    binds = 0

    def bind(self, pod: Pod, node: str) -> None:
        self.binds += 1
        super().bind(pod, node)

    def attempt(self, pod: Pod, world: World) -> None:
        if self.binds < BINDS_IN_A_LIFE:
            super().attempt(pod, world)
        else:
            self.give_up(pod)


FLAWS = (
    Flaw(
        "overcommits-once",
        f"{NO_ORIGIN}: it stands for any rare race in a cache",
        "Once in a whole run, a pod is bound to a node that is full of bound pods.",
        BLACK_BOX,
        ("no-overcommit",),
        Parts(scheduler=OvercommitsOnce),
    ),
    Flaw(
        "stops-binding-when-old",
        f"{NO_ORIGIN}: it stands for any slow leak",
        f"After {BINDS_IN_A_LIFE} binds, a process reports every pod as unschedulable.",
        BLACK_BOX,
        ("fits-gets-bound", "no-phantom-usage", "preemptor-progresses", "nomination-released"),
        Parts(scheduler=StopsBindingWhenOld),
    ),
)
