"""Which actions and situations an example of the scheduler machine really reached."""

from conformance.history import History
from conformance.history.calls import Bind, OtherWrite, Removal
from conformance.history.entries import Probed, Stepped
from conformance.history.timeline import timeline
from conformance.invariants.debts import with_assumptions
from conformance.machines.base import Survey
from strategies import situations
from strategies.steps import Change, DelayWatch, Release, Relist, Restart, ResumeWatch, UpdatePod

UNBLOCKED = "Blocker by unblocking step"
BETWEEN = "Fault by step in between"


def survey(history: History) -> Survey:
    line, found = timeline(history), Survey()
    binds = line.exchanges(Bind)
    probed = next((position for position, _ in history.each(Probed)), line.now)
    measured = {each.call.node for each in binds if each.position > probed}
    failed = [each for each in binds if each.answer and each.answer.fate != "pass"]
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
        faults = {
            f"{call.write} held" for call in held if not isinstance(call, OtherWrite)
        } | delayed
        found.situations += [(BETWEEN, fault, step.do) for fault in faults]
        if isinstance(step, UpdatePod) and any(
            isinstance(call, Bind) and call.pod == step.pod for call in held
        ):
            found.actions.add("update-while-assumed")
        if isinstance(step, Relist | Restart):
            found.actions.add(step.do)
        if isinstance(step, DelayWatch):
            delayed.add(f"{step.watch} watch delayed")
        elif isinstance(step, ResumeWatch | Relist):
            delayed.discard(f"{step.watch} watch delayed")
        elif isinstance(step, Restart):
            delayed.clear()
        elif isinstance(step, Change | Release):
            found.situations += _unblocked(history, position, step)
    return found


def _unblocked(
    history: History, position: int, step: Change | Release
) -> list[tuple[str, str, str]]:
    line = timeline(history)
    truth = line.truth(position)
    if not any(pod.node is None for pod in truth.pods):
        return []
    before = with_assumptions(line, position, truth)
    if isinstance(step, Change):
        after = step.applied(before)
    else:
        failed = truth.pod(step.pod or "") if step.fate in ("fail", "throttle") else None
        after = before.with_pods([failed]) if failed else None
    if after is None:
        return []
    return [
        (UNBLOCKED, blocker.value, change)
        for pod in situations.blocked(before)
        for blocker, change in situations.unblockings(pod, before, after)
    ]
