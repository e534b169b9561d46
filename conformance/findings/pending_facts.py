"""The facts of how things stand for the pod that a failure concerns, and of how to wake it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

from conformance.findings import edits
from conformance.findings.edits import Edit, Steps
from conformance.findings.fact import Fact
from conformance.history.entries import Delivered
from conformance.history.timeline import timeline
from conformance.invariants.catalogue import Failure
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.requests import Amounts, quantity
from reference_impl.objects import Attachment, Container, Node, Pod, PodSpec, World
from reference_impl.objects.kinds import kind_named
from reference_impl.preemption import PREEMPTION
from reference_impl.volumes import VOLUMES
from strategies.steps import AddNode, CreatePod, SetPhase, Watch
from strategies.steps.trace import AnyStep
from strategies.steps.volumes import AttachVolume, SetVolume

_MOST_PARTS = 8
# A new object that is of no use to any pod.
_IDLE: dict[Watch, AnyStep] = {
    "nodes": AddNode("wake-up", {"cpu": "1m"}),
    "volumes": SetVolume("wake-up"),
}


def pending_facts(failure: Failure) -> Iterator[Fact]:
    end = failure.violation.position + 1
    world = timeline(failure.history).truth(end)
    for pod in world.pods:
        if pod.uid == failure.violation.pod and not pod.node:
            yield from _situation(pod, world, failure.steps, failure.violation.cause)
            yield from _departures(pod, world, failure, end)
    yield from _retries(failure, end)


def _situation(pod: Pod, world: World, steps: Steps, cause: str) -> Iterator[Fact]:
    empty = world.without(world.pods)
    if any(FIT.fits(pod, node, empty) for node in world.nodes):
        yield Fact("own/fits-alone")
    if partly := [node for node in world.nodes if _fits_in_part(pod, node, world)]:
        yield Fact("own/fits-in-part", _without_free_room(pod, partly, world, steps))
    if larger := [each for each in world.pods if each.charged and _parts(each, pod) > 1]:
        yield Fact("own/larger-pod-placed", _with_pods_split(pod, larger, steps))
    used = {name for _, name in VOLUMES.used([pod], world, unbound=False)}
    if any(each.volume in used for each in world.each(Attachment)):
        attached = (n for n, s in enumerate(steps) if type(s) is AttachVolume and s.volume in used)
        yield Fact("own/volume-attached", edits.drop(*attached))
    lower = [each.name for each in world.pods if each.priority < pod.priority]
    for blocker in _lifted_by_preemption(pod, world):
        if blocker not in cause.split("/"):
            yield Fact(f"own/also-blocked/{blocker}", edits.drop_pods(steps, lower))


def _departures(pod: Pod, world: World, failure: Failure, end: int) -> Iterator[Fact]:
    """The pods that were terminating on its nominated node while it waited, and are gone now."""
    line, present = timeline(failure.history), {each.uid for each in world.pods}
    states = line.states["pods"]
    since = states.objects[states.before(line.births[pod.uid][0]) : states.before(end) + 1]
    leaving = (each for pods in since for each in pods.values() if each.terminating)
    gone = {e.name for e in leaving if e.node and e.node == pod.nominated and e.uid not in present}
    if gone:
        yield Fact("own/waited-for-departure", edits.drop_pods(failure.steps, sorted(gone)))


def _fits_in_part(pod: Pod, node: Node, world: World) -> bool:
    """Whether the node lacks nothing but room, and has some of each resource that it lacks."""
    free = FIT.free(node, world)
    blockers = {each.blocker for each in FIT.obstacles(pod, node, world)}
    lacking = FIT.requests(pod.spec) - free
    return blockers == {Blocker.RESOURCES} and all(free[name] > 0 for name in lacking)


def _without_free_room(pod: Pod, nodes: Sequence[Node], world: World, steps: Steps) -> Edit:
    """Other schedulers' pods take that room, and the pod comes last and asks for so much less."""
    wanted = FIT.requests(pod.spec)
    rooms = {node.name: FIT.free(node, world) for node in nodes}
    parts = {at: Amounts({key: room[key] for key in wanted - room}) for at, room in rooms.items()}
    fillers = [
        CreatePod(f"filler-{at}"[:30], _asking(PodSpec(), part), node=at, foreign=True)
        for at, part in parts.items()
    ]
    least = wanted - max(parts.values(), key=Amounts.total)
    made = [each for each in steps if isinstance(each, CreatePod) and each.pod == pod.name]
    again = [replace(each, spec=_asking(each.spec, least)) for each in made[-1:]]
    return edits.together(edits.drop_pods(steps, [pod.name]), *map(edits.append, fillers + again))


