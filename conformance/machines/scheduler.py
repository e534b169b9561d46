"""The black-box machine: an unmodified scheduler decides, and the rules interleave all else."""

from hypothesis.stateful import initialize, rule
from hypothesis.strategies import runner

from conformance.drivers.scheduler import SchedulerDriver
from conformance.machines.base import EpisodeMachine, Machine
from conformance.machines.coverage import survey
from strategies import draws, episodes
from strategies.director import Director
from strategies.features import Features

_features = runner().map(lambda machine: machine.example.features)


class SchedulerMachine(EpisodeMachine):
    """It has one rule that draws weighted episodes: among many, Hypothesis would choose evenly."""

    @initialize(
        seed=draws.seeds, features=_features.flatmap(draws.feature_subsets), nodes=draws.node_counts
    )
    def first_world(self, seed: int, features: Features, nodes: int) -> None:
        example = self.example
        self.director = Director(example.dice(seed), features, example.driver, example.seen)
        self.play(episodes.opening(self.director, nodes))

    @rule(episode=draws.scheduler_episodes)
    def interleave(self, episode: draws.Episode) -> None:
        """Assume and then bind, fail or forget; block and unblock; preempt and evict; disturb."""
        self.play(episode(self.director))


SCHEDULER = Machine(
    "scheduler", "black-box", SchedulerDriver, SchedulerMachine, episodes=3, survey=survey, weight=3
)
