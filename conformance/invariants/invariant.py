"""What an invariant is: a guarantee, and a pure function that checks it on a history."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import cleandoc
from typing import Literal

from conformance.history import History
from reference_impl.objects import Uid
from strategies.features import Feature, Features

Area = Literal["scheduling", "cache", "preemption", "eviction"]


@dataclass(frozen=True)
class Held:
    """The invariant's situation arose at this position of the history, and all was well."""

    position: int


@dataclass(frozen=True)
class Violation:
    """A broken guarantee, at a position of the history.

    `cause` is a short stable label, from general to particular with `/` between the parts.
    `timed` says that the verdict rests on a deadline or on how late a view may be, so that it
    counts only if a more patient replay on a fresh process gives it again.
    """

    position: int
    cause: str
    expected: str
    observed: str
    timed: bool = False
    pod: Uid | None = None


@dataclass(frozen=True)
class Unknown:
    """The check could not decide. `reason` is a short phrase that names no object."""

    position: int
    reason: str


Result = Held | Violation | Unknown
Check = Callable[[History], Iterator[Result]]


@dataclass(frozen=True)
class Invariant:
    """A guarantee, and its check.

    `machines` are those whose histories it judges, and `causes` documents the labels that it gives.
    Breaking a `non_fatal` one moves no pod and blocks none, so what follows can still be judged.
    """

    id: str
    area: Area
    guarantee: str
    promised_by: str
    causes: str
    machines: tuple[str, ...]
    needs: Features
    check: Check
    non_fatal: bool = False

    def applies(self, machine: str, features: Features) -> bool:
        return machine in self.machines and self.needs <= features


def invariant(
    id: str,
    *,
    area: Area,
    promised_by: str,
    causes: str,
    machines: tuple[str, ...] = ("scheduler",),
    needs: tuple[Feature, ...] = (),
    non_fatal: bool = False,
) -> Callable[[Check], Invariant]:
    """Turn a check into an invariant. Its docstring's first paragraph is the guarantee."""

    def define(check: Check) -> Invariant:
        guarantee = " ".join(cleandoc(check.__doc__ or "").split("\n\n")[0].split())
        return Invariant(
            id, area, guarantee, promised_by, causes, machines, frozenset(needs), check, non_fatal
        )

    return define
