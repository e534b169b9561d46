"""The names and values that generated objects are made of. They are few, so that things collide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from reference_impl.constraints.rule import RULE_IN_FORCE, Rule
from reference_impl.objects import ZONE, World
from strategies.features import Feature, Features

GPU = "example.com/gpu"
PRIORITIES = (-10, 0, 10, 100, 1_000_000_000)
# Where a number of 32 or 64 bits ends, and where the sum of two such does.
EDGES = tuple(edge for bits in (31, 63) for edge in (2 ** (bits - 1), 2**bits - 1))
NODE_NAMES = ("n1", "n2", "n3", "n4")
LabelValues = Mapping[str, Sequence[str]]
POD_LABELS: LabelValues = {"app": ("a", "b"), "tier": ("x", "y")}
NODE_LABELS: LabelValues = {
    ZONE: ("a", "b", "c"),
    "disk": ("ssd", "hdd", ""),
    "rank": ("1", "2", "3", "x"),
}
# How many vocabularies a cache keeps. Nearly each example has one of its own.
RECENT = 8


@dataclass(frozen=True)
class OwnResource:
    """A vendor's countable resource. With a `capacity`, every node always has exactly that."""

    key: str
    capacity: int | None = None


@dataclass(frozen=True)
class Quotas:
    """The resources in which a subject's queues can be limited, and whether they have shares."""

    resources: tuple[str, ...] = ("cpu", "memory")
    shares: bool = True


@dataclass(frozen=True)
class Vocabulary:
    """What one example may generate: features, and the vendor's own resources and rule."""

    features: Features = frozenset(Feature)
    resources: tuple[OwnResource, ...] = ()
    rule: Rule | None = field(default_factory=RULE_IN_FORCE.get)
    quotas: Quotas = Quotas()

    def allows(self, feature: str | None) -> bool:
        return feature is None or Feature(feature) in self.features

    @cached_property
    def own_keys(self) -> tuple[str, ...]:
        return tuple(each.key for each in self.resources)

    @cached_property
    def pod_labels(self) -> LabelValues:
        return {**POD_LABELS, **(self.rule.pod_labels if self.rule else {})}

    @cached_property
    def node_labels(self) -> LabelValues:
        return {**NODE_LABELS, **(self.rule.node_labels if self.rule else {})}


def unused(prefix: str, world: World, kind: type) -> str:
    """The first name that no object of a kind has, so that names are reused."""
    return next(name for n in count(1) if not world.named(kind, name := f"{prefix}{n}"))
