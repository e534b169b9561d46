"""Which actions and situations an example of the scheduler machine really reached."""

from functools import cache

from conformance.history import History
from conformance.history.calls import Bind, Removal
from conformance.history.entries import Probed, Stepped
from conformance.history.timeline import timeline
from conformance.invariants.models.obligations import with_assumptions
from conformance.machines.base import Coverage
from strategies import cells, situations
from strategies.features import Features
from strategies.steps import (
    Change,
    DelayWatch,
    Release,
    Relist,
    Restart,
    ResumeWatch,
    Step,
    UpdatePod,
)

UNBLOCKED = "Blocker by unblocking step"
BETWEEN = "Fault by step in between"


def survey(history: History) -> Coverage:
    line, found = timeline(history), Coverage(reachable=_reachable(history.features))
    binds = line.exchanges(Bind)
    probed = next((position for position, _ in history.each(Probed)), line.now)
    measured = {each.call.node for each in binds if each.position > probed}
    failed = [each for each in binds if each.answer and each.answer.outcome != "pass"]
    happened = {
        "assume": any(each.held for each in binds),
        "bind-fail": bool(failed),
        "forget": any(not each.applied and each.call.node in measured for each in failed),
        "evict": bool(line.exchanges(Removal)),
    }
    found.actions = {action for action, did in happened.items() if did}
    delayed: set[str] = set()
    for position, entry in history.each(Stepped):
        step = entry.step
        held = [each.call for each in line.every_exchange() if each.held and each.pending(position)]
        faults = {cells.held(call.write) for call in held if call.write} | delayed
        found.situations += [(BETWEEN, fault, step.do) for fault in faults]
        if isinstance(step, UpdatePod) and any(
            isinstance(call, Bind) and call.pod == step.pod for call in held
        ):
            found.actions.add("update-while-assumed")
        if isinstance(step, Relist | Restart):
            found.actions.add(step.do)
        if isinstance(step, DelayWatch):
            delayed.add(cells.delayed(step.watch))
        elif isinstance(step, ResumeWatch | Relist):
            delayed.discard(cells.delayed(step.watch))
        elif isinstance(step, Restart):
            delayed.clear()
        elif isinstance(step, Change | Release):
            found.situations += _unblocked(history, position, step)
    return found


@cache
def _reachable(features: Features) -> tuple[tuple[str, str, str], ...]:
    return (
        *((UNBLOCKED, blocker.value, change) for blocker, change in cells.unblockings(features)),
        *((BETWEEN, *cell) for cell in cells.meanwhiles(features)),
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
