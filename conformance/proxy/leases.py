"""The subject's Leases, kept in its lane's namespace, so that each lane elects its own leader."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import orjson
from aiohttp import web

from conformance.history.entry import STANDBY
from conformance.history.recorder import Recorder
from conformance.names import LANE_LABEL
from conformance.proxy import bodies, protobuf
from conformance.proxy.identities import Identity
from conformance.proxy.requests import ApiRequest, Route
from conformance.proxy.streams import WatchStream, relay
from conformance.proxy.upstream import Answer, Upstream, refusal
from reference_impl.objects import Json

_GROUP = "coordination.k8s.io"
# The namespace that the subject takes a Lease to be in.
_NAMESPACE_LABEL = "schedcheck.dev/namespace"
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_STORING = ("POST", "PUT", "PATCH")
_CLOSING_SECONDS = 5.0
# No leader gives up on its Lease in fewer seconds than this.
_LAPSE = 2.5


def is_lease(where: Route) -> bool:
    return (where.group, where.resource) == (_GROUP, "leases")


@dataclass
class Leadership:
    """What the Leases have shown since the leader last changed.

    The main process was last told at `renewed` that it had written one, and cannot while it is
    `failing`. The standby has `looked` at one, and has `contested` it. That is refused until a step
    has made it the main process, so that a slow machine cannot bring about a takeover.
    """

    renewed: float | None = None
    failing: bool = False
    looked: bool = False
    contested: bool = False
    _lapse_ended: float = -math.inf

    def renew(self, now: float) -> None:
        if self.renewed is not None and now - self.renewed > _LAPSE:
            self._lapse_ended = now
        self.renewed = now

    def lapsed(self, now: float) -> bool:
        """Whether a leader may give up now: its renewal is overdue, or has only just come."""
        overdue = self.renewed is not None and now - self.renewed > _LAPSE
        return overdue or now - self._lapse_ended < _LAPSE


class Leases:
    """Moves each request about Leases into the lane, and its answer back. None is recorded.

    Answers are in JSON, which a client reads whatever it has asked for.
    """

    def __init__(self, recorder: Recorder, upstream: Upstream) -> None:
        self.leadership = Leadership()
        self._recorder = recorder
        self._lane = recorder.names.lane
        self._namespace = recorder.names.namespace("default")
        self._upstream = upstream
        self._writers: dict[str, Identity] = {}
        self._allowed: set[bytes] = set()
        self._turn = asyncio.Lock()

    async def exchange(self, request: ApiRequest, identity: Identity) -> Answer:
        # A write is seen through even if the process goes, or its Lease would have no known writer.
        task = self._recorder.spawn("proxy", self._exchange(request, identity))
        answer = await asyncio.shield(task)
        # A leader that has hung up does not get here. To it, that renewal has failed.
        leads = identity.name != STANDBY and not identity.replaced
        if answer.ok and request.method in _STORING and leads:
            self.leadership.renew(time.monotonic())
        return answer

    async def watch(
        self, client: web.BaseRequest, request: ApiRequest
    ) -> web.StreamResponse | Answer:
        async def carry(stream: WatchStream) -> None:
            async for frame in stream.frames():
                event = orjson.loads(frame.data)
                _move_back(event["object"])
                if not await stream.write(orjson.dumps(event) + b"\n"):
                    return

        return await self._denial(request) or await relay(
            self._upstream, client, self._moved(request), carry, as_harness=True
        )

    async def close(self) -> None:
        """Delete the lane's Leases, unless the apiserver hangs."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS), self._turn:
                for name in list(self._writers):
                    await self._delete(name)

    async def _exchange(self, request: ApiRequest, identity: Identity) -> Answer:
        async with self._turn:
            if denial := await self._denial(request):
                return denial
            # A new process need not wait until the Lease of the one that it replaces has expired.
            for name in [name for name, writer in self._writers.items() if writer.replaced]:
                await self._delete(name)
            state, stands_by = self.leadership, identity.name == STANDBY
            state.looked |= stands_by
            state.contested |= stands_by and not request.reads
            if not request.reads and (stands_by or state.failing):
                self._recorder.notify()
                return refusal(409 if stands_by else 500, "injected by schedcheck")
            moved = self._moved(request)
            if request.method in _STORING:
                if not (relabelled := self._with_moved_body(moved, request.route.namespace)):
                    return replace(refusal(400, "the Lease cannot be read"), injected=False)
                moved = relabelled
            answer = await self._upstream.exchange(moved, as_harness=True)
            if not answer.ok or not answer.body:
                return answer
            body = answer.json()
            if not request.reads and body.get("kind") == "Lease":
                self._writers[body["metadata"]["name"]] = identity
            for each in (body, *(body.get("items") or ())):
                _move_back(each)
            return replace(answer, body=orjson.dumps(body))

    def _moved(self, request: ApiRequest) -> ApiRequest:
        where = request.route
        if request.selects:
            request = request.narrowed("labelSelector", f"{LANE_LABEL}={self._lane}")
            if where.namespace:
                request = request.narrowed("labelSelector", f"{_NAMESPACE_LABEL}={where.namespace}")
        path = replace(where, namespace=self._namespace).path
        return replace(request, path=path).with_header("accept", bodies.JSON)

    def _with_moved_body(self, request: ApiRequest, namespace: str) -> ApiRequest | None:
        labels = {LANE_LABEL: self._lane, _NAMESPACE_LABEL: namespace}
        content_type, version = request.content_type, f"{_GROUP}/v1"
        body = bodies.read(request.body, content_type, version, "Lease")
        if isinstance(body, list) and "json-patch" in content_type:
            return request
        if not isinstance(body, dict):
            return None
        if "protobuf" in content_type:
            lease = protobuf.unwrap(request.body, version, "Lease")
            lease.metadata.namespace = self._namespace
            lease.metadata.labels.update(labels)
            return replace(request, body=protobuf.wrap(lease, version))
        metadata = body.get("metadata") or {}
        own = bodies.field(metadata, "labels") or {}
        if not isinstance(metadata, dict) or not isinstance(own, dict):
            return None
        body["metadata"] = {**metadata, "namespace": self._namespace, "labels": own | labels}
        # JSON is YAML too, so it can stand in for an apply patch.
        as_patch = content_type.replace("apply-patch+cbor", "apply-patch+yaml")
        content_type = as_patch if request.method == "PATCH" else bodies.JSON
        try:
            encoded = orjson.dumps(body, option=orjson.OPT_NON_STR_KEYS)
        except orjson.JSONEncodeError:
            return None
        return replace(request, body=encoded).with_header("content-type", content_type)

    async def _denial(self, request: ApiRequest) -> Answer | None:
        """The refusal, if the subject's account may not do this where it asked to."""
        if not self._upstream.impersonates:
            return None
        where, verb = request.route, _verb(request)
        attributes = {"group": _GROUP, "resource": "leases", "verb": verb}
        attributes |= {"namespace": where.namespace, "name": where.name}
        review = orjson.dumps({"spec": {"resourceAttributes": attributes}})
        if review in self._allowed:
            return None
        headers = {"content-type": bodies.JSON, "accept": bodies.JSON}
        answer = await self._upstream.exchange(ApiRequest("POST", _REVIEWS, {}, headers, review))
        if not answer.ok:
            return answer
        if answer.json()["status"]["allowed"]:
            self._allowed.add(review)
            return None
        message = f"its account cannot {verb} leases in the namespace {where.namespace!r}"
        return replace(refusal(403, message), injected=False)

    async def _delete(self, name: str) -> None:
        path = Route(_GROUP, "v1", self._namespace, "leases", name).path
        answer = await self._upstream.exchange(ApiRequest("DELETE", path), as_harness=True)
        if answer.ok or answer.status == 404:
            del self._writers[name]


def _verb(request: ApiRequest) -> str:
    if request.watches:
        return "watch"
    if request.selects:
        return "list" if request.reads else "deletecollection"
    return _VERBS.get(request.method, "get")


def _move_back(lease: Json) -> None:
    labels = bodies.field(lease, "metadata", "labels") or {}
    if _NAMESPACE_LABEL in labels:
        lease["metadata"]["namespace"] = labels.pop(_NAMESPACE_LABEL)
        labels.pop(LANE_LABEL, None)
