"""Steps for dynamic resource allocation: what drivers, users and the claim controller do."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from reference_impl.objects import (
    Allocation,
    Claim,
    Device,
    DeviceClass,
    DeviceRequest,
    NodeTerm,
    SameAttribute,
    Slice,
    World,
)
from reference_impl.objects.device import GPU_DRIVER
from strategies.steps import wording
from strategies.steps.base import Change

_GONE = {"00000000-0000-0000-0000-000000000000": "gone"}


@dataclass(frozen=True)
class SetDeviceClass(Change):
    """Create a DeviceClass, or change its selectors, which are CEL expressions."""

    device_class: str
    selectors: tuple[str, ...] = ()
    do: Literal["set-device-class"] = "set-device-class"

    def applied(self, world: World) -> World | None:
        made = DeviceClass(self.device_class, self.selectors)
        return None if world.named(DeviceClass, made.name) == made else world.with_object(made)

    def __str__(self) -> str:
        return f"set class {self.device_class}  {' and '.join(self.selectors) or 'any device'}"


@dataclass(frozen=True)
class DeleteDeviceClass(Change):
    device_class: str
    do: Literal["delete-device-class"] = "delete-device-class"

    def applied(self, world: World) -> World | None:
        return world.deleting(DeviceClass, self.device_class)

    def __str__(self) -> str:
        return f"delete class {self.device_class}"


@dataclass(frozen=True)
class SetSlice(Change):
    """A driver publishes a ResourceSlice, or changes it, but for its node, driver and pool.

    Its devices are on `node`, or else reachable from the `nodes` that match, or else from all. The
    pool, which is by default its own, has so many `parts` in this `generation`.
    """

    slice: str
    devices: tuple[Device, ...]
    node: str | None = None
    nodes: NodeTerm | None = None
    driver: str = GPU_DRIVER
    pool: str | None = None
    generation: int = 1
    parts: int = 1
    do: Literal["set-slice"] = "set-slice"

    def applied(self, world: World) -> World | None:
        old, pool = world.named(Slice, self.slice), self.pool or self.slice
        place = self.node, self.nodes, self.driver
        made = Slice(self.slice, self.devices, pool, *place, self.generation, self.parts)
        if old is None:
            return world.with_object(made)
        made = replace(made, uid=old.uid)
        moved = (old.node, old.driver, old.pool) != (made.node, made.driver, made.pool)
        return None if moved or made == old else world.with_object(made)

    def __str__(self) -> str:
        reach = wording.reach((self.nodes,) if self.nodes else ())
        traits = wording.listed(
            *map(wording.device, self.devices),
            f"on {self.node}" if self.node else reach,
            f"of {self.driver}" if self.driver != GPU_DRIVER else "",
            f"in pool {self.pool}" if self.pool else "",
            f"generation {self.generation}" if self.generation != 1 else "",
            f"one of {self.parts}" if self.parts != 1 else "",
        )
        return f"set slice {self.slice}  {traits}"


@dataclass(frozen=True)
class DeleteSlice(Change):
    slice: str
    do: Literal["delete-slice"] = "delete-slice"

    def applied(self, world: World) -> World | None:
        return world.deleting(Slice, self.slice)

    def __str__(self) -> str:
        return f"delete slice {self.slice}"


@dataclass(frozen=True)
class CreateClaim(Change):
    """Create a ResourceClaim in the default namespace.

    Someone else may have given it an `allocation`, of free devices, if no pod names it yet. If it
    is also `reserved`, that is for a pod which has since gone.
    """

    claim: str
    requests: tuple[DeviceRequest, ...]
    constraints: tuple[SameAttribute, ...] = ()
    allocation: Allocation | None = None
    reserved: bool = False
    do: Literal["create-claim"] = "create-claim"

    def made(self) -> Claim:
        made = Claim(self.claim, self.requests, self.constraints, self.allocation)
        reserved = self.reserved and self.allocation
        return replace(made, consumers=_GONE, protected=True) if reserved else made

    def applied(self, world: World) -> World | None:
        awaited = self.allocation and any(self.claim in pod.spec.claims for pod in world.pods)
        made = self.made()
        taken = any(made.held & each.held for each in world.each(Claim))
        return (
            None if awaited or taken or world.named(Claim, made.name) else world.with_object(made)
        )

    def __str__(self) -> str:
        held = self.allocation.devices if self.allocation else ()
        traits = wording.listed(
            *_wanted(self),
            *(f"has {each.pool}/{each.device}" for each in held),
            "for a pod that is gone" if self.reserved else "",
        )
        return f"create claim {self.claim}  {traits}"


@dataclass(frozen=True)
class GenerateClaim(Change):
    """The claim controller makes a `templated` pod's first claim, and names it in its status."""

    pod: str
    requests: tuple[DeviceRequest, ...]
    constraints: tuple[SameAttribute, ...] = ()
    do: Literal["generate-claim"] = "generate-claim"

    def applied(self, world: World) -> World | None:
        pod = world.pod(self.pod)
        if pod is None or not pod.awaits_claim:
            return None
        if world.named(Claim, pod.spec.claims[0]):
            return None
        made = Claim(pod.spec.claims[0], self.requests, self.constraints, namespace=pod.namespace)
        world = world.with_object(replace(made, owners={pod.uid: pod.name}))
        return world.with_pods([replace(pod, claim_generated=True)])

    def __str__(self) -> str:
        traits = wording.listed(*_wanted(self))
        return f"claim controller: makes the claim of {self.pod}  {traits}"


def _wanted(step: CreateClaim | GenerateClaim) -> Iterator[str]:
    yield from map(wording.device_request, step.requests)
    yield from (f"same {each.attribute.rpartition('/')[2]}" for each in step.constraints)


@dataclass(frozen=True)
class DeleteClaim(Change):
    """Delete a claim. One that has the scheduler's finalizer stays, unless `force` lifts that."""

    claim: str
    force: bool = False
    do: Literal["delete-claim"] = "delete-claim"

    def applied(self, world: World) -> World | None:
        old = world.named(Claim, self.claim)
        if old and old.protected and not self.force:
            return None if old.terminating else world.with_object(replace(old, terminating=True))
        return world.deleting(Claim, self.claim)

    def __str__(self) -> str:
        return f"delete claim {self.claim}" + ("  by force" if self.force else "")


@dataclass(frozen=True)
class SyncClaim(Change):
    """The claim controller drops the consumers that are gone or done.

    With the last one, or if a deleted claim has none, it frees the devices and lifts the finalizer.
    """

    claim: str
    do: Literal["sync-claim"] = "sync-claim"

    def applied(self, world: World) -> World | None:
        if not (old := world.named(Claim, self.claim)):
            return None
        done = (pod for pod in world.pods if pod.finished or (pod.terminating and not pod.node))
        living = {pod.uid for pod in world.without(done).pods}
        new = replace(old, consumers={u: name for u, name in old.consumers.items() if u in living})
        if old.protected and not new.consumers and (old.consumers or old.terminating):
            if old.terminating:
                return world.without_object(Claim, self.claim)
            new = replace(new, allocation=None, protected=False)
        return None if new == old else world.with_object(new)

    def __str__(self) -> str:
        return f"claim controller: releases {self.claim}"


DeviceStep = (
    SetDeviceClass
    | DeleteDeviceClass
    | SetSlice
    | DeleteSlice
    | CreateClaim
    | GenerateClaim
    | DeleteClaim
    | SyncClaim
)
