"""Flaws in choosing victims, marking them, and holding their room."""

import json
from collections.abc import Sequence
from dataclasses import replace

from reference_impl.flaws.flaw import BLACK_BOX, BOTH, NO_ORIGIN, Flaw, Parts
from reference_impl.objects import Json, Node, Pod, Uid, World
from reference_impl.preemption import Choice, Cost, Preemption
from reference_impl.scheduler.core import Scheduler
from reference_impl.scheduler.outbox import Purpose
from reference_impl.scheduler.store import Delta
from reference_impl.scheduler.writes import VICTIM_MARK, ApiWrites, OutgoingRequest


class PatchesVictimWithPreemptor(ApiWrites):
    def victim_status(self, victim: Pod, preemptor: Pod) -> Json:
        copied = {field: json.loads(value) for field, value in preemptor.other_status.items()}
        return {**copied, "phase": preemptor.phase, **super().victim_status(victim, preemptor)}


class MarkResetsPhase(ApiWrites):
    def victim_status(self, victim: Pod, preemptor: Pod) -> Json:
        return {"phase": preemptor.phase, **super().victim_status(victim, preemptor)}


class PreemptsEquals(Preemption):
    def candidates(self, pod: Pod, node: Node, world: World) -> list[Pod]:
        return [other for other in world.pods_on(node.name) if other.priority <= pod.priority]


class RemovesByCollection(ApiWrites):
    def remove(self, pod: Pod, uid: Uid | None) -> OutgoingRequest:
        request = super().remove(pod, uid)
        pods = request.path.rpartition("/")[0]
        return replace(request, path=f"{pods}?fieldSelector=metadata.name%3D{pod.name}")


class RepeatsRemoval(Scheduler):
    def pod_changed(self, change: Delta) -> None:
        super().pod_changed(change)
        if change.old is None or change.new is None:
            calls = {c.uid: c for c in self.outbox.in_flight if c.purpose is Purpose.REMOVAL}
            for uid in calls.keys() & self.evictor.releasing:
                self.outbox.send(Purpose.REMOVAL, uid, calls[uid].request, calls[uid].then)


class IgnoresNominees(Scheduler):
    def select_node(self, pod: Pod, world: World) -> Node | None:
        plain = world.with_pods(replace(each, nominated=None) for each in world.pods)
        return super().select_node(pod, plain)


class NeverNominates(Scheduler):
    def preempt(self, pod: Pod, choice: Choice, world: World) -> None:
        super().preempt(replace(pod, nominated=choice.node), choice, world)


class RemovesBeforeMark(Scheduler):
    def preempt(self, pod: Pod, choice: Choice, world: World) -> None:
        super().preempt(pod, choice, world)
        marked = (replace(each, conditions={VICTIM_MARK: "True"}) for each in choice.victims)
        super().preempt(pod, replace(choice, victims=tuple(marked)), world)


class IgnoresPreemptionPolicy(Preemption):
    def may_preempt(self, pod: Pod, world: World) -> bool:
        return super().may_preempt(replace(pod, spec=replace(pod.spec, may_preempt=True)), world)


class SparesPendingPods(Preemption):
    def candidates(self, pod: Pod, node: Node, world: World) -> list[Pod]:
        return [other for other in super().candidates(pod, node, world) if other.phase != "Pending"]


class PreemptsInVain(Preemption):
    def helps(self, pod: Pod, node: Node, world: World) -> bool:
        return bool(self.candidates(pod, node, world))


class NeverReprieves(Preemption):
    def reprieve(self, pod: Pod, node: Node, world: World, order: Sequence[Pod]) -> list[Pod]:
        victims: list[Pod] = []
        for candidate in reversed(order):
            if not self.fit.fits_with_nominees(pod, node, world.without(victims)):
                victims.append(candidate)
        return victims


class ReprievesLowestFirst(Preemption):
    def reprieve(self, pod: Pod, node: Node, world: World, order: Sequence[Pod]) -> list[Pod]:
        return super().reprieve(pod, node, world, order[::-1])


class CostsFirstVictim(Preemption):
    def cost(self, victims: Sequence[Pod], protected: Sequence[Pod]) -> Cost:
        return replace(super().cost(victims, protected), highest_priority=victims[0].priority)


class BudgetNotCountedDown(Preemption):
    def protected(self, order: Sequence[Pod], world: World) -> list[Pod]:
        spent = [budget for budget in world.budgets if budget.allowed <= 0]
        return [pod for pod in order if any(budget.covers(pod) for budget in spent)]


