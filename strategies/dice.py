"""The source of an example's small choices."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from random import Random
from typing import TypeVar

T = TypeVar("T")


class Dice(Random):
    """Hypothesis draws the seed. What depends on the subject's doings is then chosen from here."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def some(self, options: Iterable[T], most: int) -> tuple[T, ...]:
        """At least one of the options, and usually just one."""
        pool = list(options)
        count = 1 if self.chance(0.65) else self.randint(1, min(most, len(pool)))
        return tuple(self.sample(pool, count))

    def rarest(self, options: Iterable[tuple[Hashable, T]], seen: Counter[Hashable]) -> T | None:
        """An option, much more likely one whose situation has seldom been seen. That is counted."""
        groups: dict[Hashable, list[T]] = {}
        for situation, option in options:
            groups.setdefault(situation, []).append(option)
        if not groups:
            return None
        situation = self.weighted({each: 1 / (1 + seen[each]) ** 2 for each in groups})
        seen[situation] += 1
        return self.choice(groups[situation])
