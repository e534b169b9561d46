"""The kubectl commands, and the manifests, that take a cluster from one state to the next.

They follow from the difference between two worlds, so a new kind of step needs nothing here.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from conformance.findings.export_manifests import Manifests, as_yaml
from conformance.kinds import kubelet
from reference_impl.objects import (
    Claim,
    CsiNode,
    Gang,
    Json,
    Node,
    Pod,
    Queue,
    Volume,
    VolumeClaim,
    World,
)
from reference_impl.objects.device import ADMIN_LABEL
from reports.quoting import shell
from strategies.steps import NAMESPACES

_WAIT = "--timeout=60s"
_AT_ONCE = ("--grace-period=0", "--force")


class Kubectl:
    """Writes commands, each one printable line. `files` are the manifests that they name."""

    def __init__(self, manifests: Manifests) -> None:
        self.files: dict[str, str] = {}
        self._manifests = manifests
        self._generations: Counter[tuple[type, str]] = Counter()
        self._touches = count(1)

    def set_up(self) -> Iterator[str]:
        """What comes before the first step. Ask once every step has been written."""
        own = self._manifests.target_objects()
        self.files["00-setup.yaml"] = as_yaml([*self._manifests.fixtures(), *own])
        yield "kubectl apply --server-side -f 00-setup.yaml"
        yield from (_status(each) for each in own if "status" in each)

    def change(self, before: World, after: World) -> Iterator[str]:
        old, new = _by_name(before), _by_name(after)
        for key, value in old.items():
            if key not in new and isinstance(value, Gang | Queue):
                own = self._manifests.of_group(value, before)
                named = (each for each in own if value.name in each["metadata"]["name"])
                yield from (_command("delete", each) for each in named)
            elif key not in new:
                yield from self._delete(value)
        # What is new comes first, since a change may name it.
        for key, value in sorted(new.items(), key=lambda each: each[0] in old):
            if isinstance(value, Gang | Queue):
                yield from self._apply(value, after) if value != old.get(key) else ()
            elif key not in old:
                yield from self._create(value, after)
            elif value != old[key]:
                update = self._update_pod if isinstance(value, Pod) else self._update
                yield from update(old[key], value)

    def touch(self, value: Any) -> str:
        """A write that changes nothing which scheduling depends on."""
        body = self._manifests.of(value)
        if isinstance(value, Pod | Node):
            return _command("annotate", body, "--overwrite", f"touched={next(self._touches)}")
        return self._status(value, body)

    def _apply(self, value: Gang | Queue, world: World) -> Iterator[str]:
        if bodies := self._manifests.of_group(value, world):
            title = f"{type(value).__name__}-{value.name}"
            yield self._from_file(bodies, title, "apply --server-side")
        yield from (_status(each) for each in bodies if "status" in each)

    def _create(self, value: Any, world: World) -> Iterator[str]:
        *companions, body = self._manifests.created(value, world)
        self._generations[type(value), value.name] = 1
        owners = body["metadata"].pop("ownerReferences", ()) if isinstance(value, Claim) else ()
        if isinstance(value, Claim) and any(each.admin for each in value.requests):
            label = f"{ADMIN_LABEL}=true"
            yield shell(["kubectl", "label", "--overwrite", "namespace", value.namespace, label])
        yield self._from_file([*companions, body], f"{body['kind']}-{value.name}")
        yield from (_owned_by(body, each) for each in owners)
        yield from (_status(each) for each in companions if "status" in each)
        if isinstance(value, Node):
            # Admission taints a new node as not ready, and no controller lifts that.
            yield _patch(body, {"spec": {"taints": body["spec"].get("taints")}})
        elif body.get("status") and not isinstance(value, Pod):
            yield self._status(value, body)

    def _delete(self, value: Any) -> Iterator[str]:
        body = self._manifests.of(value)
        if isinstance(value, Pod) and value.terminating:
            yield _command("wait", body, "--for=jsonpath={.metadata.deletionTimestamp}", _WAIT)
        if isinstance(value, Claim | Volume | VolumeClaim) or getattr(value, "finalizer", False):
            # No controller is there to lift them.
            yield _patch(body, {"metadata": {"finalizers": None}})
        gone = ["--ignore-not-found"] if body["metadata"].get("finalizers") else []
        yield _command("delete", body, *(_AT_ONCE if isinstance(value, Pod) else ()), *gone)

    def _update(self, old: Any, new: Any) -> Iterator[str]:
        before, body = self._manifests.of(old), self._manifests.of(new)
        patch = _difference(before, body)
        status = patch.pop("status", None)
        if isinstance(new, Claim):
            # Its finalizer is lifted last.
            cleared = {"allocation": None, "reservedFor": None, **body.get("status", {})}
            yield from [_patch(body, {"status": cleared}, "status")] * (
                old.consumers != new.consumers
            )
            yield from [_patch(body, patch)] * bool(patch)
            yield from [_command("delete", body, "--wait=false")] * (
                new.terminating > old.terminating
            )
            return
        if isinstance(new, CsiNode):
            yield _patch(body, {"spec": {"drivers": []}})
        self._generations[type(new), new.name] += "spec" in patch
        if status and isinstance(new, Node):
            yield _patch(body, {"status": status}, "status")
        if patch:
            yield _patch(body, patch)
        if body.get("status") and not isinstance(new, Node):
            yield self._status(new, body)

    def _update_pod(self, old: Pod, new: Pod) -> Iterator[str]:
        # The API takes a binding, a phase, a size and a deletion each in a way of its own.
        before = self._manifests.of(replace(old, node=new.node))
        body = self._manifests.of(new)
        patch = _difference(before, body)
        patch.pop("status", None)
        spec = patch.pop("spec", {})
        if containers := spec.pop("containers", None):
            sizes = [{key: each[key] for key in ("name", "resources")} for each in containers[:1]]
            yield _patch(body, {"spec": {"containers": sizes}}, "resize", "strategic")
        added = spec.pop("tolerations", [])[len(old.spec.tolerations) :]
        if added:
            # Admission has added tolerations of its own, which may not be taken away.
            appends = [{"op": "add", "path": "/spec/tolerations/-", "value": one} for one in added]
            yield _patch(body, appends, kind="json")
        if spec or patch:
            yield _patch(body, patch | ({"spec": spec} if spec else {}))
        if new.node != old.node:
            binding = {
                "apiVersion": "v1",
                "kind": "Binding",
                "metadata": {"name": new.name, "namespace": new.namespace},
                "target": {"apiVersion": "v1", "kind": "Node", "name": new.node},
            }
            yield self._from_file([binding], f"binding-{new.name}")
        if new.claim_generated != old.claim_generated:
            yield _status(body)
        if new.phase != old.phase:
            yield _command("wait", body, "--for=jsonpath={.spec.nodeName}", _WAIT)
            yield _patch(body, {"status": kubelet.status(new.phase, {})}, "status", "strategic")
        first, was = new.spec.containers[0], old.spec.containers[0]
        if (first.reported, first.refused) != (was.reported, was.refused):
            size = kubelet.size(
                body["spec"]["containers"][0]["name"], first.reported, first.refused
            )
            yield _patch(body, {"status": size}, "status", "strategic")
        if new.terminating and not old.terminating:
            yield _command("delete", body, "--wait=false")

    def _status(self, value: Any, body: Json) -> str:
        if "observedGeneration" in body["status"]:
            body["status"]["observedGeneration"] = self._generations[type(value), value.name]
        return _status(body)

    def _from_file(self, documents: list[Json], title: str, verb: str = "create") -> str:
        name = f"{len(self.files) + 1:02}-{re.sub('[^a-z0-9]+', '-', title.lower())[:80]}.yaml"
        self.files[name] = as_yaml(documents)
        return f"kubectl {verb} -f {name}"


def start_bound_pods() -> list[str]:
    """What a kubelet does for each pod that is bound and not yet running."""
    status = json.dumps({"status": kubelet.status("Running", {})})
    unstarted = shell(["--field-selector=spec.nodeName!=,status.phase=Pending"])
    patch = shell(["--subresource=status", "-p", status])
    return _for_each_pod(f"{unstarted} -o name", f'patch -n $ns "$pod" {patch}')


def reap_terminating_pods() -> list[str]:
    """What a kubelet does for each pod that is terminating."""
    leaving = shell(["jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.name}"])
    return _for_each_pod(f"-o {leaving}", f'delete -n $ns "pod/$pod" {shell(_AT_ONCE)}')


def look() -> list[str]:
    """The commands that show the pods, the scheduler's events, and the writes that were refused."""
    columns = {
        "NAME": ".metadata.name",
        "NODE": ".spec.nodeName",
        "PHASE": ".status.phase",
        "QOS": ".status.qosClass",
        "NOMINATED": ".status.nominatedNodeName",
        "DELETED": ".metadata.deletionTimestamp",
        "CONDITIONS": ".status.conditions[*].type",
    }
    layout = "custom-columns=" + ",".join(f"{name}:{path}" for name, path in columns.items())
    refused = '/^apiserver_request_total{code="4.*resource="pods"/p'
    return [
        shell(["kubectl", "get", "pods", "-A", "-o", layout]),
        "kubectl get events -A",
        f"kubectl get --raw /metrics | {shell(['sed', '-n', refused])}",
    ]


