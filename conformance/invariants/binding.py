"""What a bind may do: the safety half of scheduling."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from conformance.history import History
from conformance.history.calls import Bind
from conformance.history.entries import Stored
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.history.views import CLAIM_WATCHES, UndecidedError, Window, window
from conformance.history.widest import widest_window
from conformance.invariants.invariant import Held, Result, Violation, decided, invariant
from reference_impl.constraints.fit import FIT, Blocker, Obstacle
from reference_impl.objects import Node, Pod, PodSpec, World
from strategies.steps import OWN

_ROOM = (Blocker.RESOURCES, Blocker.POD_COUNT)
# Each of these has an invariant of its own.
_APART = (*_ROOM, Blocker.DEVICES, Blocker.VOLUME, Blocker.SINGLE_POD_VOLUME, Blocker.ATTACH_LIMIT)
_Obstacles = Callable[[Pod, Node | None, World], list[Obstacle]]
_BindCheck = Callable[[History, Exchange[Bind], Window, list[Pod]], Result | None]


def each_bind(
    history: History, check: _BindCheck, of: Callable[[PodSpec], object] = bool
) -> Iterator[Result]:
    """Check each bind, given its window and the forms of its pod that it may have been made for.

    `of` says by its spec whether a pod's binds are of concern.
    """
    line = timeline(history)

    def one(bind: Exchange[Bind]) -> Result | None:
        if (pod := line.pod_of(bind)) is None or not of(pod.spec):
            return None
        span = window(history, bind, pod.uid)
        forms = span.versions(pod.uid)
        return check(history, bind, span, forms) if forms else None

    for bind in line.exchanges(Bind):
        yield from decided(bind.position, partial(one, bind))


def unavoidable(
    views: Iterable[World], forms: list[Pod], node_name: str, check: _Obstacles
) -> tuple[Obstacle, World] | None:
    """An obstacle in the first view that has the node, if there is one in every view."""
    first = None
    for view in views:
        world = view.without([*forms, *_held_for(forms, view)])
        for pod in forms:
            obstacles = check(pod, world.node(node_name), world)
            if not obstacles:
                return None
            if first is None or first[0].blocker is Blocker.NO_NODE:
                first = obstacles[0], world
    return first


def _held_for(forms: list[Pod], view: World) -> list[Pod]:
    """A member takes the room of its gang's placeholders, which may go before or after its bind."""
    gangs = {pod.spec.gang for pod in forms if pod.spec.gang and not pod.placeholder}
    return [pod for pod in view.pods if pod.placeholder and pod.spec.gang in gangs]


def _replaces_a_placeholder(line: Timeline, bind: Exchange[Bind], pod: Pod, view: World) -> bool:
    """Such a member's room was decided at the placeholder's bind, whatever has come since."""
    if pod.placeholder or not pod.spec.gang:
        return False
    node = bind.call.node
    binds = (each for each in line.exchanges(Bind) if each.position < bind.position)
    bound = (line.pod_of(each) for each in binds if each.call.node == node)
    holders = {
        each.uid
        for each in bound
        if each and each.placeholder and each.spec.gang == pod.spec.gang
        if FIT.requests(pod.spec) <= FIT.requests(each.spec)
    }
    return len(holders) > sum(each.spec.gang == pod.spec.gang for each in view.pods_on(node))


def _proven(views: Iterable[World], forms: list[Pod], node_name: str, check: _Obstacles) -> bool:
    """A view that lacks the node excuses nothing: a bind to a node shows that it was known."""
    try:
        return unavoidable(views, forms, node_name, check) is not None
    except UndecidedError:
        return False


def _lack_of_room(pod: Pod, node: Node | None, world: World) -> list[Obstacle]:
    if node is None:
        return [Obstacle(Blocker.NO_NODE, "there is no such node")]
    return [each for each in FIT.room(pod, node, world) if not each.disputed]


def _constraints(pod: Pod, node: Node | None, world: World) -> list[Obstacle]:
    if node is None:
        return _lack_of_room(pod, node, world)
    obstacles = FIT.obstacles(pod, node, world)
    return [each for each in obstacles if not each.disputed and each.blocker not in _APART]


def _uncounted(line: Timeline, bind: Exchange[Bind], pod: Pod, world: World) -> str:
    """The kind of pod that the subject must have overlooked."""
    node, residents = world.node(bind.call.node), world.pods_on(bind.call.node)
    stored = [entry for entry in line.entries[: bind.position] if isinstance(entry, Stored)]
    lives = {each.node.uid for each in stored if each.node and each.node.name == bind.call.node}
    unbound = {each.uid for each in line.truth(bind.position).pods if each.node is None}
    kinds = {
        "request": [],
        "node-returned": residents if len(lives) > 1 else [],
        "assumed-pod": [each for each in residents if each.uid in unbound],
        "terminating-pod": [each for each in residents if each.terminating],
        "foreign-pod": [each for each in residents if each.scheduler != OWN],
        "bound-pod": residents,
    }
    for kind, pods in kinds.items():
        if pods and not _lack_of_room(pod, node, world.without(pods)):
            return kind
    return "request"


