"""The record of one example. Everything is recorded first, and judged afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeVar

from pydantic import ConfigDict, Field

from conformance.history.entries import AnyEntry, Entry, Stepped
from strategies.features import Features
from strategies.steps.base import file_key
from strategies.steps.trace import AnyStep

E = TypeVar("E", bound=Entry)
Ceiling = Literal["allocatable", "shares"]


@dataclass(eq=False)
class History:
    """All that happened in one example, in order.

    `features` are those to judge, and `slack` is how long a decision may take to arrive.
    `ceiling` is the subject's limit on the whole cluster, if it has one.
    """

    __pydantic_config__ = ConfigDict(alias_generator=file_key)

    entries: list[Annotated[AnyEntry, Field(discriminator="kind")]] = field(default_factory=list)
    machine: str = "scheduler"
    features: Features = frozenset()
    slack: float = 0.25
    ceiling: Ceiling | None = None

    def each(self, kind: type[E]) -> Iterator[tuple[int, E]]:
        """The entries of one kind, with their positions."""
        for position, entry in enumerate(self.entries):
            if isinstance(entry, kind):
                yield position, entry

    def steps(self, until: int | None = None) -> list[AnyStep]:
        return [entry.step for entry in self.entries[:until] if isinstance(entry, Stepped)]
