"""Why a violation happened, as a short stable label worked out from the history alone."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from conformance.history.calls import Bind, Call, Removal, StatusWrite
from conformance.history.entries import Relisted, Stepped
from conformance.history.timeline import Exchange, Timeline
from conformance.invariants.models.assumptions import deleted_while_assumed
from conformance.invariants.models.missed_wakeup import MissedWakeup, Unblocked
from conformance.invariants.models.obligations import (
    POD_FITS,
    Obligation,
    obligations,
    void_nominees,
)
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Pod, World
from strategies.features import Feature, Features

DELETED_WHILE_ASSUMED = "held-bind-of-deleted-pod"
DROPPED = "failed-bind-keeps-room"
REUSED = (
    "`name-reused-in-relist/OLD-to-NEW` if a relist replaced a pod with another of its name, "
    "each being `pending`, `assumed` or `bound`"
)
PECULIAR = (
    "`negative-namespace-selector` if the pod to place has an affinity term that selects "
    f"namespaces by labels that they lack, and so leaves out a pod of the example; {REUSED}"
)


def reused_name(line: Timeline, position: int) -> str | None:
    """A relist shows a pod that was deleted and made again as a mere update, with a new UID."""
    pods = line.states["pods"]
    for at, relist in enumerate(line.entries):
        if not isinstance(relist, Relisted) or relist.watch != "pods":
            continue
        lost = pods.up_to(relist.since)
        if line.process(at) != line.process(position) or pods.positions[lost] > position:
            continue
        for name, new in pods.objects[pods.up_to(relist.version)].items():
            old = pods.objects[lost].get(name)
            if old and old.uid != new.uid and line.births[new.uid][0] < position:
                binds = (each for each in line.own(Bind, at) if line.uid_of(each) == old.uid)
                assumed = any(each.pending(at) or each.succeeded for each in binds)
                before = "bound" if old.node else "assumed" if assumed else "pending"
                return f"name-reused-in-relist/{before}-to-{'bound' if new.node else 'pending'}"
    return None


def peculiar(line: Timeline, position: int, pods: Iterable[Pod]) -> str | None:
    """What sets a violation apart whatever the invariant, given the pods that it was about."""
    negative = any(_selects_too_few(line, position, pod) for pod in pods)
    return reused_name(line, position) or ("negative-namespace-selector" if negative else None)


def _selects_too_few(line: Timeline, position: int, pod: Pod) -> bool:
    """Whether a term leaves out some pod only because its namespace has a label."""
    states = line.states["pods"]
    # The subject may have been told of a pod before the harness's own watch was.
    known = states.objects[: max(states.before(position), line.told_index("pods", position)) + 1]
    labelled, bare = line.truth(position), World()
    return any(
        FIT.selects(pod, term, other, bare) and not FIT.selects(pod, term, other, labelled)
        for term in (*pod.spec.affinity, *pod.spec.anti_affinity)
        if term.namespace_selector
        for objects in known
        for other in objects.values()
    )


def stuck(line: Timeline, position: int, obligation: Obligation, features: Features) -> Unblocked:
    """What had blocked a stuck pod, and which change unblocked it; or else what went wrong."""
    if cause := peculiar(line, position, [obligation.pod]):
        return Unblocked(cause)
    dropped = [] if Feature.RETRIES_BINDS in features else _dropped(line, position)
    miscounts = [(DELETED_WHILE_ASSUMED, deleted_while_assumed(line, position)), (DROPPED, dropped)]
    for cause, counted in (*miscounts, *_as_assumed(line, position, obligation.pod)):
        remaining = obligations(line, position, features, counted) if counted else [obligation]
        if not any(
            (each.pod, each.preempts) == (obligation.pod, obligation.preempts) for each in remaining
        ):
            return Unblocked(cause)
    world = line.truth(position)
    for nominee in void_nominees(world):
        if nominee.nominated == obligation.node and nominee != obligation.pod:
            why = MissedWakeup(
                line, position, Obligation(POD_FITS, (nominee,), obligation.nodes)
            ).at_nomination()
            return Unblocked("/".join(filter(None, ("nomination/void", *why))), Blocker.NOMINATION)
    if _missed_its_victim(line, position, obligation.pod):
        return Unblocked("victim-already-gone")
    failures = list(_failures(line, position, obligation))
    # If nothing had made a preemption useless, a victim may have been what blocked the pod.
    interpretations = [
        MissedWakeup(line, position, each)
        for each in (obligation, replace(obligation, rule=POD_FITS))
    ]
    if not any(line.uid_of(each) == pod.uid for each, _ in failures for pod in world.pods):
        interpretations.append(MissedWakeup(line, position, obligation, waits=True))
    liftings = (each.lifting() for each in interpretations)
    otherwise = (
        "never-blocked/room-taken" if _overtaken(line, position, obligation) else "never-blocked"
    )
    lifted, unblocking = next(filter(None, liftings), (-1, Unblocked(otherwise)))
    failed, failure = max(((each.answered, name) for each, name in failures), default=(-1, ""))
    return Unblocked(failure) if failed > lifted else unblocking


def _overtaken(line: Timeline, position: int, obligation: Obligation) -> bool:
    """Whether a nominee has to preempt again, since another pod was bound to its node meanwhile."""
    writes = (each for each in line.own(StatusWrite, position) if each.call.nominates)
    since = min(
        (w.position for w in writes if line.uid_of(w) == obligation.pod.uid), default=position
    )
    binds = (each for each in line.own(Bind, position) if each.applied and each.position > since)
    return obligation.preempts and any(each.call.node == obligation.pod.nominated for each in binds)


def _missed_its_victim(line: Timeline, position: int, pod: Pod) -> bool:
    """Whether the pod's last attempt was a preemption, which found a victim gone or finished."""
    writes = [each for each in line.own(StatusWrite, position) if line.uid_of(each) == pod.uid]
    if not (writes and writes[-1].call.nominates):
        return False
    # The nomination and the removals are sent side by side, after the step that set them off.
    steps = (at for at in range(writes[-1].position) if isinstance(line.entries[at], Stepped))
    since = max(steps, default=0)
    calls = (each for each in line.every_exchange() if since < each.answered < position)
    victims = (
        line.truth(each.answered).pod(each.call.pod) if each.applied else None
        for each in calls
        if isinstance(each.call, Removal)
        or (isinstance(each.call, StatusWrite) and each.call.marks_victim)
        if each.answer and (each.applied or each.answer.status == 404)
    )
    return any(victim is None or victim.finished for victim in victims)


