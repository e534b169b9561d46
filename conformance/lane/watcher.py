"""The harness's own watches: the truth about a lane's pods, nodes and budgets."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import aiohttp
import orjson

from conformance.history.entries import Stored
from conformance.history.recorder import Recorder
from conformance.names import LANE_LABEL, RESOURCES, path
from reference_impl.objects import Json, Labels, World, decode_budget, decode_node, decode_pod
from strategies.steps import FOREIGN, INITIAL, OWN, Watch

FOREIGN_SCHEDULER = "schedcheck-foreign"


@dataclass(frozen=True)
class WatchEvent:
    """One event as the apiserver sent it, with the entry that it became."""

    type: str
    raw: Json
    stored: Stored


class Watcher:
    """`objects` has all that the lane owns, by real name; the rest is about the current example.

    Each mapping is replaced, never changed, so that the other thread may read it at any time.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.objects: dict[Watch, dict[str, Json]] = {watch: {} for watch in RESOURCES}
        self.versions: dict[Watch, int] = dict.fromkeys(RESOURCES, 0)
        self.listed: set[Watch] = set()
        self.gaps = 0
        self.reset()

    def reset(self) -> None:
        self.events: list[WatchEvent] = []
        self._current: dict[tuple[Watch, str], Stored] = {}

    def raw(self, watch: Watch, short: str) -> Json | None:
        return self.objects[watch].get(self._recorder.names.real(short))

    def world(self) -> World:
        return World.of((*INITIAL.others, *(each.object for each in self._current.values())))

    async def follow(
        self, session: aiohttp.ClientSession, url: str, headers: Mapping[str, str], watch: Watch
    ) -> None:
        """Watch for ever: the apiserver ends each watch after a while, without a word."""
        get = partial(session.get, url + path(watch), headers=headers)
        query = {"labelSelector": f"{LANE_LABEL}={self._recorder.names.lane}"}
        resume = 0
        while True:
            try:
                if not resume:
                    async with get(params=query, raise_for_status=True) as response:
                        resume = self._replace(watch, orjson.loads(await response.read()))
                options = {"watch": "1", "allowWatchBookmarks": "1", "resourceVersion": str(resume)}
                async with get(params=query | options, raise_for_status=True) as response:
                    async for line in response.content:
                        event = orjson.loads(line)
                        if event["type"] == "ERROR":
                            resume = 0
                            break
                        resume = int(event["object"]["metadata"]["resourceVersion"])
                        if event["type"] != "BOOKMARK":
                            self._store(watch, event["type"], event["object"])
            except (aiohttp.ClientError, OSError, orjson.JSONDecodeError):
                await asyncio.sleep(0.2)

    def _replace(self, watch: Watch, listing: Json) -> int:
        self.objects[watch] = {each["metadata"]["name"]: each for each in listing["items"]}
        # Versions may have been missed, so the example under way cannot be judged.
        self.gaps += watch in self.listed
        self.listed.add(watch)
        self._recorder.notify()
        return int(listing["metadata"]["resourceVersion"])

    def _store(self, watch: Watch, type: str, raw: Json) -> None:
        name, version = raw["metadata"]["name"], int(raw["metadata"]["resourceVersion"])
        deleted = type == "DELETED"
        if self._recorder.names.owns(name):
            stored = self._decoded(Stored(watch, version, deleted=deleted), raw)
            self._recorder.record(stored, notify=False)
            self.events.append(WatchEvent(type, raw, stored))
            current = {**self._current, (watch, name): stored}
            self._current = {key: each for key, each in current.items() if not each.deleted}
        objects = {**self.objects[watch], name: raw}
        if deleted:
            del objects[name]
        self.objects[watch] = objects
        self.versions[watch] = version
        self._recorder.notify()

    def _decoded(self, stored: Stored, raw: Json) -> Stored:
        short = self._recorder.names.short
        if stored.watch == "budgets":
            return replace(stored, budget=decode_budget(raw, short))
        if stored.watch == "nodes":
            node = decode_node(raw, short)
            return replace(stored, node=replace(node, labels=_without_lane(node.labels)))
        pod = decode_pod(raw, short)
        scheduler = FOREIGN if pod.scheduler == FOREIGN_SCHEDULER else OWN
        pod = replace(pod, scheduler=scheduler, labels=_without_lane(pod.labels))
        return replace(stored, pod=pod)


def _without_lane(labels: Labels) -> Labels:
    return {key: value for key, value in labels.items() if key != LANE_LABEL}
