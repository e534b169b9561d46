"""A trace: the steps of one example, as versioned JSON that a person can read and edit."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from strategies.features import Feature
from strategies.steps import ClusterStep
from strategies.steps.component import ComponentStep
from strategies.steps.evictor import RunEvictor

MACHINES = ("scheduler", "evictor", "cache", "preemption", "eviction")
AnyStep = Annotated[ClusterStep | ComponentStep | RunEvictor, Field(discriminator="do")]


@dataclass(frozen=True)
class Trace:
    """The steps of one example, and what they showed when they were saved.

    `features` are those that were judged; None stands for all that the target declares.
    `signature` is the facts that a failure must have to be this bug; the first is the trigger.
    `earlier` is the examples that the same process ran before `steps`, each in an emptied cluster.
    An example may have 1,000 steps, and all together 20,000. A string may have 10,000 characters
    and a number 30 digits. A value that the apiserver would refuse is refused when it is read.
    """

    steps: tuple[AnyStep, ...]
    machine: str = "scheduler"
    target: str | None = None
    features: tuple[Feature, ...] | None = None
    invariant: str | None = None
    cause: str | None = None
    signature: tuple[str, ...] = ()
    earlier: tuple[tuple[AnyStep, ...], ...] = ()
