"""Generates pods' claims on devices and volumes, and shortages of those."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from reference_impl.constraints import claims
from reference_impl.constraints.constraint import ARRIVAL, DEPARTURE
from reference_impl.objects import (
    Claim,
    DeviceClass,
    PodSpec,
    Slice,
    StorageClass,
    VolumeClaim,
    World,
)
from reference_impl.objects.volume import DISK_DRIVER
from reference_impl.volumes import VOLUMES
from strategies.constraints.generation import Blockage, Generation
from strategies.features import Feature
from strategies.objects import devices, volumes
from strategies.objects.edit import Edit
from strategies.rng import Rng
from strategies.steps import Change, CreatePod
from strategies.steps import devices as device_steps
from strategies.steps import volumes as volume_steps
from strategies.vocabulary import Vocabulary

if TYPE_CHECKING:
    from strategies.step_factory import StepFactory


def claiming(factory: "StepFactory", world: World, **fields: Any) -> CreatePod:
    """A pod in the namespace of the claims, with these fields in its spec."""
    pod = factory.pod(world) if factory.rng.chance(0.3) else factory.plain_pod(world, {"cpu": 100})
    return replace(pod, spec=replace(pod.spec, **fields), namespace="default")


def supply(factory: "StepFactory", world: World) -> list[Change]:
    """A class and some devices, if there are none."""
    rng, steps = factory.rng, list[Change]()
    if not world.each(DeviceClass):
        steps.append(device_steps.SetDeviceClass(devices.CLASSES[0], devices.selectors(rng, 0.25)))
    for _ in range(0 if world.each(Slice) else rng.weighted({1: 3, 2: 2})):
        steps += devices.new_slices(rng, factory.after(world, steps))
    return steps


def _some(rng: Rng, known: Sequence[Claim | VolumeClaim]) -> tuple[str, ...]:
    """At times one claim twice."""
    count = rng.weighted({1: 6, 2: 1}) if known else 0
    return tuple(rng.choice(known).name for _ in range(count))


def _add_claims(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    return replace(pod.spec, claims=_some(rng, world.each(Claim)))


def _add_volumes(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    return replace(pod.spec, volumes=_some(rng, world.each(VolumeClaim)))


def _lack_of_devices(factory: "StepFactory", world: World, change: str) -> Blockage:
    """Other claims have the devices, or one of the objects that the pod needs is missing."""
    rng, steps = factory.rng, supply(factory, world)
    wanted = devices.new_claim(rng, factory.after(world, steps))
    if change == "own-claim-generated":
        return Blockage(steps, claiming(factory, world, claims=(wanted.claim,), templated=True))
    for _ in range(3 * rng.chance(0.9 if change.startswith("claim") else 0.3)):
        steps += filter(None, [devices.holder(rng, factory.after(world, steps), wanted)])
    steps.append(wanted)
    if change in ("slice-deleted", "slice-generation-changed"):
        steps += devices.empty_successors(factory.after(world, steps))
    if change.endswith("added") and rng.chance(0.7):
        steps.remove(rng.choice(steps))
    return Blockage(steps, claiming(factory, world, claims=(wanted.claim,)))


def _lack_of_volumes(factory: "StepFactory", world: World, change: str) -> Blockage:
    """The claim's volume is elsewhere, or yet to be bound, or none suits it."""
    rng, steps = factory.rng, list[Change]()
    wanted = replace(volumes.bound_claim(rng, world), nodes=volumes.reach(rng, world))
    if change == "volumeclaim-volume-changed":
        steps.append(volume_steps.SetStorageClass("at-once", wait=False))
        wanted = volumes.unbound_claim(rng, world, "at-once")
    elif Feature.VOLUME_BINDING in factory.features and not change.startswith("volumeclaim"):
        name = rng.choice(volumes.CLASSES)
        if not world.named(StorageClass, name) and change != "storageclass-added":
            steps.append(volumes.storage_class(rng, name))
        steps += [volumes.free_volume(rng, world, name)] * rng.chance(0.7)
        wanted = volumes.unbound_claim(rng, world, name)
    steps += [wanted] * (change != "volumeclaim-added")
    return Blockage(steps, claiming(factory, world, volumes=(wanted.volume_claim,)))


def _one_user(factory: "StepFactory", world: World, change: str) -> Blockage:
    claim = volume_steps.CreateVolumeClaim(volumes.claim_name(world), modes=("ReadWriteOncePod",))
    pod = claiming(factory, world, volumes=(claim.volume_claim,))
    user = factory.resident(pod, factory.rng.choice(world.nodes))
    return Blockage([claim, user], pod)


