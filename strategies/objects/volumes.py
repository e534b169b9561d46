"""Random volumes, claims on them and attach limits, and random changes to those that there are."""

from collections.abc import Iterator
from dataclasses import replace

from reference_impl.constraints.requests import amount
from reference_impl.objects import (
    HOSTNAME,
    ZONE,
    AccessMode,
    Attachment,
    CsiNode,
    NodeTerm,
    Requirement,
    StorageClass,
    Volume,
    VolumeClaim,
    World,
)
from reference_impl.objects.volume import DISK_DRIVER
from reference_impl.volumes import VOLUMES
from strategies.objects.labels import labels, node_requirements, selector
from strategies.rng import Rng
from strategies.steps import Change
from strategies.steps.volumes import (
    AttachVolume,
    BindVolumeClaim,
    CreateVolumeClaim,
    DeleteVolume,
    DeleteVolumeClaim,
    DetachVolume,
    SetAttachLimit,
    SetStorageClass,
    SetVolume,
)
from strategies.vocabulary import EDGES, NODE_LABELS, unused

CLASSES = ("sc1", "sc2")
_LABELS = {"speed": ("slow", "fast")}
_SIZES = {"1Gi": 5, "2Gi": 2, "1024Mi": 1, "1073741825": 1, "1G": 1}
_MODES: dict[tuple[AccessMode, ...], float] = {
    ("ReadWriteOnce",): 8,
    ("ReadWriteMany",): 1.5,
    ("ReadWriteOnce", "ReadOnlyMany"): 1.5,
}
_MOST_VOLUMES = 8
_OTHER_DRIVER = "file.example.com"


def reach(rng: Rng, world: World) -> tuple[NodeTerm, ...]:
    """Where a volume is: on one node, or in some zones."""

    def term() -> NodeTerm:
        if world.nodes and rng.chance(0.5):
            return NodeTerm((Requirement(HOSTNAME, "In", (rng.choice(world.nodes).name,)),))
        return NodeTerm(node_requirements(rng))

    return tuple(term() for _ in range(rng.weighted({1: 4, 2: 1})))


def bound_claim(rng: Rng, world: World, name: str | None = None) -> CreateVolumeClaim:
    return CreateVolumeClaim(
        name or claim_name(world),
        modes=rng.weighted(_MODES),
        nodes=reach(rng, world) if rng.chance(0.4) else (),
        driver=_OTHER_DRIVER if rng.chance(0.08) else DISK_DRIVER,
    )


def unbound_claim(rng: Rng, world: World, storage_class: str) -> CreateVolumeClaim:
    chosen = selector(rng, {}, _LABELS) if rng.chance(0.15) else None
    size, modes = rng.weighted(_SIZES), rng.weighted(_MODES)
    return CreateVolumeClaim(
        claim_name(world), storage_class, size, modes, chosen, rng.chance(0.08)
    )


def claim_name(world: World) -> str:
    """A claim's volume outlasts it, and has its name."""
    taken = [VolumeClaim(each.claim) for each in world.each(Volume) if each.claim]
    return unused("v", World.of([*taken, *world.others]), VolumeClaim)


def storage_class(rng: Rng, name: str) -> SetStorageClass:
    zone, disk = (Requirement(k, "In", rng.some(NODE_LABELS[k][:2], 2)) for k in (ZONE, "disk"))
    both, either = (NodeTerm((zone, disk)),), (NodeTerm((zone,)), NodeTerm((disk,)))
    zones = rng.weighted({either[:1]: 4, both: 1, either: 1})
    driver = DISK_DRIVER if rng.chance(0.5) else None
    return SetStorageClass(name, driver, nodes=zones if driver and rng.chance(0.4) else ())


def free_volume(rng: Rng, world: World, storage_class: str) -> SetVolume:
    size, modes = rng.weighted(_SIZES), rng.weighted(_MODES)
    nodes, own = reach(rng, world) if rng.chance(0.5) else (), labels(rng, _LABELS)
    name = unused("free", world, Volume)
    return SetVolume(name, storage_class, size, modes, nodes, own, rng.chance(0.08))


def near_misses(world: World, claim: CreateVolumeClaim) -> Iterator[tuple[str, SetVolume]]:
    """By the name of a field, a volume that would do for the claim but for that field."""
    every = [{key: value} for key, values in _LABELS.items() for value in values]
    wrong = [each for each in every if claim.selector and not claim.selector.matches(each)]
    own = next((each for each in every if each not in wrong), {})
    name, size = unused("free", world, Volume), amount("storage", claim.size)
    right = SetVolume(name, claim.storage_class, claim.size, claim.modes, (), own, claim.block)
    others = (each for each in CLASSES if each != claim.storage_class)
    nowhere = NodeTerm((Requirement(HOSTNAME, "DoesNotExist", ()),))
    yield "class", replace(right, storage_class=next(others))
    yield "size", replace(right, size=str(size - 1))
    yield "modes", replace(right, modes=claim.modes[1:] or ("ReadOnlyMany",))
    yield "nodes", replace(right, nodes=(nowhere,))
    yield "block", replace(right, block=not claim.block)
    yield from (("labels", replace(right, labels=each)) for each in wrong)


def claim_changes(rng: Rng, world: World) -> list[Change]:
    """A claim that a pod waits for comes, or one is bound or deleted."""
    named = dict.fromkeys(name for pod in world.pods for name in pod.spec.volumes)
    missing = [bound_claim(rng, world, name) for name in named]
    names = [each.name for each in world.each(VolumeClaim)]
    bindings = [BindVolumeClaim(name, refuse=rng.chance(0.2)) for name in names]
    return [*missing, *bindings, *map(DeleteVolumeClaim, names)]


def volume_changes(rng: Rng, world: World) -> list[Change]:
    volumes = world.each(Volume)
    changes: list[Change] = [DeleteVolume(each.name) for each in volumes]
    for known in world.each(StorageClass) if len(volumes) < _MOST_VOLUMES else ():
        changes.append(free_volume(rng, world, known.name))
    for old in (each for each in volumes if VOLUMES.is_free(each)):
        same = SetVolume(old.name, size=old.size, labels=old.labels)
        changes += [replace(same, size="2Gi"), replace(same, labels=labels(rng, _LABELS))]
    return changes


def class_changes(rng: Rng, world: World) -> list[Change]:
    return [storage_class(rng, name) for name in CLASSES]


def limit_changes(rng: Rng, world: World) -> list[Change]:
    def other(node: str) -> int | None:
        now = (world.named(CsiNode, node) or CsiNode(node)).limits.get(DISK_DRIVER)
        return (
            rng.choice((0, 1, 1, 2, EDGES[0]))
            if now is None
            else rng.choice((now + 1, now + 1, now // 2, None))
        )

    changes: list[Change] = [SetAttachLimit(node.name, other(node.name)) for node in world.nodes]
    known = world.each(CsiNode)
    return changes + [SetAttachLimit(each.name, rng.below(2), _OTHER_DRIVER) for each in known[:1]]


def attachment_changes(rng: Rng, world: World) -> list[Change]:
    """A volume is attached where a pod uses it, or at times where one once did, or is detached."""
    changes: list[Change] = [
        DetachVolume(each.volume, each.node) for each in world.each(Attachment)
    ]
    for pod, node in world.placed:
        used = sorted(VOLUMES.used([pod], world, unbound=False))
        changes += [AttachVolume(volume, node.name) for _, volume in used]
    claimed = [each for each in world.each(Volume) if not each.available]
    if claimed and world.nodes:
        changes.append(AttachVolume(rng.choice(claimed).name, rng.choice(world.nodes).name))
    return changes
