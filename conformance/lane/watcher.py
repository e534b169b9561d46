"""The harness's own watches: the truth about a lane's objects of every kind."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import aiohttp
import orjson

from conformance.errors import HarnessError
from conformance.history.entries import Stored
from conformance.history.recorder import Recorder
from conformance.lane import open_files
from conformance.lane.codec import Codec
from conformance.lane.membership import as_placeholder
from conformance.names import LANE_LABEL
from reference_impl.objects import Json, World
from reference_impl.objects.kinds import CORE_KINDS, KINDS, Kind, kind_named, kind_of
from strategies.steps import INITIAL, Watch


@dataclass(frozen=True)
class WatchEvent:
    """One event as the apiserver sent it, with the entry that it became."""

    type: str
    raw: Json
    stored: Stored


class Watcher:
    """Follows each kind's watch, and records every version of the example's objects.

    `objects` has all that the lane owns, by real name; the rest is about the current example. Of a
    kind that a feature brings, a target may have objects of its own there, which are left out.
    Each mapping is replaced, never changed, so that the other thread may read it at any time.
    """

    def __init__(self, recorder: Recorder, codec: Codec) -> None:
        self._recorder = recorder
        self._codec = codec
        self.kinds = {kind.name: kind for kind in CORE_KINDS}
        self.objects: dict[Watch, dict[str, Json]] = {kind.name: {} for kind in KINDS}
        self.versions: dict[Watch, int] = {kind.name: 0 for kind in KINDS}
        self.listed: set[Watch] = set()
        self.gaps = 0
        # Why each watch that is not open now could not be opened, or broke.
        self._broken: dict[Watch, Exception] = {}
        self.reset()

    def reset(self) -> None:
        self.events: list[WatchEvent] = []
        self._current: dict[tuple[type, str], Any] = {_key(each): each for each in INITIAL.objects}

    def raw(self, watch: Watch, short: str) -> Json | None:
        return self.objects[watch].get(self._recorder.names.of(kind_named(watch), short))

    def world(self) -> World:
        return World.of(self._current.values())

    def note(self, value: Any, deleted: bool) -> None:
        """Record a new version of something that the apiserver does not store."""
        watch = kind_of(value).name
        self.versions[watch] += 1
        self._record(value, self.versions[watch], deleted)

    def failure(self, what: str) -> HarnessError:
        """The error for something that a watch has not shown, with the cause if one is known."""
        for watch, error in self._broken.copy().items():
            if open_files.caused(error):
                return open_files.exhausted()
            return HarnessError(f"{what}: the watch of {watch} failed with: {error}")
        return HarnessError(what)

    async def follow(
        self, session: aiohttp.ClientSession, url: str, headers: Mapping[str, str], kind: Kind
    ) -> None:
        """Watch until cancelled. An error of our own is handed to the recorder."""
        try:
            await self._follow(session, url, headers, kind)
        except Exception as error:
            self._recorder.fail(f"watcher of {kind.name}", error)

    async def _follow(
        self, session: aiohttp.ClientSession, url: str, headers: Mapping[str, str], kind: Kind
    ) -> None:
        """The apiserver ends each watch after a while, without a word."""
        get = partial(session.get, url + kind.path(), headers=headers, raise_for_status=True)
        query = {"labelSelector": f"{LANE_LABEL}={self._recorder.names.lane}"}
        resume = 0
        while True:
            try:
                if not resume:
                    async with get(params=query) as response:
                        resume = self._replace(kind, orjson.loads(await response.read()))
                options = {"watch": "1", "allowWatchBookmarks": "1", "resourceVersion": str(resume)}
                async with get(params=query | options) as response:
                    self._broken.pop(kind.name, None)
                    async for line in response.content:
                        event = orjson.loads(line)
                        if event["type"] == "ERROR":
                            resume = 0
                            break
                        resume = int(event["object"]["metadata"]["resourceVersion"])
                        if event["type"] != "BOOKMARK":
                            self._store(kind, event["type"], event["object"])
            except (aiohttp.ClientError, OSError, orjson.JSONDecodeError) as error:
                self._broken[kind.name] = error
                await asyncio.sleep(0.2)

    def _replace(self, kind: Kind, listing: Json) -> int:
        # Unlike a watch's objects, a list's do not say what they are.
        typed = {"apiVersion": kind.api_version, "kind": kind.kind}
        items = (each for each in listing["items"] if self._is_ours(kind, each))
        self.objects[kind.name] = {each["metadata"]["name"]: typed | each for each in items}
        # Versions may have been missed, so the example under way cannot be judged.
        self.gaps += kind.name in self.listed
        self.listed.add(kind.name)
        self._recorder.notify()
        return int(listing["metadata"]["resourceVersion"])

    def _store(self, kind: Kind, type: str, raw: Json) -> None:
        name, version = raw["metadata"]["name"], int(raw["metadata"]["resourceVersion"])
        deleted = type == "DELETED"
        if self._recorder.names.owns(name) and (value := self._decoded(kind, raw)) is not None:
            # A subject may write a status of its own in each cycle, which would multiply the views.
            same = kind.feature and not deleted and self._current.get(_key(value)) == value
            if not same:
                self.events.append(WatchEvent(type, raw, self._record(value, version, deleted)))
        objects = {**self.objects[kind.name], name: raw}
        if deleted or not self._is_ours(kind, raw):
            del objects[name]
        self.objects[kind.name] = objects
        self.versions[kind.name] = version
        self._recorder.notify()

    def _record(self, value: Any, version: int, deleted: bool) -> Stored:
        stored = Stored.of(value, version, deleted)
        self._recorder.record(stored, notify=False)
        current = {**self._current, _key(value): value}
        if deleted:
            del current[_key(value)]
        self._current = current
        return stored

    def _is_ours(self, kind: Kind, raw: Json) -> bool:
        """Whether an example has made it: this one, or one that is being cleared away."""
        of_example = rf"{re.escape(self._recorder.names.lane)}-\d+-"
        return not kind.feature or bool(re.match(of_example, raw["metadata"]["name"]))

    def _decoded(self, kind: Kind, raw: Json) -> Any:
        """None if the decoder fails, whose error must not pass for a broken connection."""
        try:
            value, names = self._codec.decode(kind, raw), self._recorder.names
            if kind.name == "pods" and raw["metadata"]["name"] in names.made:
                return as_placeholder(value, raw, self.world(), names.real)
            return value
        except Exception as error:
            self._recorder.fail(f"decoder of {kind.name}", error)
            return None


def _key(value: Any) -> tuple[type, str]:
    return type(value), value.name
