"""What every machine is made of: a driver that runs steps, and Hypothesis rules that make them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine

from conformance.drivers.driver import Driver, Setting
from conformance.history import History
from reports.model import Level
from strategies import outlines
from strategies.features import Feature, Features, within_areas
from strategies.rng import Rng, Seen
from strategies.step_factory import StepFactory
from strategies.steps import Step
from strategies.vocabulary import OwnResource, Quotas, Vocabulary

T = TypeVar("T")


@dataclass
class Coverage:
    """What happened in one example: its actions, and each (table, row, column) that it reached.

    `reachable` are the cells that the search should fill, and that are shown even while empty.
    `features` are the declared features that it really used.
    """

    actions: set[str] = field(default_factory=set)
    situations: list[tuple[str, str, str]] = field(default_factory=list)
    reachable: Sequence[tuple[str, str, str]] = ()
    features: set[Feature] = field(default_factory=set)


class Example(Protocol):
    """The search's side of one example. Past the time budget it takes no steps.

    `areas` has the features that each drawn seed has stood for, since Hypothesis expects the same
    draw to lead the same way.
    """

    areas: dict[int, Features]
    driver: Any
    vocabulary: Vocabulary
    seen: Seen

    def rng(self, seed: int) -> Rng: ...

    def play(self, steps: Iterable[Step]) -> None:
        """Run each step before the next is made."""

    def close(self) -> None: ...


class Rules(RuleBasedStateMachine):
    """The rules of one machine, which play steps in an example. They judge nothing."""

    factory: StepFactory

    def __init__(self, example: Example) -> None:
        super().__init__()
        self.example = example
        self.play = example.play

    def aim(self, seed: int, vocabulary: Vocabulary) -> None:
        """Prepare for scenarios, whose steps depend on what the subject has done."""
        example = self.example
        self.factory = StepFactory(example.rng(seed), vocabulary, example.driver, example.seen)

    def areas(self, features: Features) -> st.SearchStrategy[Features]:
        """The features that are left once an example's areas are chosen."""
        return st.just(within_areas(features))

    def teardown(self) -> None:
        self.example.close()


def _narrowed(rules: Rules) -> st.SearchStrategy[Vocabulary]:
    whole = rules.example.vocabulary
    subsets = rules.areas(whole.features).flatmap(outlines.feature_subsets)
    return subsets.map(lambda some: replace(whole, features=some))


# The same throughout an example, with some of the target's features left out.
vocabularies = st.shared(st.runner().flatmap(_narrowed), key="vocabulary")


def within(strategy: Callable[[Vocabulary], st.SearchStrategy[T]]) -> st.SearchStrategy[T]:
    """A strategy, held to the example's vocabulary."""
    return vocabularies.flatmap(strategy)


@dataclass(frozen=True)
class Machine:
    """One way to test a subject: rules that make steps, and a driver that takes them.

    An example runs `length` rules, counting each `@initialize`. `driver` starts the subject, and
    raises SubjectError unless it does one plain job. `weight` is the machine's share of a run's
    time, `needs` are the features without which it can judge nothing, and `resources` and
    `quotas` are the target's own.
    """

    name: str
    level: Level
    driver: Callable[[Setting], Driver]
    rules: Callable[[Example], Rules]
    length: int
    coverage: Callable[[History], Coverage]
    weight: float = 1.0
    needs: Features = frozenset()
    resources: tuple[OwnResource, ...] = ()
    quotas: Quotas = field(default_factory=Quotas)

    def vocabulary(self, features: Features) -> Vocabulary:
        return Vocabulary(features, self.resources, quotas=self.quotas)
