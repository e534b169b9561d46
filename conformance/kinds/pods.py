"""What is particular to pods: whose they are, their subresources, and their races."""

from dataclasses import replace

from conformance.cluster.versions import is_before
from conformance.errors import RejectedStepError
from conformance.kinds import kubelet
from conformance.kinds.writer import Particulars, Writer
from reference_impl.objects import Json, Pod
from reference_impl.objects.pod_json import REQUIRED, encode_node_terms, encode_tolerations
from reference_impl.scheduler.client import STRATEGIC_PATCH
from strategies.steps import (
    FOREIGN,
    OWN,
    CreatePod,
    DeletePod,
    PlacePod,
    ReportSize,
    ResizePod,
    SetPhase,
    UpdatePod,
)

FOREIGN_SCHEDULER = "schedcheck-foreign"
_RESIZES_SINCE = "1.33"
# A pod may be gone. From 1.36, a resize is forbidden if the pod's node is gone or too small.
_NO_RESIZE = (403, 404)


def new(pod: Pod, writer: Writer, real_name: str | None = None) -> Json:
    """The body that creates a pod, whose classes and companions now exist."""
    foreign = pod.scheduler == FOREIGN
    scheduler = FOREIGN_SCHEDULER if foreign else writer.owner.scheduler_name
    body = writer.encode(replace(pod, scheduler=scheduler))
    body["spec"] |= writer.classes_for(pod)
    if real_name:
        body["metadata"]["name"] = real_name
    return body if foreign else writer.as_member(body, pod)


def _recorded(pod: Pod) -> Pod:
    return replace(pod, scheduler=FOREIGN if pod.scheduler == FOREIGN_SCHEDULER else OWN)


def _create(step: CreatePod, writer: Writer) -> None:
    writer.add(new(step.made(), writer))


def _update(step: UpdatePod, writer: Writer) -> None:
    """Lists are replaced whole, and admission has added to them what a Pod does not hold."""
    old = (writer.raw("pods", step.pod) or {}).get("spec", {})
    spec: Json = {}
    if step.tolerate:
        spec["tolerations"] = old.get("tolerations", []) + encode_tolerations(step.tolerate)
    if step.node_selector:
        spec["nodeSelector"] = {**step.node_selector, **old.get("nodeSelector", {})}
    if step.ungate:
        spec["schedulingGates"] = old.get("schedulingGates", [])[1:]
    if step.narrow and (world := step.applied(writer.world())) and (pod := world.pod(step.pod)):
        terms = encode_node_terms(pod.spec.node_affinity, writer.names)
        spec["affinity"] = {"nodeAffinity": {REQUIRED: terms}}
    if spec or step.labels:
        writer.patch("pods", step.pod, {"metadata": {"labels": dict(step.labels)}, "spec": spec})
    else:
        writer.touch("pods", step.pod)


def _may_resize(step: ResizePod, writer: Writer) -> bool:
    raw = writer.raw("pods", step.pod)
    if raw is None or is_before(writer.version, _RESIZES_SINCE):
        return False
    body, dry_run = _resized(step, raw), "/resize?dryRun=All"
    return writer.call(
        "PATCH", "pods", step.pod, body, dry_run, tolerate=_NO_RESIZE, patch=STRATEGIC_PATCH
    ).ok


def _resize(step: ResizePod, writer: Writer) -> None:
    if raw := writer.raw("pods", step.pod):
        body = _resized(step, raw)
        writer.patch("pods", step.pod, body, "/resize", tolerate=_NO_RESIZE, patch=STRATEGIC_PATCH)


def _resized(step: ResizePod, raw: Json) -> Json:
    old = raw["spec"]["containers"][0]
    if carried := step.requests.keys() - old["resources"].get("requests", {}).keys():
        raise RejectedStepError(f"only cpu and memory can be resized, not {min(carried)}")
    resources = {
        part: {name: text for name, text in step.requests.items() if name in sizes}
        for part, sizes in old["resources"].items()
        if part != "claims"
    }
    return {"spec": {"containers": [{"name": old["name"], "resources": resources}]}}


def _report_size(step: ReportSize, writer: Writer) -> None:
    if (world := step.applied(writer.world())) and (pod := world.pod(step.pod)):
        name = writer.encode(pod)["spec"]["containers"][0]["name"]
        body = {"status": kubelet.size(name, pod.spec.containers[0].reported, step.refuse)}
        writer.patch("pods", step.pod, body, "/status", patch=STRATEGIC_PATCH)


def _place(step: PlacePod, writer: Writer) -> None:
    real = writer.names.real
    # Without the kind, admission would not treat it as it does a scheduler's Binding.
    target = {"kind": "Node", "name": real(step.node)}
    body = {"metadata": {"name": real(step.pod)}, "target": target}
    writer.call("POST", "pods", step.pod, body, "/binding")
    writer.until(lambda: (pod := writer.world().pod(step.pod)) is None or pod.node)


def _set_phase(step: SetPhase, writer: Writer) -> None:
    before = (writer.raw("pods", step.pod) or {}).get("status", {})
    body = {"status": kubelet.status(step.phase, before)}
    writer.patch("pods", step.pod, body, "/status", patch=STRATEGIC_PATCH)


def _delete(step: DeletePod, writer: Writer) -> None:
    def leaving() -> bool:
        pod = writer.world().pod(step.pod)
        return pod is None or (pod.terminating and (pod.charged or pod.finalizer))

    if step.graceful or ((old := writer.world().pod(step.pod)) and old.finalizer):
        writer.call(
            "DELETE", "pods", step.pod, None if step.graceful else {"gracePeriodSeconds": 0}
        )
        writer.until(leaving)
    else:
        writer.apply(step)


PARTICULARS = Particulars(
    "pods",
    steps={
        CreatePod: _create,
        UpdatePod: _update,
        ResizePod: _resize,
        ReportSize: _report_size,
        PlacePod: _place,
        SetPhase: _set_phase,
        DeletePod: _delete,
    },
    conditions={ResizePod: _may_resize},
    recorded=_recorded,
    # Pending pods go first, so that none is bound to the room that the others leave.
    removal_order=lambda raw: "nodeName" in raw["spec"],
)
