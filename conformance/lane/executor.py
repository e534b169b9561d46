"""Carries out the steps that change the cluster. Each returns once the watcher shows it."""

import time
from collections.abc import Callable, Container, Iterable
from itertools import count
from typing import Any

from conformance.cluster.client import Admin
from conformance.errors import InternalError
from conformance.history.recorder import Recorder
from conformance.kinds import pods
from conformance.kinds.catalogue import CONDITIONS, STEPS, particulars
from conformance.kinds.writer import LOST_RACE, PodDecoration
from conformance.lane.codec import Codec
from conformance.lane.fixtures import Fixtures
from conformance.lane.watcher import Watcher
from conformance.names import Names, path
from reference_impl.objects import Json, Pod, World
from reference_impl.objects.kinds import KINDS, Kind, kind_named, kind_of
from reference_impl.scheduler.client import MERGE_PATCH, Reply
from strategies.steps import INITIAL, Change, Watch

_PATIENCE = 30.0
_AT_ONCE = {"gracePeriodSeconds": 0}
_KINDS = {(kind.api_version, kind.kind): kind for kind in KINDS}


class Executor:
    """Performs a step by writing the difference that it makes to the world.

    Where a kind has a way of its own in `conformance.kinds`, this is the `Writer` that it is given.
    """

    def __init__(
        self,
        admin: Admin,
        recorder: Recorder,
        watcher: Watcher,
        codec: Codec,
        fixtures: Fixtures,
        version: str,
    ) -> None:
        self.owner = PodDecoration()
        self.version = version
        self._admin = admin
        self._recorder = recorder
        self._watcher = watcher
        self._codec = codec
        self._fixtures = fixtures
        self._touches = count()

    def applies(self, step: Change) -> bool:
        if step.applied(self.world()) is None:
            return False
        return type(step) not in CONDITIONS or CONDITIONS[type(step)](step, self)

    def perform(self, step: Change) -> None:
        if type(step) in STEPS:
            STEPS[type(step)](step, self)
        else:
            self.apply(step)

    def clear(self) -> None:
        """Remove the example's objects, and put back those that last as they were at first."""
        stored, passing = self._watcher.objects, [kind for kind in KINDS if not kind.lasting]
        for kind in passing:
            for raw in sorted(stored[kind.name].values(), key=particulars(kind).removal_order):
                self.discard(kind.name, raw)
        for kind in (kind for kind in KINDS if kind.lasting):
            ours = (raw for name, raw in stored[kind.name].items() if self.names.owns(name))
            self._write([self._codec.decode(kind, raw) for raw in ours], INITIAL.each(kind.type))
        self.until(lambda: not any(stored[kind.name] for kind in passing))

    def discard(self, watch: Watch, raw: Json) -> None:
        """Delete an object at once, and do not wait for the watcher."""
        where = path(watch, raw["metadata"].get("namespace"), raw["metadata"]["name"])
        self._admin.call("DELETE", where, _AT_ONCE, tolerate=LOST_RACE)

    def pod_json(self, pod: Pod, real_name: str | None = None) -> Json:
        return pods.new(pod, self, real_name)

    @property
    def names(self) -> Names:
        return self._recorder.names

    def world(self) -> World:
        return self._watcher.world()

    def raw(self, watch: Watch, short: str) -> Json | None:
        return self._watcher.raw(watch, short)

    def encode(self, value: object) -> Json:
        return self._codec.encode(value)

    def classes_for(self, pod: Pod) -> Json:
        return self._fixtures.classes_for(self._codec.plain(pod).spec)

    def apply(self, step: Change) -> None:
        before = self.world()
        # The subject may have removed the step's object since it was found to apply.
        if after := step.applied(before):
            self._write(before.objects, after.objects)

    def create(self, body: Json) -> Reply:
        kind, metadata = _KINDS[body["apiVersion"], body["kind"]], body["metadata"]
        self._codec.note_write(kind, metadata["name"], body)
        collection = path(kind.name, metadata.get("namespace"))
        # Admission refuses an object until its own cache has what the object names.
        for _ in range(100):
            reply = self._admin.call("POST", collection, body, tolerate=(403,))
            if reply.ok:
                return reply
            time.sleep(0.05)
        return self._admin.call("POST", collection, body)

    def add(self, body: Json) -> Json:
        return self._seen(_KINDS[body["apiVersion"], body["kind"]].name, self.create(body)).body

    def call(
        self,
        method: str,
        watch: Watch,
        short: str,
        body: object = None,
        part: str = "",
        *,
        tolerate: Container[int] = LOST_RACE,
        patch: str = MERGE_PATCH,
    ) -> Reply:
        kind, raw = kind_named(watch), self.raw(watch, short)
        # One that is gone is asked for all the same, so that the caller gets the API's 404.
        fallback = self.names.namespace("default") if kind.namespaced else None
        namespace = raw["metadata"].get("namespace") if raw else fallback
        where = path(watch, namespace, self.names.of(kind, short)) + part
        return self._admin.call(method, where, body, tolerate=tolerate, patch=patch)

    def patch(
        self,
        watch: Watch,
        short: str,
        body: Json,
        part: str = "",
        *,
        tolerate: Container[int] = (404,),
        patch: str = MERGE_PATCH,
    ) -> Reply:
        kind = kind_named(watch)
        self._codec.note_write(kind, self.names.of(kind, short), body)
        reply = self.call("PATCH", watch, short, body, part, tolerate=tolerate, patch=patch)
        return self._seen(watch, reply)

    def touch(self, watch: Watch, short: str) -> None:
        annotations = {"schedcheck.dev/touch": str(next(self._touches))}
        self.patch(watch, short, {"metadata": {"annotations": annotations}})

    def until(self, condition: Callable[[], object]) -> None:
        gaps = self._watcher.gaps
        self._recorder.wait(lambda: condition() or self._watcher.gaps > gaps, _PATIENCE)
        if not condition():
            raise self._watcher.failure(
                "the apiserver's watch did not show a write that it had accepted"
            )

    def _write(self, before: Iterable[Any], after: Iterable[Any]) -> None:
        old, new = ({(type(one), one.name): one for one in side} for side in (before, after))
        for key, value in old.items():
            if key not in new:
                self._remove(_kind(value), value.name)
        for key, value in new.items():
            if key not in old:
                self._make(_kind(value), value)
            elif value is not old[key] and value != old[key]:
                self._change(_kind(value), old[key], value)

    def _make(self, kind: Kind, value: Any) -> None:
        body = self.encode(value)
        self.add(body)
        if "status" in body:
            self.patch(kind.name, value.name, {"status": body["status"]}, "/status")

    def _change(self, kind: Kind, old: Any, new: Any) -> None:
        difference = merge_patch(self.encode(old), self.encode(new))
        if not difference and self._codec.plain(old) != self._codec.plain(new):
            raise InternalError(
                f"schedcheck has no way to change {old} into {new}: "
                f"the encode of {kind.name} does not show the difference"
            )
        if "status" in difference:
            self.patch(kind.name, new.name, {"status": difference.pop("status")}, "/status")
        if difference:
            self.patch(kind.name, new.name, difference)

    def _remove(self, kind: Kind, short: str) -> None:
        self.call("DELETE", kind.name, short, _AT_ONCE)
        self.until(lambda: self.raw(kind.name, short) is None)

    def _seen(self, watch: Watch, reply: Reply) -> Reply:
        if reply.ok:
            name, version = (reply.body["metadata"][key] for key in ("name", "resourceVersion"))

            def shown() -> bool:
                # A write that changes nothing may give a version that only the first list had.
                listed = self._watcher.objects[watch].get(name, {}).get("metadata", {})
                unchanged = listed.get("resourceVersion") == version
                return unchanged or self._watcher.versions[watch] >= int(version)

            self.until(shown)
        return reply


def merge_patch(old: Json, new: Json) -> Json:
    """The JSON merge patch that turns `old` into `new`."""
    patch: Json = {key: None for key in old if key not in new}
    for key, value in new.items():
        if value != old.get(key):
            nested = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = merge_patch(old[key], value) if nested else value
    return patch


def _kind(value: object) -> Kind:
    try:
        return kind_of(value)
    except KeyError:
        raise InternalError(f"schedcheck cannot write {value}: its kind is not in KINDS") from None
