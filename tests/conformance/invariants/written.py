"""Writes a history by hand: steps, the subject's calls, and what each watch has delivered."""

from dataclasses import replace
from itertools import count

from conformance.history import History
from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import (
    Answered,
    Arrived,
    Barrier,
    Delivered,
    Relisted,
    Stepped,
    Stored,
    Waited,
)
from conformance.invariants.catalogue import judge
from reference_impl.objects import Container, PodSpec
from reference_impl.objects.kinds import kind_named
from strategies.features import Feature
from strategies.steps import INITIAL, AddNode, Change, CreatePod, DeletePod, PlacePod

WATCHES = {"pods": "pod", "nodes": "node", "budgets": "budget"}


class Script:
    """Entries are a second apart, so that no two count as simultaneous, unless `pace` is cut."""

    def __init__(self, *without):
        self.history = History(features=frozenset(Feature) - set(without))
        self.world = INITIAL
        self.pace = 1.0
        self._now = 0.0
        self._numbers = count(1)
        self._stored = dict.fromkeys(WATCHES, 0)
        self._delivered = dict.fromkeys(WATCHES, 0)
        self._lagging = set()
        self._calls = {}

    def record(self, entry):
        self._now += self.pace
        self.history.entries.append(replace(entry, at=self._now))
        return self

    def do(self, *steps):
        """Take each step, and let the subject digest it."""
        for step in steps:
            self.hurried(step).barrier()
        return self

    def hurried(self, step):
        self.record(Stepped(step))
        if isinstance(step, Change):
            self._become(step.applied(self.world))
        return self

    def node(self, name="n1", cpu="4", **more):
        return self.do(AddNode(name, {"cpu": cpu}, **more))

    def pod(self, name, cpu="1", on=None, labels=None, foreign=False, **spec):
        spec = PodSpec((Container({"cpu": cpu}),), **spec)
        return self.do(CreatePod(name, spec, labels or {}, node=on, foreign=foreign))

    def lag(self, watch):
        self._lagging.add(watch)
        return self

    def relist(self, watch):
        self._lagging.discard(watch)
        self.record(Relisted(watch, self._delivered[watch], self._stored[watch]))
        self._delivered[watch] = self._stored[watch]
        return self

    def barrier(self):
        flowing = {w: version for w, version in self._delivered.items() if w not in self._lagging}
        return self.record(Barrier(flowing))

    def hold(self, call, held=True):
        self._calls[call] = next(self._numbers)
        return self.record(Arrived(self._calls[call], call, held))

    def answer(self, call, status=200, applied=None, outcome="pass", message="", **changes):
        """`changes` are what an accepted status write does to its pod, beyond what it says."""
        applied = status < 300 if applied is None else applied
        if applied:
            self._apply(call, changes)
        version = self._stored["pods"] if applied else None
        return self.record(Answered(self._calls[call], status, applied, outcome, message, version))

    def call(self, call, *answer, **more):
        return self.hold(call, held=False).answer(call, *answer, **more)

    def bind(self, pod, node="n1", *answer, **more):
        return self.call(Bind(pod, node), *answer, **more)

    def remove(self, *pods):
        for pod in pods:
            self.call(Removal(pod))
        return self

    def expire(self):
        return self.barrier().record(Waited(5.0, expired=True))

    @property
    def failure(self):
        failure = judge(self.history).failure
        return failure and failure.key

    def holds(self, invariant):
        """The invariant was exercised, and nothing was violated."""
        result = judge(self.history)
        assert result.failure is None, result.failure.key
        return invariant in result.exercised

    def _apply(self, call, changes):
        if isinstance(call, Bind):
            self._become(PlacePod(call.pod, call.node).applied(self.world))
        elif isinstance(call, Removal):
            self._become(DeletePod(call.pod, graceful=True).applied(self.world))
        elif isinstance(call, StatusWrite):
            pod = self.world.pod(call.pod)
            if call.nominates is not None:
                changes["nominated"] = call.nominates or None
            if call.marks_victim:
                changes["conditions"] = {"DisruptionTarget": "True"}
            self._become(self.world.with_pods([replace(pod, **changes)]))

    def _become(self, world):
        for watch, field in WATCHES.items():
            old = {each.name: each for each in getattr(self.world, watch)}
            new = {each.name: each for each in getattr(world, watch)}
            for name in new.keys() - old.keys():
                new[name] = replace(new[name], uid=f"uid-{next(self._numbers)}")
            for name in sorted(old.keys() | new.keys()):
                if old.get(name) != new.get(name):
                    self._store(watch, {field: new.get(name) or old[name]}, name not in new)
            world = world.having(kind_named(watch).type, new.values())
        self.world = world

    def _store(self, watch, stored, deleted):
        version = self._stored[watch] = next(self._numbers)
        self.record(Stored(watch, version, deleted=deleted, **stored))
        if watch not in self._lagging:
            self._delivered[watch] = version
            self.record(Delivered(watch, version))
