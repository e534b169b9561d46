"""Which pods preemption may remove, and what it may do to them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from math import inf

from conformance.history import History
from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Stepped, Stored
from conformance.history.timeline import Exchange, timeline
from conformance.history.views import UndecidedError
from conformance.history.widest import widest_window
from conformance.invariants.invariant import Held, Result, Violation, decided, invariant
from conformance.invariants.models.batch_removals import may_be_for_batch
from conformance.invariants.models.preemption_attempts import (
    Attempt,
    Interpretation,
    as_attempt,
    interpretations_of,
    pending_at,
    preemptors_of,
    removal_groups,
)
from reference_impl.objects import Pod
from reference_impl.preemption import PREEMPTION, Cost
from strategies.features import Feature
from strategies.steps import OWN, Change

_MACHINES = ("scheduler", "preemption")
_DOCS = "Kubernetes docs, Pod Priority and Preemption"
_WRITES = (Bind, StatusWrite, Removal)
_MOST_ORDERS = 720


@invariant(
    "victims-allowed",
    area="preemption",
    promised_by=f"{_DOCS}: only pods of lower priority are preempted, for a pod that cannot be "
    "scheduled otherwise, and never for one whose preemptionPolicy is Never.",
    causes="`no-preemptor`, `not-lower-priority`, `policy-never` or `room-not-needed`.",
    machines=_MACHINES,
    needs=(Feature.PREEMPTION,),
    reads=_WRITES,
)
def victims_allowed(history: History) -> Iterator[Result]:
    """Every pod that it meant to remove is of lower priority than a pod that needed its room and
    may preempt.
    """
    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(_allowed, history, removal))


def _allowed(history: History, removal: Exchange[Removal]) -> Result | None:
    if may_be_for_batch(history, removal):
        return None
    above = pending_at(history, removal, above=True)
    if any(each.justified for each in interpretations_of(history, [removal], above)):
        return Held(removal.position)
    every = list(interpretations_of(history, [removal], pending_at(history, removal)))
    higher = [each for each in every if each.preemptor.priority > each.victims[0].priority]
    able = [each for each in higher if each.preemptor.spec.may_preempt]
    if able:
        cause, why = "room-not-needed", "every pod of higher priority fits beside it"
    elif higher:
        cause, why = "policy-never", "no pod of higher priority may preempt"
    elif every:
        cause, why = "not-lower-priority", "no pending pod has a higher priority"
    else:
        cause, why = "no-preemptor", "no pending pod can use its room"
    likeliest = max(able or higher or every, key=lambda each: each.preemptor.priority, default=None)
    return Violation(
        removal.position,
        cause,
        f"{removal.call.pod} stays: {why}",
        f"the subject tried to {removal.call}",
        timed=not _proven_needless(history, removal),
        pod=likeliest.preemptor.uid if likeliest else timeline(history).uid_of(removal),
    )


def _proven_needless(history: History, removal: Exchange[Removal]) -> bool:
    """Whether no pod that may preempt the victim can have been waiting, in the widest view.

    That one did not need the room is never proven: any pod may be assumed there, its bind unsent.
    """
    widest = widest_window(history, removal)
    lowest = min((widest.line.births[uid][1].priority for uid in widest.meant), default=-inf)
    pods = (pod for forms in widest.forms("pods").values() for pod in forms if pod)
    return widest.anchored and not any(
        pod.scheduler == OWN and pod.waiting and pod.spec.may_preempt and pod.priority > lowest
        for pod in pods
    )


def each_attempt(history: History, check: Callable[[Attempt], Result | None]) -> Iterator[Result]:
    """Only time tells one attempt from the next, so what `check` finds is never proven."""

    def one(removals: list[Exchange[Removal]]) -> Result | None:
        # A scheduler may spare the members of gangs and queues, and remove pods for their sake.
        births = timeline(history).births.values()
        if any(pod.member and at < removals[-1].position for at, pod in births):
            return None
        attempt = as_attempt(history, removals)
        return check(attempt) if attempt else None

    for removals in removal_groups(history):
        yield from decided(removals[-1].position, partial(one, removals))


@invariant(
    "no-spare-victim",
    area="preemption",
    promised_by="kube-scheduler's DefaultPreemption plugin, which reprieves every pod that it can.",
    causes="`spare-victim`, or `no-help` if no removal on that node could make the pod fit.",
    machines=_MACHINES,
    needs=(Feature.PREEMPTION, Feature.MINIMAL_VICTIMS),
    reads=_WRITES,
)
def no_spare_victim(history: History) -> Iterator[Result]:
    """Within one attempt with no failed removal, no victim could have been spared. None is taken
    for a pod that would not fit on its node anyway.
    """
    yield from each_attempt(history, _all_needed)
    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(_futile, history, removal))


def _futile(history: History, removal: Exchange[Removal]) -> Violation | None:
    if may_be_for_batch(history, removal):
        return None
    first = None
    for each in interpretations_of(history, [removal], preemptors_of(history, [removal])):
        if not (obstacle := each.lasting_obstacle()):
            return None
        first = first or (each, obstacle)
    if first is None:
        return None
    seen, obstacle = first
    why = f"{seen.preemptor.name} would not fit on {seen.node.name}: {obstacle.detail}"
    return Violation(
        removal.position,
        "no-help",
        f"{removal.call.pod} stays: {why}",
        f"the subject tried to {removal.call}",
        timed=True,
        pod=seen.preemptor.uid,
    )


def _all_needed(attempt: Attempt) -> Result | None:
    latest, spare = attempt.latest, _spare(attempt.latest)
    if spare is None or not all(map(_spare, attempt.interpretations())):
        had_a_choice = len(PREEMPTION.candidates(latest.preemptor, latest.node, latest.world)) > 1
        return Held(attempt.position) if had_a_choice else None
    return Violation(
        attempt.position,
        "spare-victim",
        f"{spare.name} stays: {latest.preemptor.name} fits once the other victims are gone",
        f"the subject removed {', '.join(victim.name for victim in latest.victims)}",
        timed=True,
        pod=latest.preemptor.uid,
    )


def _spare(seen: Interpretation) -> Pod | None:
    for victim in seen.victims:
        if seen.fits_without([other for other in seen.victims if other is not victim]):
            return victim
    return None


@invariant(
    "cheapest-victims",
    area="preemption",
    promised_by=f"{_DOCS}: it looks for victims whose budgets are not violated, and for the node "
    "whose victims have the lowest priority.",
    causes="`budget-violations` or `victim-priority`, whichever the other node wins by.",
    machines=_MACHINES,
    needs=(Feature.PREEMPTION, Feature.CHEAPEST_VICTIMS),
    reads=_WRITES,
)
def cheapest_victims(history: History) -> Iterator[Result]:
    """No other node was cheaper by budget violations, then by highest victim priority, with
    victims chosen as Kubernetes reprieves them.
    """
    return each_attempt(history, _none_cheaper)


def _none_cheaper(attempt: Attempt) -> Result | None:
    latest, complete = _Costs(attempt.latest), True
    for costs in map(_Costs, attempt.interpretations()):
        if all(costs.paid <= cost for cost in costs.others.values()):
            return Held(attempt.position) if latest.others else None
        complete &= costs.complete
    if not complete:
        raise UndecidedError("too many orders of equal victims")
    node, best = min(latest.others.items(), key=lambda other: other[1])
    by_budget = best.budget_violations < latest.paid.budget_violations
    return Violation(
        attempt.position,
        "budget-violations" if by_budget else "victim-priority",
        f"victims on {node}: {_in_words(best)}",
        f"victims on {attempt.latest.node.name}: {_in_words(latest.paid)}",
        timed=True,
        pod=attempt.latest.preemptor.uid,
    )


class _Costs:
    """The least that the victims may have cost, and the most that each other node may.

    Unless it is `complete`, some order of equal priorities has not been tried.
    """

    def __init__(self, seen: Interpretation) -> None:
        pod, world = seen.preemptor, seen.world
        orders = PREEMPTION.orders(PREEMPTION.candidates(pod, seen.node, world))
        self.complete = True
        self.paid = min(
            self._some(
                PREEMPTION.cost(seen.victims, PREEMPTION.protected(o, world)) for o in orders
            )
        )
        others = {
            node.name: self._some(choice.cost for choice in PREEMPTION.choices(pod, node, world))
            for node in world.nodes
            if node is not seen.node
        }
        self.others = {name: max(costs) for name, costs in others.items() if costs}

    def _some(self, costs: Iterable[Cost]) -> list[Cost]:
        found = list(islice(costs, _MOST_ORDERS + 1))
        self.complete &= len(found) <= _MOST_ORDERS
        return found


def _in_words(cost: Cost) -> str:
    return f"budget violations {cost.budget_violations}, highest priority {cost.highest_priority}"


@invariant(
    "victim-is-marked",
    area="preemption",
    promised_by="Kubernetes docs, Disruptions: a pod that is due to be preempted has the condition "
    "DisruptionTarget. A Job's pod failure policy goes by that.",
    causes="`mark-unfinished` if the write is still under way, `mark-failed`, or `no-mark`.",
    needs=(Feature.PREEMPTION, Feature.MARKS_VICTIMS),
    non_fatal=True,
    reads=(StatusWrite, Removal),
)
def victim_is_marked(history: History) -> Iterator[Result]:
    """One pod's victim is deleted only once it has the condition DisruptionTarget."""
    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(_unmarked, history, removal))


