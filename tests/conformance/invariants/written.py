"""Writes a history by hand: steps, the subject's calls, and what each watch has delivered."""

from dataclasses import replace
from itertools import count

from conformance.history import History
from conformance.history.calls import Bind, OtherWrite, Removal, StatusWrite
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
from conformance.history.entry import MAIN_PROCESS
from conformance.invariants.catalogue import judge
from reference_impl.objects import Container, PodSpec
from reference_impl.objects.kinds import KINDS, kind_of
from strategies.features import Feature
from strategies.steps import INITIAL, AddNode, Change, CreatePod, DeletePod, PlacePod

WATCHES = [kind.name for kind in KINDS]
# Most histories leave out a victim's mark, so a test of that has to add the feature.
_ASKED_FOR = (Feature.MARKS_VICTIMS,)


class Script:
    """A history in the writing, with every feature but those named.

    Entries are a second apart, so that no two count as simultaneous, unless `pace` is cut.
    """

    def __init__(self, *without):
        self.history = History(features=frozenset(Feature) - {*without, *_ASKED_FOR})
        self.world = INITIAL
        self.pace = 1.0
        self._now = 0.0
        self._numbers = count(1)
        self._stored = dict.fromkeys(WATCHES, 0)
        self._delivered = dict.fromkeys(WATCHES, 0)
        self._lagging = set()
        self._calls = {}
        self._unseen = None

    def record(self, entry):
        self._now += self.pace
        self.history.entries.append(replace(entry, at=self._now))
        return self

    def do(self, *steps):
        """Take each step, and let the subject digest it."""
        for step in steps:
            self.hurried(step).barrier()
        return self

    def unseen(self, step):
        """Take a step that the harness's own watch shows only at the next step or barrier."""
        self.record(Stepped(step))
        self._unseen = []
        self.become(step.applied(self.world))
        return self

    def hurried(self, step):
        self._catch_up()
        self.record(Stepped(step))
        if isinstance(step, Change):
            self.become(step.applied(self.world))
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
        self._catch_up()
        flowing = {w: version for w, version in self._delivered.items() if w not in self._lagging}
        return self.record(Barrier(flowing))

    def hold(self, call, held=True, process=MAIN_PROCESS):
        self._calls[call] = next(self._numbers)
        return self.record(Arrived(self._calls[call], call, held, process))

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

    def revise(self, value, **changes):
        """The subject writes to an object of a further kind, and the apiserver accepts that."""
        kind = kind_of(value)
        call = OtherWrite("PUT", kind.path(name=value.name), kind.name, value.name)
        return self.hold(call, held=False).accept(call, replace(value, **changes))

    def accept(self, call, value):
        self.become(self.world.with_object(value))
        return self.record(Answered(self._calls[call], 200, True, version=self._stored[call.watch]))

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

    @property
    def violation(self):
        return judge(self.history).failure.violation

    def unknown(self, invariant):
        """Why the invariant could not be decided, each time. Nothing was violated."""
        result = judge(self.history)
        assert result.failure is None, result.failure.key
        return [reason for id, reason in result.unknown if id == invariant]

    def holds(self, invariant):
        """The invariant was exercised, and nothing was violated."""
        result = judge(self.history)
        assert result.failure is None, result.failure.key
        return invariant in result.exercised

    def _apply(self, call, changes):
        if isinstance(call, Bind):
            self.become(PlacePod(call.pod, call.node).applied(self.world))
        elif isinstance(call, Removal):
            self.become(DeletePod(call.pod, graceful=True).applied(self.world))
        elif isinstance(call, StatusWrite):
            pod = self.world.pod(call.pod)
            if call.nominates is not None:
                changes["nominated"] = call.nominates or None
            if call.marks_victim:
                changes["conditions"] = {"DisruptionTarget": "True"}
            self.become(self.world.with_pods([replace(pod, **changes)]))

    def become(self, world):
        """Store whatever differs in this world."""
        for kind in KINDS:
            old = {each.name: each for each in self.world.each(kind.type)}
            new = {each.name: each for each in world.each(kind.type)}
            for name in new.keys() - old.keys() if hasattr(kind.type, "uid") else ():
                new[name] = replace(new[name], uid=f"uid-{next(self._numbers)}")
            for name in sorted(old.keys() | new.keys()):
                if old.get(name) != new.get(name):
                    stored = Stored.of(
                        new.get(name) or old[name], next(self._numbers), name not in new
                    )
                    self._store(stored)
            world = world.having(kind.type, new.values())
        self.world = world
        return self

    def _store(self, stored):
        watch = stored.watch
        self._stored[watch] = stored.version
        if self._unseen is not None:
            self._unseen.append(stored)
            return
        self.record(stored)
        if watch not in self._lagging:
            self._delivered[watch] = stored.version
            self.record(Delivered(watch, stored.version))

    def _catch_up(self):
        unseen, self._unseen = self._unseen or [], None
        for stored in unseen:
            self._store(stored)
