"""Which actions and situations an example of a black-box machine really reached."""

from functools import cache

from conformance.history import History
from conformance.history.calls import Bind, Removal
from conformance.history.entries import Probed, Stepped
from conformance.history.timeline import timeline
from conformance.invariants.models.assumptions import with_assumptions
from conformance.machines.base import Coverage
from conformance.machines.used_features import undone_binds, used_features
from strategies import coverage, situations
from strategies.features import within_areas
from strategies.steps import (
    Change,
    DelayWatch,
    Release,
    Relist,
    ResizePod,
    Restart,
    ResumeWatch,
    Step,
    UpdatePod,
)
from strategies.vocabulary import Vocabulary

UNBLOCKED = "Blocker by unblocking step"
BETWEEN = "Fault by step in between"


def scheduler(history: History) -> Coverage:
    line, reachable = timeline(history), _reachable(Vocabulary(within_areas(history.features)))
    found = Coverage(reachable=reachable, features=used_features(history))
    binds = line.exchanges(Bind)
    probed = next((position for position, _ in history.each(Probed)), line.now)
    measured = {each.call.node for each in binds if each.position > probed}
    failed = [each for each in binds if each.answer and each.answer.outcome != "pass"]
    happened = {
        "assume": any(each.held for each in binds),
        "bind-fail": bool(failed),
        "forget": any(each.call.node in measured for each in undone_binds(line)),
        "update": any(isinstance(step, UpdatePod | ResizePod) for step in history.steps()),
        "evict": bool(line.exchanges(Removal)),
    }
    found.actions = {action for action, did in happened.items() if did}
    delayed: set[str] = set()
    for position, entry in history.each(Stepped):
        step = entry.step
        held = [each.call for each in line.every_exchange() if each.held and each.pending(position)]
        faults = {coverage.held(call.write) for call in held if call.write} | delayed
        found.situations += [(BETWEEN, fault, step.do) for fault in faults]
        if isinstance(step, UpdatePod) and any(
            isinstance(call, Bind) and call.pod == step.pod for call in held
        ):
            found.actions.add("update-while-assumed")
        if isinstance(step, Relist | Restart):
            found.actions.add(step.do)
        if isinstance(step, DelayWatch):
            delayed.add(coverage.delayed(step.watch))
        elif isinstance(step, ResumeWatch | Relist):
            delayed.discard(coverage.delayed(step.watch))
        elif isinstance(step, Restart):
            delayed.clear()
        elif isinstance(step, Change | Release):
            found.situations += _unblocked(history, position, step)
    return found


def one_shot_evictor(history: History) -> Coverage:
    removals = timeline(history).exchanges(Removal)
    answers = [each.answer for each in removals if each.answer]
    happened = {
        "evict": bool(removals),
        "eviction-held": any(each.held for each in removals),
        "eviction-failed": any(each.outcome != "pass" for each in answers),
        "eviction-refused": any(each.outcome == "pass" and each.status == 429 for each in answers),
    }
    actions = {action for action, did in happened.items() if did}
    return Coverage(actions, features=used_features(history))


@cache
def _reachable(vocabulary: Vocabulary) -> tuple[tuple[str, str, str], ...]:
    return (
        *(
            (UNBLOCKED, blocker.value, change)
            for blocker, change in coverage.unblockings(vocabulary)
        ),
        *((BETWEEN, *cell) for cell in coverage.overlaps(vocabulary)),
    )


def _unblocked(history: History, position: int, step: Step) -> list[tuple[str, str, str]]:
    line = timeline(history)
    truth = line.truth(position)
    unbound = {pod.name for pod in truth.pods if pod.node is None}
    before = with_assumptions(line, position, truth) if unbound else truth
    assumed = {pod.name for pod in before.pods if pod.node} & unbound
    after = situations.outcome(step, before, assumed) if unbound else None
    return [
        (UNBLOCKED, blocker.value, change)
        for pod in (situations.blocked(before) if after else ())
        for blocker, change in situations.unblockings(pod, before, after or before)
    ]