def _for_each_pod(listing: str, action: str) -> list[str]:
    return [
        f"for ns in {shell(NAMESPACES)}; do",
        f"  for pod in $(kubectl get pods -n $ns {listing}); do",
        f"    kubectl {action}",
        "  done",
        "done",
    ]


def _by_name(world: World) -> dict[tuple[type, str], Any]:
    return {(type(each), each.name): each for each in world.objects}


def _difference(old: Json, new: Json) -> Json:
    """The JSON merge patch that turns `old` into `new`."""
    patch: Json = {}
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if before != after:
            # A table that is gone loses only the keys that we gave it.
            tables = isinstance(before, dict) and key in ("labels", "annotations") and not after
            nested = tables or (isinstance(before, dict) and isinstance(after, dict))
            patch[key] = _difference(before or {}, after or {}) if nested else after
    return patch


def _status(body: Json) -> str:
    return _patch(body, {"status": body["status"]}, "status")


def _owned_by(body: Json, owner: Json) -> str:
    """Only the cluster knows the pod's UID, so the shell leaves the quotes to ask for it."""
    pod = {**owner, "metadata": {"name": owner["name"], "namespace": body["metadata"]["namespace"]}}
    uid = _command("get", pod, "-o", "jsonpath={.metadata.uid}")
    patch = _patch(body, {"metadata": {"ownerReferences": [{**owner, "uid": "<uid>"}]}})
    return patch.replace("<uid>", f"'$({uid})'")


def _patch(body: Json, patch: object, subresource: str = "", kind: str = "merge") -> str:
    part = [f"--subresource={subresource}"] if subresource else []
    return _command("patch", body, *part, f"--type={kind}", "-p", json.dumps(patch))


def _command(verb: str, body: Json, *options: str) -> str:
    """A command on one object. Its name follows its kind, so that it is never read as an option."""
    group, metadata = body["apiVersion"].rpartition("/")[0], body["metadata"]
    kind = ".".join(filter(None, (body["kind"].lower(), group)))
    scope = ["-n", metadata["namespace"]] if "namespace" in metadata else []
    return shell(["kubectl", verb, *scope, f"{kind}/{metadata['name']}", *options])
