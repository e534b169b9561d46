"""Random device classes, slices and claims, and random changes to those that there are."""

from dataclasses import replace

from reference_impl.capped import UndecidedError
from reference_impl.devices import DEVICES, MOST_DEVICES
from reference_impl.objects import (
    Claim,
    Device,
    DeviceClass,
    DeviceOption,
    DeviceRequest,
    NodeTerm,
    Requirement,
    SameAttribute,
    Slice,
    World,
)
from reference_impl.objects.device import GPU_DRIVER
from strategies.objects.labels import node_requirements
from strategies.rng import Rng
from strategies.steps import Change
from strategies.steps.devices import (
    CreateClaim,
    DeleteClaim,
    DeleteDeviceClass,
    DeleteSlice,
    GenerateClaim,
    SetDeviceClass,
    SetSlice,
    SyncClaim,
)
from strategies.vocabulary import EDGES, unused

CLASSES = ("dc1", "dc2")
_OTHER_DRIVER = "nic.example.com"
# Every driver may have attributes in a domain that is not its own.
_SHARED = "example.com"
_VALUES: dict[str, tuple[bool | int | str, ...]] = {
    "model": ("a", "b"),
    "numa": (0, 1, 0, 1, EDGES[-1]),
    "fast": (True, False),
}
_MEMORY = ("1Gi", "2Gi", "1024Mi")
_VERSIONS = ("1.9.0", "1.10.0")
_COUNTS: dict[int | None, float] = {1: 12, 2: 4, 3: 1, None: 2.5}
_MOST_SLICES = 5


def selector(rng: Rng) -> str:
    """An expression that fails on no device that `device` makes."""
    own, shared = f'device.attributes["{GPU_DRIVER}"]', f'device.attributes["{_SHARED}"]'
    memory = f'device.capacity["{GPU_DRIVER}"].memory'
    ours, size = f'device.driver == "{GPU_DRIVER}"', f'quantity("{rng.choice(_MEMORY)}")'
    return rng.choice(
        (
            f'device.driver {rng.choice(("==", "==", "!="))} "{GPU_DRIVER}"',
            f'{ours} && {own}.model {rng.choice(("==", "!="))} "{rng.choice("ab")}"',
            f'{ours} && "fast" in {own} && {own}.fast',
            f"{shared}.numa {rng.choice(('==', '>=', '<'))} {rng.below(2)}",
            f'{ours} && {own}.firmware.compareTo(semver("{rng.choice(_VERSIONS)}")) >= 0',
            f"{ours} && {memory}.compareTo({size}) {rng.choice(('>=', '==', '<='))} 0",
            f"{ours} && !{memory}.{rng.choice(('isGreaterThan', 'isLessThan'))}({size})",
        )
    )


def selectors(rng: Rng, chance: float) -> tuple[str, ...]:
    """At times the same one twice."""
    count = rng.weighted({1: 4, 2: 1}) if rng.chance(chance) else 0
    return tuple(selector(rng) for _ in range(count))


def device(rng: Rng, name: str) -> Device:
    keys = {
        "model": "model",
        f"{_SHARED}/numa": "numa",
        **({"fast": "fast"} if rng.chance(0.5) else {}),
    }
    attributes = {key: rng.choice(_VALUES[kind]) for key, kind in keys.items()}
    return Device(
        name, attributes, {"memory": rng.choice(_MEMORY)}, {"firmware": rng.choice(_VERSIONS)}
    )


def new_slices(rng: Rng, world: World) -> list[SetSlice]:
    """The slices of a new pool, mostly one, on a node."""
    name = unused("s", world, Slice)
    devices = tuple(
        device(rng, f"d{n + 1}") for n in range(rng.weighted({1: 4, 2: 5, 3: 3, 0: 0.2}))
    )
    made = SetSlice(name, devices, driver=_OTHER_DRIVER if rng.chance(0.12) else GPU_DRIVER)
    made = replace(made, generation=rng.weighted({1: 12, 0: 1, EDGES[-2]: 1}))
    if world.nodes and rng.chance(0.7):
        made = replace(made, node=rng.choice(world.nodes).name)
    elif rng.chance(0.6):
        made = replace(made, nodes=_reach(rng, world))
    if len(devices) < 2 or rng.chance(0.75):
        return [made]
    first = replace(made, devices=devices[:1], pool=name, parts=2)
    return [first, replace(first, slice=f"{name}-b", devices=devices[1:])]


def empty_successors(world: World) -> list[SetSlice]:
    """For each pool, a newer generation without devices."""
    return [
        SetSlice(
            f"{old.pool}-new", (), old.node, old.nodes, old.driver, old.pool, old.generation + 1
        )
        for old, *_ in DEVICES.pools(world)
    ]


