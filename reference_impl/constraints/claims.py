"""What a pod's claims on devices and volumes ask of a node."""

from collections.abc import Iterator, Sequence
from functools import partial

from reference_impl.capped import UndecidedError
from reference_impl.constraints.constraint import (
    ARRIVAL,
    DEPARTURE,
    ITSELF,
    Blocker,
    Constraint,
    Obstacle,
)
from reference_impl.constraints.node_affinity import reaches
from reference_impl.devices import DEVICES, MOST_DEVICES, Devices
from reference_impl.objects import (
    Claim,
    CsiNode,
    DeviceClass,
    Node,
    Pod,
    StorageClass,
    Volume,
    VolumeClaim,
    World,
)
from reference_impl.volumes import VOLUMES, Volumes


def unmet_claims(
    pod: Pod, node: Node, world: World, rules: Devices = DEVICES
) -> Iterator[Obstacle]:
    obstacle, wanting = partial(Obstacle, Blocker.DEVICES), []
    for name, claim in rules.claims_of(pod, world).items():
        if claim is None:
            yield obstacle(f"there is no claim {name}")
        elif claim.terminating:
            yield obstacle(f"claim {name} is being deleted", disputed=True)
        elif claim.allocation is None:
            wanting.append(claim)
        elif not reaches(claim.allocation.nodes, node):
            yield obstacle(f"it cannot reach the devices of claim {name}")
    if not wanting:
        return
    names = " and ".join(claim.name for claim in wanting)
    try:
        if rules.allocate(wanting, node, world) is None:
            possible = rules.allocate(wanting, node, world, whole=False) is not None
            yield obstacle(f"it has no devices for claim {names}", disputed=possible)
        elif _may_give_up(wanting, world, rules):
            yield obstacle(f"claim {names} may be taken for a mistake", disputed=True)
    except UndecidedError as error:
        yield obstacle(str(error), disputed=True)


def _may_give_up(claims: Sequence[Claim], world: World, rules: Devices) -> bool:
    """A scheduler may stop at an error, even on another node or in an option that is not needed."""
    options = [(c, option) for c in claims for each in c.requests for option in each.options]
    for offer in rules.offers(world):
        for _, option in options:
            rules.suits(offer, option, world)
    names = [offer.id for offer in rules.offers(world)]
    broken = not all(map(rules.is_whole, rules.pools(world)))
    return len(names) > len(set(names)) or any(
        world.named(DeviceClass, option.device_class) is None
        or (option.count or 0) > MOST_DEVICES
        or (option.count is None and (broken or bool(claim.constraints)))
        for claim, option in options
    )


def unmet_volume_claims(
    pod: Pod, node: Node, world: World, rules: Volumes = VOLUMES
) -> Iterator[Obstacle]:
    obstacle, claims = partial(Obstacle, Blocker.VOLUME), rules.claims_of(pod, world)
    unbound = sum(1 for claim in claims.values() if claim and claim.volume is None)
    for name, claim in claims.items():
        if claim is None:
            yield obstacle(f"there is no volume claim {name}")
        elif claim.terminating:
            yield obstacle(f"volume claim {name} is being deleted", disputed=True)
        elif claim.volume is None:
            yield from _unbound(claim, unbound, node, world, rules)
        elif not (volume := world.named(Volume, claim.volume)):
            yield obstacle(f"the volume of claim {name} is gone")
        elif not rules.reachable(volume, node):
            yield obstacle(f"it cannot reach the volume of claim {name}")


def _unbound(
    claim: VolumeClaim, unbound: int, node: Node, world: World, rules: Volumes
) -> Iterator[Obstacle]:
    obstacle = partial(Obstacle, Blocker.VOLUME)
    known = world.named(StorageClass, claim.storage_class)
    if rules.is_promised(claim, world):
        yield obstacle(f"volume claim {claim.name} waits for its controller", disputed=True)
    elif not (known and known.wait):
        yield obstacle(f"volume claim {claim.name} is not bound")
    elif not rules.provisions(claim, node, world):
        count = len(rules.candidates(claim, node, world))
        # With fewer, the pod's other claims may take them all, in some order of choosing.
        if count < unbound:
            yield obstacle(f"it has no volume for claim {claim.name}", disputed=count > 0)


def shared_volumes(
    pod: Pod, node: Node, world: World, rules: Volumes = VOLUMES
) -> Iterator[Obstacle]:
    for claim in filter(None, rules.claims_of(pod, world).values()):
        for other in rules.rivals(pod, claim, world):
            detail = f"{other.name} uses volume claim {claim.name}, which is for one pod"
            yield Obstacle(Blocker.SINGLE_POD_VOLUME, detail, disputed=not world.node(other.node))


def excess_volumes(
    pod: Pod, node: Node, world: World, rules: Volumes = VOLUMES, attachments: bool = False
) -> Iterator[Obstacle]:
    """Volumes that no pod uses any more, or that are yet to be made, need not be counted.

    With `attachments`, the former have to be.
    """
    known = world.named(CsiNode, node.name) if pod.spec.volumes else None
    for driver, limit in known.limits.items() if known else ():
        if limit is None:
            continue
        counts = []
        for most in (False, True):
            there = rules.used(world.pods_on(node.name), world, most)
            left = rules.attached(node, world) if most or attachments else set()
            new = rules.used([pod], world, most) - there - (set() if most else left)
            every = there | new | left
            adds = any(owner == driver for owner, _ in new)
            counts.append(sum(owner == driver for owner, _ in every) if adds else 0)
        if max(counts) > limit:
            detail = f"it would have {max(counts)} volumes attached, and can have {limit}"
            yield Obstacle(Blocker.ATTACH_LIMIT, detail, disputed=counts[0] <= limit)


DEVICE_CLAIMS = Constraint(
    Blocker.DEVICES,
    unmet_claims,
    {
        ITSELF: ("claims",),
        "nodes": ("labels",),
        "claims": (ARRIVAL, DEPARTURE, "allocation"),
        "slices": (ARRIVAL, DEPARTURE, "devices", "nodes", "generation"),
        "device-classes": (ARRIVAL, "selectors"),
    },
    "devices",
    only_with="claims",
)
VOLUME_CLAIMS = Constraint(
    Blocker.VOLUME,
    unmet_volume_claims,
    {
        ITSELF: ("volumes",),
        "nodes": ("labels",),
        "volume-claims": (ARRIVAL, "volume"),
        "volumes": (ARRIVAL, "labels", "size"),
        "storage-classes": (ARRIVAL, "nodes"),
    },
    "volumes",
    only_with="volumes",
)
SINGLE_POD_VOLUMES = Constraint(
    Blocker.SINGLE_POD_VOLUME,
    shared_volumes,
    {ITSELF: ("volumes",), "pods": (DEPARTURE, "volumes")},
    "single-pod-volumes",
    only_with="volumes",
    of_node=False,
)
ATTACH_LIMITS = Constraint(
    Blocker.ATTACH_LIMIT,
    excess_volumes,
    {
        ITSELF: ("volumes",),
        "pods": (DEPARTURE, "volumes"),
        "csi-nodes": ("limits",),
        "attachments": (DEPARTURE,),
    },
    "volumes",
    only_with="volumes",
)
