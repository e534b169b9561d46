"""An evictor's limits and counters. Only acknowledged evictions count, and each pod once."""

from collections import Counter
from collections.abc import Iterable, Iterator

from conformance.history import History
from conformance.history.calls import Removal
from conformance.history.component import EvictorSeen, Limited
from conformance.history.evictions import EvictorCall, evictions
from conformance.history.timeline import NEVER
from conformance.invariants.invariant import Held, Result, Violation, invariant
from reference_impl.objects import Pod
from strategies.features import Feature

# A counter's scope, and the node or namespace that it is for.
Key = tuple[str, str]


@invariant(
    "limits-hold",
    area="eviction",
    machines=("eviction", "evictor"),
    needs=(Feature.EVICTION_LIMITS,),
    promised_by="descheduler: maxNoOfPodsToEvictPerNode, PerNamespace and Total. descheduler#1388.",
    causes="A limit `exceeded/` or a wrong `counter/`, then `node`, `namespace` or `total`.",
    reads=(Removal,),
)
def limits_hold(history: History) -> Iterator[Result]:
    """Acknowledged evictions stay within the per-node, per-namespace and total limits under
    concurrent calls, and the counters match.
    """
    record = evictions(history)
    cut_off = {id(write) for each in record.requests if each.cut_off for write in each.writes}
    runs = list(history.each(Limited))
    for (start, limits), end in zip(runs, [*(at for at, _ in runs[1:]), NEVER], strict=False):
        writes = [write for write in record.writes if start < write.asked < end]
        writes.sort(key=lambda write: write.answered)
        yield from _within(limits, [write for write in writes if write.acknowledged])
        for position, seen in history.each(EvictorSeen):
            if start < position < end:
                made = [write for write in writes if write.position < position]
                # An evictor that hangs up may or may not have heard the answer first.
                surely = (w for w in made if w.acknowledged and id(w) not in cut_off)
                maybe = (w for w in made if w.acknowledged or w.found_gone or id(w) in cut_off)
                yield from _counters(position, seen, _counts(surely), _counts(maybe, each=True))


def _within(limits: Limited, acknowledged: list[EvictorCall]) -> Iterator[Result]:
    most = {"node": limits.per_node, "namespace": limits.per_namespace, "total": limits.total}
    for number, write in enumerate(acknowledged, 1):
        for (scope, name), count in _counts(acknowledged[:number]).items():
            limit = most[scope]
            if limit is not None and count > limit:
                yield Violation(
                    write.answered,
                    f"exceeded/{scope}",
                    f"at most {limit} evicted {_where(scope, name)}",
                    f"the eviction of {write.call.pod} makes it {count}",
                    pod=write.uid,
                )
            elif count == limit:
                yield Held(write.answered)


def _counters(
    position: int, seen: EvictorSeen, least: Counter[Key], most: Counter[Key]
) -> Iterator[Violation]:
    shown = {
        **{("node", name): count for name, count in seen.per_node.items()},
        **{("namespace", name): count for name, count in seen.per_namespace.items()},
        ("total", ""): seen.total,
    }
    for key in sorted(shown.keys() | least.keys()):
        if not least[key] <= shown.get(key, 0) <= most[key]:
            expected = f"the evictor has counted {least[key]} {_where(*key)}"
            observed = f"its counter says {shown.get(key, 0)}"
            yield Violation(position, f"counter/{key[0]}", expected, observed)


def _counts(writes: Iterable[EvictorCall], each: bool = False) -> Counter[Key]:
    """With `each`, a pod counts once for every call."""
    pods = [write.meant for write in writes if write.meant]
    counted = pods if each else {pod.uid: pod for pod in pods}.values()
    return Counter(key for pod in counted for key in _keys(pod))


def _keys(pod: Pod) -> Iterator[Key]:
    if pod.node:
        yield "node", pod.node
    yield "namespace", pod.namespace
    yield "total", ""


def _where(scope: str, name: str) -> str:
    return {"node": f"on {name}", "namespace": f"in namespace {name}", "total": "in all"}[scope]