def _unmarked(history: History, removal: Exchange[Removal]) -> Result | None:
    """It goes by names, since a write for one pod may reach another that has taken its name."""
    line, name, position = timeline(history), removal.call.pod, removal.position
    victim = line.truth(position).pod(name)
    # The Eviction API adds the condition itself.
    if not (victim and victim.node) or removal.call.eviction or may_be_for_batch(history, removal):
        return None
    # The subject's watch may show the mark before the harness's own does, and before its answer.
    last = line.latest_index("pods", position, removal.sender)
    forms = (pods[name] for pods in line.states["pods"].objects[: last + 1] if name in pods)
    marks = [
        each
        for each in line.exchanges(StatusWrite)
        if each.call.marks_victim and each.call.pod == name and each.position < position
    ]
    answers = [each.answer for each in marks if each.answer and each.answered < position]
    if any(each.applied or each.status == 404 for each in answers) or any(
        pod.conditions.get("DisruptionTarget") == "True" for pod in forms
    ):
        return Held(position)
    cause = (
        "mark-unfinished" if len(answers) < len(marks) else "mark-failed" if marks else "no-mark"
    )
    expected = f"{name} has the condition DisruptionTarget before it is deleted"
    return Violation(
        position, cause, expected, f"the subject tried to {removal.call}", pod=victim.uid
    )


