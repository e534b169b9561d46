"""What a subject takes to be so because of its own writes, before any watch shows it."""

from collections.abc import Iterator

from conformance.history.calls import Bind, OtherWrite, StatusWrite
from conformance.history.timeline import C, Exchange, Timeline
from conformance.history.views import after_status_write
from reference_impl.objects import Claim, Pod, World


def since_restart(line: Timeline, calls: list[Exchange[C]], position: int) -> list[Exchange[C]]:
    """Those of the calls that any of the subject's running processes had made by this position."""
    life = line.process(position)
    return [
        each for each in calls if each.position < position and line.process(each.position) == life
    ]


def assumptions(line: Timeline, position: int) -> list[Exchange[Bind]]:
    """The binds that the subject has no reason to think have failed."""
    binds = since_restart(line, line.exchanges(Bind), position)
    return [bind for bind in binds if bind.pending(position) or bind.succeeded]


def with_assumptions(line: Timeline, position: int, world: World) -> World:
    """The world with each assumed pod that is still in it on the node of its bind."""
    nodes = {line.uid_of(bind): bind.call.node for bind in assumptions(line, position)}
    unbound = (pod for pod in world.pods if pod.uid in nodes and pod.node is None)
    return world.with_pods(pod.on(nodes[pod.uid]) for pod in unbound)


def allocations(line: Timeline) -> Iterator[tuple[int, int, Claim]]:
    """Each claim that the subject has allocated, after the position of its first write for that
    and the index of the state that shows it.

    That write may be the one of a finalizer, so only hindsight tells which devices it kept.
    """
    states, previous = line.states["claims"], dict[str, Exchange[OtherWrite]]()
    for write in (each for each in line.exchanges(OtherWrite) if each.call.watch == "claims"):
        name = write.call.name
        first, previous[name] = previous.get(name, write), write
        if not (first.succeeded and first.call.write == "claims-update"):
            first = write
        if write.applied and write.answer and (index := states.up_to(write.answer.version or 0)):
            before, after = (states.objects[at].get(name) for at in (index - 1, index))
            if before and after and after.allocation and not before.allocation:
                yield first.position, index, after


def unfinished(line: Timeline, position: int, world: World) -> list[list[Pod]]:
    """The forms in which the subject may hold each pod for which a write of its own is open."""
    present = {pod.uid: pod for pod in world.pods}
    options = {}
    for write in since_restart(line, line.exchanges(StatusWrite), position):
        pod = present.get(line.uid_of(write) or "")
        if pod and pod.waiting and write.call.nominates is not None:
            forms = after_status_write(pod, write.call)
            # Once the write is over, a pod that was assumed has its bind sent.
            options[pod.uid] = [pod, *(f for f in forms if not f.node or write.pending(position))]
    for bind in assumptions(line, position):
        known, node = line.pod_of(bind), bind.call.node
        pod = present.get(known.uid) if known else None
        if known and pod and (pod.node is None or bind.pending(position)):
            # Until it is stored, a bind takes room, but need not attract other pods.
            options[pod.uid] = [pod.on(pod.node or node), pod.on(node), known.on(node), pod]
    return list(options.values())
