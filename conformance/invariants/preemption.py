"""Which pods preemption may remove, and what it may do to them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from conformance.history import History
from conformance.history.calls import Removal, StatusWrite
from conformance.history.entries import Stored
from conformance.history.timeline import timeline
from conformance.history.views import window
from conformance.invariants.causes import DELETED_WHILE_ASSUMED, PECULIAR, peculiar
from conformance.invariants.invariant import Held, Result, Violation, invariant
from conformance.invariants.models.preemption_attempts import (
    Interpretation,
    attempts,
    interpretations_of,
    pending_at,
)
from reference_impl.objects import Budget, Pod
from reference_impl.preemption import PREEMPTION, Cost
from strategies.features import Feature

_MACHINES = ("scheduler", "preemption")
_DOCS = "Kubernetes docs, Pod Priority and Preemption"
_MOST_ORDERS = 720


@invariant(
    "victims-allowed",
    area="preemption",
    promised_by=f"{_DOCS}: only pods of lower priority are preempted, for a pod that cannot be "
    "scheduled otherwise, and never for one whose preemptionPolicy is Never.",
    causes="`no-preemptor`, `not-lower-priority`, `policy-never` or `room-not-needed`; "
    f"`{DELETED_WHILE_ASSUMED}` if counting such a pod explains it; {PECULIAR}.",
    machines=_MACHINES,
    needs=(Feature.PREEMPTION,),
)
def victims_allowed(history: History) -> Iterator[Result]:
    """Every pod that it meant to remove is of lower priority than a pod that needed its room and
    may preempt.
    """
    line = timeline(history)
    for removal in line.exchanges(Removal):
        if window(history, removal, None) is None:
            continue
        above = pending_at(history, removal, above=True)
        if any(each.justified for each in interpretations_of(history, [removal], above)):
            yield Held(removal.position)
            continue
        interpretations = list(interpretations_of(history, [removal]))
        higher = [
            each for each in interpretations if each.preemptor.priority > each.victims[0].priority
        ]
        if any(
            each.justified
            for each in interpretations_of(history, [removal], above, with_deleted=True)
        ):
            cause, why = (
                DELETED_WHILE_ASSUMED,
                "only a deleted pod, whose bind is held, was in the way",
            )
        elif any(each.preemptor.spec.may_preempt for each in higher):
            cause, why = "room-not-needed", "every pod of higher priority fits beside it"
        elif higher:
            cause, why = "policy-never", "no pod of higher priority may preempt"
        elif interpretations:
            cause, why = "not-lower-priority", "no pending pod has a higher priority"
        else:
            cause, why = "no-preemptor", "no pending pod can use its room"
        yield Violation(
            removal.position,
            peculiar(line, removal.position, (line.births[uid][1] for uid in above)) or cause,
            f"{removal.call.pod} stays: {why}",
            f"the subject tried to {removal.call}",
            timed=True,
        )


def _spare(interpretation: Interpretation) -> Pod | None:
    for victim in interpretation.victims:
        if interpretation.fits_without(
            [other for other in interpretation.victims if other is not victim]
        ):
            return victim
    return None


@invariant(
    "no-spare-victim",
    area="preemption",
    promised_by="kube-scheduler's DefaultPreemption plugin, which reprieves every pod that it can.",
    causes="`spare-victim`; "
    f"`{DELETED_WHILE_ASSUMED}` if counting such a pod explains it; {PECULIAR}.",
    machines=_MACHINES,
    needs=(Feature.PREEMPTION, Feature.MINIMAL_VICTIMS),
)
def no_spare_victim(history: History) -> Iterator[Result]:
    """Within one attempt with no failed removal, no victim could have been spared."""
    for attempt, latest in attempts(history):
        spare = _spare(latest)
        if spare is None or not all(map(_spare, attempt.interpretations())):
            if len(PREEMPTION.candidates(latest.preemptor, latest.node, latest.world)) > 1:
                yield Held(attempt.position)
            continue
        yield Violation(
            attempt.position,
            attempt.cause("spare-victim", lambda interpretation: not _spare(interpretation)),
            f"{spare.name} stays: {latest.preemptor.name} fits once the other victims are gone",
            f"the subject removed {', '.join(victim.name for victim in latest.victims)}",
            timed=True,
        )


def _costs(interpretation: Interpretation) -> tuple[Cost, dict[str, Cost]]:
    """The least that the victims may have cost, and the most that each other node may."""
    pod, world = interpretation.preemptor, interpretation.world
    orders = PREEMPTION.orders(PREEMPTION.candidates(pod, interpretation.node, world))
    paid = min(
        PREEMPTION.cost(interpretation.victims, PREEMPTION.protected(order, world))
        for order in islice(orders, _MOST_ORDERS)
    )
    others = {}
    for node in world.nodes:
        if node is not interpretation.node:
            choices = islice(PREEMPTION.choices(pod, node, world), _MOST_ORDERS)
            if costs := [choice.cost for choice in choices]:
                others[node.name] = max(costs)
    return paid, others


def _cheapest(interpretation: Interpretation) -> bool:
    paid, others = _costs(interpretation)
    return all(paid <= cost for cost in others.values())


@invariant(
    "cheapest-victims",
    area="preemption",
    promised_by=f"{_DOCS}: it looks for victims whose budgets are not violated, and for the node "
    "whose victims have the lowest priority.",
    causes="`budget-violations` or `victim-priority`, whichever the other node wins by; "
    "`empty-budget-selector` if leaving out the budgets that select every pod explains it; "
    f"`{DELETED_WHILE_ASSUMED}` if counting such a pod explains it; {PECULIAR}.",
    machines=_MACHINES,
    needs=(Feature.PREEMPTION, Feature.CHEAPEST_VICTIMS),
)
def cheapest_victims(history: History) -> Iterator[Result]:
    """No other node was cheaper by budget violations, then by highest victim priority, with
    victims chosen as Kubernetes reprieves them.
    """
    for attempt, latest in attempts(history):
        paid, others = _costs(latest)
        if any(map(_cheapest, attempt.interpretations())):
            if others:
                yield Held(attempt.position)
            continue
        node, best = min(others.items(), key=lambda other: other[1])
        by_budget = best.budget_violations < paid.budget_violations
        cause = "budget-violations" if by_budget else "victim-priority"
        if any(_cheapest(_without_catch_alls(each)) for each in attempt.interpretations()):
            cause = "empty-budget-selector"
        yield Violation(
            attempt.position,
            attempt.cause(cause, _cheapest),
            f"victims on {node}: {_spelt(best)}",
            f"victims on {latest.node.name}: {_spelt(paid)}",
            timed=True,
        )


def _without_catch_alls(interpretation: Interpretation) -> Interpretation:
    kept = (
        each for each in interpretation.world.budgets if not (each.selector and each.selector.empty)
    )
    return replace(interpretation, world=interpretation.world.having(Budget, kept))


def _spelt(cost: Cost) -> str:
    return f"budget violations {cost.budget_violations}, highest priority {cost.highest_priority}"


@invariant(
    "victim-status-intact",
    area="preemption",
    promised_by="Kubernetes docs, Disruptions: the scheduler adds the DisruptionTarget condition. "
    "The rest of a bound pod's status is the kubelet's.",
    causes="`other-fields`.",
    machines=_MACHINES,
    needs=(Feature.PREEMPTION,),
    non_fatal=True,
)
def victim_status_intact(history: History) -> Iterator[Result]:
    """Marking a victim changes only conditions."""
    line = timeline(history)
    stored = {entry.version: (at, entry.pod) for at, entry in history.each(Stored) if entry.pod}
    for mark in line.exchanges(StatusWrite):
        if not (mark.call.marks_victim and mark.answer and mark.answer.version in stored):
            continue
        position, after = stored[mark.answer.version]
        before = line.truth(position).pod(mark.call.pod)
        # A write that changes nothing is answered with the version of someone else's.
        if before is None or "DisruptionTarget" in before.conditions:
            continue
        old, new = ({**pod.other_status, "phase": pod.phase} for pod in (before, after))
        changed = sorted(
            key for key in {*old, *new} - {"observedGeneration"} if old.get(key) != new.get(key)
        )
        if not changed:
            yield Held(mark.answered)
            continue
        yield Violation(
            mark.answered,
            "other-fields",
            f"only the conditions of {after.name} change",
            "; ".join(f"{key} went from {old.get(key)} to {new.get(key)}" for key in changed),
        )


@invariant(
    "removal-hits-its-pod",
    area="preemption",
    promised_by="Kubernetes API reference, DeleteOptions: a UID precondition keeps a deletion from "
    "hitting another object of the same name.",
    causes="`no-precondition`.",
    machines=(*_MACHINES, "eviction"),
    needs=(Feature.UID_GUARDED_REMOVAL,),
)
def removal_hits_its_pod(history: History) -> Iterator[Result]:
    """A removal never lands on a later pod of the same name."""
    line = timeline(history)
    for removal in line.exchanges(Removal):
        if removal.answer is None:
            continue
        name = removal.call.pod
        meant = line.pod_of(removal) if history.machine == "scheduler" or removal.call.uid else None
        meant = meant or line.truth(removal.position).pod(name)
        namesakes = [
            pod for at, pod in line.births.values() if pod.name == name and at < removal.answered
        ]
        if meant is None or not namesakes or namesakes[-1].uid == meant.uid:
            continue
        if not removal.applied:
            yield Held(removal.answered)
        elif removal.call.uid is None:
            yield Violation(
                removal.answered,
                "no-precondition",
                f"the new {name} stays: the removal was meant for the old one",
                f"the new {name} was removed",
                timed=True,
            )
