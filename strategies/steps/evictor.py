"""The step that a one-shot evictor adds, and how a pod is marked as one that it should evict."""

from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeInt

from reference_impl.objects import Labels, Taint
from strategies.steps import AddNode, CreatePod, SetPhase, Step, wording

# A victim has the label and does not tolerate its node's taint, so an evictor may go by either.
DRAINING = Taint("draining")
UNWANTED: Labels = {"evict": "yes"}


@dataclass(frozen=True)
class RunEvictor(Step):
    """Start the evictor with these limits, unless it is still running. None is no limit."""

    per_node: NonNegativeInt | None = None
    per_namespace: NonNegativeInt | None = None
    total: NonNegativeInt | None = None
    do: Literal["run-evictor"] = "run-evictor"

    def __str__(self) -> str:
        limits = {"a node": self.per_node, "a namespace": self.per_namespace, "in all": self.total}
        phrases = (f"{limit} {scope}" for scope, limit in limits.items() if limit is not None)
        given = wording.listed(*phrases)
        return f"run the evictor  {f'at most {given}' if given else 'no limit'}"


def draining_node(name: str) -> AddNode:
    return AddNode(name, {"cpu": "4", "memory": "8Gi"}, taints=(DRAINING,))


# An evictor may refuse to work on a cluster of one node.
PLAIN_EVICTION = (
    draining_node("n1"),
    draining_node("n2"),
    CreatePod("p1", labels=UNWANTED, node="n1"),
    SetPhase("p1"),
    RunEvictor(),
)
