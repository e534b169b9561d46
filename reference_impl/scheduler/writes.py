"""The API calls that a scheduler makes, as values. Each names the very pod that it means.

A status write does that with `version`, the pod's resourceVersion, so that a late one is refused
as a conflict. With the UID alone the apiserver would refuse it as invalid.
"""

from dataclasses import dataclass
from typing import Any

from reference_impl.objects import Json, Pod, Uid
from reference_impl.objects.kinds import kind_of
from reference_impl.objects.values import SameNames, merge_patch
from reference_impl.scheduler.client import MERGE_PATCH, STRATEGIC_PATCH

EVICTED, EVICTION_FAILED = "Preempted", "EvictionFailed"
VICTIM_MARK = "DisruptionTarget"


@dataclass(frozen=True)
class OutgoingRequest:
    """An API call that is yet to be made."""

    method: str
    path: str
    body: Json
    content_type: str = "application/json"


class ApiWrites:
    """Builds the request for each kind of write."""

    def bind(self, pod: Pod, node: str) -> OutgoingRequest:
        body = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": pod.name, "namespace": pod.namespace, "uid": pod.uid},
            "target": {"kind": "Node", "name": node},
        }
        return OutgoingRequest("POST", f"{_path(pod)}/binding", body)

    def revise(self, pod: Pod, old: Any, new: Any, version: int) -> OutgoingRequest:
        """Change the status of a claim or a volume, or else the rest, if it is still as it was."""
        kind = kind_of(new)
        body = merge_patch(kind.encode(old, SameNames()), kind.encode(new, SameNames()))
        body["metadata"] = {**body.get("metadata", {}), "resourceVersion": str(version)}
        if reference := body.get("spec", {}).get("claimRef"):
            reference["namespace"] = pod.namespace
        path = kind.path(pod.namespace if kind.namespaced else None, new.name)
        return OutgoingRequest("PATCH", path + "/status" * ("status" in body), body, MERGE_PATCH)

    def nominate(self, pod: Pod, node: str | None, version: str | None = None) -> OutgoingRequest:
        """Report that the pod fits nowhere now, and which node it is waiting for, if any."""
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        status: Json = {"conditions": [condition]}
        if node != pod.nominated:
            status["nominatedNodeName"] = node
        return self.patch_status(pod, status, version)

    def mark_victim(
        self, victim: Pod, preemptor: Pod, version: str | None = None
    ) -> OutgoingRequest:
        return self.patch_status(victim, self.victim_status(victim, preemptor), version)

    def victim_status(self, victim: Pod, preemptor: Pod) -> Json:
        """One condition is added, and nothing else of the victim's status changes."""
        condition = {
            "type": VICTIM_MARK,
            "status": "True",
            "reason": "PreemptionByScheduler",
            "message": "preempted to make room for a pod of higher priority",
        }
        return {"conditions": [condition]}

    def patch_status(self, pod: Pod, status: Json, version: str | None) -> OutgoingRequest:
        guard = {"metadata": {"uid": pod.uid, "resourceVersion": version}} if version else {}
        body = {**guard, "status": status}
        return OutgoingRequest("PATCH", f"{_path(pod)}/status", body, STRATEGIC_PATCH)

    def remove(self, pod: Pod, uid: Uid | None) -> OutgoingRequest:
        """A plain DELETE, which no budget can refuse."""
        return OutgoingRequest("DELETE", _path(pod), self.delete_options(uid))

    def evict(self, pod: Pod, uid: Uid | None) -> OutgoingRequest:
        """A call of the Eviction API, which a spent budget refuses with 429."""
        body = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            "deleteOptions": self.delete_options(uid),
        }
        return OutgoingRequest("POST", f"{_path(pod)}/eviction", body)

    def delete_options(self, uid: Uid | None) -> Json:
        guard = {"preconditions": {"uid": uid}} if uid else {}
        return {"apiVersion": "v1", "kind": "DeleteOptions", **guard}

    def event(self, pod: Pod, evicted: bool, message: str) -> OutgoingRequest:
        body = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": f"{pod.name}-", "namespace": pod.namespace},
            "involvedObject": {
                "apiVersion": "v1",
                "kind": "Pod",
                "name": pod.name,
                "namespace": pod.namespace,
                "uid": pod.uid,
            },
            "type": "Normal" if evicted else "Warning",
            "reason": EVICTED if evicted else EVICTION_FAILED,
            "message": message,
            "source": {"component": "schedcheck-reference"},
        }
        return OutgoingRequest("POST", f"/api/v1/namespaces/{pod.namespace}/events", body)


def _path(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
