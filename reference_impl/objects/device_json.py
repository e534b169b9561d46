"""Device classes, slices and claims as `resource.k8s.io/v1` has them.

Requests are called r0, r1 and so on, and the options of one that has several o0, o1.
"""

import re
from collections.abc import Iterable

from reference_impl.objects.device import (
    AllocatedDevice,
    Allocation,
    Claim,
    Device,
    DeviceClass,
    DeviceOption,
    DeviceRequest,
    SameAttribute,
    Slice,
)
from reference_impl.objects.pod_json import decode_node_terms, encode_node_terms
from reference_impl.objects.values import Json, RealNames, Rename, present

FINALIZER = "resource.kubernetes.io/delete-protection"
_TYPES = {bool: "bool", int: "int", str: "string"}


def decode_device_class(raw: Json, rename: Rename = str) -> DeviceClass:
    return DeviceClass(rename(raw["metadata"]["name"]), _selectors(raw.get("spec", {})))


def encode_device_class(value: DeviceClass, names: RealNames) -> Json:
    spec = present(selectors=_encode_selectors(value.selectors))
    return {"metadata": {"name": names.real(value.name)}, "spec": spec}


def decode_slice(raw: Json, rename: Rename = str) -> Slice:
    spec = raw["spec"]
    return Slice(
        name=rename(raw["metadata"]["name"]),
        devices=tuple(map(_device, spec.get("devices") or ())),
        pool=rename(spec["pool"]["name"]),
        node=rename(spec["nodeName"]) if spec.get("nodeName") else None,
        nodes=next(iter(decode_node_terms(spec.get("nodeSelector"), rename)), None),
        driver=spec["driver"],
        generation=spec["pool"]["generation"],
        parts=spec["pool"]["resourceSliceCount"],
        uid=raw["metadata"].get("uid", ""),
    )


def encode_slice(value: Slice, names: RealNames) -> Json:
    devices = [
        present(
            name=each.name,
            attributes={key: {_TYPES[type(one)]: one} for key, one in each.attributes.items()}
            | {key: {"version": text} for key, text in each.versions.items()},
            capacity={key: {"value": text} for key, text in each.capacity.items()},
        )
        for each in value.devices
    ]
    pool = {"generation": value.generation, "resourceSliceCount": value.parts}
    return {
        "metadata": {"name": names.real(value.name)},
        "spec": present(
            driver=value.driver,
            pool={"name": names.real(value.pool), **pool},
            nodeName=value.node and names.real(value.node),
            nodeSelector=value.nodes and encode_node_terms([value.nodes], names),
            allNodes=not (value.node or value.nodes),
            devices=devices,
        ),
    }


def decode_claim(raw: Json, rename: Rename = str) -> Claim:
    meta, wanted, status = raw["metadata"], raw["spec"].get("devices", {}), raw.get("status", {})
    allocation = status.get("allocation")
    return Claim(
        name=rename(meta["name"]),
        requests=tuple(
            DeviceRequest(
                tuple(
                    _option(one, rename) for one in each.get("firstAvailable") or [each["exactly"]]
                ),
                each.get("exactly", {}).get("adminAccess", False),
            )
            for each in wanted.get("requests") or ()
        ),
        constraints=tuple(
            SameAttribute(each["matchAttribute"], tuple(_indexes(one)[0] for one in names))
            for each in wanted.get("constraints", ())
            for names in [each.get("requests", ())]
        ),
        allocation=None if allocation is None else _allocation(allocation, rename),
        consumers={each["uid"]: rename(each["name"]) for each in status.get("reservedFor", ())},
        terminating=bool(meta.get("deletionTimestamp")),
        protected=FINALIZER in meta.get("finalizers", ()),
        namespace=rename(meta["namespace"]),
        uid=meta.get("uid", ""),
        owners={each["uid"]: rename(each["name"]) for each in meta.get("ownerReferences", ())},
    )


def encode_claim(claim: Claim, names: RealNames) -> Json:
    requests = [
        {"name": f"r{index}", **_encode_request(each, names)}
        for index, each in enumerate(claim.requests)
    ]
    constraints = [
        present(matchAttribute=each.attribute, requests=[f"r{index}" for index in each.requests])
        for each in claim.constraints
    ]
    metadata = {"name": names.real(claim.name), "namespace": names.namespace(claim.namespace)}
    consumers = [
        {"resource": "pods", "name": names.real(name), "uid": uid}
        for uid, name in claim.consumers.items()
    ]
    owners = [
        {"apiVersion": "v1", "kind": "Pod", "name": names.real(pod), "uid": uid, "controller": True}
        for uid, pod in claim.owners.items()
    ]
    allocation = {"allocation": _encode_allocation(claim, names)} if claim.allocation else {}
    return {
        "metadata": metadata
        | present(finalizers=[FINALIZER] * claim.protected, ownerReferences=owners),
        "spec": {"devices": present(requests=requests, constraints=constraints)},
        **present(status=allocation | present(reservedFor=consumers)),
    }


def _selectors(raw: Json) -> tuple[str, ...]:
    return tuple(each["cel"]["expression"] for each in raw.get("selectors", ()))


def _encode_selectors(selectors: Iterable[str]) -> list[Json]:
    return [{"cel": {"expression": each}} for each in selectors]


def _device(raw: Json) -> Device:
    typed = raw.get("attributes", {}).items()
    attributes = {key: next(iter(one.values())) for key, one in typed if "version" not in one}
    versions = {key: one["version"] for key, one in typed if "version" in one}
    capacity = {key: each["value"] for key, each in raw.get("capacity", {}).items()}
    return Device(raw["name"], attributes, capacity, versions)


def _option(raw: Json, rename: Rename) -> DeviceOption:
    count = None if raw.get("allocationMode") == "All" else raw.get("count", 1)
    return DeviceOption(rename(raw["deviceClassName"]), count, _selectors(raw))


def _encode_request(request: DeviceRequest, names: RealNames) -> Json:
    options = [
        present(
            deviceClassName=names.real(each.device_class),
            allocationMode="All" if each.count is None else "ExactCount",
            count=each.count,
            selectors=_encode_selectors(each.selectors),
        )
        for each in request.options
    ]
    if len(options) == 1:
        return {"exactly": options[0] | present(adminAccess=request.admin)}
    return {"firstAvailable": [{"name": f"o{at}", **each} for at, each in enumerate(options)]}


def _indexes(name: str) -> list[int]:
    """Those of a request and its option. The apiserver refuses a name that the claim lacks."""
    return [*map(int, re.findall(r"\d+", name)), 0]


def _allocation(raw: Json, rename: Rename) -> Allocation:
    devices = (
        AllocatedDevice(each["device"], rename(each["pool"]), each["driver"], request, option)
        for each in raw.get("devices", {}).get("results", ())
        for request, option, *_ in [_indexes(each["request"])]
    )
    return Allocation(tuple(devices), decode_node_terms(raw.get("nodeSelector"), rename))


def _encode_allocation(claim: Claim, names: RealNames) -> Json:
    assert claim.allocation
    results = [
        {
            "request": f"r{each.request}"
            + f"/o{each.option}" * (len(claim.requests[each.request].options) > 1),
            "driver": each.driver,
            "pool": names.real(each.pool),
            "device": each.device,
            **present(adminAccess=claim.requests[each.request].admin),
        }
        for each in claim.allocation.devices
    ]
    nodes = encode_node_terms(claim.allocation.nodes, names)
    return {"devices": present(results=results), **present(nodeSelector=nodes)}
