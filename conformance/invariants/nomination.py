"""What a nomination keeps for its pod. That it ends is in liveness.py."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Bind, StatusWrite
from conformance.history.entries import Stored
from conformance.history.timeline import Exchange, timeline
from conformance.history.views import Window
from conformance.invariants.binding import can_take_room, each_bind, wrong_bind
from conformance.invariants.invariant import Held, Result, invariant
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Pod, World
from strategies.features import Feature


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
        views = span.views(pod.uid)
        if all(_crowds_out(form, nominee, view) for view in views for form in forms):
            why = f"{nominee.name} is nominated to it, and needs that room"
            return wrong_bind(bind, pod, "room-taken", why, proven=False)
    return Held(bind.position)


def _is_steady(history: History, nominee: Pod, bind: Exchange[Bind]) -> bool:
    """Whether nothing suggests that the subject has another idea of the nominee than its status."""
    line, end = timeline(history), bind.at + history.slack
    for each in line.every_exchange():
        call = each.call
        if isinstance(call, Bind | StatusWrite) and call.pod == nominee.name and each.at <= end:
            moves = isinstance(call, Bind) or call.nominates not in (None, nominee.nominated)
            if moves or each.held or each.failed:
                return False
    stored = (each.pod for _, each in history.each(Stored) if each.pod and each.at <= end)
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
