"""What a hard constraint is: the obstacles that it raises, and the fields that it reads."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self, cast

from reference_impl.objects import Node, Pod, World

# In `Constraint.reads`, the pod that is to be placed.
ITSELF = "itself"
# Read like fields: that an object's going, or its coming, can lift the constraint.
DEPARTURE, ARRIVAL = "departure", "arrival"


class Blocker(StrEnum):
    """The kinds of reason for which a pod cannot go on a node. `Blocker("name")` makes another."""

    NO_NODE = "no-node"
    GATE = "gate"
    CORDON = "cordon"
    TAINT = "taint"
    NODE_SELECTOR = "node-selector"
    NODE_AFFINITY = "node-affinity"
    HOST_PORT = "host-port"
    RESOURCES = "resources"
    POD_COUNT = "pod-count"
    SPREAD = "spread"
    POD_AFFINITY = "pod-affinity"
    ANTI_AFFINITY = "anti-affinity"
    REPELLED = "repelled"
    DEVICES = "devices"
    VOLUME = "volume"
    SINGLE_POD_VOLUME = "single-pod-volume"
    ATTACH_LIMIT = "attach-limit"
    NOMINATION = "nomination"

    @classmethod
    def _missing_(cls, value: object) -> Self:
        member = str.__new__(cls, value)
        member._name_ = member._value_ = str(value)
        # Blockers are compared by identity.
        return cast(Self, cls._value2member_map_.setdefault(value, member))


@dataclass(frozen=True)
class Obstacle:
    """One reason for which a pod cannot go on a node.

    It is `disputed` where the API reference and kube-scheduler disagree, or correct schedulers
    differ: a scheduler may bind in spite of it, and may also refuse because of it.
    """

    blocker: Blocker
    detail: str
    disputed: bool = False


Obstacles = Callable[[Pod, Node, World], Iterable[Obstacle]]


@dataclass(frozen=True, eq=False)
class Constraint:
    """A hard constraint on where a pod may go.

    `obstacles` is given a pod that is not yet placed in the world. `reads` has the fields that
    decide whether there is an obstacle: the pod's own under ITSELF, and those of other objects
    under the name of their kind. `feature` is what a target declares to have it generated. A pod
    whose spec has nothing in the field `only_with` meets no obstacle, and is not asked. One
    that is not `of_node` keeps a pod off all nodes or off none.
    """

    blocker: Blocker
    obstacles: Obstacles
    reads: Mapping[str, tuple[str, ...]]
    feature: str | None = None
    only_with: str | None = None
    of_node: bool = True
