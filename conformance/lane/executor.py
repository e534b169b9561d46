"""Carries out the steps that change the cluster. Each returns once the watcher shows it."""

import time
from collections.abc import Callable, Container, Iterable
from itertools import count
from typing import Any

from conformance.cluster.client import Admin
from conformance.errors import InternalError
from conformance.history.recorder import Recorder
from conformance.kinds import pods
from conformance.kinds.catalogue import CONDITIONS, PARTICULARS, STEPS, particulars
from conformance.kinds.writer import LOST_RACE, PodDecoration
from conformance.lane.codec import Codec
from conformance.lane.fixtures import Fixtures
from conformance.lane.membership import Membership
from conformance.lane.watcher import Watcher
from conformance.names import Names
from reference_impl.objects import Gang, Json, Pod, Queue, World
from reference_impl.objects.kinds import KINDS, Kind, kind_of
from reference_impl.objects.values import merge_patch
from reference_impl.scheduler.client import MERGE_PATCH, Reply
from strategies.steps import INITIAL, Change, Watch

_PATIENCE = 30.0
_AT_ONCE = {"gracePeriodSeconds": 0}


class Executor:
    """Performs a step by writing the difference that it makes to the world.

    Where a kind has a way of its own in `conformance.kinds`, this is the `Writer` that it is given.
    `collect` stands in for the garbage collector, after each step.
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
        self.membership: Membership | None = None
        self.collect: Callable[[], None] = lambda: None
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
        for each in PARTICULARS:
            each.after_step(self)
        self.collect()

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
        self.collect()
        if self.membership:
            self.membership.clear(self)

    def discard(self, watch: Watch, raw: Json) -> None:
        """Delete an object at once, and do not wait for the watcher."""
        metadata = raw["metadata"]
        where = self._watcher.kinds[watch].path(metadata.get("namespace"), metadata["name"])
        left = self._admin.call("DELETE", where, _AT_ONCE, tolerate=LOST_RACE).body
        # No controller is there to lift the finalizers that admission or the subject has added.
        if left.get("metadata", {}).get("finalizers"):
            self._admin.call("PATCH", where, {"metadata": {"finalizers": None}}, tolerate=LOST_RACE)

    def pod_json(self, pod: Pod, real_name: str | None = None) -> Json:
        return pods.new(pod, self, real_name)

    def as_member(self, body: Json, pod: Pod) -> Json:
        if not (self.membership and pod.member):
            return self.owner.decorate(body)
        body["metadata"]["namespace"] = self.membership.namespace(pod.spec.queue)
        return self.membership.join(self.owner.decorate(body), pod, self)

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
        kind, metadata = self._kind_of(body), body["metadata"]
        self._codec.note_write(kind, metadata["name"], body)
        collection = kind.path(metadata.get("namespace") if kind.namespaced else None)
        # Admission refuses an object until its own cache has what the object names.
        for _ in range(100):
            reply = self._admin.call("POST", collection, body, tolerate=(403,))
            if reply.ok:
                return reply
            time.sleep(0.05)
        return self._admin.call("POST", collection, body)

    def add(self, body: Json) -> Json:
        return self._seen(self._kind_of(body).name, self.create(body)).body

    def remove(self, watch: Watch, short: str) -> None:
        if raw := self.raw(watch, short):
            self.discard(watch, raw)
        self.until(lambda: self.raw(watch, short) is None)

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
        kind, raw = self._watcher.kinds[watch], self.raw(watch, short)
        # One that is gone is asked for all the same, so that the caller gets the API's 404.
        fallback = self.names.namespace("default") if kind.namespaced else None
        namespace = raw["metadata"].get("namespace") if raw else fallback
        where = kind.path(namespace, self.names.of(kind, short)) + part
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
        kind = self._watcher.kinds[watch]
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
        # What is new comes first, since a change may name it.
        for key in (*(key for key in old if key not in new), *sorted(new, key=old.__contains__)):
            was, now = old.get(key), new.get(key)
            if was is now or was == now:
                continue
            kind = _kind(now or was)
            if kind.type in (Gang, Queue):
                assert self.membership, "a subject is installed before the first step"
                self.membership.write(was, now, self)
            elif now is None:
                self.remove(kind.name, key[1])
            elif was is None:
                self._make(kind, now)
            else:
                self._change(kind, was, now)

    def _kind_of(self, body: Json) -> Kind:
        kinds = self._watcher.kinds.values()
        return next(
            k for k in kinds if (k.api_version, k.kind) == (body["apiVersion"], body["kind"])
        )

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
        # As a controller does, it reports in the status what it has done to the rest.
        if rest := {key: value for key, value in difference.items() if key != "status"}:
            self.patch(kind.name, new.name, rest)
        if "status" in difference:
            self.patch(kind.name, new.name, {"status": difference["status"]}, "/status")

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


def _kind(value: object) -> Kind:
    try:
        return kind_of(value)
    except KeyError:
        raise InternalError(f"schedcheck cannot write {value}: its kind is not in KINDS") from None