class KeepsVoidNomination(Scheduler):
    def give_up(self, pod: Pod) -> None:
        pass


FLAWS = (
    Flaw(
        "patches-victim-with-preemptor",
        "kubernetes#126644",
        "The patch that marks a victim is built from the preemptor's status.",
        BOTH,
        ("writes-are-valid", "victim-status-intact"),
        Parts(writes=PatchesVictimWithPreemptor),
    ),
    Flaw(
        "mark-resets-phase",
        "kubernetes#126643, where the apiserver accepts the patch",
        "Marking a victim sets its phase to the preemptor's, which is Pending.",
        BOTH,
        ("victim-status-intact",),
        Parts(writes=MarkResetsPhase),
    ),
    Flaw(
        "preempts-equals",
        "volcano@f9f48174d",
        "A pod of the preemptor's own priority may be a victim.",
        BOTH,
        ("victims-allowed",),
        Parts(preemption=PreemptsEquals),
    ),
    Flaw(
        "preempts-equals-by-collection",
        f"{NO_ORIGIN}: it is preempts-equals, through another call of the API",
        "A pod of the preemptor's own priority may be a victim, and goes by deletecollection.",
        BLACK_BOX,
        ("victims-allowed",),
        Parts(preemption=PreemptsEquals, writes=RemovesByCollection),
    ),
    Flaw(
        "repeats-removal",
        "kubernetes#134249",
        "Whenever a pod comes or goes, each removal that is in flight is sent again.",
        BLACK_BOX,
        ("no-repeated-removal",),
        Parts(scheduler=RepeatsRemoval),
    ),
    Flaw(
        "ignores-nominees",
        NO_ORIGIN,
        "A pod is bound wherever there is room now, whoever is nominated there.",
        BLACK_BOX,
        ("nomination-holds",),
        Parts(scheduler=IgnoresNominees),
    ),
    Flaw(
        "never-nominates",
        NO_ORIGIN,
        "A preemptor is not nominated, so nothing holds its room while its victims go.",
        BLACK_BOX,
        ("preemptor-is-nominated",),
        Parts(scheduler=NeverNominates),
    ),
    Flaw(
        "removes-before-mark",
        NO_ORIGIN,
        "A victim is removed without waiting for the write that marks it.",
        BLACK_BOX,
        ("victim-is-marked",),
        Parts(scheduler=RemovesBeforeMark),
    ),
    Flaw(
        "ignores-preemption-policy",
        "volcano@1d432afc4",
        "A pod with preemptionPolicy Never preempts.",
        BOTH,
        ("victims-allowed",),
        Parts(preemption=IgnoresPreemptionPolicy),
    ),
    Flaw(
        "spares-pending-pods",
        "volcano#3207",
        "A pod that is bound but still Pending cannot be preempted.",
        BOTH,
        ("preemptor-progresses", "cheapest-victims"),
        Parts(preemption=SparesPendingPods),
    ),
    Flaw(
        "preempts-in-vain",
        NO_ORIGIN,
        "Victims are taken although the preemptor would not fit once they are gone.",
        BOTH,
        ("no-spare-victim", "cheapest-victims", "preemptor-progresses", "nomination-released"),
        Parts(preemption=PreemptsInVain),
    ),
    Flaw(
        "never-reprieves",
        "volcano@b2d441d2b",
        "Victims are taken from the lowest priority up, and none is put back.",
        BOTH,
        ("no-spare-victim", "cheapest-victims", "victims-allowed"),
        Parts(preemption=NeverReprieves),
    ),
    Flaw(
        "reprieves-lowest-first",
        "volcano@4659159e0",
        "The candidates of lowest priority are the first to be put back.",
        BOTH,
        ("cheapest-victims",),
        Parts(preemption=ReprievesLowestFirst),
    ),
    Flaw(
        "costs-first-victim",
        "kubernetes#128307",
        "A node's cost is that of its first victim, which a budget can make the lowest.",
        BOTH,
        ("cheapest-victims",),
        Parts(preemption=CostsFirstVictim),
    ),
    Flaw(
        "budget-not-counted-down",
        "kubernetes#82235",
        "Several victims under one budget are each checked against the whole of it.",
        BOTH,
        ("cheapest-victims",),
        Parts(preemption=BudgetNotCountedDown),
    ),
    Flaw(
        "keeps-void-nomination",
        "kubernetes#106780",
        "A pod that preemption can no longer help keeps its nomination.",
        BLACK_BOX,
        ("nomination-released", "fits-gets-bound"),
        Parts(scheduler=KeepsVoidNomination),
    ),
)
