"""Steps for volumes: what users, drivers and the volume controller do."""

from dataclasses import dataclass, field, replace
from typing import Literal

from reference_impl.objects import (
    HOSTNAME,
    AccessMode,
    Attachment,
    CsiNode,
    Labels,
    NodeTerm,
    Requirement,
    Selector,
    StorageClass,
    Volume,
    VolumeClaim,
    World,
)
from reference_impl.objects.volume import DISK_DRIVER
from reference_impl.volumes import VOLUMES
from strategies.steps import wording
from strategies.steps.base import Change


@dataclass(frozen=True)
class SetStorageClass(Change):
    """Create a StorageClass, or change the `nodes` for which its `driver` makes volumes.

    With a null driver it makes none. Unless its claims `wait` for a pod, the scheduler has no say.
    """

    storage_class: str
    driver: str | None = DISK_DRIVER
    wait: bool = True
    nodes: tuple[NodeTerm, ...] = ()
    do: Literal["set-storage-class"] = "set-storage-class"

    def applied(self, world: World) -> World | None:
        old = world.named(StorageClass, self.storage_class)
        made = StorageClass(self.storage_class, self.driver, self.wait, self.nodes)
        if old is None:
            return world.with_object(made)
        may = (old.driver, old.wait) == (self.driver, self.wait) and old.nodes != self.nodes
        return world.with_object(replace(old, nodes=self.nodes)) if may else None

    def __str__(self) -> str:
        made = f"makes volumes {wording.reach(self.nodes)}" if self.driver else "makes no volumes"
        traits = wording.listed(made, "" if self.wait else "binds at once")
        return f"set storage class {self.storage_class}  {traits}"


@dataclass(frozen=True)
class SetVolume(Change):
    """Create a PersistentVolume that no claim has, or change the size and labels of one."""

    volume: str
    storage_class: str | None = None
    size: str = "1Gi"
    modes: tuple[AccessMode, ...] = ("ReadWriteOnce",)
    nodes: tuple[NodeTerm, ...] = ()
    labels: Labels = field(default_factory=dict)
    block: bool = False
    do: Literal["set-volume"] = "set-volume"

    def applied(self, world: World) -> World | None:
        if old := world.named(Volume, self.volume):
            new = replace(old, size=self.size, labels=self.labels)
            return None if new == old or old.claim else world.with_object(new)
        made = Volume(self.volume, self.size, self.modes, self.storage_class, self.nodes)
        return world.with_object(replace(made, labels=self.labels, block=self.block))

    def __str__(self) -> str:
        traits = wording.storage(self.size, self.modes, self.storage_class, self.block)
        more = wording.listed(traits, wording.reach(self.nodes), wording.labels(self.labels))
        return f"set volume {self.volume}  {more}"


@dataclass(frozen=True)
class DeleteVolume(Change):
    """Delete a volume that no claim has, and that is attached nowhere."""

    volume: str
    do: Literal["delete-volume"] = "delete-volume"

    def applied(self, world: World) -> World | None:
        old = world.named(Volume, self.volume)
        used = any(each.volume == self.volume for each in world.each(Attachment))
        if old is None or used or world.named(VolumeClaim, old.claim) is not None:
            return None
        return world.without_object(Volume, self.volume)

    def __str__(self) -> str:
        return f"delete volume {self.volume}"


@dataclass(frozen=True)
class CreateVolumeClaim(Change):
    """Create a PersistentVolumeClaim in the default namespace.

    One without a `storage_class` is born bound, to a new volume `pv-NAME` of this `driver` that the
    `nodes` that match can reach.
    """

    volume_claim: str
    storage_class: str | None = None
    size: str = "1Gi"
    modes: tuple[AccessMode, ...] = ("ReadWriteOnce",)
    selector: Selector | None = None
    block: bool = False
    nodes: tuple[NodeTerm, ...] = ()
    driver: str = DISK_DRIVER
    do: Literal["create-volume-claim"] = "create-volume-claim"

    def applied(self, world: World) -> World | None:
        name, wanted = self.volume_claim, (self.size, self.modes, self.storage_class)
        made = VolumeClaim(name, *wanted, self.selector, self.block)
        if world.named(VolumeClaim, name) or world.named(Volume, f"pv-{name}"):
            return None
        if self.storage_class:
            return world.with_object(made)
        return _provisioned(made, self.nodes, self.driver, world)

    def __str__(self) -> str:
        traits = wording.listed(
            wording.storage(self.size, self.modes, self.storage_class, self.block),
            f"selects {wording.selector(self.selector)}" if self.selector else "",
            "" if self.storage_class else f"bound, {wording.reach(self.nodes)}",
            f"of {self.driver}" if self.driver != DISK_DRIVER else "",
        )
        return f"create volume claim {self.volume_claim}  {traits}"


