"""The geometry of the pictures: a finding's timeline and its nodes, and a search's progress."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from reports.model import Mark, NodeUsage, Stats

# Marks come milliseconds apart and then not for seconds, so rows are in order but not to scale.
PAUSE = 0.5


@dataclass(frozen=True)
class TimelineRow:
    """A mark, and the silence before it if that was long enough to point out."""

    mark: Mark
    pause: float | None


@dataclass(frozen=True)
class Span:
    """A mark that lasted while others began: its first and last row, and a track of its own."""

    mark: Mark
    first: int
    last: int
    track: int


@dataclass(frozen=True)
class Bar:
    """One resource of a node, in percentages of allocatable, or of the total if that is more."""

    usage: NodeUsage
    shares: dict[str, float]
    limit: float
    over: bool
    caption: str


@dataclass(frozen=True)
class Curve:
    """The situations reached so far, over time, as the points of a line in a square of 100.

    Of the `total`, so many were `late`: first reached in the second half of the search.
    """

    points: str
    total: int
    late: int


def curve(stats: Stats) -> Curve | None:
    times = sorted(stats.first_reached.values())
    if not times or (end := max(stats.seconds, times[-1])) <= 0:
        return None
    heights = {round(100 * at / end): 100 * count / len(times) for count, at in enumerate(times, 1)}
    points = [(0, 0.0), *heights.items(), (100, 100.0)]
    line = " ".join(f"{x},{100 - y:.1f}" for x, y in points)
    return Curve(line, len(times), sum(at > end / 2 for at in times))


def rows(marks: Sequence[Mark]) -> list[TimelineRow]:
    ordered = sorted(marks, key=lambda mark: mark.at)
    gaps = [mark.at - ordered[max(index - 1, 0)].at for index, mark in enumerate(ordered)]
    return [
        TimelineRow(mark, gap if gap >= PAUSE else None)
        for mark, gap in zip(ordered, gaps, strict=True)
    ]


def spans(timeline: Sequence[TimelineRow]) -> list[Span]:
    times = [row.mark.at for row in timeline]
    found: list[Span] = []
    for first, row in enumerate(timeline):
        last = first if row.mark.until is None else bisect_right(times, row.mark.until) - 1
        if last > first:
            busy = {s.track for s in found if s.mark.lane == row.mark.lane and s.last >= first}
            found.append(Span(row.mark, first, last, min(set(range(len(busy) + 1)) - busy)))
    return found


def bar(usage: NodeUsage) -> Bar:
    used = sum(usage.pods.values())
    whole = max(used, usage.allocatable, 1)
    return Bar(
        usage=usage,
        shares={pod: 100 * part / whole for pod, part in usage.pods.items() if part},
        limit=100 * usage.allocatable / whole,
        over=used > usage.allocatable,
        caption=f"{amount(usage.resource, used)} of {amount(usage.resource, usage.allocatable)}",
    )


def amount(resource: str, value: int) -> str:
    """An exact Kubernetes quantity: rounding could hide an overcommit of one byte."""
    if resource == "cpu":
        return f"{value}m" if value % 1000 else str(value // 1000)
    if value and resource.startswith(("memory", "ephemeral-storage", "hugepages-")):
        for suffix, unit in (("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10)):
            if value % unit == 0:
                return f"{value // unit}{suffix}"
    return str(value)
