"""What an invariant is: a guarantee, and a pure function that checks it on a history."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from inspect import cleandoc
from typing import Literal

from conformance.history import History
from conformance.history.calls import Call
from conformance.history.timeline import timeline
from conformance.history.undecoded import UNDECODED, undecoded
from conformance.history.views import UndecidedError
from reference_impl.objects import Uid
from strategies.features import Feature, Features

Area = Literal[
    "scheduling",
    "cache",
    "preemption",
    "eviction",
    "gangs",
    "queues",
    "devices",
    "volumes",
    "failover",
]


@dataclass(frozen=True)
class Held:
    """The invariant's situation arose at this position of the history, and all was well."""

    position: int


@dataclass(frozen=True)
class Violation:
    """A broken guarantee, at a position of the history.

    `cause` is a short stable label, from general to particular with `/` between the parts.
    `timed` says that it rests on a deadline or on how late a view may be, and has to be confirmed.
    Otherwise it is proven: the order of events alone shows it. `pod` is the pod concerned.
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


def decided(position: int, check: Callable[[], Result | None]) -> Iterator[Result]:
    """The result of one check, if it has any. It is Unknown if the check cannot be finished."""
    try:
        result = check()
    except UndecidedError as error:
        result = Unknown(position, str(error))
    if result:
        yield result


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
    reads: tuple[type[Call], ...] = (),
) -> Callable[[Check], Invariant]:
    """Turn a check into an invariant. Its docstring's first paragraph is the guarantee.

    `reads` are the kinds of call of which the check has to see every one.
    """

    def define(check: Check) -> Invariant:
        guarantee = " ".join(cleandoc(check.__doc__ or "").split("\n\n")[0].split())
        guarded = partial(_unless_undecoded, check, reads)
        return Invariant(
            id, area, guarantee, promised_by, causes, machines, frozenset(needs), guarded, non_fatal
        )

    return define


def _unless_undecoded(
    check: Check, reads: tuple[type[Call], ...], history: History
) -> Iterator[Result]:
    """An undecoded call is Unknown, and so is each violation that it might have excused."""
    unread = undecoded(timeline(history), *reads)
    yield from (Unknown(each.position, UNDECODED) for each in unread)
    for result in check(history):
        if isinstance(result, Violation) and any(
            each.at <= history.entries[result.position].at + history.slack for each in unread
        ):
            yield Unknown(result.position, UNDECODED)
        else:
            yield result
