"""Storage objects as the API's JSON has them."""

from reference_impl.objects.pod import NodeTerm
from reference_impl.objects.pod_json import decode_node_terms, encode_node_terms
from reference_impl.objects.selectors import Requirement, decode_selector, encode_selector
from reference_impl.objects.values import Json, RealNames, Rename, present, renamed
from reference_impl.objects.volume import Attachment, CsiNode, StorageClass, Volume, VolumeClaim

SELECTED_NODE = "volume.kubernetes.io/selected-node"
_BOUND = "pv.kubernetes.io/bind-completed"
_NO_DRIVER = "kubernetes.io/no-provisioner"
_WAIT = "WaitForFirstConsumer"


def decode_storage_class(raw: Json, rename: Rename = str) -> StorageClass:
    terms = (each["matchLabelExpressions"] for each in raw.get("allowedTopologies", ()))
    return StorageClass(
        name=rename(raw["metadata"]["name"]),
        driver=None if raw["provisioner"] == _NO_DRIVER else raw["provisioner"],
        wait=raw.get("volumeBindingMode") == _WAIT,
        nodes=tuple(
            NodeTerm(tuple(Requirement(each["key"], "In", tuple(each["values"])) for each in term))
            for term in terms
        ),
        uid=raw["metadata"].get("uid", ""),
    )


def encode_storage_class(value: StorageClass, names: RealNames) -> Json:
    topologies = [
        {"matchLabelExpressions": [{"key": e.key, "values": [*e.values]} for e in term.expressions]}
        for term in value.nodes
    ]
    return {
        "metadata": {"name": names.real(value.name)},
        "provisioner": value.driver or _NO_DRIVER,
        "volumeBindingMode": _WAIT if value.wait else "Immediate",
        **present(allowedTopologies=topologies),
    }


def decode_volume(raw: Json, rename: Rename = str) -> Volume:
    meta, spec = raw["metadata"], raw["spec"]
    claim = spec.get("claimRef", {})
    return Volume(
        name=rename(meta["name"]),
        size=spec["capacity"]["storage"],
        modes=tuple(spec["accessModes"]),
        storage_class=renamed(spec.get("storageClassName"), rename),
        nodes=decode_node_terms(spec.get("nodeAffinity", {}).get("required"), rename),
        driver=spec.get("csi", {}).get("driver", ""),
        labels=meta.get("labels", {}),
        block=spec.get("volumeMode") == "Block",
        claim=renamed(claim.get("name"), rename),
        claim_uid=claim.get("uid", ""),
        available=raw.get("status", {}).get("phase") == "Available",
        terminating=bool(meta.get("deletionTimestamp")),
        uid=meta.get("uid", ""),
    )


def encode_volume(volume: Volume, names: RealNames) -> Json:
    name = names.real(volume.name)
    claim = volume.claim and present(
        apiVersion="v1",
        kind="PersistentVolumeClaim",
        namespace=names.namespace("default"),
        name=names.real(volume.claim),
        uid=volume.claim_uid,
    )
    return {
        "metadata": {"name": name, "labels": dict(volume.labels)},
        "spec": present(
            capacity={"storage": volume.size},
            accessModes=list(volume.modes),
            storageClassName=volume.storage_class and names.real(volume.storage_class),
            nodeAffinity=present(required=encode_node_terms(volume.nodes, names)),
            csi={"driver": volume.driver, "volumeHandle": name},
            volumeMode="Block" if volume.block else "Filesystem",
            claimRef=claim,
        ),
        "status": {"phase": "Available" if volume.available else "Bound" if claim else "Pending"},
    }


def decode_volume_claim(raw: Json, rename: Rename = str) -> VolumeClaim:
    meta, spec = raw["metadata"], raw["spec"]
    notes = meta.get("annotations") or {}
    return VolumeClaim(
        name=rename(meta["name"]),
        size=spec["resources"]["requests"]["storage"],
        modes=tuple(spec["accessModes"]),
        storage_class=renamed(spec.get("storageClassName"), rename),
        selector=decode_selector(spec.get("selector")),
        block=spec.get("volumeMode") == "Block",
        volume=renamed(spec.get("volumeName"), rename) if _BOUND in notes else None,
        selected_node=renamed(notes.get(SELECTED_NODE), rename),
        terminating=bool(meta.get("deletionTimestamp")),
        namespace=rename(meta["namespace"]),
        uid=meta.get("uid", ""),
    )


def encode_volume_claim(claim: VolumeClaim, names: RealNames) -> Json:
    node = claim.selected_node and names.real(claim.selected_node)
    selector = {} if claim.selector is None else {"selector": encode_selector(claim.selector)}
    return {
        "metadata": {
            "name": names.real(claim.name),
            "namespace": names.namespace(claim.namespace),
            "annotations": present(**{SELECTED_NODE: node, _BOUND: claim.volume and "yes"}),
        },
        "spec": {
            "accessModes": list(claim.modes),
            "resources": {"requests": {"storage": claim.size}},
            # Left out, it would be the cluster's default class.
            "storageClassName": names.real(claim.storage_class) if claim.storage_class else "",
            "volumeMode": "Block" if claim.block else "Filesystem",
            **selector,
            **present(volumeName=claim.volume and names.real(claim.volume)),
        },
        **present(status=present(phase=claim.volume and "Bound")),
    }


def decode_csi_node(raw: Json, rename: Rename = str) -> CsiNode:
    drivers = raw["spec"].get("drivers") or ()
    limits = {each["name"]: each.get("allocatable", {}).get("count") for each in drivers}
    return CsiNode(rename(raw["metadata"]["name"]), limits)


def encode_csi_node(value: CsiNode, names: RealNames) -> Json:
    name = names.real(value.name)
    drivers = [
        {"name": driver, "nodeID": name}
        | ({} if count is None else {"allocatable": {"count": count}})
        for driver, count in value.limits.items()
    ]
    return {"metadata": {"name": name}, "spec": {"drivers": drivers}}


def decode_attachment(raw: Json, rename: Rename = str) -> Attachment:
    spec = raw["spec"]
    volume = rename(spec["source"].get("persistentVolumeName", ""))
    return Attachment(
        rename(raw["metadata"]["name"]), volume, rename(spec["nodeName"]), spec["attacher"]
    )


def encode_attachment(value: Attachment, names: RealNames) -> Json:
    return {
        "metadata": {"name": names.real(value.name)},
        "spec": {
            "attacher": value.driver,
            "nodeName": names.real(value.node),
            "source": {"persistentVolumeName": names.real(value.volume)},
        },
    }
