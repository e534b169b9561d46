"""Objects that the subject creates itself, which its lane has to take on before it can see them."""

import asyncio
import re
import time
from dataclasses import dataclass, replace

import orjson

from conformance.history.recorder import Recorder
from conformance.names import LANE_LABEL, SEEN_BY_LABEL
from conformance.proxy import bodies
from conformance.proxy.requests import ApiRequest
from conformance.proxy.upstream import Answer, Upstream, refusal
from reference_impl.objects import Json
from reference_impl.scheduler.client import MERGE_PATCH

# No real garbage collector deletes an object before its maker has taken in the answer.
_LEAST_AGE = 0.2


@dataclass(frozen=True)
class Adopted:
    """An object other than a pod, with the UIDs of the pods that own it."""

    path: str
    uid: str
    owners: frozenset[str]
    made_at: float


class Adoption:
    """Labels what the subject creates as its lane's. A pod also gets a short name.

    `objects` is replaced, never changed, so that the other thread may read it at any time.
    """

    def __init__(self, recorder: Recorder, upstream: Upstream) -> None:
        self.objects: tuple[Adopted, ...] = ()
        self._recorder = recorder
        self._upstream = upstream
        self._checks: set[asyncio.Task[None]] = set()

    async def create(self, request: ApiRequest) -> Answer:
        names = self._recorder.names
        examples = re.findall(rf"{re.escape(names.lane)}-(\d+)-".encode(), request.body)
        if examples and names.example not in map(int, examples):
            return refusal(403, "the example that this belongs to is over")
        answer = await self._upstream.exchange(request)
        if not (name := bodies.text(answer.metadata, "name")):
            return answer
        path = replace(request.route, name=name).path
        if request.route.resource == "pods":
            names.made[name] = f"made-{len(names.made) + 1}"
        labels = dict.fromkeys((LANE_LABEL, SEEN_BY_LABEL), names.lane)
        await self._write("PATCH", path, {"metadata": {"labels": labels}})
        references = answer.metadata.get("ownerReferences") or ()
        owners = [each for each in references if each["kind"] == "Pod"]
        if owners and request.route.resource != "pods":
            uids = frozenset(each["uid"] for each in owners)
            made = Adopted(path, answer.metadata["uid"], uids, time.monotonic())
            self.objects += (made,)
            check = self._collect_if_late(made, request.route.namespace, owners)
            self._checks.add(task := self._recorder.spawn("garbage collector", check))
            task.add_done_callback(self._checks.discard)
        elif names is not self._recorder.names:
            await self._write("DELETE", path, {"gracePeriodSeconds": 0})
        return answer

    def orphans(self, living: set[str]) -> list[Adopted]:
        """The objects that a garbage collector would delete, if only these pods were left."""
        return [each for each in self.objects if not each.owners & living]

    async def collect(self, objects: list[Adopted]) -> None:
        for each in objects:
            await asyncio.sleep(each.made_at + _LEAST_AGE - time.monotonic())
            if each not in self.objects:
                continue
            self.objects = tuple(other for other in self.objects if other != each)
            await self._write("DELETE", each.path, {"preconditions": {"uid": each.uid}})

    async def _collect_if_late(self, made: Adopted, namespace: str, owners: list[Json]) -> None:
        """Its pods may have gone before it came, and no later step may come to collect it."""
        for owner in owners:
            request = ApiRequest("GET", f"/api/v1/namespaces/{namespace}/pods/{owner['name']}")
            answer = await self._upstream.exchange(request, as_harness=True)
            if bodies.text(answer.metadata, "uid") == owner["uid"]:
                return
        await self.collect([made])

    async def _write(self, method: str, path: str, body: object) -> None:
        headers = {"content-type": MERGE_PATCH if method == "PATCH" else bodies.JSON}
        request = ApiRequest(method, path, headers=headers, body=orjson.dumps(body))
        await self._upstream.exchange(request, as_harness=True)
