"""The black-box machine: an unmodified scheduler decides, and the rules interleave all else."""

from hypothesis.stateful import initialize, rule
from hypothesis.strategies import runner

from conformance.machines.base import EpisodeMachine, Machine
from conformance.machines.scheduler_driver import SchedulerDriver
from conformance.machines.survey import survey
from strategies import draws, episodes
from strategies.director import Director
from strategies.episodes import Interludes
from strategies.features import Feature, Features
from strategies.steps import Fate, Write

_subsets = runner().flatmap(lambda machine: draws.feature_subsets(machine.example.features))


class SchedulerMachine(EpisodeMachine):
    @initialize(seed=draws.seeds, features=_subsets, nodes=draws.node_counts)
    def first_world(self, seed: int, features: Features, nodes: int) -> None:
        example = self.example
        self.director = Director(example.dice(seed), features, example.driver, example.seen)
        self.play(episodes.opening(self.director, nodes))

    @rule(
        between=draws.interludes({0: 1, 1: 5, 2: 3, 3: 1}, update=22, delete=5),
        fate=draws.bind_fates,
        then=draws.interludes({0: 2, 1: 1}, update=10),
    )
    def assume_then_bind_or_fail(
        self, between: Interludes, fate: Fate | None, then: Interludes
    ) -> None:
        self.play(episodes.assume(self.director, between, fate, then))

    @rule(between=draws.interludes({0: 7, 1: 2, 2: 1}))
    def block_then_unblock(self, between: Interludes) -> None:
        self.play(episodes.block_and_unblock(self.director, between))

    @rule(
        fault=draws.preemption_faults,
        between=draws.interludes({0: 3, 1: 5, 2: 2}, squeeze=14, recycle=6),
    )
    def preempt_and_evict(
        self, fault: tuple[Write, Fate, bool] | None, between: Interludes
    ) -> None:
        if Feature.PREEMPTION in self.director.features:
            self.play(episodes.preempt(self.director, fault, between))
        else:
            self.play(episodes.block_and_unblock(self.director, between))

    @rule(events=draws.interludes({1: 1, 2: 2}, lag=6, restart=4), then_block=draws.chances)
    def update_and_disturb(self, events: Interludes, then_block: bool) -> None:
        self.play(episodes.interludes(self.director, events))
        if then_block:
            self.play(episodes.block_and_unblock(self.director, ()))


SCHEDULER = Machine(
    "scheduler", "black-box", SchedulerDriver, SchedulerMachine, episodes=3, survey=survey, weight=3
)
