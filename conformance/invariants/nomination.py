"""That a preemptor is nominated, and what that keeps for it. That it ends is in liveness.py."""

from collections.abc import Iterator
from math import inf

from conformance.history import History
from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Barrier, Restarted, Stored
from conformance.history.timeline import Exchange, timeline
from conformance.history.views import Window
from conformance.invariants.binding import can_take_room, each_bind, wrong_bind
from conformance.invariants.invariant import Held, Result, Violation, invariant
from conformance.invariants.models.preemption_attempts import Attempt
from conformance.invariants.preemption import each_attempt
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Pod, World
from strategies.features import Feature


@invariant(
    "preemptor-is-nominated",
    area="preemption",
    promised_by="Kubernetes docs, Pod Priority and Preemption: when a pod preempts others on a "
    "node, its nominatedNodeName is set to that node.",
    causes="`never-nominated`.",
    needs=(Feature.PREEMPTION, Feature.NOMINATION),
    non_fatal=True,
    reads=(StatusWrite, Removal),
)
def preemptor_is_nominated(history: History) -> Iterator[Result]:
    """A pod that is reported as waiting while its victims go is nominated."""
    yield from each_attempt(history, _unnominated)


def _unnominated(attempt: Attempt) -> Result | None:
    """It is judged at a later barrier, unless a fault may have kept the write back."""
    history, pod, last = attempt.history, attempt.latest.preemptor, attempt.removals[-1]
    line, due = timeline(history), last.answer.at + history.slack if last.answer else inf
    end = next((at for at, each in history.each(Barrier) if each.at > due), line.now)
    writes = [each for each in line.exchanges(StatusWrite) if each.position < end]
    own = [each.call for each in writes if each.call.pod == pod.name]
    if any(each.nominates for each in own):
        return Held(attempt.position)
    if not own or end == line.now or any(at < end for at, _ in history.each(Restarted)):
        return None
    removals = [each for each in line.exchanges(Removal) if each.position < end]
    calls: list[Exchange[StatusWrite] | Exchange[Removal]] = [*writes, *removals]
    if any(each.held or each.failed for each in calls):
        return None
    now = line.truth(end).pod(pod.name)
    if not (now and now.uid == pod.uid and now.waiting) or now.nominated:
        return None
    expected = f"{pod.name} is nominated to {attempt.latest.node.name}"
    observed = f"the subject removed {last.call.pod} for it, and wrote no nomination"
    return Violation(end, "never-nominated", expected, observed, timed=True, pod=pod.uid)


@invariant(
    "nomination-holds",
    area="preemption",
    promised_by="Kubernetes docs, Pod Priority and Preemption: nominatedNodeName tracks the room "
    "reserved for a pending pod, which only a pod of higher priority may take.",
    causes="`room-taken`.",
    needs=(Feature.PREEMPTION, Feature.NOMINATION),
    reads=(Bind, StatusWrite),
)
def nomination_holds(history: History) -> Iterator[Result]:
    """No pod is bound into room that a nominee of higher priority needs once its victims are
    gone.
    """
    if any(each.call.nominates for each in timeline(history).exchanges(StatusWrite)):
        # A member, or a pod with claims, may have had its node long before its bind.
        yield from each_bind(history, _takes_room, lambda s: not (s.gang or s.claims or s.volumes))


def _takes_room(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result | None:
    pod, node = forms[0], bind.call.node
    nominees = [
        each
        for each in span.timeline.truth(bind.position).pods
        if each.waiting and each.nominated and each.priority > pod.priority
        if _is_steady(history, each, bind)
    ]
    if not (nominees and can_take_room(bind, span.latest(pod.uid))):
        return None
    for nominee in (each for each in nominees if each.nominated == node):
        views = span.views(pod.uid, order_matters=False)
        if all(_crowds_out(form, nominee, view) for view in views for form in forms):
            why = f"{nominee.name} is nominated to it, and needs that room"
            return wrong_bind(bind, pod, "room-taken", why, proven=False)
    return Held(bind.position)


def _is_steady(history: History, nominee: Pod, bind: Exchange[Bind]) -> bool:
    """Whether nothing suggests that the subject has another idea of the nominee than its status.

    A status write that agrees with the status suggests none by failing, as on a conflict.
    """
    line, end = timeline(history), bind.at + history.slack
    # What was over by its birth was about an earlier pod of its name.
    born = line.births[nominee.uid][0]
    for each in (each for each in line.every_exchange() if each.answered > born):
        call = each.call
        if isinstance(call, Bind | StatusWrite) and call.pod == nominee.name and each.at <= end:
            node = call.node if isinstance(call, Bind) else call.nominates
            forgotten = isinstance(call, Bind) and each.failed
            if node not in (None, nominee.nominated) or each.held or forgotten:
                return False
    stored = (e.pod for at, e in history.each(Stored) if e.pod and at >= born and e.at <= end)
    same = nominee.uid, nominee.spec, nominee.labels
    return all((e.uid, e.spec, e.labels) == same for e in stored if e.name == nominee.name)


def _crowds_out(pod: Pod, nominee: Pod, view: World) -> bool:
    """Whether the nominee fits on its node once the terminating pods are gone, but for the pod."""
    node, seen = view.node(nominee.nominated), view.pod(nominee.name)
    if not (node and seen and seen.waiting and seen.nominated == node.name):
        return False
    later = view.without([pod, *(each for each in view.pods if each.terminating)])
    lacks = FIT.room(seen, node, later.with_pods([pod.on(node.name)]))
    return FIT.fits_with_nominees(seen, node, later) and any(not each.disputed for each in lacks)
