"""From outside, removals come without their reason: these are the ways to interpret them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product

from conformance.history import History
from conformance.history.calls import Removal
from conformance.history.entries import Stepped, Waited
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.history.views import preempts, window
from reference_impl.constraints.fit import FIT, Blocker, Obstacle
from reference_impl.objects import Node, Pod, Uid, World
from strategies.steps import OWN, Release, Relist, ResumeWatch

# If the removal of some pods lifts one of these, so does the removal of more.
_MONOTONE = (
    Blocker.RESOURCES,
    Blocker.POD_COUNT,
    Blocker.CORDON,
    Blocker.TAINT,
    Blocker.NODE_SELECTOR,
    Blocker.NODE_AFFINITY,
    Blocker.HOST_PORT,
    Blocker.ANTI_AFFINITY,
    Blocker.REPELLED,
)


@dataclass(frozen=True)
class Interpretation:
    """One way to understand removals: made for `preemptor`, on `node`, in the view `world`."""

    preemptor: Pod
    victims: tuple[Pod, ...]
    node: Node
    world: World

    def fits_without(self, pods: Sequence[Pod]) -> bool:
        return FIT.fits_with_nominees(self.preemptor, self.node, self.world.without(pods))

    def lasting_obstacle(self) -> Obstacle | None:
        """What would keep the preemptor off the node with every lower or terminating pod gone."""
        pod = self.preemptor
        gone = (e for e in self.world.pods if e.priority < pod.priority or e.terminating)
        obstacles = FIT.obstacles(pod, self.node, self.world.without(gone))
        return next((e for e in obstacles if e.blocker in _MONOTONE and not e.disputed), None)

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
        and any(form.waiting for form in span.versions(uid))
    ]


def preemptors_of(history: History, removals: list[Exchange[Removal]]) -> list[Uid]:
    """The pending pods that may preempt the pod of one of these removals."""
    births = timeline(history).births
    above = (uid for removal in removals for uid in pending_at(history, removal, above=True))
    return [uid for uid in dict.fromkeys(above) if births[uid][1].spec.may_preempt]


def interpretations_of(
    history: History, removals: list[Exchange[Removal]], preemptors: Iterable[Uid]
) -> Iterator[Interpretation]:
    """Each way in which the removals may have been made for one of these pods."""
    calls = {each.call.pod: each.call for each in removals}.values()
    for uid in preemptors:
        span = window(history, removals[0], uid)
        forms = [pod for pod in span.versions(uid) if pod.waiting]
        for view in span.views(uid) if forms else ():
            world = view.without(forms)
            # A view may hold an assumed pod beside a later one of its name.
            namesakes = (
                [pod for pod in world.pods if pod.charged and _means(call, pod)] for call in calls
            )
            for victims in product(*namesakes):
                if node := world.node(victims[0].node):
                    yield from (Interpretation(pod, victims, node, world) for pod in forms)


def _means(call: Removal, pod: Pod) -> bool:
    return pod.name == call.pod and call.uid in (None, pod.uid)


@dataclass(frozen=True)
class Attempt:
    """Removals that were made in one go, for one pod. `latest` is them in the latest view."""

    history: History
    removals: list[Exchange[Removal]]
    latest: Interpretation

    @property
    def position(self) -> int:
        return self.removals[-1].position

    def interpretations(self) -> Iterator[Interpretation]:
        return _justified(self.history, self.removals, self.latest.preemptor.uid)


def _justified(
    history: History, removals: list[Exchange[Removal]], preemptor: Uid
) -> Iterator[Interpretation]:
    return (each for each in interpretations_of(history, removals, [preemptor]) if each.justified)


def removal_groups(history: History) -> Iterator[list[Exchange[Removal]]]:
    """The removals of each stretch between two steps or waits that had at most one try a pod."""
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
        if not (burst or _any_failed(line, start, removals[-1].position)):
            yield removals


def as_attempt(history: History, removals: list[Exchange[Removal]]) -> Attempt | None:
    """A group of removals as one attempt, if they are on one node and for one possible pod."""
    preemptors = preemptors_of(history, removals)
    if len(preemptors) != 1:
        return None
    latest = next(_justified(history, removals, *preemptors), None)
    if latest and all(victim.node == latest.node.name for victim in latest.victims):
        return Attempt(history, removals, latest)
    return None


def _any_failed(line: Timeline, start: int, end: int) -> bool:
    return any(
        each.failed and preempts(each.call) and each.answered > start and each.position <= end
        for each in line.every_exchange()
    )
