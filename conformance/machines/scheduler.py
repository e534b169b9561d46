"""The black-box machine: an unmodified scheduler decides, and the rules interleave all else.

No draw depends on the subject, so a rule names its pod by role and index. Hypothesis chooses evenly
among a random subset of the rules, so each sets up what it needs, and none has a precondition.
"""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from conformance.drivers.scheduler import SchedulerDriver
from conformance.machines import coverage
from conformance.machines.base import Machine, Rules, vocabularies, within
from strategies import outlines, pod_updates
from strategies.features import Feature, Features
from strategies.outlines import indexes, interleavings
from strategies.scenarios import areas, binding, field_mutation, preemption, setup, wakeup
from strategies.scenarios.binding import AssumeOutline, Role
from strategies.scenarios.interleavings import Interleavings, interleave
from strategies.scenarios.preemption import WriteFault
from strategies.steps import AddNode, Outcome, UpdatePod
from strategies.vocabulary import Vocabulary

assumptions = within(outlines.assumptions)
while_blocked = interleavings({0: 5, 1: 3, 2: 1})
while_preempting = interleavings(
    {0: 3, 1: 4, 2: 3}, {"last-room": 12, "reuse-name": 6, "setback": 10}
)


class SchedulerMachine(Rules):
    """The five operations of a scheduler, and then the aimed scenarios."""

    def areas(self, features: Features) -> st.SearchStrategy[Features]:
        example = self.example
        own = bool(example.vocabulary.resources or example.vocabulary.rule)

        def chosen(seed: int) -> Features:
            # Hypothesis favours the simplest of any options, which would be one area each time.
            if seed not in example.areas:
                rng = example.rng(seed)
                example.areas[seed] = outlines.with_areas(features, own, rng, example.seen)
            return example.areas[seed]

        return outlines.seeds.map(chosen)

    @initialize(seed=outlines.seeds, vocabulary=vocabularies, nodes=within(outlines.first_nodes))
    def add_nodes(self, seed: int, vocabulary: Vocabulary, nodes: list[AddNode]) -> None:
        self.aim(seed, vocabulary)
        self.play(setup.first_nodes(nodes))
        self.play(areas.opening(self.factory))

    @rule(pod=assumptions)
    def assume(self, pod: AssumeOutline) -> None:
        self.play(binding.assume(self.factory, pod))

    @rule(
        index=indexes,
        or_else=assumptions,
        outcome=outlines.bind_failures,
        then=interleavings({0: 2, 1: 1}, {"update": 10}),
    )
    def bind_fail(
        self, index: int, or_else: AssumeOutline, outcome: Outcome, then: Interleavings
    ) -> None:
        self.play(binding.bind_fail(self.factory, index, or_else, outcome, then))

    @rule(index=indexes, or_else=assumptions, deleted=outlines.weighted({False: 3, True: 2}))
    def forget(self, index: int, or_else: AssumeOutline, deleted: bool) -> None:
        self.play(binding.forget(self.factory, index, or_else, deleted))

    @rule(
        role=outlines.roles,
        index=indexes,
        or_else=assumptions,
        change=within(pod_updates),
        then=interleavings({0: 1, 1: 2}, {"last-room": 20, "twin": 20}),
    )
    def update(
        self, role: Role, index: int, or_else: AssumeOutline, change: UpdatePod, then: Interleavings
    ) -> None:
        self.play(binding.update(self.factory, role, index, or_else, change, then))

    @rule(fault=outlines.preemption_faults, between=while_preempting)
    def evict(self, fault: WriteFault | None, between: Interleavings) -> None:
        self._preempt(fault, between, close=False)

    @rule(fault=outlines.preemption_faults, between=while_preempting)
    def choose_victims(self, fault: WriteFault | None, between: Interleavings) -> None:
        self._preempt(fault, between, close=True)

    @rule(between=while_blocked)
    def wake_up(self, between: Interleavings) -> None:
        self._scenario(wakeup.wake_up(self.factory, between, own=True))

    @rule(first=while_blocked, second=while_blocked)
    def wake_up_twice(self, first: Interleavings, second: Interleavings) -> None:
        for between in (first, second):
            self._scenario(wakeup.wake_up(self.factory, between))

    @rule(count=outlines.weighted({3: 3, 4: 2, 2: 1}))
    def mutate_fields(self, count: int) -> None:
        self._scenario(field_mutation.mutate_fields(self.factory, count))

    @rule(kinds=interleavings({1: 3, 2: 2}, {"lag": 12, "restart": 8}))
    def disturb(self, kinds: Interleavings) -> None:
        self.play(interleave(self.factory, kinds))

    def _preempt(self, fault: WriteFault | None, between: Interleavings, close: bool) -> None:
        if Feature.PREEMPTION in self.factory.features:
            self._scenario(preemption.preempt(self.factory, fault, between, close))
        else:
            self._scenario(wakeup.wake_up(self.factory, between, own=close))

    def _scenario(self, steps: setup.Steps) -> None:
        """An example that has areas mostly stays with them."""
        factory = self.factory
        self.play(setup.pass_binds(factory))
        own = areas.scenario(factory)
        self.play(own if own and factory.rng.chance(0.7) else steps)


SCHEDULER = Machine(
    "scheduler", "black-box", SchedulerDriver, SchedulerMachine, 5, coverage.scheduler, weight=3
)
