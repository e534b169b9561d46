"""What queues promise. Binds and removals are judged, never fair shares or the order of pods."""

from collections.abc import Iterable, Iterator
from functools import partial

from conformance.history import History
from conformance.history.calls import Bind, Removal
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.history.views import UndecidedError, Window
from conformance.history.widest import widest_window
from conformance.invariants.binding import can_take_room, each_bind, wrong_bind
from conformance.invariants.invariant import Held, Result, Violation, decided, invariant
from conformance.invariants.models.batch_removals import may_be_teardown, views_of, waiting_at
from conformance.invariants.models.deadlines import successes, unmet
from conformance.invariants.models.queue_obligations import shares_exceed_cluster
from reference_impl.constraints.requests import amounts, quantity
from reference_impl.objects import Pod, Queue, World
from reference_impl.queues import Queues
from strategies.features import Feature
from strategies.steps import DelayWatch

_EVERY_ONE = "The queue and quota guides of Volcano, YuniKorn, KAI and scheduler-plugins"
_STUCK = "As for `gang-completes`."


class _Least(Queues):
    """Charges a queue only with what every scheduler counts."""

    def counts(self, pod: Pod, world: World) -> bool:
        live = pod.charged and not pod.terminating and pod.phase != "Unknown"
        return live and not pod.placeholder and world.node(pod.node) is not None


class _Most(Queues):
    """Charges a queue with all that some scheduler counts."""

    def counts(self, pod: Pod, world: World) -> bool:
        return pod.charged


_LEAST, _MOST = _Least(), _Most()


def excess(pod: Pod, world: World, tree: bool) -> tuple[Queue, str] | None:
    """A queue that the pod would take over its ceiling by any count, with the resource."""
    excesses = _LEAST.excesses(pod, world, "ceiling") if pod.spec.queue else ()
    return next((each for each in excesses if tree or each[0].name == pod.spec.queue), None)


def _removed(line: Timeline, position: int) -> set[str | None]:
    return {line.uid_of(each) for each in line.exchanges(Removal) if each.position < position}


@invariant(
    "queue-max-holds",
    area="queues",
    promised_by=f"{_EVERY_ONE}: a queue's pods never get more than its maximum.",
    causes="`own-queue` or `parent`, whichever is exceeded.",
    needs=(Feature.QUEUES,),
    reads=(Bind, Removal),
)
def queue_max_holds(history: History) -> Iterator[Result]:
    """No bind takes its pod's queue over the ceiling in a resource that the pod asks for. With
    `queue-tree`, nor a queue above that.
    """
    return each_bind(history, _over_ceiling, lambda spec: spec.queue)


def _over_ceiling(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result | None:
    line, pod = span.timeline, forms[0]
    if pod.placeholder:
        return None
    uncounted = {pod.uid, *_removed(line, bind.position)}
    if DelayWatch("gangs") in history.steps(bind.position):
        # A subject may learn the queue of a pod that it has not placed only from that watch.
        uncounted |= line.births.keys() - {line.uid_of(each) for each in line.exchanges(Bind)}

    def in_all(views: Iterable[World], forms: list[Pod]) -> tuple[Queue, str] | None:
        first = None
        for view in views:
            world = view.without(each for each in view.pods if each.uid in uncounted)
            for form in forms:
                if not (found := excess(form, world, Feature.QUEUE_TREE in history.features)):
                    return None
                first = first or found
        return first

    if not (found := in_all(span.views(pod.uid, order_matters=False), forms)):
        return Held(bind.position)
    if not can_take_room(bind, span.latest(pod.uid)):
        return None
    (queue, resource), widest = found, widest_window(history, bind)
    try:
        proven = widest.anchored and bool(in_all(widest.views(), widest.versions()))
    except UndecidedError:
        proven = False
    why = f"queue {queue.name} would use more than {queue.ceiling[resource]} {resource}"
    cause = "own-queue" if queue.name == pod.spec.queue else "parent"
    return wrong_bind(bind, pod, cause, why, proven)


def _for_another_queue(history: History, removal: Exchange[Removal]) -> Pod | None:
    """The victim, if it is in a queue and nothing but another queue's claim can be the reason."""
    victim = timeline(history).pod_of(removal)
    if victim is None or victim.spec.queue is None or may_be_teardown(history, removal):
        return None
    waiting = waiting_at(history, removal)
    own = (pod.spec.queue == victim.spec.queue or pod.priority > victim.priority for pod in waiting)
    return None if any(own) else victim


def _kept_share(history: History, removal: Exchange[Removal], floor: bool) -> Result | None:
    """With `floor` the queue is measured without its victims, and otherwise before the first."""
    if not (victim := _for_another_queue(history, removal)):
        return None
    line, told = timeline(history), ""
    earlier = (each for each in line.exchanges(Removal) if each.position < removal.position)
    gone = {victim.uid, *(line.uid_of(each) for each in earlier if each.applied and not each.held)}
    for _, view in views_of(history, removal):
        world = view.without(pod for pod in view.pods if pod.uid in gone) if floor else view
        queues = _MOST.lineage(victim.spec.queue, view)
        if not queues or not queues[0].share or shares_exceed_cluster(view):
            return None
        for queue in queues:
            used = _MOST.used(queue, world)
            for name, share in amounts(queue.share).items():
                if used[name] > share or (floor and used[name] == share):
                    return Held(removal.position)
                has = f"{'would be left with' if floor else 'uses'} {quantity(name, used[name])}"
                told = (
                    told or f"queue {queue.name} {has} {name} of its share of {queue.share[name]}"
                )
    expected, observed = f"{victim.name} stays: {told}", f"the subject tried to {removal.call}"
    cause = "below-share" if floor else "within-share"
    return (
        Violation(removal.position, cause, expected, observed, True, victim.uid) if told else None
    )


@invariant(
    "share-is-safe",
    area="queues",
    promised_by=f"{_EVERY_ONE}: only what a queue has borrowed is taken back.",
    causes="`within-share`.",
    needs=(Feature.QUEUES,),
    reads=(Bind, Removal),
)
def share_is_safe(history: History) -> Iterator[Result]:
    """No pod is removed for another queue's sake while its own queue is within its share."""
    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(_kept_share, history, removal, False))