def _last_attachment(factory: "StepFactory", world: World, change: str) -> Blockage:
    """A node is at its limit, with a volume that a pod uses, or that is still attached, or both."""
    rng, node = factory.rng, factory.rng.choice(world.nodes)
    other = volume_steps.CreateVolumeClaim(volumes.claim_name(world))
    user = factory.resident(claiming(factory, world, volumes=(other.volume_claim,)), node)
    attach = volume_steps.AttachVolume(f"pv-{other.volume_claim}", node.name)
    holders: list[list[Change]] = [[user], [user], [attach], [user, attach]]
    steps: list[Change] = [other, *([attach] if "attachment" in change else rng.choice(holders))]
    future = factory.after(world, steps)
    there = VOLUMES.used(future.pods_on(node.name), future, False) | VOLUMES.attached(node, future)
    limit = sum(driver == DISK_DRIVER for driver, _ in there)
    wanted = volume_steps.CreateVolumeClaim(volumes.claim_name(future))
    steps += [volume_steps.SetAttachLimit(node.name, limit), wanted]
    pod = claiming(factory, world, volumes=(wanted.volume_claim,))
    if change != "node-added":
        return Blockage(steps, factory.pinned(pod, node))
    others = (each.name for each in world.nodes if each is not node)
    return Blockage([*steps, *(volume_steps.SetAttachLimit(name, 0) for name in others)], pod)


GENERATED_CLAIMS = Edit(
    "claims", (), (device_steps.GenerateClaim,), devices.generated_claims, Feature.CLAIM_TEMPLATES
)
_DEVICE_EDITS = (
    GENERATED_CLAIMS,
    Edit(
        "claims",
        (ARRIVAL, DEPARTURE, "allocation"),
        (device_steps.CreateClaim, device_steps.DeleteClaim, device_steps.SyncClaim),
        devices.claim_changes,
        Feature.DEVICES,
    ),
    Edit(
        "slices",
        (ARRIVAL, DEPARTURE, "devices", "nodes", "generation"),
        (device_steps.SetSlice, device_steps.DeleteSlice),
        devices.slice_changes,
        Feature.DEVICES,
    ),
    Edit(
        "device-classes",
        (ARRIVAL, "selectors"),
        (device_steps.SetDeviceClass, device_steps.DeleteDeviceClass),
        devices.class_changes,
        Feature.DEVICES,
    ),
)
_VOLUME_EDITS = (
    Edit(
        "volume-claims",
        (ARRIVAL, "volume"),
        (
            volume_steps.CreateVolumeClaim,
            volume_steps.DeleteVolumeClaim,
            volume_steps.BindVolumeClaim,
        ),
        volumes.claim_changes,
        Feature.VOLUMES,
    ),
    Edit(
        "volumes",
        (ARRIVAL, "size", "labels"),
        (volume_steps.SetVolume, volume_steps.DeleteVolume),
        volumes.volume_changes,
        Feature.VOLUME_BINDING,
    ),
    Edit(
        "storage-classes",
        (ARRIVAL, "nodes"),
        (volume_steps.SetStorageClass,),
        volumes.class_changes,
        Feature.VOLUME_BINDING,
    ),
    Edit(
        "csi-nodes",
        ("limits",),
        (volume_steps.SetAttachLimit,),
        volumes.limit_changes,
        Feature.VOLUMES,
    ),
    Edit(
        "attachments",
        (DEPARTURE,),
        (volume_steps.AttachVolume, volume_steps.DetachVolume),
        volumes.attachment_changes,
        Feature.VOLUMES,
    ),
)

DEVICE_CLAIMS = Generation(
    claims.DEVICE_CLAIMS,
    _add_claims,
    lambda spec: spec.claims,
    blockage=_lack_of_devices,
    edits=_DEVICE_EDITS,
)
VOLUME_CLAIMS = Generation(
    claims.VOLUME_CLAIMS,
    _add_volumes,
    lambda spec: spec.volumes,
    blockage=_lack_of_volumes,
    edits=_VOLUME_EDITS,
)
SINGLE_POD_VOLUMES = Generation(claims.SINGLE_POD_VOLUMES, blockage=_one_user)
ATTACH_LIMITS = Generation(claims.ATTACH_LIMITS, blockage=_last_attachment)
