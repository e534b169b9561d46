"""Remove what one run left in a cluster that is not ours.

Run as a module, with a kubeconfig and the run's name, after that run was killed.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from conformance.cluster.endpoint import Endpoint
from conformance.cluster.kubeconfig import read_kubeconfig
from conformance.names import LANE_LABEL
from reference_impl.objects import Json
from reference_impl.scheduler.client import Client

_PASSES = 10


@dataclass(frozen=True)
class _Kind:
    root: str
    plural: str
    namespaced: bool

    def path(self, namespace: str | None = None) -> str:
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{self.root}{scope}/{self.plural}"


def sweep(endpoint: Endpoint, run: str) -> str | None:
    """Remove the objects of the run's lanes, and all in their namespaces. Says what went wrong."""
    client = endpoint.client(15)
    try:
        kinds = list(_kinds(client))
        # A finalizer takes time, and a write that was in flight can land after the first pass.
        for _ in range(_PASSES):
            if not (removed := _remove_all(client, kinds, run)):
                return None
            time.sleep(0.2)
    except OSError as error:
        return str(error)
    finally:
        client.close()
    return f"{removed[0]} does not go away"


def _remove_all(client: Client, kinds: list[_Kind], run: str) -> list[str]:
    def ours(kind: _Kind) -> list[Json]:
        labelled = _listed(client, f"{kind.path()}?labelSelector={LANE_LABEL}")
        return [each for each in labelled if each["labels"][LANE_LABEL].startswith(run)]

    namespaces = _Kind("/api/v1", "namespaces", namespaced=False)
    spaces = ours(namespaces)
    removed = []
    for kind in filter(namespaces.__ne__, kinds):
        inside = [
            each
            for space in (spaces if kind.namespaced else ())
            for each in _listed(client, kind.path(space["name"]))
        ]
        removed += [_remove(client, kind, each) for each in inside + ours(kind)]
    if removed:
        return removed
    for space in spaces:
        removed.append(_remove(client, namespaces, space))
        # No controller is there to do this, and without it a namespace is Terminating for ever.
        emptied = {"metadata": {"name": space["name"], "uid": space["uid"]}, "spec": {}}
        client.request("PUT", f"{removed[-1]}/finalize", emptied)
    return removed


def _remove(client: Client, kind: _Kind, metadata: Json) -> str:
    path = f"{kind.path(metadata.get('namespace'))}/{metadata['name']}"
    options = {
        "gracePeriodSeconds": 0,
        "propagationPolicy": "Background",
        "preconditions": {"uid": metadata["uid"]},
    }
    client.request("DELETE", path, options)
    return path


def _listed(client: Client, path: str) -> list[Json]:
    reply = client.request("GET", path)
    if reply.status == 401:
        raise PermissionError("the apiserver no longer accepts the credentials")
    return [each["metadata"] for each in reply.body.get("items") or ()]


def _kinds(client: Client) -> Iterator[_Kind]:
    groups = client.request("GET", "/apis").body.get("groups", ())
    for root in ["/api/v1", *(f"/apis/{g['preferredVersion']['groupVersion']}" for g in groups)]:
        for resource in client.request("GET", root).body.get("resources", ()):
            if {"list", "delete"} <= set(resource["verbs"]):
                yield _Kind(root, resource["name"], resource["namespaced"])


if __name__ == "__main__":
    sweep(read_kubeconfig(Path(sys.argv[1])), run=sys.argv[2])