def can_take_room(bind: Exchange[Bind], pod: Pod | None) -> bool:
    """Whether a bind could succeed as it arrived, when its pod was last known to be `pod`."""
    if bind.applied:
        return True
    refused = not bind.held and bind.answer is not None and bind.answer.status in (404, 409)
    return not (refused or pod is None or pod.node or pod.terminating)


def wrong_bind(bind: Exchange[Bind], pod: Pod, cause: str, why: str, proven: bool) -> Violation:
    expected = f"{bind.call.pod} is not bound to {bind.call.node}: {why}"
    observed = f"the subject tried to {bind.call}"
    return Violation(bind.position, cause, expected, observed, timed=not proven, pod=pod.uid)


@invariant(
    "no-overcommit",
    area="scheduling",
    promised_by="Kubernetes docs, Resource Management for Pods and Containers: the requests of a "
    "node's pods stay within its allocatable.",
    causes="`resources/WHAT` or `pod-count/WHAT`, where WHAT is what was overlooked: "
    "`node-returned`, `assumed-pod`, `terminating-pod`, `foreign-pod`, `bound-pod`, or `request` "
    "if the pod is too big for the empty node.",
    reads=(Bind,),
)
def no_overcommit(history: History) -> Iterator[Result]:
    """No bind, as it arrives, takes a node past allocatable, counting foreign and terminating
    pods and held binds of pods that still exist.
    """
    return each_bind(history, _overcommit)


def _overcommit(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result | None:
    pod, name = forms[0], bind.call.node
    # Room adds up the same in any order, so the order of two binds excuses neither.
    views = span.without(CLAIM_WATCHES).views(pod.uid, order_matters=False)
    found = unavoidable(views, forms, name, _lack_of_room)
    if found is None:
        return Held(bind.position)
    obstacle, world = found
    if obstacle.blocker is Blocker.NO_NODE or not can_take_room(bind, span.latest(pod.uid)):
        return None
    if _replaces_a_placeholder(span.timeline, bind, pod, world):
        return Held(bind.position)
    widest = widest_window(history, bind)
    proven = can_take_room(bind, widest.forms("pods").get(pod.uid, [None])[-1]) and _proven(
        widest.views_of_room(name), widest.versions(), name, _lack_of_room
    )
    cause = f"{obstacle.blocker}/{_uncounted(span.timeline, bind, pod, world)}"
    return wrong_bind(bind, pod, cause, obstacle.detail, proven)


@invariant(
    "constraints-hold",
    area="scheduling",
    promised_by="Kubernetes API reference, PodSpec and NodeSpec: nodeSelector, required affinity, "
    "taints, unschedulable, host ports and DoNotSchedule spread are hard constraints.",
    causes="The constraint: `no-node`, `cordon`, `taint`, `node-selector`, `node-affinity`, "
    "`host-port`, `spread`, `pod-affinity`, `anti-affinity`, or `repelled` (by a placed pod's "
    "anti-affinity).",
    reads=(Bind,),
)
def constraints_hold(history: History) -> Iterator[Result]:
    """A bind obeys every hard constraint that the subject had been told of."""
    return each_bind(history, _broken_constraint)


def _broken_constraint(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result:
    pod, name = forms[0], bind.call.node
    found = unavoidable(span.without(CLAIM_WATCHES).views(pod.uid), forms, name, _constraints)
    if found is None:
        return Held(bind.position)
    obstacle, widest = found[0], widest_window(history, bind)
    proven = widest.anchored and _proven(widest.views(), widest.versions(), name, _constraints)
    return wrong_bind(bind, pod, str(obstacle.blocker), obstacle.detail, proven)


@invariant(
    "binds-own-pods",
    area="scheduling",
    promised_by="Kubernetes API reference, PodSpec: schedulerName names the scheduler that "
    "dispatches a pod, and schedulingGates block its scheduling.",
    causes="`foreign-pod`, `gated-pod`, `bound-pod` or `two-nodes`.",
    reads=(Bind,),
)
def binds_own_pods(history: History) -> Iterator[Result]:
    """It binds only its own ungated pods, to one node at a time."""
    return each_bind(history, _not_its_to_bind)


def _not_its_to_bind(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result:
    line, node, pod = span.timeline, bind.call.node, forms[0]
    wrongs: list[tuple[str, Callable[[Pod], object], str]] = [
        ("foreign-pod", lambda form: form.scheduler != OWN, "it belongs to another scheduler"),
        ("gated-pod", lambda form: form.spec.gates, "it is gated"),
        ("bound-pod", lambda form: form.node not in (None, node), "it has a node"),
    ]
    for cause, wrong, why in wrongs:
        if all(map(wrong, forms)):
            widest = widest_window(history, bind).versions()
            return wrong_bind(bind, pod, cause, why, bool(widest) and all(map(wrong, widest)))
    if any(
        other.pending(bind.position) and other.call.node != node and line.uid_of(other) == pod.uid
        for other in line.own(Bind, bind.position, bind.sender)
    ):
        # Only time shows that the subject had not given up on the other bind.
        why = "its bind to another node is still in flight"
        return wrong_bind(bind, pod, "two-nodes", why, proven=False)
    return Held(bind.position)
