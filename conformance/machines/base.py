"""What every machine is made of: a driver that runs steps, and Hypothesis rules that make them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

from hypothesis.stateful import RuleBasedStateMachine

from conformance.drivers.driver import Driver, Setting
from conformance.history import History
from reports.model import Level
from strategies.dice import Dice
from strategies.features import Features
from strategies.steps import Step
from strategies.steps.trace import AnyStep


@dataclass
class Coverage:
    """What happened in one example: its actions, and each (table, row, column) that it reached.

    `reachable` are the cells that the search should fill, and that are shown even while empty.
    """

    actions: set[str] = field(default_factory=set)
    situations: list[tuple[str, str, str]] = field(default_factory=list)
    reachable: Sequence[tuple[str, str, str]] = ()


class Example(Protocol):
    """The search's side of one example. Past the time budget it takes no steps."""

    driver: Any
    features: Features
    seen: Counter[Hashable]

    def dice(self, seed: int) -> Dice: ...

    @property
    def live(self) -> bool: ...

    def take(self, step: AnyStep) -> None: ...

    def close(self) -> None: ...


class EpisodeMachine(RuleBasedStateMachine):
    """Rules draw the outline of an episode, and `play` it. Findings are recorded, never raised."""

    def __init__(self, example: Example) -> None:
        super().__init__()
        self.example = example

    def play(self, episode: Iterable[Step]) -> None:
        """Run each step before the next is made. `episode` should therefore be lazy."""
        steps = iter(episode)
        while self.example.live and (step := next(steps, None)):
            self.example.take(cast(AnyStep, step))

    def teardown(self) -> None:
        self.example.close()


@dataclass(frozen=True)
class Machine:
    """`rules` is run for `episodes` rules an example, not counting `@initialize`.

    `driver` starts the subject, and raises SubjectError unless it does one plain job. `weight` is
    the machine's share of a run's time, and `needs` are the features without which it can judge
    nothing.
    """

    name: str
    level: Level
    driver: Callable[[Setting], Driver]
    rules: Callable[[Example], EpisodeMachine]
    episodes: int
    survey: Callable[[History], Coverage] = lambda history: Coverage()
    weight: float = 1.0
    needs: Features = frozenset()
