"""Objects of any kind, through the `kubernetes` client's discovery.

Importing this takes most of a second, so import it only once there is such an object to handle.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import orjson
import urllib3
from kubernetes.client import ApiClient, ApiException, Configuration
from kubernetes.dynamic import DynamicClient
from kubernetes.dynamic.exceptions import DynamicApiError, ResourceNotFoundError
from kubernetes.dynamic.resource import Resource, ResourceList

from conformance.cluster.endpoint import Endpoint
from conformance.errors import HarnessError
from reference_impl.objects import Json
from reference_impl.scheduler.client import MERGE_PATCH, Reply

# Discovery would otherwise leave a file in the temporary folder, and trust it in a later run.
_NO_CACHE = os.path.join(os.devnull, "none")


class ServerError(HarnessError):
    """The apiserver answered, with a fault of its own."""


class _TimedClient(DynamicClient):
    """A dynamic client whose calls have a time limit, also those of discovery."""

    def __init__(self, client: ApiClient, timeout: float) -> None:
        self._timeout = timeout
        DynamicClient.__init__(self, client, cache_file=_NO_CACHE)

    def request(self, method: str, path: str, body: object = None, **params: Any) -> Any:
        return super().request(method, path, body, _request_timeout=self._timeout, **params)


class DynamicApi:
    """An administrator's connection. A failure to get an answer is raised as a HarnessError."""

    def __init__(self, endpoint: Endpoint, timeout: float = 70) -> None:
        self._client = ApiClient(Configuration(host=endpoint.url.rstrip("/")))
        self._client.default_headers.update(endpoint.headers())
        # The client takes a certificate's key only as a file, and ours is never left in one.
        pool = urllib3.PoolManager(ssl_context=endpoint.ssl_context(), retries=False)
        self._client.rest_client.pool_manager = pool
        if not endpoint.verify:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        with _asking("discovery"):
            self._dynamic = _TimedClient(self._client, timeout)

    def close(self) -> None:
        self._client.rest_client.close()

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """The resource of a kind, if it is served."""
        group, _, version = api_version.rpartition("/")
        with _asking("discovery"):
            found = self._search(group, api_version=version, kind=kind)
        return next((r for r in found if (r.group_version, r.kind) == (api_version, kind)), None)

    def resources(self) -> list[Resource]:
        """Every resource that is served, each in one version."""
        with _asking("discovery"):
            found = self._search("")
            for group in filter(None, list(self._dynamic.resources.api_groups)):
                # A group that another server provides may be down, and the rest still work.
                with suppress(DynamicApiError):
                    found += self._search(group)
        found.sort(key=lambda each: bool(each.preferred))
        return list({(each.group, each.name): each for each in found}.values())

    @staticmethod
    def path(resource: Resource, namespace: str | None = None, name: str | None = None) -> str:
        """The path of a collection or an object. The client itself would not escape the names."""
        return str(resource.path(quote(name or "", safe=""), quote(namespace or "", safe="")))

    def call(self, method: str, path: str, body: Json | None = None) -> Reply:
        """The answer, whatever its status. A PATCH is a merge patch."""
        encoding = MERGE_PATCH if method == "PATCH" else None
        with _asking(f"{method} {path}"):
            try:
                answer = self._dynamic.request(
                    method, path, body, content_type=encoding, serialize=False
                )
            except DynamicApiError as refusal:
                return Reply(refusal.status, _parsed(refusal.body or ""))
            return Reply(answer.status, _parsed(answer.data))

    def remove(self, path: str, uid: str | None = None) -> None:
        """Delete an object, and do the part of the controllers that would let it go."""
        options: Json = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        if uid:
            options["preconditions"] = {"uid": uid}
        reply = self.call("DELETE", path, options)
        if reply.status >= 500:
            raise ServerError(f"the apiserver failed DELETE {path}: {reply.message}")
        left = reply.body
        metadata = left.get("metadata", {})
        # The apiserver lifts a CRD's finalizer by itself, once its objects are gone.
        if metadata.get("finalizers") and left["kind"] != "CustomResourceDefinition":
            self.call("PATCH", path, {"metadata": {"finalizers": None}})
        if metadata.get("deletionTimestamp") and left["kind"] == "Namespace":
            emptied = {"metadata": {"name": metadata["name"], "uid": metadata["uid"]}, "spec": {}}
            self.call("PUT", f"{path}/finalize", emptied)

    def _search(self, group: str, **terms: str) -> list[Resource]:
        try:
            found = self._dynamic.resources.search(
                prefix="apis" if group else "api", group=group, **terms
            )
        except ResourceNotFoundError:
            return []
        return [each for each in found if not isinstance(each, ResourceList)]


@contextmanager
def _asking(what: str) -> Iterator[None]:
    try:
        yield
    except DynamicApiError as error:
        raise HarnessError(
            f"the apiserver answered {what} with {error.status} {error.reason}"
        ) from error
    except (OSError, urllib3.exceptions.HTTPError, ApiException) as error:
        raise HarnessError(f"the apiserver did not answer {what}: {error}") from error


def _parsed(text: str | bytes) -> Json:
    with suppress(orjson.JSONDecodeError):
        if isinstance(body := orjson.loads(text), dict):
            return body
    return {"message": text if isinstance(text, str) else text.decode(errors="replace")}
