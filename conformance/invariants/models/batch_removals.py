"""The removals for which a gang or a queue may be the reason, and the views to judge them in."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Removal
from conformance.history.timeline import Exchange, timeline
from conformance.history.views import window
from reference_impl.constraints.fit import FIT
from reference_impl.gangs import Gangs
from reference_impl.objects import Gang, Pod, World
from strategies.steps import OWN

_RULES = Gangs(FIT.fits)


def views_of(history: History, removal: Exchange[Removal]) -> Iterator[tuple[Pod, World]]:
    """Each view in which the victim has a node, with the victim as it is there."""
    uid = timeline(history).uid_of(removal)
    for view in window(history, removal, None).views(""):
        yield from ((pod, view) for pod in view.pods if pod.uid == uid and pod.node)


def waiting_at(history: History, removal: Exchange[Removal]) -> list[Pod]:
    """The subject's pods that were waiting in any view."""
    span = window(history, removal, None)
    own = (uid for uid, (_, pod) in span.timeline.births.items() if pod.scheduler == OWN)
    return [form for uid in own for form in span.versions(uid) if form.waiting]


def may_be_teardown(history: History, removal: Exchange[Removal]) -> bool:
    """Whether the victim is a placeholder, or its gang can have been without its quorum."""
    line = timeline(history)
    victim = line.pod_of(removal)
    if victim is None or victim.placeholder or victim.spec.gang is None:
        return victim is not None and victim.placeholder
    for _, view in views_of(history, removal):
        gang = view.named(Gang, victim.spec.gang)
        alive = [
            pod
            for pod in view.members(victim.spec.gang)
            if pod.charged
            and not pod.terminating
            and pod.phase != "Unknown"
            and view.node(pod.node)
        ]
        if gang is None or not _RULES.quorum(gang, alive):
            return True
    return False


def may_be_for_batch(history: History, removal: Exchange[Removal]) -> bool:
    """Whether anything but one pod's priority can be the reason."""
    line = timeline(history)
    if not any(pod.member for _, pod in line.births.values()):
        return False
    victim = line.pod_of(removal)
    return may_be_teardown(history, removal) or any(
        pod.spec.queue or (pod.spec.gang and victim and pod.priority > victim.priority)
        for pod in waiting_at(history, removal)
    )