@dataclass(frozen=True)
class DeleteVolumeClaim(Change):
    """Delete a claim that no bound pod uses. Its volume stays, and is of no use to another."""

    volume_claim: str
    do: Literal["delete-volume-claim"] = "delete-volume-claim"

    def applied(self, world: World) -> World | None:
        used = any(pod.node and self.volume_claim in pod.spec.volumes for pod in world.pods)
        return None if used else world.deleting(VolumeClaim, self.volume_claim)

    def __str__(self) -> str:
        return f"delete volume claim {self.volume_claim}"


@dataclass(frozen=True)
class BindVolumeClaim(Change):
    """The volume controller binds a claim: to the volume that was chosen for it, or to a new one.

    That is made for the node that was selected, or for all if the class does not wait. The driver
    may `refuse`, and then clears the selection.
    """

    volume_claim: str
    refuse: bool = False
    do: Literal["bind-volume-claim"] = "bind-volume-claim"

    def applied(self, world: World) -> World | None:
        claim = world.named(VolumeClaim, self.volume_claim)
        if claim is None or claim.volume:
            return None
        if volume := VOLUMES.chosen(claim, world):
            world = world.with_object(replace(volume, available=False))
            return world.with_object(replace(claim, volume=volume.name))
        known, node = (
            world.named(StorageClass, claim.storage_class),
            world.node(claim.selected_node),
        )
        driver = known and known.driver
        if claim.selected_node and (self.refuse or not (node and driver)):
            return world.with_object(replace(claim, selected_node=None))
        if not (known and driver) or (known.wait and not node) or self.refuse:
            return None
        host = (Requirement(HOSTNAME, "In", (node.labels[HOSTNAME],)),) if node else ()
        return _provisioned(claim, (NodeTerm(host),) if host else (), driver, world)

    def __str__(self) -> str:
        return f"volume controller: {'refuses' if self.refuse else 'binds'} {self.volume_claim}"


@dataclass(frozen=True)
class SetAttachLimit(Change):
    """A driver leaves a node's CSINode, and registers again with this limit, or with none."""

    node: str
    limit: int | None
    driver: str = DISK_DRIVER
    do: Literal["set-attach-limit"] = "set-attach-limit"

    def applied(self, world: World) -> World | None:
        old = world.named(CsiNode, self.node) or CsiNode(self.node)
        limits = {**old.limits, self.driver: self.limit}
        return None if limits == old.limits else world.with_object(CsiNode(self.node, limits))

    def __str__(self) -> str:
        if self.limit is None:
            return f"lift attach limit of {self.node}  for {self.driver}"
        return f"set attach limit of {self.node}  {self.limit} of {self.driver}"


@dataclass(frozen=True)
class AttachVolume(Change):
    """A VolumeAttachment says that a volume is on a node. It outlasts any pod that uses it."""

    volume: str
    node: str
    do: Literal["attach-volume"] = "attach-volume"

    def applied(self, world: World) -> World | None:
        volume, name = world.named(Volume, self.volume), f"{self.volume}-on-{self.node}"
        if volume is None or world.named(Attachment, name) is not None:
            return None
        return world.with_object(Attachment(name, self.volume, self.node, volume.driver))

    def __str__(self) -> str:
        return f"attach {self.volume} to {self.node}"


@dataclass(frozen=True)
class DetachVolume(Change):
    volume: str
    node: str
    do: Literal["detach-volume"] = "detach-volume"

    def applied(self, world: World) -> World | None:
        return world.deleting(Attachment, f"{self.volume}-on-{self.node}")

    def __str__(self) -> str:
        return f"detach {self.volume} from {self.node}"


VolumeStep = (
    SetStorageClass
    | SetVolume
    | DeleteVolume
    | CreateVolumeClaim
    | DeleteVolumeClaim
    | BindVolumeClaim
    | SetAttachLimit
    | AttachVolume
    | DetachVolume
)


def _provisioned(
    claim: VolumeClaim, nodes: tuple[NodeTerm, ...], driver: str, world: World
) -> World:
    made = Volume(f"pv-{claim.name}", claim.size, claim.modes, claim.storage_class, nodes, driver)
    made = replace(made, block=claim.block, claim=claim.name, claim_uid=claim.uid, available=False)
    return world.with_object(made).with_object(replace(claim, volume=made.name))
