"""Pods that compete for volumes, and for the last attachment of a node."""

from dataclasses import replace

from reference_impl.constraints.fit import Blocker
from reference_impl.objects import StorageClass, VolumeClaim
from reference_impl.volumes import VOLUMES
from strategies.constraints.claims import claiming
from strategies.features import Feature
from strategies.objects import volumes
from strategies.scenarios import wakeup
from strategies.scenarios.changes import unblock
from strategies.scenarios.interleavings import at_times
from strategies.scenarios.setup import Steps, intercepted, lagging, prepared, release_all
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import DeletePod
from strategies.steps.volumes import BindVolumeClaim, SetAttachLimit

_BLOCKERS = (Blocker.VOLUME, Blocker.SINGLE_POD_VOLUME, Blocker.ATTACH_LIMIT)


def mount(factory: StepFactory) -> Steps:
    """Pods with bound claims, new or shared, arrive at a node that can attach only a few."""
    watch = factory.rng.choice(("volume-claims", "volumes", "csi-nodes", "attachments", "pods"))
    yield from lagging(factory, watch, _mounts(factory), 0.2)
    yield from release_all(factory)
    yield from unblock(factory, [])


def bind_late(factory: StepFactory) -> Steps:
    """Pods with unbound claims arrive, and the volume controller takes its time."""
    rng, name = factory.rng, factory.rng.choice(volumes.CLASSES)
    yield from [volumes.storage_class(rng, name)] * (
        not factory.cluster.world().named(StorageClass, name)
    )
    for _ in range(rng.weighted({0: 1, 1: 4, 2: 1})):
        yield from prepared(factory, [volumes.free_volume(rng, factory.cluster.world(), name)])
    watch = rng.choice(("volumes", "volume-claims"))
    yield from lagging(factory, watch, _late_arrivals(factory, name), 0.25)
    yield from release_all(factory)
    world = factory.cluster.world()
    for claim in world.each(VolumeClaim):
        if VOLUMES.is_promised(claim, world) and rng.chance(0.7):
            yield BindVolumeClaim(claim.name, refuse=rng.chance(0.2), no_wait=True)


def wake_up(factory: StepFactory) -> Steps:
    return wakeup.wake_up(factory, (), by=_BLOCKERS)


def _mounts(factory: StepFactory) -> Steps:
    rng, node = factory.rng, factory.rng.choice(factory.cluster.world().nodes)
    yield from [SetAttachLimit(node.name, rng.randint(1, 2))] * rng.chance(0.7)
    for _ in range(rng.randint(2, 3)):
        world = factory.cluster.world()
        if len(world.pods) >= MOST_PODS:
            return
        claim, old = (
            volumes.bound_claim(rng, world),
            [each.name for each in world.each(VolumeClaim)],
        )
        if Feature.SINGLE_POD_VOLUMES in factory.features and rng.chance(0.3):
            claim = replace(claim, modes=("ReadWriteOncePod",))
        new = (claim.volume_claim,)
        names = rng.weighted({new: 5, (*old[-1:],): 3, (*old[-1:], *new): 1}) or new
        yield from [replace(claim, no_wait=True)] * (claim.volume_claim in names)
        yield from intercepted(factory, "bind", 0.25)
        pod = claiming(factory, world, volumes=names)
        yield factory.pinned(pod, node) if rng.chance(0.7) else pod
        attachments = volumes.attachment_changes(rng, factory.cluster.world())
        if attachments and rng.chance(0.4):
            yield rng.choice(attachments)
            yield from [DeletePod(pod.pod)] * rng.chance(0.5)
        yield from at_times(factory, 0.2, [pod.pod])


def _late_arrivals(factory: StepFactory, storage_class: str) -> Steps:
    rng, claim = factory.rng, None
    for _ in range(rng.randint(1, 2)):
        world, names = factory.cluster.world(), list[str]()
        for _ in range(rng.weighted({1: 5, 2: 1})):
            fresh = volumes.unbound_claim(rng, factory.cluster.world(), storage_class)
            alike = claim and rng.chance(0.6) and replace(claim, volume_claim=fresh.volume_claim)
            yield replace(claim := alike or fresh, no_wait=True)
            for _ in range(rng.weighted({0: 1, 1: 2, 2: 2})):
                misses = volumes.near_misses(factory.cluster.world(), claim)
                miss = rng.rarest(((("volume", key), step) for key, step in misses), factory.seen)
                yield from [replace(miss, no_wait=True)] if miss else []
            names.append(claim.volume_claim)
        write = rng.choice(("volumes-update", "volume-claims-update"))
        yield from intercepted(factory, write, 0.35)
        yield (pod := claiming(factory, world, volumes=tuple(names)))
        yield from at_times(factory, 0.25, [pod.pod])
