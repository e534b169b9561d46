"""Objects of any kind that were created for a target, so that they can be removed again."""

import time
from collections.abc import Callable, Mapping
from urllib.parse import quote

from conformance.errors import HarnessError, SubjectError
from reference_impl.objects import Json
from reference_impl.scheduler.client import MERGE_PATCH, Client, Reply


class Inventory:
    """Every object gets `labels`, by which the proxy scopes it to a lane."""

    def __init__(self, client: Client, labels: Mapping[str, str] = {}) -> None:
        self._client = client
        self._labels = labels
        self._resources: dict[tuple[str, str], Json] = {}
        self._created: dict[str, None] = {}

    def add(self, wanted: Json, namespace: str, *, replace: bool = False) -> Json:
        """Create an object, in `namespace` if it needs one and names none, and return it.

        One that this inventory has created is patched, or with `replace` created anew. One that
        somebody else has created is left as it is.
        """
        resource = self.resource(wanted["apiVersion"], wanted["kind"])
        metadata = {key: value for key, value in wanted["metadata"].items() if key != "namespace"}
        scope = ""
        if resource["namespaced"]:
            namespace = wanted["metadata"].get("namespace") or namespace
            scope = f"/namespaces/{quote(str(namespace), safe='')}"
        if self._labels:
            metadata["labels"] = {**(metadata.get("labels") or {}), **self._labels}
        body = {**wanted, "metadata": metadata}
        collection = f"{_root(wanted['apiVersion'])}{scope}/{resource['name']}"
        path = f"{collection}/{quote(metadata['name'], safe='')}"
        if replace and path in self._created:
            self._remove(path)
        if path in self._created:
            reply = self._call("PATCH", path, body)
        else:
            reply = self._create(collection, body, namespace if scope else None)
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

    def resource(self, api_version: str, kind: str, timeout: float = 0) -> Json:
        """The discovery entry of a kind, once it is served."""

        def served() -> bool:
            for each in self._call("GET", _root(api_version)).body.get("resources") or ():
                if "/" not in each["name"]:
                    self._resources[api_version, each["kind"]] = each
            return (api_version, kind) in self._resources

        if (api_version, kind) not in self._resources and not _soon(served, timeout):
            raise SubjectError(
                f"the apiserver has no kind {kind} in {api_version}: "
                "add its CRD to the target's manifests, or correct the apiVersion"
            )
        return self._resources[api_version, kind]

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
        left = self._call("DELETE", path).body.get("metadata", {})
        # No controller runs that would lift a finalizer. The apiserver lifts a CRD's by itself.
        if left.get("finalizers") and "/customresourcedefinitions/" not in path:
            self._call("PATCH", path, {"metadata": {"finalizers": None}})
        if left.get("deletionTimestamp") and path == f"/api/v1/namespaces/{left['name']}":
            emptied = {"apiVersion": "v1", "kind": "Namespace", "metadata": left, "spec": {}}
            self._call("PUT", f"{path}/finalize", emptied)
        del self._created[path]

    def _call(self, method: str, path: str, body: Json | None = None) -> Reply:
        encoding = MERGE_PATCH if method == "PATCH" else "application/json"
        try:
            reply = self._client.request(method, path, body, encoding)
        except OSError as error:
            raise HarnessError(f"the apiserver did not answer {method} {path}: {error}") from error
        if reply.status >= 500:
            raise HarnessError(f"the apiserver failed {method} {path}: {reply.message}")
        return reply


def _root(api_version: str) -> str:
    return "/api/v1" if api_version == "v1" else f"/apis/{quote(api_version)}"


def _accepted(reply: Reply, wanted: Json) -> None:
    if not reply.ok:
        what = f"{wanted['kind']} {wanted['metadata']['name']}"
        raise SubjectError(f"the apiserver refused the target's {what}: {reply.message}")


def _soon(condition: Callable[[], bool], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