@invariant(
    "share-floor-holds",
    area="queues",
    promised_by="YuniKorn's laws of preemption: a queue is never taken below its guarantee.",
    causes="`below-share`.",
    needs=(Feature.SHARE_FLOOR,),
    reads=(Bind, Removal),
)
def share_floor_holds(history: History) -> Iterator[Result]:
    """No removal for another queue's sake takes a queue below its share."""
    for removal in timeline(history).exchanges(Removal):
        yield from decided(removal.position, partial(_kept_share, history, removal, True))


def _bound_in_queues(history: History, probes: bool) -> Iterator[Held]:
    births = timeline(history).births
    for position, uid, _ in successes(history, probes):
        if uid and births[uid][1].spec.queue:
            yield Held(position)


@invariant(
    "quota-released",
    area="queues",
    promised_by=f"{_EVERY_ONE}: a queue's usage is the sum of its pods.",
    causes="As for `no-phantom-usage`.",
    needs=(Feature.QUEUES,),
)
def quota_released(history: History) -> Iterator[Result]:
    """At the end, a probe pod that fills a queue to its share is bound. With `queue-borrowing`,
    one that fills it to its ceiling.
    """
    yield from _bound_in_queues(history, probes=True)
    yield from unmet(history, "quota-released")


@invariant(
    "within-share-gets-bound",
    area="queues",
    promised_by=f"{_EVERY_ONE}: a queue is entitled to its share.",
    causes=_STUCK,
    needs=(Feature.QUEUES,),
)
def within_share_gets_bound(history: History) -> Iterator[Result]:
    """Once faults stop, a pod that fits a node and keeps its queue within its share is bound. With
    `queue-borrowing`, within its ceiling.
    """
    yield from _bound_in_queues(history, probes=False)
    yield from unmet(history, "within-share-gets-bound")


@invariant(
    "share-reclaimed",
    area="queues",
    promised_by=f"{_EVERY_ONE}: what other queues have borrowed is given back on demand.",
    causes=_STUCK,
    needs=(Feature.QUEUE_RECLAIM,),
)
def share_reclaimed(history: History) -> Iterator[Result]:
    """A pod within its queue's share gets room from queues that can spare it and keep theirs."""
    line = timeline(history)
    for removal in line.exchanges(Removal):
        victim = line.pod_of(removal)
        if removal.applied and victim and victim.spec.queue and not victim.spec.gang:
            yield Held(removal.answered)
    yield from unmet(history, "share-reclaimed")


INVARIANTS = (
    queue_max_holds,
    share_is_safe,
    share_floor_holds,
    quota_released,
    within_share_gets_bound,
    share_reclaimed,
)