@invariant(
    "victim-status-intact",
    area="preemption",
    promised_by="Kubernetes docs, Disruptions: the scheduler adds the DisruptionTarget condition. "
    "The rest of a bound pod's status is the kubelet's.",
    causes="`other-fields`.",
    machines=_MACHINES,
    needs=(Feature.PREEMPTION,),
    non_fatal=True,
    reads=(StatusWrite,),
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
            pod=after.uid,
        )


@invariant(
    "removal-hits-its-pod",
    area="preemption",
    promised_by="Kubernetes API reference, DeleteOptions: a UID precondition keeps a deletion from "
    "hitting another object of the same name.",
    causes="`no-precondition`.",
    machines=(*_MACHINES, "eviction"),
    needs=(Feature.UID_GUARDED_REMOVAL,),
    reads=(Removal,),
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
                pod=namesakes[-1].uid,
            )


@invariant(
    "no-repeated-removal",
    area="preemption",
    promised_by="kube-scheduler, in which a pod waits for its preemption's calls before it is "
    "tried again. kubernetes#134249.",
    causes="`in-flight`.",
    needs=(Feature.PREEMPTION, Feature.REMOVES_ONCE),
    non_fatal=True,
    reads=(Removal,),
)
def no_repeated_removal(history: History) -> Iterator[Result]:
    """A victim whose removal is in flight is not removed again, unless for another preemptor."""
    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(_not_repeated, history, removal))


def _not_repeated(history: History, removal: Exchange[Removal]) -> Result | None:
    line = timeline(history)
    victim = line.uid_of(removal)
    in_flight = [
        other
        for other in line.own(Removal, removal.position, removal.sender)
        if other.held and other.pending(removal.position) and line.uid_of(other) == victim
        # A client that has timed out may try again before the proxy sees it hang up.
        if other.answer is None
        or other.answer.status
        or other.answer.at > removal.at + history.slack
    ]
    if in_flight and may_be_for_batch(history, removal):
        return None
    if in_flight and len(in_flight) >= len(preemptors := preemptors_of(history, [removal])):
        return Violation(
            removal.position,
            "in-flight",
            f"the subject waits for its call to {removal.call}",
            f"it has {len(in_flight) + 1} such calls in flight",
            timed=True,
            pod=preemptors[0] if preemptors else victim,
        )
    # Only a change in the cluster can tempt the subject to try again.
    steps = (at for at, entry in history.each(Stepped) if isinstance(entry.step, Change))
    tempted = removal.held and any(removal.pending(at) for at in steps)
    return Held(removal.answered) if tempted and removal.answer else None
