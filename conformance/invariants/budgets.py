"""What a one-shot evictor owes to PodDisruptionBudgets."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Removal
from conformance.history.component import Limited
from conformance.history.entries import Stepped
from conformance.history.timeline import NEVER, timeline
from conformance.invariants.invariant import Held, Result, Violation, invariant
from strategies.features import Feature
from strategies.steps import CreatePod, DeleteBudget, PodChange, SetBudget


@invariant(
    "budgets-hold",
    area="eviction",
    machines=("evictor",),
    needs=(Feature.DISRUPTION_BUDGETS,),
    promised_by="Kubernetes docs, Disruptions: voluntary disruptions go through the Eviction API, "
    "which respects budgets, where deleting a pod bypasses them.",
    causes="`bypassed`.",
    reads=(Removal,),
)
def budgets_hold(history: History) -> Iterator[Result]:
    """One run of an evictor removes no more running pods than their budget allows.

    A budget or a pod that a step changes during the run is left out.
    """
    line = timeline(history)
    starts = [at for at, _ in history.each(Limited)]
    for start, end in zip(starts, [*starts[1:], NEVER], strict=False):
        removals = [each for each in line.exchanges(Removal) if start < each.position < end]
        removals.sort(key=lambda each: each.answered)
        last = removals[-1].answered if removals else start
        steps = [entry.step for at, entry in history.each(Stepped) if start < at < last]
        touched = {step.pod for step in steps if isinstance(step, CreatePod | PodChange)}
        changed = {step.budget for step in steps if isinstance(step, SetBudget | DeleteBudget)}
        world = line.truth(start)
        running = [pod for pod in world.pods if pod.phase == "Running" and not pod.terminating]
        for budget in (each for each in world.budgets if each.name not in changed):
            covered = {pod.name for pod in running if budget.covers(pod)} - touched
            gone: set[str] = set()
            for removal in (each for each in removals if each.call.pod in covered):
                gone |= {removal.call.pod} if removal.applied else set()
                if len(gone) > budget.allowed:
                    yield Violation(
                        removal.answered,
                        "bypassed",
                        f"{removal.call.pod} stays: budget {budget.name} allows {budget.allowed}",
                        f"the subject removed {', '.join(sorted(gone))}",
                        pod=line.uid_of(removal),
                    )
                    break
                if (
                    removal.answer
                    and removal.answer.outcome == "pass"
                    and len(gone) == budget.allowed
                ):
                    yield Held(removal.answered)
