"""The kinds of object that the harness watches. All else loops over this table."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reference_impl.objects import device_json, volume_json
from reference_impl.objects.budget import Budget, decode_budget, encode_budget
from reference_impl.objects.device import ADMIN_LABEL, Claim, DeviceClass, Slice
from reference_impl.objects.gang import Gang, decode_gang, encode_gang
from reference_impl.objects.namespace import (
    NAME_LABEL,
    Namespace,
    decode_namespace,
    encode_namespace,
)
from reference_impl.objects.node import REGION, ZONE, Node, decode_node, encode_node
from reference_impl.objects.pod import Pod
from reference_impl.objects.pod_json import decode_pod, encode_pod
from reference_impl.objects.queue import Queue, decode_queue, encode_queue
from reference_impl.objects.values import Json, RealNames, Rename
from reference_impl.objects.volume import Attachment, CsiNode, StorageClass, Volume, VolumeClaim


@dataclass(frozen=True)
class Kind:
    """One kind of API object.

    `name` is what steps and histories call its watch. `encode` gives all but `apiVersion` and
    `kind`. `writes` are the subject's writes to it that a step can hold or fail. `added_labels` are
    those that the apiserver may put on it unasked, which histories leave out.

    The objects of a `lasting` kind belong to the lane and not to one example. They are the ones in
    the initial world, their real names are made like a namespace's, and whatever an example does to
    them is undone when it ends. A kind with a `feature` is watched only for a target that has it.
    """

    name: str
    type: type[Any]
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    decode: Callable[[Json, Rename], Any]
    encode: Callable[[Any, RealNames], Json]
    writes: tuple[str, ...] = ()
    added_labels: tuple[str, ...] = ()
    lasting: bool = False
    feature: str | None = None

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def noun(self) -> str:
        """The field by which a step names one."""
        return re.sub(r"\B([A-Z])", r"_\1", self.type.__name__).lower()

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        """The API path of its collection, or of one object, from real names."""
        root = f"/{'apis' if self.group else 'api'}/{self.api_version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{self.plural}" + (f"/{name}" if name else "")


# An example's objects are removed in this order.
KINDS = (
    Kind(
        name="pods",
        type=Pod,
        api_version="v1",
        kind="Pod",
        plural="pods",
        namespaced=True,
        decode=decode_pod,
        encode=encode_pod,
        writes=("bind", "status", "removal"),
        # From 1.35, a pod that is bound gets these from its node.
        added_labels=(ZONE, REGION),
    ),
    Kind(
        name="nodes",
        type=Node,
        api_version="v1",
        kind="Node",
        plural="nodes",
        namespaced=False,
        decode=decode_node,
        encode=encode_node,
    ),
    Kind(
        name="budgets",
        type=Budget,
        api_version="policy/v1",
        kind="PodDisruptionBudget",
        plural="poddisruptionbudgets",
        namespaced=True,
        decode=decode_budget,
        encode=encode_budget,
    ),
    Kind(
        name="namespaces",
        type=Namespace,
        api_version="v1",
        kind="Namespace",
        plural="namespaces",
        namespaced=False,
        decode=decode_namespace,
        encode=encode_namespace,
        added_labels=(NAME_LABEL, ADMIN_LABEL),
        lasting=True,
    ),
    # These two are as the reference has them. A lane puts its target's own forms in their place.
    Kind(
        name="gangs",
        type=Gang,
        api_version="schedcheck.dev/v1",
        kind="Gang",
        plural="gangs",
        namespaced=False,
        decode=decode_gang,
        encode=encode_gang,
        writes=("gangs-update", "gangs-status"),
        feature="gangs",
    ),
    Kind(
        name="queues",
        type=Queue,
        api_version="schedcheck.dev/v1",
        kind="Queue",
        plural="queues",
        namespaced=False,
        decode=decode_queue,
        encode=encode_queue,
        writes=("queues-update", "queues-status"),
        feature="queues",
    ),
    Kind(
        name="claims",
        type=Claim,
        api_version="resource.k8s.io/v1",
        kind="ResourceClaim",
        plural="resourceclaims",
        namespaced=True,
        decode=device_json.decode_claim,
        encode=device_json.encode_claim,
        writes=("claims-update", "claims-status"),
        feature="devices",
    ),
    Kind(
        name="slices",
        type=Slice,
        api_version="resource.k8s.io/v1",
        kind="ResourceSlice",
        plural="resourceslices",
        namespaced=False,
        decode=device_json.decode_slice,
        encode=device_json.encode_slice,
        feature="devices",
    ),
    Kind(
        name="device-classes",
        type=DeviceClass,
        api_version="resource.k8s.io/v1",
        kind="DeviceClass",
        plural="deviceclasses",
        namespaced=False,
        decode=device_json.decode_device_class,
        encode=device_json.encode_device_class,
        feature="devices",
    ),
    Kind(
        name="volume-claims",
        type=VolumeClaim,
        api_version="v1",
        kind="PersistentVolumeClaim",
        plural="persistentvolumeclaims",
        namespaced=True,
        decode=volume_json.decode_volume_claim,
        encode=volume_json.encode_volume_claim,
        writes=("volume-claims-update",),
        feature="volumes",
    ),
    Kind(
        name="volumes",
        type=Volume,
        api_version="v1",
        kind="PersistentVolume",
        plural="persistentvolumes",
        namespaced=False,
        decode=volume_json.decode_volume,
        encode=volume_json.encode_volume,
        writes=("volumes-update",),
        feature="volumes",
    ),
    Kind(
        name="storage-classes",
        type=StorageClass,
        api_version="storage.k8s.io/v1",
        kind="StorageClass",
        plural="storageclasses",
        namespaced=False,
        decode=volume_json.decode_storage_class,
        encode=volume_json.encode_storage_class,
        feature="volumes",
    ),
    Kind(
        name="csi-nodes",
        type=CsiNode,
        api_version="storage.k8s.io/v1",
        kind="CSINode",
        plural="csinodes",
        namespaced=False,
        decode=volume_json.decode_csi_node,
        encode=volume_json.encode_csi_node,
        feature="volumes",
    ),
    Kind(
        name="attachments",
        type=Attachment,
        api_version="storage.k8s.io/v1",
        kind="VolumeAttachment",
        plural="volumeattachments",
        namespaced=False,
        decode=volume_json.decode_attachment,
        encode=volume_json.encode_attachment,
        feature="volumes",
    ),
)
CORE_KINDS = tuple(each for each in KINDS if each.feature is None)
_BY_NAME = {each.name: each for each in KINDS}
_BY_TYPE = {each.type: each for each in KINDS}


def kind_named(name: str) -> Kind:
    """The kind whose watch has this name. An unknown one is a KeyError."""
    return _BY_NAME[name]


def kind_of(value: object) -> Kind:
    """The kind of an object. An unknown one is a KeyError."""
    return _BY_TYPE[type(value)]
