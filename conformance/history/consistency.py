"""What a recorded history is sure to satisfy, and an edited or damaged one may not."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.component import Acknowledged, Assumed, EvictCalled, Forgot, Informed
from conformance.history.entries import Answered, Arrived, Restarted, Stored
from reference_impl.constraints.requests import amounts, requests
from reference_impl.objects import Uid
from reference_impl.objects.kinds import kind_named
from strategies.steps import INITIAL

Inconsistencies = Iterator[tuple[int, str]]


def inconsistencies(history: History) -> Inconsistencies:
    """Each entry that cannot be judged: its number, from 1, with its field and what is wrong."""
    yield from _in_calls(history)
    yield from _in_stored(history)
    yield from _in_quantities(history)
    yield from _in_cache(history)


def _in_calls(history: History) -> Inconsistencies:
    calls: set[int] = set()
    for number, entry in enumerate(history.entries, 1):
        if isinstance(entry, Arrived):
            if entry.id in calls:
                yield number, f"id: an earlier call is also number {entry.id}"
            calls.add(entry.id)
        elif isinstance(entry, Answered) and entry.id not in calls:
            yield number, f"id: it answers call {entry.id}, which has not arrived"


def _in_stored(history: History) -> Inconsistencies:
    present = {(type(each), each.name) for each in INITIAL.objects}
    for position, entry in history.each(Stored):
        held = [each for each in (entry.pod, entry.node, entry.budget, entry.other) if each]
        if [type(each) for each in held] != [kind_named(entry.watch).type]:
            yield position + 1, f"watch: it must hold one of the {entry.watch}, and nothing else"
            continue
        key = type(entry.object), entry.object.name
        if entry.deleted and key not in present:
            yield position + 1, f"deleted: {entry.object.name!r} is not there to be deleted"
        (present.discard if entry.deleted else present.add)(key)


def _in_quantities(history: History) -> Inconsistencies:
    for number, entry in enumerate(history.entries, 1):
        if not isinstance(entry, Stored | Informed | EvictCalled):
            continue
        node = None if isinstance(entry, EvictCalled) else entry.node
        try:
            if entry.pod:
                requests(entry.pod.spec)
            if node:
                amounts(node.allocatable)
        except ValueError as error:
            yield number, f"{'pod.spec' if entry.pod else 'node.allocatable'}: {error}"


def _in_cache(history: History) -> Inconsistencies:
    """A cache is asked only about pods that it has been informed of since it started."""
    uids: set[Uid] = set()
    present: set[tuple[str, str]] = set()
    for number, entry in enumerate(history.entries, 1):
        match entry:
            case Restarted():
                uids, present = set(), set()
            case Informed(pod=None, node=None):
                yield number, "pod: it must hold a pod or a node"
            case Informed(pod=pod) if pod and entry.via != "resync":
                key = pod.namespace, pod.name
                if entry.change != "delete":
                    uids.add(pod.uid)
                    present.add(key)
                elif key in present:
                    present.remove(key)
                else:
                    yield number, f"change: the cache has no pod {pod.name!r} to delete"
            case Assumed() | Acknowledged() | Forgot() if entry.uid not in uids:
                yield number, f"uid: the cache was not informed of a pod with the UID {entry.uid!r}"
