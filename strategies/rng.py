"""The source of an example's small choices."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from random import Random
from typing import TypeAlias, TypeVar

T = TypeVar("T")
# The count of a situation that the search is to steer clear of.
AVOIDED = 10**6
# Under this, each option's turns are counted.
DUE = "due"
# How often each situation has come up in the search.
Seen: TypeAlias = Counter[Hashable]


class Rng(ABC):
    """Random choices, made of two primitives. The simplest choice is always 0, False or first."""

    @abstractmethod
    def below(self, limit: int) -> int: ...

    @abstractmethod
    def weighted(self, weights: Mapping[T, float]) -> T: ...

    def chance(self, probability: float) -> bool:
        return self.below(100) >= 100 - round(100 * probability)

    def randint(self, least: int, most: int) -> int:
        return least + self.below(most - least + 1)

    def choice(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def sample(self, options: Iterable[T], count: int) -> list[T]:
        pool = list(options)
        return [pool.pop(self.below(len(pool))) for _ in range(count)]

    def shuffled(self, options: Iterable[T]) -> list[T]:
        pool = list(options)
        return self.sample(pool, len(pool))

    def some(self, options: Iterable[T], most: int) -> tuple[T, ...]:
        """At least one of the options, and usually just one."""
        pool = list(options)
        count = self.randint(1, min(most, len(pool))) if self.chance(0.35) else 1
        return tuple(self.sample(pool, count))

    def rarest(self, options: Iterable[tuple[Hashable, T]], seen: Seen) -> T | None:
        """An option, much more likely one whose situation has seldom been seen. That is counted."""
        groups: dict[Hashable, list[T]] = {}
        for situation, option in options:
            groups.setdefault(situation, []).append(option)
        if not groups:
            return None
        situation = self.weighted({each: 1 / (1 + seen[each]) ** 2 for each in groups})
        if seen[situation] >= AVOIDED and self.chance(0.9):
            return None
        seen[situation] += 1
        return self.choice(groups[situation])

    def due(self, weights: Mapping[T, float], seen: Seen) -> T:
        """As `weighted`, but so that even a few choices keep to the weights. It is counted."""
        turns = {each: seen[DUE, each] + self.below(1000) / 1000 for each in weights}
        chosen = min(weights, key=lambda each: turns[each] / weights[each])
        seen[DUE, chosen] += 1
        return chosen


class SeededRng(Rng):
    """For choices that depend on what the subject did, and so cannot be Hypothesis's own."""

    def __init__(self, seed: int | str) -> None:
        self._random = Random(seed)

    def below(self, limit: int) -> int:
        return self._random.randrange(limit)

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self._random.choices(list(weights), list(weights.values()))[0]
