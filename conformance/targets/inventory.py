"""Objects of any kind that were created for a target, so that they can be removed again."""

import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from conformance.cluster.endpoint import EndpointClient
from conformance.errors import HarnessError, SubjectError
from conformance.names import LANE_LABEL, SEEN_BY_LABEL
from reference_impl.objects import Json
from reference_impl.scheduler.client import Client, Reply

if TYPE_CHECKING:
    from kubernetes.dynamic.resource import Resource

    from conformance.cluster.dynamic import DynamicApi


class Inventory:
    """Creates a target's objects, and remembers them.

    Every object gets `labels`, by which the proxy scopes it to a lane. `client` is one that an
    Endpoint has made. An inventory that is given no object costs nothing.
    """

    def __init__(self, client: Client, labels: Mapping[str, str] = {}) -> None:
        self._client = client
        self._labels = labels
        self._created: dict[str, None] = {}

    @cached_property
    def _api(self) -> "DynamicApi":
        from conformance.cluster.dynamic import DynamicApi

        assert isinstance(self._client, EndpointClient)
        return DynamicApi(self._client.endpoint)

    def add(self, wanted: Json, namespace: str, *, replace: bool = False) -> Json:
        """Create an object, in `namespace` if it needs one and names none, and return it.

        One that this inventory has created is patched, or with `replace` created anew. One that
        somebody else has created is left as it is.
        """
        resource = self.resource(wanted["apiVersion"], wanted["kind"])
        metadata = {key: value for key, value in wanted["metadata"].items() if key != "namespace"}
        scope = None
        if resource.namespaced:
            scope = str(wanted["metadata"].get("namespace") or namespace)
        if self._labels:
            seen_by = (
                {SEEN_BY_LABEL: self._labels[LANE_LABEL]} if LANE_LABEL in self._labels else {}
            )
            metadata["labels"] = {**seen_by, **(metadata.get("labels") or {}), **self._labels}
        body = {**wanted, "metadata": metadata}
        path = self._api.path(resource, scope, metadata["name"])
        if replace and path in self._created:
            self._remove(path)
        if path in self._created:
            reply = self._call("PATCH", path, body)
        else:
            reply = self._create(self._api.path(resource, scope), body, scope)
            if reply.status == 409:
                return self._call("GET", path).body
        _accepted(reply, wanted)
        self._created[path] = None
        if wanted.get("status") and wanted["kind"] != "CustomResourceDefinition":
            patched = self._call("PATCH", f"{path}/status", {"status": wanted["status"]})
            # Without a status subresource, the status was stored with the rest.
            if patched.status != 404:
                _accepted(patched, wanted)
        return reply.body

    def resource(self, api_version: str, kind: str, timeout: float = 0) -> "Resource":
        """The resource of a kind, once it is served."""
        deadline = time.monotonic() + timeout
        while not (found := self._api.resource(api_version, kind)):
            if time.monotonic() > deadline:
                raise SubjectError(
                    f"the apiserver has no kind {kind} in {api_version}: "
                    "add its CRD to the target's manifests, or correct the apiVersion"
                )
            time.sleep(0.1)
        return found

    def remove(self, wanted: Json, namespace: str) -> None:
        """Remove one object, if this inventory has created it."""
        resource, metadata = self.resource(wanted["apiVersion"], wanted["kind"]), wanted["metadata"]
        scope = str(metadata.get("namespace") or namespace) if resource.namespaced else None
        if (path := self._api.path(resource, scope, metadata["name"])) in self._created:
            self._remove(path)

    def clear(self) -> None:
        """Remove all that was created, the newest first."""
        for path in reversed(list(self._created)):
            self._remove(path)

    def _create(self, collection: str, body: Json, namespace: str | None) -> Reply:
        reply = self._call("POST", collection, body)
        if reply.status == 404 and namespace:
            self.add({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}, "")
            reply = self._call("POST", collection, body)
        return reply

    def _remove(self, path: str) -> None:
        self._api.remove(path)
        del self._created[path]

    def _call(self, method: str, path: str, body: Json | None = None) -> Reply:
        reply = self._api.call(method, path, body)
        if reply.status >= 500:
            raise HarnessError(f"the apiserver failed {method} {path}: {reply.message}")
        return reply


def _accepted(reply: Reply, wanted: Json) -> None:
    if not reply.ok:
        what = f"{wanted['kind']} {wanted['metadata']['name']}"
        raise SubjectError(f"the apiserver refused the target's {what}: {reply.message}")
