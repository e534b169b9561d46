"""Gives the scheduler written events. Nothing answers a call unless a test does."""

from reference_impl.objects.kinds import kind_of
from reference_impl.objects.pod_json import encode_pod
from reference_impl.objects.values import SameNames
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.store import Delta, Store
from tests.reference_impl.builders import pod, raw_node, raw_pod

REPORTED = {"conditions": [{"type": "PodScheduled", "status": "False"}]}


class Bench:
    """Each method returns the calls that follow, in words."""

    def __init__(self, parts, *nodes):
        self.scheduler = parts.assemble("ours")
        self.pods, self.nodes = Store(), Store()
        self.now, self.version = 0.0, 0
        self.calls = {}
        for raw in nodes or [raw_node("n")]:
            self.node(raw)

    def pod(self, *raws, event="MODIFIED"):
        for raw in raws:
            self.version += 1
            meta = {**raw["metadata"], "resourceVersion": str(self.version)}
            for change in self.pods.apply({"type": event, "object": {**raw, "metadata": meta}}):
                self.scheduler.pod_changed(change)
        return self.wait(0)

    def delete(self, name):
        return self.pod(raw_pod(name), event="DELETED")

    def node(self, raw, event="MODIFIED"):
        for change in self.nodes.apply({"type": event, "object": raw}):
            self.scheduler.view.node_changed(change)
        return self.wait(0)

    def put(self, *values):
        """Objects of any further kind come or change."""
        for value in values:
            self.scheduler.view.other_changed(kind_of(value), Delta(None, self._raw(value)))
        return self.wait(0)

    def remove(self, value):
        self.scheduler.view.other_changed(kind_of(value), Delta(self._raw(value), None))
        return self.wait(0)

    def store(self, pod):
        """Accept the write to a claim or a volume that is in flight for a pod."""
        _, value = self.scheduler.view.others.assumed[pod]
        return self.answer(f"prebind {pod}", body=self._raw(value))

    def prepare(self, pod):
        """Accept each such write, and return the calls that follow the last."""
        while (calls := self.store(pod)) == [f"prebind {pod}"]:
            pass
        return calls

    def seen(self, kind, name):
        return self.scheduler.view.world().named(kind, name)

    def _raw(self, value):
        self.version += 1
        raw = kind_of(value).encode(value, SameNames())
        return {**raw, "metadata": {**raw["metadata"], "resourceVersion": str(self.version)}}

    def answer(self, words, status=200, body=()):
        self.scheduler.answered(self.calls.pop(words), Reply(status, dict(body)), self.now)
        return self.wait(0)

    def wait(self, seconds):
        self.now += seconds
        calls = {in_words(call): call for call in self.scheduler.decide(self.now)}
        self.calls |= calls
        return list(calls)


def in_words(call):
    body = call.request.body
    detail = (
        body.get("target", {}).get("name")
        or body.get("reason")
        or (body.get("status") or {}).get("nominatedNodeName", "")
    )
    return f"{call.purpose.name.lower()} {call.uid} {detail}".strip()


def waiting(name, cpu, **spec):
    return raw_pod(name, cpu, status=REPORTED, **spec)


def encoded(name, cpu=1, phase="Pending", **traits):
    """A pod as `builders.pod` makes it, which has been reported if it has no node."""
    raw = encode_pod(pod(name, cpu, **traits), SameNames())
    raw["metadata"]["uid"] = name
    raw["spec"]["priority"] = traits.get("priority", 0)
    return {**raw, "status": {**REPORTED, "phase": phase}}
