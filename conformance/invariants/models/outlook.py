"""What an obligation is, and the state of the cluster in which one is looked for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from conformance.history.entries import Entry
from conformance.history.timeline import Timeline
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Node, Pod, World
from reference_impl.volumes import VOLUMES
from strategies.features import Feature, Features

Pods = tuple[Pod, ...]


@dataclass(frozen=True)
class Outlook:
    """The cluster at one position, with the subject's unfinished writes counted in one way.

    `waiting` are the subject's pods that it has still to find a node for.
    """

    line: Timeline
    position: int
    features: Features
    waiting: Pods
    world: World

    @cached_property
    def stored(self) -> World:
        return self.line.truth(self.position)

    def is_past(self, mark: type[Entry]) -> bool:
        return any(isinstance(each, mark) for each in self.line.entries[: self.position])

    @cached_property
    def unseen(self) -> list[Pod]:
        """The pods that may wait, for their gangs or their volumes, on nodes that nothing shows."""
        hold = not self.features & {Feature.GANGS_HOLD_NOTHING, Feature.GANG_TIMEOUT}
        return [pod for pod in self.waiting if (hold and pod.spec.gang) or self._awaits_volume(pod)]

    def _awaits_volume(self, pod: Pod) -> bool:
        claims = filter(None, VOLUMES.claims_of(pod, self.world).values())
        return any(VOLUMES.is_promised(claim, self.world) for claim in claims)

    def fits(self, pod: Pod, node: Node, world: World) -> bool:
        """Whether a pod fits, wherever those are waiting that are not of its own gang."""
        gang = pod.spec.gang
        others = [each for each in self.unseen if not (gang and each.spec.gang == gang)]
        if not FIT.fits_with_nominees(pod, node, world) or (others and pod.spec.spread):
            return False
        everywhere = (
            replace(each, uid=f"{each.uid}/{host.name}", node=host.name)
            for each in others
            for host in world.nodes
        )
        return not others or FIT.fits_with_nominees(pod, node, world.with_pods(everywhere))


# Whether a correct scheduler may keep these pods waiting, although there are nodes for them.
Policy = Callable[[Pods, Outlook], bool]


@dataclass(frozen=True)
class ObligationRule:
    """One ground on which pods are owed binds.

    `sets` gives the sets of pods that it speaks for, and `nodes` a node for each pod of a set, if
    there is room. A set that stays pending breaks `invariant`. If it last waited for a reservation
    that has since ended, it breaks the invariant that `released` gives for that blocker.
    `owes` says what is expected of the set's first pod, where that is not just a bind.
    """

    invariant: str
    sets: Callable[[Outlook], Iterable[Pods]]
    nodes: Callable[[Pods, Outlook], tuple[str, ...] | None]
    policies: tuple[Policy, ...] = ()
    preempts: bool = False
    released: Mapping[Blocker, str] = field(default_factory=dict)
    owes: str = "is bound: it fits on {node}"

    def owed(self, pods: Pods, outlook: Outlook) -> "Obligation | None":
        if any(policy(pods, outlook) for policy in self.policies):
            return None
        nodes = self.nodes(pods, outlook)
        return None if nodes is None else Obligation(self, pods, nodes)


@dataclass(frozen=True)
class Obligation:
    """A set of pods that is owed binds, with a node for each that shows that there is room."""

    rule: ObligationRule = field(repr=False)
    pods: Pods
    nodes: tuple[str, ...]

    @property
    def pod(self) -> Pod:
        """The pod that a finding names."""
        return self.pods[0]

    @property
    def node(self) -> str:
        return self.nodes[0]

    @property
    def preempts(self) -> bool:
        """Whether the room is there only once pods of lower priority are gone."""
        return self.rule.preempts