def _parts(other: Pod, pod: Pod) -> int:
    """How many pods of its size the other makes up."""
    has, wanted = FIT.requests(other.spec), +FIT.requests(pod.spec)
    return max(ceil(has[name] / amount) for name, amount in wanted.items())


def _with_pods_split(pod: Pod, larger: Sequence[Pod], steps: Steps) -> Edit:
    """Running pods of its size take the room of each larger one, and the pod comes last."""
    made = {each.pod: each for each in steps if isinstance(each, CreatePod)}
    split = [each for each in larger if each.name in made]
    added: list[AnyStep] = []
    for number, other in enumerate(split):
        count, step = min(_parts(other, pod), _MOST_PARTS), made[other.name]
        part = Amounts({name: n // count for name, n in FIT.requests(other.spec).items()})
        for name in (f"part-{number}-{each}" for each in range(count)):
            piece = replace(step, pod=name, spec=_asking(step.spec, part), node=other.node)
            added += [piece, SetPhase(name)]
    added += [made[pod.name]] if pod.name in made else []
    gone = edits.drop_pods(steps, [each.name for each in (pod, *split)])
    return edits.together(gone, *map(edits.append, added))


def _asking(spec: PodSpec, wanted: Amounts) -> PodSpec:
    demand = {name: quantity(name, n) for name, n in wanted.items() if name != "pods"}
    limits = {name: text for name, text in demand.items() if "/" in name}
    containers = (Container(demand, limits),)
    return replace(spec, containers=containers, init_containers=(), overhead={}, requests={})


def _lifted_by_preemption(pod: Pod, world: World) -> list[str]:
    nodes = (node for node in world.nodes if PREEMPTION.helps(pod, node, world))
    return sorted({str(each.blocker) for node in nodes for each in FIT.obstacles(pod, node, world)})


def _retries(failure: Failure, end: int) -> Iterator[Fact]:
    """The ways to wake the pod once more, without hiding a wake-up that never came.

    One is a second change of the kind that the cause names, or else of the kind that changed last.
    Any will do if the pod is seen to have been tried since.
    """
    line, delivered = timeline(failure.history), failure.history.each(Delivered)
    news = [(at, each) for at, each in delivered if at < end and each.watch != "pods"]
    news = [(at, each) for at, each in news if _blames(failure, each.watch)] or news
    # The wait after the last step is the one that failed, so the wake-up has to come first.
    hurried = edits.rewrite([-1], lambda step: replace(step, no_wait=True))
    for told, last in news[-1:]:
        tries = (each for each in line.every_exchange() if told < each.position < end)
        if any(line.uid_of(each) == (failure.violation.pod or "") for each in tries):
            yield Fact("race/retried", edits.together(hurried, edits.append(_IDLE["nodes"])))
        elif last.watch in _IDLE:
            woken = edits.together(hurried, edits.append(_IDLE[last.watch]))
            yield Fact(f"race/{last.watch}", woken)


def _blames(failure: Failure, watch: Watch) -> bool:
    return f"/{kind_named(watch).type.__name__.lower()}-" in failure.violation.cause
