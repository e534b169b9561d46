"""What a bind may do: the safety half of scheduling."""

from collections.abc import Callable, Iterator

from conformance.history import History
from conformance.history.calls import Bind
from conformance.history.entries import Stored
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.history.views import Window, window
from conformance.invariants.causes import (
    DELETED_WHILE_ASSUMED,
    PECULIAR,
    REUSED,
    peculiar,
    reused_name,
)
from conformance.invariants.invariant import Held, Result, Violation, invariant
from conformance.invariants.models.assumptions import deleted_while_assumed, with_assumptions
from reference_impl.constraints.fit import FIT, Blocker, Obstacle
from reference_impl.objects import Node, Pod, World
from strategies.steps import OWN

_ROOM = (Blocker.RESOURCES, Blocker.POD_COUNT)


def _binds(history: History) -> Iterator[tuple[Exchange[Bind], Window, list[Pod]]]:
    """Each bind that can be judged, with the forms of its pod that it may have been made for."""
    line = timeline(history)
    for bind in line.exchanges(Bind):
        uid = line.uid_of(bind)
        if uid and (span := window(history, bind, uid)) and (forms := span.versions(uid)):
            yield bind, span, forms


def _unavoidable(
    span: Window,
    forms: list[Pod],
    node_name: str,
    check: Callable[[Pod, Node | None, World], list[Obstacle]],
    order_matters: bool,
) -> tuple[Obstacle, World] | None:
    """An obstacle in the latest view, if there is one in every view."""
    latest = None
    for view in span.views(forms[0].uid, order_matters):
        world = view.without(forms)
        for pod in forms:
            obstacles = check(pod, world.node(node_name), world)
            if not obstacles:
                return None
            if latest is None or latest[0].blocker is Blocker.NO_NODE:
                latest = obstacles[0], world
    return latest


def _lack_of_room(pod: Pod, node: Node | None, world: World) -> list[Obstacle]:
    if node is None:
        return [Obstacle(Blocker.NO_NODE, "there is no such node")]
    return [each for each in FIT.room(pod, node, world) if not each.disputed]


def _constraints(pod: Pod, node: Node | None, world: World) -> list[Obstacle]:
    if node is None:
        return _lack_of_room(pod, node, world)
    obstacles = FIT.obstacles(pod, node, world)
    return [each for each in obstacles if not each.disputed and each.blocker not in _ROOM]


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


def _unheeded(line: Timeline, bind: Exchange[Bind], pod: Pod, blocker: Blocker) -> str:
    """The constraint; for a host port, also whether its holder ever shared it with another pod."""
    if blocker is not Blocker.HOST_PORT:
        return blocker.value
    node = Node(bind.call.node)
    earlier = [with_assumptions(line, at, line.truth(at)) for at in range(bind.position + 1)]
    sharers = [
        holder
        for world in earlier
        for holder in world.pods_on(node.name)
        if any(FIT.ports(holder, node, world.without([holder, pod])))
    ]
    alone = any(FIT.ports(pod, node, earlier[-1].without([*sharers, pod])))
    return "host-port/once-shared" if sharers and not alone else blocker.value


@invariant(
    "no-overcommit",
    area="scheduling",
    promised_by="Kubernetes docs, Resource Management for Pods and Containers: the requests of a "
    "node's pods stay within its allocatable.",
    causes="`resources/WHAT` or `pod-count/WHAT`, where WHAT is what was overlooked: "
    "`node-returned`, `assumed-pod`, `terminating-pod`, `foreign-pod`, `bound-pod`, or `request` "
    f"if the pod is too big for the empty node; {REUSED}.",
)
def no_overcommit(history: History) -> Iterator[Result]:
    """No bind, as it arrives, takes a node past allocatable, counting foreign and terminating
    pods and held binds of pods that still exist.
    """
    for bind, span, forms in _binds(history):
        name = bind.call.node
        # Room adds up the same in any order, so the order of two binds excuses neither.
        found = _unavoidable(span, forms, name, _lack_of_room, order_matters=False)
        if found is None:
            yield Held(bind.position)
        elif found[0].blocker is not Blocker.NO_NODE:
            (obstacle, world), line = found, span.timeline
            yield Violation(
                bind.position,
                reused_name(line, bind.position)
                or f"{obstacle.blocker}/{_uncounted(line, bind, forms[0], world)}",
                f"{bind.call.pod} is not bound to {name}: {obstacle.detail}",
                f"the subject tried to {bind.call}",
                timed=True,
            )


@invariant(
    "constraints-hold",
    area="scheduling",
    promised_by="Kubernetes API reference, PodSpec and NodeSpec: nodeSelector, required affinity, "
    "taints, unschedulable, host ports and DoNotSchedule spread are hard constraints.",
    causes="The constraint: `no-node`, `cordon`, `taint`, `node-selector`, `node-affinity`, "
    "`host-port`, `spread`, `pod-affinity`, `anti-affinity`, or `repelled` (by a placed pod's "
    "anti-affinity); `host-port/once-shared` if the port's holder had shared it with another pod "
    f"on that node; `{DELETED_WHILE_ASSUMED}` if counting such a pod explains it; {PECULIAR}.",
)
def constraints_hold(history: History) -> Iterator[Result]:
    """A bind obeys every hard constraint that the subject had been told of."""
    for bind, span, forms in _binds(history):
        name, line = bind.call.node, span.timeline
        found = _unavoidable(span, forms, name, _constraints, order_matters=True)
        if found is None:
            yield Held(bind.position)
            continue
        obstacle, world = found
        with_deleted = world.with_pods(deleted_while_assumed(line, bind.position))
        explained = not _constraints(forms[0], world.node(name), with_deleted)
        yield Violation(
            bind.position,
            peculiar(line, bind.position, forms if obstacle.blocker is Blocker.POD_AFFINITY else ())
            or (
                DELETED_WHILE_ASSUMED
                if explained
                else _unheeded(line, bind, forms[0], obstacle.blocker)
            ),
            f"{bind.call.pod} is not bound to {name}: {obstacle.detail}",
            f"the subject tried to {bind.call}",
            timed=True,
        )


@invariant(
    "binds-own-pods",
    area="scheduling",
    promised_by="Kubernetes API reference, PodSpec: schedulerName names the scheduler that "
    "dispatches a pod, and schedulingGates block its scheduling.",
    causes=f"`foreign-pod`, `gated-pod`, `bound-pod` or `two-nodes`; {REUSED}.",
)
def binds_own_pods(history: History) -> Iterator[Result]:
    """It binds only its own ungated pods, to one node at a time."""
    for bind, span, forms in _binds(history):
        line, node = span.timeline, bind.call.node
        rival = any(
            other.pending(bind.position)
            and other.call.node != node
            and line.uid_of(other) == forms[0].uid
            for other in line.own(Bind, bind.position)
        )
        wrongs = {
            "foreign-pod": (forms[0].scheduler != OWN, "it belongs to another scheduler"),
            "gated-pod": (all(pod.spec.gates for pod in forms), "it is gated"),
            "bound-pod": (all(pod.node not in (None, node) for pod in forms), "it has a node"),
            "two-nodes": (rival, "its bind to another node is still in flight"),
        }
        cause = next((name for name, (wrong, _) in wrongs.items() if wrong), None)
        if cause is None:
            yield Held(bind.position)
            continue
        yield Violation(
            bind.position,
            reused_name(line, bind.position) or cause,
            f"{bind.call.pod} is left alone: {wrongs[cause][1]}",
            f"the subject tried to {bind.call}",
            timed=cause != "foreign-pod",
        )