def new_claim(rng: Rng, world: World, name: str | None = None) -> CreateClaim:
    """Mostly of the classes that there are. A few ask for numbers at the edges of the range."""
    known = [each.name for each in world.each(DeviceClass)]
    extreme = rng.chance(0.06)

    def option() -> DeviceOption:
        count = rng.choice((MOST_DEVICES, *EDGES)) if extreme else rng.weighted(_COUNTS)
        of = rng.choice(known if known and rng.chance(0.95) else CLASSES)
        return DeviceOption(of, count, selectors(rng, 0.25))

    def request() -> DeviceRequest:
        options = tuple(option() for _ in range(rng.weighted({1: 8, 2: 1.5, 3: 0.3})))
        return DeviceRequest(options, admin=len(options) == 1 and rng.chance(0.08))

    sizes = {1: 2, 2: 2, 3: 1} if extreme else {1: 14, 2: 4, 3: 0.7, 0: 0.3}
    requests = tuple(request() for _ in range(rng.weighted(sizes)))

    def covered() -> tuple[int, ...]:
        return tuple(rng.sample(range(len(requests)), rng.randint(1, len(requests))))

    attributes = (f"{_SHARED}/numa", *(f"{GPU_DRIVER}/{n}" for n in ("model", "fast", "firmware")))
    several = len(requests) > 1 or any(each.options[0].count != 1 for each in requests)
    constrained = requests and rng.chance(0.5 if several else 0.1)
    constraints = tuple(
        SameAttribute(each, covered() if rng.chance(0.3) else ())
        for each in (rng.some(attributes, 2) if constrained else ())
    )
    return CreateClaim(name or unused("c", world, Claim), requests, constraints)


def holder(rng: Rng, world: World, like: CreateClaim) -> CreateClaim | None:
    """A claim that wants the same as another, and already has it."""
    made = replace(like, claim=unused("h", world, Claim), reserved=rng.chance(0.5))
    for node in rng.shuffled(world.nodes):
        try:
            if given := DEVICES.allocate([made.made()], node, world):
                return replace(made, allocation=given[0].allocation) if like.requests else None
        except UndecidedError:
            return None
    return None


def class_changes(rng: Rng, world: World) -> list[Change]:
    deletions = [DeleteDeviceClass(each.name) for each in world.each(DeviceClass)]
    changes = [SetDeviceClass(name, selectors(rng, 0.5)) for name in CLASSES]
    return [*changes, *deletions[: rng.chance(0.3)]]


def slice_changes(rng: Rng, world: World) -> list[Change]:
    """A pool comes, gets its missing part or a newer one, or one slice changes or goes."""
    slices = world.each(Slice)
    room = len(slices) < _MOST_SLICES
    changes: list[Change] = [*new_slices(rng, world)[:room]]
    for old in slices:
        place = old.node, old.nodes, old.driver, old.pool if old.pool != old.name else None
        same = SetSlice(old.name, old.devices, *place, old.generation, old.parts)
        names = [each.name for one in slices if one.pool == old.pool for each in one.devices]
        more = device(rng, f"d{max((int(each[1:]) for each in names), default=0) + 1}")
        other = replace(same, slice=unused("s", world, Slice), pool=old.pool)
        changes += [
            DeleteSlice(old.name),
            replace(same, devices=(*old.devices[:3], more)),
            replace(same, devices=tuple(device(rng, each.name) for each in old.devices)),
            replace(same, devices=old.devices[1:]),
            replace(same, generation=max(each.generation for each in slices) + 1, parts=1),
            *([] if old.node else [replace(same, nodes=_reach(rng, world))]),
            *[replace(other, devices=(more,), generation=old.generation + 1, parts=1)] * room,
            *[replace(other, devices=(more,))] * (room and old.parts > 1),
        ]
    return changes


def claim_changes(rng: Rng, world: World) -> list[Change]:
    """A claim that a pod waits for comes, or one is released or deleted."""
    named = dict.fromkeys(name for pod in world.pods for name in pod.spec.claims)
    missing = [new_claim(rng, world, name) for name in named if not world.named(Claim, name)]
    names = [each.name for each in world.each(Claim)]
    deletions = [DeleteClaim(name, force=rng.chance(0.3)) for name in names]
    return [*missing, *map(SyncClaim, names * 2), *deletions]


def generated_claims(rng: Rng, world: World) -> list[Change]:
    waiting = (pod for pod in world.pods if pod.awaits_claim for _ in range(2))
    made = ((pod, new_claim(rng, world)) for pod in waiting)
    return [GenerateClaim(pod.name, claim.requests, claim.constraints) for pod, claim in made]


def _reach(rng: Rng, world: World) -> NodeTerm:
    if world.nodes and rng.chance(0.25):
        name = rng.choice(world.nodes).name
        return NodeTerm(
            fields=(Requirement("metadata.name", rng.choice(("In", "NotIn")), (name,)),)
        )
    return NodeTerm(node_requirements(rng))
