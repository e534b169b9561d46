"""Steps of the component level, where the machine makes the decisions that a scheduler would.

The cluster's own steps apply there too. For a cache, `delay-watch`, `resume-watch`, `relist` and
`restart` act on its informers.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeInt

from strategies.steps import Step, wording

Informer = Literal["pods", "nodes"]
BindOutcome = Literal["pass", "fail", "apply-then-fail"]


@dataclass(frozen=True)
class Assume(Step):
    """Assume a pod on a node, if the informers show the node, and the pod as waiting for it."""

    pod: str
    node: str
    do: Literal["assume"] = "assume"

    def __str__(self) -> str:
        return f"assume {self.pod} on {self.node}"


@dataclass(frozen=True)
class BindAssumed(Step):
    """The bind that follows an assume. Once it is acknowledged, the pod is never forgotten."""

    pod: str
    outcome: BindOutcome = "pass"
    do: Literal["bind"] = "bind"

    def __str__(self) -> str:
        return {
            "pass": f"bind {self.pod}",
            "fail": f"the bind of {self.pod} fails",
            "apply-then-fail": f"bind {self.pod}, but lose the answer",
        }[self.outcome]


@dataclass(frozen=True)
class Forget(Step):
    """Take back the oldest open assume of a pod of this name, or else the last one again."""

    pod: str
    do: Literal["forget"] = "forget"

    def __str__(self) -> str:
        return f"forget {self.pod}"


@dataclass(frozen=True)
class Deliver(Step):
    """The oldest event of a delayed watch gets through."""

    watch: Informer
    do: Literal["deliver"] = "deliver"

    def __str__(self) -> str:
        return f"deliver one event of {self.watch}"


@dataclass(frozen=True)
class Resync(Step):
    """The informer repeats each object that it holds, as an update that changes nothing."""

    watch: Informer
    do: Literal["resync"] = "resync"

    def __str__(self) -> str:
        return f"resync {self.watch}"


@dataclass(frozen=True)
class Preempt(Step):
    """Ask for room for a waiting pod that fits nowhere, unless another attempt is under way."""

    pod: str
    do: Literal["preempt"] = "preempt"

    def __str__(self) -> str:
        return f"ask for room for {self.pod}"


@dataclass(frozen=True)
class SetLimits(Step):
    """A new evictor takes over, with these limits. None is no limit."""

    per_node: NonNegativeInt | None = None
    per_namespace: NonNegativeInt | None = None
    total: NonNegativeInt | None = None
    do: Literal["set-limits"] = "set-limits"

    def __str__(self) -> str:
        limits = {"a node": self.per_node, "a namespace": self.per_namespace, "in all": self.total}
        phrases = (f"{limit} {scope}" for scope, limit in limits.items() if limit is not None)
        return f"limit evictions  {wording.listed(*phrases) or 'no limit'}"


@dataclass(frozen=True)
class Evict(Step):
    """Ask to evict one of the subject's pods from a live node, unless it is on its way out."""

    pod: str
    reason: str = "preempted"
    do: Literal["evict"] = "evict"

    def __str__(self) -> str:
        return f"ask to evict {self.pod}  reason {self.reason!r}"


@dataclass(frozen=True)
class Shutdown(Step):
    do: Literal["shutdown"] = "shutdown"

    def __str__(self) -> str:
        return "shut the evictor down"


ComponentStep = (
    Assume | BindAssumed | Forget | Deliver | Resync | Preempt | SetLimits | Evict | Shutdown
)
