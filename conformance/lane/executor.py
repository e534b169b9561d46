"""Carries out the steps that change the cluster. Each returns once the mirror shows it."""

import time
from collections.abc import Callable
from functools import singledispatchmethod
from itertools import count

from conformance.cluster.client import Admin
from conformance.errors import HarnessError
from conformance.history.recorder import Recorder
from conformance.kinds import encode, kubelet
from conformance.lane.fixtures import Fixtures
from conformance.lane.watcher import FOREIGN_SCHEDULER, Watcher
from conformance.names import RESOURCES, path
from reference_impl.objects import Budget, Json, Pod
from reference_impl.scheduler.client import MERGE_PATCH, STRATEGIC_PATCH, Reply
from strategies import steps
from strategies.steps import FOREIGN, Watch

_PATIENCE = 30.0
# The subject may remove or bind a pod just before a step does.
_LOST_RACE = (404, 409)
_AT_ONCE = {"gracePeriodSeconds": 0}


class Executor:
    """`scheduler_name` and `dress` make a pod one of the subject's."""

    def __init__(
        self, admin: Admin, recorder: Recorder, watcher: Watcher, fixtures: Fixtures
    ) -> None:
        self.scheduler_name = "schedcheck-subject"
        self.decorate_pod: Callable[[Json], Json] = lambda pod: pod
        self._admin = admin
        self._recorder = recorder
        self._watcher = watcher
        self._fixtures = fixtures
        self._touches = count()

    @singledispatchmethod
    def perform(self, step: steps.Change) -> None:
        raise TypeError(f"no way to perform {step!r}")

    @perform.register
    def _add_node(self, step: steps.AddNode) -> None:
        body = encode.node(step.made(), self._recorder.names)
        stored = self._seen("nodes", self._admin.call("POST", path("nodes"), body)).body
        taints = encode.taints(step.taints)
        if len(stored["spec"].get("taints", ())) > len(taints):
            # Admission has marked it not ready, and no controller will lift that.
            self._patch("nodes", step.node, {"spec": {"taints": taints}})

    @perform.register
    def _update_node(self, step: steps.UpdateNode) -> None:
        spec: Json = {}
        if step.taints is not None:
            spec["taints"] = encode.taints(step.taints)
        if step.cordoned is not None:
            spec["unschedulable"] = step.cordoned
        if step.allocatable:
            room = dict(step.allocatable)
            body = {"status": {"allocatable": room, "capacity": room}}
            self._patch("nodes", step.node, body, "/status")
        if spec or step.labels:
            body = {"metadata": {"labels": dict(step.labels)}, "spec": spec}
            self._patch("nodes", step.node, body)
        elif not step.allocatable:
            self._touch("nodes", step.node)

    @perform.register
    def _delete_node(self, step: steps.DeleteNode) -> None:
        self._delete("nodes", step.node)

    @perform.register
    def _create_pod(self, step: steps.CreatePod) -> None:
        self._seen("pods", self.create(self.pod_json(step.made())))

    @perform.register
    def _update_pod(self, step: steps.UpdatePod) -> None:
        old = (self._watcher.raw("pods", step.pod) or {}).get("spec", {})
        spec: Json = {}
        if step.tolerate:
            spec["tolerations"] = old.get("tolerations", []) + encode.tolerations(step.tolerate)
        if step.node_selector:
            spec["nodeSelector"] = {**step.node_selector, **old.get("nodeSelector", {})}
        if step.ungate:
            spec["schedulingGates"] = old.get("schedulingGates", [])[1:]
        if spec or step.labels:
            self._patch("pods", step.pod, {"metadata": {"labels": dict(step.labels)}, "spec": spec})
        else:
            self._touch("pods", step.pod)

    @perform.register
    def _resize_pod(self, step: steps.ResizePod) -> None:
        if raw := self._watcher.raw("pods", step.pod):
            old = raw["spec"]["containers"][0]
            resources = {
                kind: {name: text for name, text in step.requests.items() if name in sizes}
                for kind, sizes in old["resources"].items()
            }
            body = {"spec": {"containers": [{"name": old["name"], "resources": resources}]}}
            self._patch("pods", step.pod, body, "/resize", STRATEGIC_PATCH)

    @perform.register
    def _place_pod(self, step: steps.PlacePod) -> None:
        real = self._recorder.names.real
        body = {"metadata": {"name": real(step.pod)}, "target": {"name": real(step.node)}}
        self._admin.call(
            "POST", self._path("pods", step.pod) + "/binding", body, tolerate=_LOST_RACE
        )
        self._await(lambda: (pod := self._watcher.world().pod(step.pod)) is None or pod.node)

    @perform.register
    def _set_phase(self, step: steps.SetPhase) -> None:
        before = (self._watcher.raw("pods", step.pod) or {}).get("status", {})
        body = {"status": kubelet.status(step.phase, before)}
        self._patch("pods", step.pod, body, "/status", STRATEGIC_PATCH)

    @perform.register
    def _delete_pod(self, step: steps.DeletePod) -> None:
        if not step.graceful:
            return self._delete("pods", step.pod)
        self._admin.call("DELETE", self._path("pods", step.pod), tolerate=_LOST_RACE)
        return self._await(
            lambda: (
                (pod := self._watcher.world().pod(step.pod)) is None
                or (pod.terminating and pod.charged)
            )
        )

    @perform.register
    def _reap_pod(self, step: steps.ReapPod) -> None:
        self._delete("pods", step.pod)

    @perform.register
    def _set_budget(self, step: steps.SetBudget) -> None:
        names = self._recorder.names
        stored = self._watcher.raw("budgets", step.budget)
        body = encode.budget(Budget(step.budget, step.selector), names)
        if stored is None:
            collection = path("budgets", names.namespace("default"))
            stored = self._seen("budgets", self._admin.call("POST", collection, body)).body
        elif stored["spec"].get("selector") != body["spec"]["selector"]:
            change = [{"op": "replace", "path": "/spec", "value": body["spec"]}]
            kind = "application/json-patch+json"
            stored = self._patch("budgets", step.budget, change, kind=kind).body
        # No controller is there to work the status out.
        status = {
            "observedGeneration": stored["metadata"]["generation"],
            "disruptionsAllowed": step.allowed,
            "currentHealthy": step.allowed + 1,
            "desiredHealthy": 1,
            "expectedPods": step.allowed + 1,
        }
        self._patch("budgets", step.budget, {"status": status}, "/status")

    @perform.register
    def _delete_budget(self, step: steps.DeleteBudget) -> None:
        self._delete("budgets", step.budget)

    def pod_json(self, pod: Pod, real_name: str | None = None) -> Json:
        foreign = pod.scheduler == FOREIGN
        scheduler = FOREIGN_SCHEDULER if foreign else self.scheduler_name
        body = encode.pod(pod, self._recorder.names, scheduler)
        body["spec"] |= self._fixtures.classes_for(pod.spec)
        if real_name:
            body["metadata"]["name"] = real_name
        return body if foreign else self.decorate_pod(body)

    def create(self, pod: Json) -> Reply:
        """Admission refuses a pod until its own cache has the class that the pod names."""
        collection = path("pods", pod["metadata"]["namespace"])
        for _ in range(100):
            reply = self._admin.call("POST", collection, pod, tolerate=(403,))
            if reply.ok:
                return reply
            time.sleep(0.05)
        return self._admin.call("POST", collection, pod)

    def discard(self, watch: Watch, raw: Json) -> None:
        where = path(watch, raw["metadata"].get("namespace"), raw["metadata"]["name"])
        self._admin.call("DELETE", where, _AT_ONCE, tolerate=_LOST_RACE)

    def clear(self) -> None:
        """Pods go first, so that none is bound on its way out."""
        for watch in RESOURCES:
            objects = self._watcher.objects[watch].values()
            for raw in sorted(objects, key=lambda raw: "nodeName" in raw["spec"]):
                self.discard(watch, raw)
        self._await(lambda: not any(self._watcher.objects.values()))

    def _path(self, watch: Watch, short: str) -> str:
        names = self._recorder.names
        raw = self._watcher.raw(watch, short)
        namespace = raw["metadata"].get("namespace") if raw else names.namespace("default")
        return path(watch, namespace, names.real(short))

    def _patch(
        self, watch: Watch, short: str, body: object, part: str = "", kind: str = MERGE_PATCH
    ) -> Reply:
        where = self._path(watch, short) + part
        return self._seen(
            watch, self._admin.call("PATCH", where, body, tolerate=(404,), patch=kind)
        )

    def _touch(self, watch: Watch, short: str) -> None:
        annotations = {"schedcheck.dev/touch": str(next(self._touches))}
        self._patch(watch, short, {"metadata": {"annotations": annotations}})

    def _delete(self, watch: Watch, short: str) -> None:
        if raw := self._watcher.raw(watch, short):
            self.discard(watch, raw)
            self._await(lambda: self._watcher.raw(watch, short) is None)

    def _seen(self, watch: Watch, reply: Reply) -> Reply:
        if reply.ok:
            version = int(reply.body["metadata"]["resourceVersion"])
            self._await(lambda: self._watcher.versions[watch] >= version)
        return reply

    def _await(self, condition: Callable[[], object]) -> None:
        gaps = self._watcher.gaps
        self._recorder.wait(lambda: condition() or self._watcher.gaps > gaps, _PATIENCE)
        if not condition():
            raise HarnessError("the apiserver's watch did not show a write that it had accepted")
