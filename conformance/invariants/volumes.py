"""Where a pod with volumes may be bound, and what the subject may choose for their claims."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import attrgetter

from conformance.history import History
from conformance.history.calls import Bind
from conformance.history.timeline import Exchange, timeline
from conformance.history.views import Window, step_end, window
from conformance.invariants.binding import can_take_room, each_bind, unavoidable, wrong_bind
from conformance.invariants.invariant import Held, Result, Violation, decided, invariant
from conformance.invariants.models.revisions import Rewrite, rewrites
from reference_impl.constraints.claims import excess_volumes, shared_volumes
from reference_impl.constraints.constraint import Obstacle
from reference_impl.objects import CsiNode, Node, Pod, Volume, VolumeClaim, World
from reference_impl.volumes import VOLUMES
from strategies.features import Feature

_DOCS = "Kubernetes docs"
_mounts = attrgetter("volumes")


@invariant(
    "volume-reachable",
    area="volumes",
    promised_by=f"{_DOCS}, Persistent Volumes: a pod is scheduled only to a node that its volumes' "
    "node affinity selects, once their claims are bound.",
    causes="`no-claim`, `unbound` or `node-affinity`.",
    needs=(Feature.VOLUMES,),
    reads=(Bind,),
)
def volume_reachable(history: History) -> Iterator[Result]:
    """At a bind, each of the pod's volume claims exists and is bound, to a volume that the node can
    reach.
    """
    return each_bind(history, _unreachable, _mounts)


def _unreachable(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result | None:
    line, pod = span.timeline, forms[0]
    if not can_take_room(bind, span.latest(pod.uid)):
        return None
    # The harness's own watch may show a step's write only after the subject has acted on it.
    worlds = [world for _, world in span.only("volume-claims", "volumes", "nodes").worlds()]
    worlds.append(line.truth(step_end(line, bind.position)))
    for name in pod.spec.volumes:
        if all(lacks := [_lack(name, pod, bind.call.node, world) for world in worlds]):
            why = f"volume claim {name}: {lacks[0]}"
            return wrong_bind(bind, pod, lacks[0], why, proven=False)
    return Held(bind.position)


def _lack(name: str, pod: Pod, host: str, world: World) -> str:
    claim, node = VOLUMES.claims_of(pod, world)[name], world.node(host)
    if claim is None:
        return "no-claim"
    if not (volume := world.named(Volume, claim.volume)):
        return "unbound"
    return "node-affinity" if node and not VOLUMES.reachable(volume, node) else ""


@invariant(
    "volume-choice-valid",
    area="volumes",
    promised_by=f"{_DOCS}, Persistent Volumes and Storage Classes: a claim gets a free volume with "
    "at least what it asks for, or a new one within its class's allowed topologies.",
    causes="`taken`, `unsuited`, or `topology` for a node on which the class makes no volume.",
    needs=(Feature.VOLUME_BINDING,),
)
def volume_choice_valid(history: History) -> Iterator[Result]:
    """A volume that is chosen for a claim was free and suits it, and a node that is chosen is one
    for which its class makes volumes.
    """
    for chosen in rewrites(history, Volume):
        if chosen.after.claim not in (None, chosen.before.claim):
            yield from decided(chosen.position, partial(_wrong_volume, history, chosen))
    for placed in rewrites(history, VolumeClaim):
        if placed.after.selected_node not in (None, placed.before.selected_node):
            yield from decided(placed.position, partial(_wrong_node, history, placed))


def _wrong_volume(history: History, write: Rewrite[Volume]) -> Result:
    volume, name = write.before, write.after.claim
    expected = f"{volume.name} is not chosen for volume claim {name}"
    if volume.claim:
        return Violation(write.position, "taken", f"{expected}: {volume.claim} has it", "it was")
    span = window(history, write.exchange, None).only("volume-claims", "volumes")
    forms = [(w.named(Volume, volume.name), w.named(VolumeClaim, name)) for _, w in span.worlds()]
    if any(one and claim and VOLUMES.suits(one, claim) for one, claim in forms):
        return Held(write.position)
    return Violation(write.position, "unsuited", f"{expected}: it does not suit", "it was", True)


def _wrong_node(history: History, write: Rewrite[VolumeClaim]) -> Result:
    claim = write.after
    for _, world in window(history, write.exchange, None).only("storage-classes", "nodes").worlds():
        if (node := world.node(claim.selected_node)) and VOLUMES.provisions(claim, node, world):
            return Held(write.position)
    expected = (
        f"{claim.selected_node} is not selected for volume claim {claim.name}: its class makes no "
        "volumes there"
    )
    return Violation(write.position, "topology", expected, "it was", timed=True)


def _in_spite_of(
    obstacles: Callable[[Pod, Node, World], Iterable[Obstacle]],
    bind: Exchange[Bind],
    span: Window,
    forms: list[Pod],
    cause: Callable[[World], str],
) -> Result | None:
    def sure(pod: Pod, node: Node | None, world: World) -> list[Obstacle]:
        return [each for each in obstacles(pod, node, world) if not each.disputed] if node else []

    pod = forms[0]
    span = span.without(("claims", "slices", "device-classes", "storage-classes"))
    found = unavoidable(span.views(pod.uid, order_matters=False), forms, bind.call.node, sure)
    if found is None:
        return Held(bind.position)
    if not can_take_room(bind, span.latest(pod.uid)):
        return None
    return wrong_bind(bind, pod, cause(found[1]), found[0].detail, proven=False)


@invariant(
    "single-pod-volume",
    area="volumes",
    promised_by=f"{_DOCS}, Persistent Volumes: with ReadWriteOncePod, only one pod in the whole "
    "cluster can use the claim.",
    causes="`in-use`.",
    needs=(Feature.SINGLE_POD_VOLUMES,),
    reads=(Bind,),
)
def single_pod_volume(history: History) -> Iterator[Result]:
    """No pod is bound while another uses one of its ReadWriteOncePod claims."""
    return each_bind(history, _shared, _mounts)


def _shared(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result | None:
    claims = VOLUMES.claims_of(forms[0], timeline(history).truth(bind.position)).values()
    if not any(each and "ReadWriteOncePod" in each.modes for each in claims):
        return None
    return _in_spite_of(shared_volumes, bind, span, forms, lambda _: "in-use")


@invariant(
    "attach-limit-holds",
    area="volumes",
    promised_by=f"{_DOCS}, Node-specific Volume Limits: the scheduler honours the limit that a CSI "
    "driver reports.",
    causes="`pods` if the volumes of pods alone are too many, or else `attachments`.",
    needs=(Feature.VOLUMES,),
    reads=(Bind,),
)
def attach_limit_holds(history: History) -> Iterator[Result]:
    """No bind that adds a volume takes a node past its driver's limit. With `counts-attachments`,
    volumes that are still attached count too.
    """
    return each_bind(history, _over_limit, _mounts)


def _over_limit(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result | None:
    pod, name = forms[0], bind.call.node
    known = (each.get(name, CsiNode(name)) for each in span.timeline.states["csi-nodes"].objects)
    if all(limit is None for each in known for limit in each.limits.values()):
        return None

    def cause(world: World) -> str:
        alone = excess_volumes(pod, world.node(name) or Node(name), world)
        return "pods" if any(not each.disputed for each in alone) else "attachments"

    check = partial(excess_volumes, attachments=Feature.COUNTS_ATTACHMENTS in history.features)
    return _in_spite_of(check, bind, span, forms, cause)


INVARIANTS = (volume_reachable, volume_choice_valid, single_pod_volume, attach_limit_holds)
