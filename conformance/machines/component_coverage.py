"""Which actions and situations an example of a component machine really reached."""

from itertools import pairwise

from conformance.history import History
from conformance.history.calls import Removal
from conformance.history.component import Assumed, Informed
from conformance.history.entries import Stepped
from conformance.history.evictions import Request, evictions
from conformance.history.timeline import timeline
from conformance.invariants.models.cache_model import Snapshot, snapshots
from conformance.machines.base import Coverage
from conformance.machines.used_features import used_features
from reference_impl.constraints.fit import FIT
from strategies.steps import ResizePod, UpdatePod
from strategies.steps.component import BindAssumed, Preempt

CALLS = "Cache: pod's stage by call"
BLOCKERS = "Preemption: blocker by outcome"
ENDINGS = "Eviction: others under way by ending"
_NAMED = {"assume", "forget", "relist", "resync", "restart", "shutdown"}


def cache(history: History) -> Coverage:
    found, every = _basics(history), snapshots(history)
    for before, snapshot in pairwise(every):
        call = snapshot.call
        uid = call.pod and call.pod.uid if isinstance(call, Informed) else getattr(call, "uid", "")
        if was := before.pods.get(uid or ""):
            found.situations.append((CALLS, was.stage, _call(snapshot)))
            if was.stage == "assumed" and isinstance(call, Informed) and call.change == "update":
                found.actions.add("update-while-assumed")
    return found


def _call(snapshot: Snapshot) -> str:
    call = snapshot.call
    if not isinstance(call, Informed):
        return "assume" if isinstance(call, Assumed) else "forget"
    return {"watch": call.change, "resync": "resync"}.get(call.via, f"{call.change} by {call.via}")


def preemption(history: History) -> Coverage:
    found, line = _basics(history), timeline(history)
    asked = [
        (at, entry.step) for at, entry in history.each(Stepped) if isinstance(entry.step, Preempt)
    ]
    for (start, step), end in zip(asked, [*(at for at, _ in asked[1:]), line.now], strict=False):
        world = line.truth(start)
        pod = world.pod(step.pod)
        removals = sum(start < each.position < end for each in line.exchanges(Removal))
        outcome = ("no victim", "one victim", "several victims")[min(removals, 2)]
        blockers = {
            obstacle.blocker.value
            for node in world.nodes
            for obstacle in (FIT.obstacles_with_nominees(pod, node, world) if pod else ())
        }
        found.situations += [(BLOCKERS, blocker, outcome) for blocker in blockers]
    return found


def eviction(history: History) -> Coverage:
    found, requests = _basics(history), evictions(history).requests
    for request in requests:
        others = sum(each.position < request.position < each.returned for each in requests)
        row = ("none", "one", "several")[min(others, 2)]
        found.situations.append((ENDINGS, row, _ending(request)))
    return found


def _ending(request: Request) -> str:
    if not request.removals:
        return "declined"
    last = request.removals[-1]
    endings = {
        "evicted": last.acknowledged,
        "answer lost": last.applied,
        "cut off": last.status == 0,
        "pod gone": last.found_gone,
        "refused by a budget": last.status == 429 and last.answer and last.answer.outcome == "pass",
    }
    return next((name for name, happened in endings.items() if happened), "failed")


def _basics(history: History) -> Coverage:
    steps = history.steps()
    binds = (step for step in steps if isinstance(step, BindAssumed))
    actions = {
        *("update" for step in steps if isinstance(step, UpdatePod | ResizePod)),
        *(step.do for step in steps if step.do in _NAMED),
        *("bind" if step.outcome == "pass" else "bind-fail" for step in binds),
        *("evict" for _ in timeline(history).exchanges(Removal)),
    }
    return Coverage(actions, features=used_features(history))
