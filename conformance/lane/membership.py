"""Writes gangs and queues, and tells pods of them, as a target's tables say."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace

from conformance.cluster.client import Admin
from conformance.errors import SubjectError
from conformance.kinds.writer import Writer
from conformance.lane.fixtures import Fixtures
from conformance.names import LANE_LABEL, SEEN_BY_LABEL
from conformance.targets.forms import Forms, merged
from conformance.targets.subject import Subject
from reference_impl.objects import Gang, Json, Pod, Queue, World
from reference_impl.objects.kinds import Kind, kind_of
from reference_impl.objects.values import merge_patch

# On the object that stands for a gang or a queue: that gang or queue, as a history has it.
_VALUE = "schedcheck.dev/value"
Group = Gang | Queue


class Membership:
    """The gangs and queues of one lane.

    One that has no object to stand for it is given to `note`, with whether it is deleted.
    """

    def __init__(
        self, subject: Subject, fixtures: Fixtures, note: Callable[[Group, bool], None]
    ) -> None:
        self._subject = subject
        self._fixtures = fixtures
        self._note = note
        self._forms = Forms(
            subject.target, subject.values, lambda rank: fixtures.priority_class(rank, True)
        )
        self._listed = False

    def kind(self, kind: Kind, admin: Admin) -> Kind | None:
        """The kind as this target has it, or None if it has no object for it."""
        if not (carrier := self._forms.carrier(kind.type)):
            return None
        kind = replace(kind, api_version=carrier["apiVersion"], kind=carrier["kind"])
        root = kind.path().rpartition("/")[0]
        for each in admin.call("GET", root, tolerate=(404,)).body.get("resources", ()):
            if each["kind"] == kind.kind and "/" not in each["name"]:
                found = {"plural": each["name"], "namespaced": each["namespaced"]}
                return replace(kind, **found, decode=lambda raw, _: _carried(kind.type, raw))
        raise SubjectError(
            f"{self._subject.target.spec}: {kind.name}.objects: the apiserver has no kind "
            f"{kind.kind} in {kind.api_version}: add its CRD to the target's manifests, turn it "
            "on under [apiserver], or correct the apiVersion"
        )

    def join(self, body: Json, pod: Pod, writer: Writer) -> Json:
        """The body of a new pod, as a member of its gang and its queue."""
        for patch in self._forms.member(pod, writer.world(), writer.names):
            body = merged(body, patch)
        return body

    def namespace(self, queue: str | None) -> str:
        return self._fixtures.namespace(self._forms.namespace(queue))

    def write(self, old: Group | None, new: Group | None, writer: Writer) -> None:
        """Create, change or delete one."""
        value, before = new or old, writer.world()
        assert value
        after = before.with_object(new) if new else before.without_object(type(value), value.name)
        olds = self._objects(old, before, writer)
        news = self._objects(new, after, writer)
        namespace = self.namespace(value.name if isinstance(value, Queue) else value.queue)
        if self._forms.carrier(type(value)):
            old_body, new_body = (each.pop(0) if each else None for each in (olds, news))
            self._carry(value, old_body, new_body, namespace, writer)
        else:
            self._note(value, new is None)
        for body in news:
            self._subject.companions.add(body, namespace)
        for body in () if new else olds:
            self._subject.companions.remove(body, namespace)
        if isinstance(value, Queue):
            self._list(after, writer)
        for pod in (pod for pod in before.pods if pod.member and not pod.placeholder):
            self._retell(pod, before, after, writer)

    def clear(self, writer: Writer) -> None:
        """The example's queues go from the lists of all queues."""
        if self._listed:
            self._list(World(), writer)
        self._listed = False

    def _objects(self, value: Group | None, world: World, writer: Writer) -> list[Json]:
        if value is None:
            return []
        bodies = self._forms.objects(value, world, writer.names)
        if self._forms.carrier(type(value)):
            labels = dict.fromkeys((LANE_LABEL, SEEN_BY_LABEL), writer.names.lane)
            metadata = {"labels": labels, "annotations": {_VALUE: json.dumps(asdict(value))}}
            bodies[0] = merged(bodies[0], {"metadata": metadata})
        return bodies

    def _carry(
        self, value: Group, old: Json | None, new: Json | None, namespace: str, writer: Writer
    ) -> None:
        watch = kind_of(value).name
        if new is None:
            writer.remove(watch, value.name)
        elif old:
            writer.patch(watch, value.name, merge_patch(old, new))
        else:
            writer.add(merged(new, {"metadata": {"namespace": namespace}}))
            if "status" in new:
                writer.patch(watch, value.name, {"status": new["status"]}, "/status")

    def _list(self, world: World, writer: Writer) -> None:
        self._listed = True
        for body in self._forms.lists(world, writer.names):
            self._subject.objects.add(body, self.namespace(None))

    def _retell(self, pod: Pod, before: World, after: World, writer: Writer) -> None:
        """A member's labels and annotations follow an edit. Its spec cannot."""
        olds, news = (self._forms.member(pod, world, writer.names) for world in (before, after))
        for old, new in zip(olds, news, strict=False):
            if difference := merge_patch(old["metadata"], new["metadata"]):
                writer.patch("pods", pod.name, {"metadata": difference})


def _carried(kind: type, raw: Json) -> object:
    """None for an object that stands for no gang or queue, such as a plain pod's companion."""
    text = (raw["metadata"].get("annotations") or {}).get(_VALUE)
    return kind(**json.loads(text)) if text else None


def as_placeholder(pod: Pod, raw: Json, world: World, real: Callable[[str], str]) -> Pod:
    """A pod that the subject has made belongs to the gang that its metadata names."""
    metadata = raw["metadata"]
    named = {*metadata.get("labels", {}).values(), *metadata.get("annotations", {}).values()}
    gang = next((each for each in world.each(Gang) if real(each.name) in named), None)
    spec = replace(pod.spec, gang=gang.name, queue=gang.queue) if gang else pod.spec
    return replace(pod, spec=spec, labels={}, placeholder=True)
