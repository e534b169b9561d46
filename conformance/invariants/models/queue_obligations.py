"""What is owed to the pods of queues. A queue is charged here with all that anyone counts."""

from collections import Counter
from collections.abc import Iterable
from itertools import permutations

from conformance.history import Ceiling
from conformance.history.entries import Probed
from conformance.invariants.models.outlook import ObligationRule, Outlook, Pods
from conformance.invariants.models.pod_obligations import WAITS, ceiling_is_exceeded, free_node
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.requests import amounts, usage
from reference_impl.objects import Node, Pod, Queue, World
from reference_impl.queues import QUEUES, Queues
from strategies.features import Feature, Features

_MOST_VICTIMS = 5


class _Charging(Queues):
    def counts(self, pod: Pod, world: World) -> bool:
        return pod.charged or (pod.waiting and bool(pod.nominated))


def room_in(
    name: str, world: World, features: Features, ceiling: Ceiling | None, borrow: bool = True
) -> dict[str, int]:
    """How much more of each limited resource a queue is sure to get. It may be negative."""
    rules, left = _Charging(), dict[str, int]()

    def lower(limits: Counter[str], used: Counter[str]) -> None:
        left.update({key: min(left.get(key, n), n - used[key]) for key, n in limits.items()})

    borrows = borrow and Feature.QUEUE_BORROWING in features
    for queue in rules.lineage(name, world):
        lower(amounts(queue.ceiling if borrows else queue.share), rules.used(queue, world))
    if ceiling == "shares":
        top = [each for each in world.each(Queue) if each.parent is None]
        named = {key for each in top for key in each.share}
        limited = (key for key in named if all(key in each.share for each in top))
        shares = Counter({key: sum(amounts(each.share)[key] for each in top) for key in limited})
        lower(shares, sum((rules.used(each, world) for each in top), Counter()))
    return left


def is_within_quota(
    pods: Iterable[Pod], outlook: Outlook, world: World, borrow: bool = True
) -> bool:
    """Whether pods of one queue, which have no node in `world`, are sure to be admitted."""
    first, *_ = pods = list(pods)
    if first.spec.queue is None:
        return True
    others = (pod.on("unseen") for pod in outlook.unseen if pod.spec.gang != first.spec.gang)
    world = world.with_pods(others).without(pods)
    room = room_in(first.spec.queue, world, outlook.features, outlook.line.ceiling, borrow)
    wanted = usage(pods)
    # Whether a queue that has reached one limit takes pods that ask for another is disputed.
    return all(left > 0 and wanted[name] <= left for name, left in room.items())


def _each_pod(outlook: Outlook) -> list[Pods]:
    return [(pod,) for pod in outlook.waiting if pod.spec.queue and not pod.spec.gang]


def _each_probe(outlook: Outlook) -> list[Pods]:
    return _each_pod(outlook) if outlook.is_past(Probed) else []


def _over_quota(pods: Pods, outlook: Outlook) -> bool:
    return not is_within_quota(pods, outlook, outlook.world)


def _may_not_reclaim(pods: Pods, outlook: Outlook) -> bool:
    (pod,), world = pods, outlook.world
    if Feature.QUEUE_RECLAIM not in outlook.features or not pod.spec.may_preempt:
        return True
    busy = outlook.unseen or any(each.terminating or each.placeholder for each in world.pods)
    within = is_within_quota(pods, outlook, world, borrow=False)
    return bool(busy) or not within or shares_exceed_cluster(world)


def shares_exceed_cluster(world: World) -> bool:
    """Then not every share can be kept, and schedulers differ in whose is."""
    top = (each for each in world.each(Queue) if each.parent is None)
    shares: Counter[str] = sum((amounts(each.share) for each in top), Counter())
    total: Counter[str] = sum((amounts(node.allocatable) for node in world.nodes), Counter())
    return bool(shares - total)


def _node_to_reclaim(pods: Pods, outlook: Outlook) -> tuple[str] | None:
    found = (node for node in outlook.world.nodes if _surely_reclaims(pods[0], node, outlook))
    return next(((node.name,) for node in found), None)


def _surely_reclaims(pod: Pod, node: Node, outlook: Outlook) -> bool:
    """Whether victims that their queues can spare make room, in whatever order they are tried."""
    world = outlook.world
    if {each.blocker for each in FIT.obstacles(pod, node, world)} != {Blocker.RESOURCES}:
        return False
    any_phase = Feature.PREEMPTS_ANY_POD in outlook.features
    present = {each.name for each in world.nodes}
    world = world.without(each for each in world.pods if each.node and each.node not in present)
    takeable = [each for each in world.pods_on(node.name) if QUEUES.may_take(pod, each)]
    if len(takeable) > _MOST_VICTIMS or not all(
        any_phase or p.phase == "Running" for p in takeable
    ):
        return False
    rest = world.without(takeable)
    room = room_in(pod.spec.queue or "", world, outlook.features, None, borrow=False)

    def will_do(victims: list[Pod]) -> bool:
        # A scheduler may refuse to free more than the pod's queue is still entitled to.
        freed = usage(victims)
        return bool(victims) and all(freed[name] <= left for name, left in room.items())

    orders = (rest.with_pods(order) for order in permutations(takeable))
    return all(will_do(QUEUES.victims(pod, node, each, outlook.fits)) for each in orders)


_HELD_BACK = (_over_quota, *WAITS)
_FITS = "is bound: its queue has room for it, and so has {node}"

QUOTA_IS_FREE = ObligationRule("quota-released", _each_probe, free_node, _HELD_BACK, owes=_FITS)
POD_IS_WITHIN_QUOTA = ObligationRule(
    "within-share-gets-bound", _each_pod, free_node, _HELD_BACK, owes=_FITS
)
POD_RECLAIMS = ObligationRule(
    "share-reclaimed",
    _each_pod,
    _node_to_reclaim,
    (_may_not_reclaim, ceiling_is_exceeded),
    preempts=True,
    owes="reclaims: it is within its queue's share, and other queues have borrowed {node}",
)
