"""Remove what one run left in a cluster that is not ours.

Run as a module, with a kubeconfig and the run's name, after that run was killed.
"""

import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from kubernetes.dynamic.resource import Resource

from conformance.cluster.dynamic import DynamicApi, ServerError
from conformance.cluster.endpoint import Endpoint
from conformance.cluster.kubeconfig import read_kubeconfig
from conformance.errors import HarnessError
from conformance.names import LANE_LABEL
from reference_impl.objects import Json

_PASSES = 10
_CALL_SECONDS = 15


def sweep(endpoint: Endpoint, run: str) -> str | None:
    """Remove the objects of the run's lanes, and all in their namespaces. Says what went wrong."""
    try:
        with closing(DynamicApi(endpoint, _CALL_SECONDS)) as api:
            kinds = [r for r in api.resources() if {"list", "delete"} <= set(r.verbs or ())]
            # A finalizer takes time, and a write that was in flight can land after the first pass.
            for _ in range(_PASSES):
                if not (removed := _remove_all(api, kinds, run)):
                    return None
                time.sleep(0.2)
    except HarnessError as error:
        return str(error)
    return f"{removed[0]} does not go away"


def _remove_all(api: DynamicApi, kinds: list[Resource], run: str) -> list[str]:
    def ours(kind: Resource) -> list[Json]:
        labelled = _listed(api, f"{api.path(kind)}?labelSelector={LANE_LABEL}")
        return [each for each in labelled if each["labels"][LANE_LABEL].startswith(run)]

    def remove(kind: Resource, metadata: Json) -> str:
        path = api.path(kind, metadata.get("namespace"), metadata["name"])
        # One failure must not leave the rest behind. The next pass finds the object again.
        with suppress(ServerError):
            api.remove(path, metadata["uid"])
        return path

    namespaces = next(each for each in kinds if (each.prefix, each.name) == ("api", "namespaces"))
    spaces = ours(namespaces)
    removed = []
    # A CRD goes last: its removal waits for the finalizers of its objects.
    for kind in sorted(kinds, key=lambda each: each.kind == "CustomResourceDefinition"):
        if kind is not namespaces:
            inside = [
                each
                for space in (spaces if kind.namespaced else ())
                for each in _listed(api, api.path(kind, space["name"]))
            ]
            removed += [remove(kind, each) for each in inside + ours(kind)]
    return removed or [remove(namespaces, space) for space in spaces]


def _listed(api: DynamicApi, path: str) -> list[Json]:
    reply = api.call("GET", path)
    if reply.status == 401:
        raise HarnessError("the apiserver no longer accepts the credentials")
    return [each["metadata"] for each in reply.body.get("items") or ()]


if __name__ == "__main__":
    sweep(read_kubeconfig(Path(sys.argv[1])), run=sys.argv[2])
