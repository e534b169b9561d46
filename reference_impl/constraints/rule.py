"""A vendor's own rule: a constraint on labels, which holds only while it is in force."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from reference_impl.constraints.constraint import (
    ARRIVAL,
    DEPARTURE,
    ITSELF,
    Blocker,
    Constraint,
    Obstacle,
)
from reference_impl.objects import Labels, Node, Pod, World

_SAMPLES = 2000
_MOST_NEIGHBOURS = 4


@dataclass(frozen=True, eq=False)
class Rule:
    """A hard constraint of your own, on the labels of pods and nodes.

    `check(pod, node, neighbours)` is given the labels of a pod, of a node, and of each pod on that
    node. It returns the reason for which the pod may not go there, or None. `pod_labels` and
    `node_labels` have each key that it reads, with the values to generate.
    """

    name: str
    check: Callable[[Labels, Labels, Sequence[Labels]], str | None]
    pod_labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    node_labels: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def constraint(self) -> Constraint:
        reads: dict[str, tuple[str, ...]] = {}
        for whose, name in sorted(set(self._lifts())):
            reads[whose] = (*reads.get(whose, ()), name)
        return Constraint(Blocker(self.name), self._obstacles, reads)

    def _obstacles(self, pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
        neighbours = [other.labels for other in world.pods_on(node.name)]
        if reason := self.check(pod.labels, node.labels, neighbours):
            yield Obstacle(Blocker(self.name), reason)

    def _lifts(self) -> Iterator[tuple[str, str]]:
        """What the rule reads, found by trying each kind of change on a sample of its refusals."""
        random = Random(0)

        def labels(keys: Mapping[str, Sequence[str]]) -> Labels:
            drawn = {key: random.choice([*values, None]) for key, values in keys.items()}
            return {key: value for key, value in drawn.items() if value is not None}

        for _ in range(_SAMPLES):
            pod, other = labels(self.pod_labels), labels(self.pod_labels)
            node = labels(self.node_labels)
            near = [labels(self.pod_labels) for _ in range(random.randint(0, _MOST_NEIGHBOURS))]
            if self.check(pod, node, near):
                changed = {
                    (ITSELF, "labels"): (other, node, near),
                    ("nodes", "labels"): (pod, labels(self.node_labels), near),
                    ("pods", "labels"): (pod, node, [other, *near[1:]] if near else near),
                    ("pods", DEPARTURE): (pod, node, near[1:]),
                    ("pods", ARRIVAL): (pod, node, [*near, other]),
                }
                yield from (read for read, given in changed.items() if not self.check(*given))


RULE_IN_FORCE: ContextVar[Rule | None] = ContextVar("rule", default=None)
