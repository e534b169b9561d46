"""From outside, removals come without their reason: these are the ways to interpret them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, product

from conformance.history import History
from conformance.history.calls import Removal
from conformance.history.entries import Stepped, Waited
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.history.views import preempts, window
from conformance.invariants.causes import DELETED_WHILE_ASSUMED, peculiar
from conformance.invariants.models.assumptions import deleted_while_assumed
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Node, Pod, Uid, World
from strategies.steps import OWN, Release, Relist, ResumeWatch


@dataclass(frozen=True)
class Interpretation:
    """One way to understand removals: made for `preemptor`, on `node`, in the view `world`."""

    preemptor: Pod
    victims: tuple[Pod, ...]
    node: Node
    world: World

    def fits_without(self, pods: tuple[Pod, ...] | list[Pod]) -> bool:
        return FIT.fits_with_nominees(self.preemptor, self.node, self.world.without(pods))

    @property
    def justified(self) -> bool:
        lower = all(victim.priority < self.preemptor.priority for victim in self.victims)
        return lower and self.preemptor.spec.may_preempt and not self.fits_without([])


def pending_at(history: History, removal: Exchange[Removal], above: bool = False) -> list[Uid]:
    """The pods that a removal may have been for; with `above`, only those that outrank its pod."""
    line, span = timeline(history), window(history, removal, None)
    namesakes = [pod.priority for _, pod in line.births.values() if pod.name == removal.call.pod]
    return [
        uid
        for uid, (_, pod) in line.births.items()
        if pod.scheduler == OWN
        and (not above or pod.priority > min(namesakes, default=pod.priority))
        and span
        and any(form.waiting for form in span.versions(uid))
    ]


def interpretations_of(
    history: History,
    removals: list[Exchange[Removal]],
    preemptors: Iterable[Uid] | None = None,
    with_deleted: bool = False,
) -> Iterator[Interpretation]:
    line, first = timeline(history), removals[0]
    for uid in pending_at(history, first) if preemptors is None else preemptors:
        span = window(history, first, uid)
        if span is None:
            continue
        opened = next(at for at, entry in enumerate(line.entries) if entry.at >= span.opened)
        deleted = deleted_while_assumed(line, first.position, since=opened) if with_deleted else []
        forms = [pod for pod in span.versions(uid) if pod.waiting]
        for view in span.views(uid) if forms else ():
            world = view.with_pods(deleted).without(forms)
            # A deleted pod may share its name with a living pod.
            namesakes = (
                [pod for pod in world.pods if pod.charged and _means(call, pod)]
                for call in {each.call.pod: each.call for each in removals}.values()
            )
            for victims in product(*namesakes):
                if node := world.node(victims[0].node):
                    yield from (Interpretation(pod, victims, node, world) for pod in forms)


def _means(call: Removal, pod: Pod) -> bool:
    return pod.name == call.pod and call.uid in (None, pod.uid)


@dataclass(frozen=True)
class Attempt:
    """Removals that were certainly made in one go, for one pod."""

    history: History
    removals: list[Exchange[Removal]]
    preemptor: Uid

    @property
    def position(self) -> int:
        return self.removals[-1].position

    def interpretations(self, with_deleted: bool = False) -> Iterator[Interpretation]:
        found = interpretations_of(self.history, self.removals, [self.preemptor], with_deleted)
        return (each for each in found if each.justified)

    def cause(self, otherwise: str, right: Callable[[Interpretation], bool]) -> str:
        line = timeline(self.history)
        special = peculiar(line, self.position, [line.births[self.preemptor][1]])
        return special or (
            DELETED_WHILE_ASSUMED
            if any(map(right, self.interpretations(with_deleted=True)))
            else otherwise
        )


def attempts(history: History) -> Iterator[tuple[Attempt, Interpretation]]:
    """Each attempt, with its interpretation in the latest view."""
    line = timeline(history)
    edges = [
        (position, entry)
        for position, entry in enumerate(line.entries)
        if isinstance(entry, Waited)
        or (isinstance(entry, Stepped) and not isinstance(entry.step, Release))
    ]

    def period(exchange: Exchange[Removal]) -> int:
        return sum(position < exchange.position for position, _ in edges)

    for index, grouped in groupby(line.exchanges(Removal), key=period):
        removals = list(grouped)
        start, opener = edges[index - 1] if index else (0, None)
        # A burst of late events can set off several attempts for one pod.
        burst = isinstance(opener, Stepped) and isinstance(opener.step, ResumeWatch | Relist)
        if burst or _any_failed(line, start, removals[-1].position):
            continue
        preemptors = {
            uid
            for removal in removals
            for uid in pending_at(history, removal, above=True)
            if line.births[uid][1].spec.may_preempt
        }
        if len(preemptors) == 1:
            attempt = Attempt(history, removals, *preemptors)
            latest = next(attempt.interpretations(), None)
            if latest and all(victim.node == latest.node.name for victim in latest.victims):
                yield attempt, latest


def _any_failed(line: Timeline, start: int, end: int) -> bool:
    return any(
        each.failed and preempts(each.call) and each.answered > start and each.position <= end
        for each in line.every_exchange()
    )