def _as_assumed(line: Timeline, position: int, stuck: Pod) -> Iterator[tuple[str, list[Pod]]]:
    """The pods that changed while assumed, as they were before, if `stuck` was waiting by then."""
    living = {pod.uid for pod in line.truth(position).pods if pod.charged}
    for bind in line.own(Bind, position):
        old = line.pod_of(bind)
        if old and old.uid in living and bind.applied:
            confirmed = _confirmation(line, bind.position, old)
            new = line.told(confirmed).pod(old.name)
            if new and line.births[stuck.uid][0] < confirmed:
                resized = new.spec.containers != old.spec.containers
                if resized or new.labels != old.labels:
                    change = "resized" if resized else "relabelled"
                    yield f"assumed-pod-{change}", [old.on(bind.call.node)]


def _confirmation(line: Timeline, since: int, pod: Pod) -> int:
    """When the subject was first told that an assumed pod has a node."""
    told = ((at, line.told(at).pod(pod.name)) for at in range(since, line.now))
    return next((at for at, known in told if known and known.node), line.now)


def _dropped(line: Timeline, position: int) -> list[Pod]:
    """The pods that are still pending after their last bind failed, on the nodes of those binds."""
    last = {line.uid_of(bind): bind for bind in line.own(Bind, position)}
    pending = (pod for pod in line.truth(position).pods if pod.waiting and pod.uid in last)
    return [pod.on(last[pod.uid].call.node) for pod in pending if last[pod.uid].failed]


def _failures(
    line: Timeline, position: int, obligation: Obligation
) -> Iterator[tuple[Exchange[Call], str]]:
    for each in line.every_exchange():
        if not each.failed or each.answered > position or each.process != line.process(position):
            continue
        call, own = each.call, line.uid_of(each) == obligation.pod.uid
        if isinstance(call, Bind) and own:
            yield each, "after-failed-bind"
        elif isinstance(call, Removal) and obligation.preempts:
            yield each, "after-failed-removal"
        elif isinstance(call, StatusWrite) and call.marks_victim and obligation.preempts:
            yield each, "after-failed-victim-mark"
