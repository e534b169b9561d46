"""Persistent volumes, the claims on them, and how many a node can have attached."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from reference_impl.objects.pod import NodeTerm
from reference_impl.objects.selectors import Selector
from reference_impl.objects.values import Labels, Uid

DISK_DRIVER = "disk.example.com"
AccessMode = Literal["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]


@dataclass(frozen=True)
class StorageClass:
    """A class whose volumes `driver` makes, if it has one, for the `nodes` that match or for all.

    Its claims `wait` for their first consumer, or else are bound without the scheduler.
    """

    name: str
    driver: str | None = DISK_DRIVER
    wait: bool = True
    nodes: tuple[NodeTerm, ...] = ()
    uid: Uid = ""


@dataclass(frozen=True)
class Volume:
    """A PersistentVolume that the `nodes` that match can reach, or else all.

    `claim` and `claim_uid` name the claim for which it has been chosen. One that is not `available`
    is in a phase in which it cannot be.
    """

    name: str
    size: str = "1Gi"
    modes: tuple[AccessMode, ...] = ("ReadWriteOnce",)
    storage_class: str | None = None
    nodes: tuple[NodeTerm, ...] = ()
    driver: str = DISK_DRIVER
    labels: Labels = field(default_factory=dict)
    block: bool = False
    claim: str | None = None
    claim_uid: Uid = ""
    available: bool = True
    terminating: bool = False
    uid: Uid = ""


@dataclass(frozen=True)
class VolumeClaim:
    """A PersistentVolumeClaim. It has a `volume` once the volume controller has bound it.

    `selected_node` is where the scheduler has asked for one to be made.
    """

    name: str
    size: str = "1Gi"
    modes: tuple[AccessMode, ...] = ("ReadWriteOnce",)
    storage_class: str | None = None
    selector: Selector | None = None
    block: bool = False
    volume: str | None = None
    selected_node: str | None = None
    terminating: bool = False
    namespace: str = "default"
    uid: Uid = ""


@dataclass(frozen=True)
class CsiNode:
    """The drivers on the node of this name, each with how many volumes it can attach, or null."""

    name: str
    limits: Mapping[str, int | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Attachment:
    """A VolumeAttachment: the volume is on the node, whether or not a pod there still uses it."""

    name: str
    volume: str
    node: str
    driver: str = DISK_DRIVER
