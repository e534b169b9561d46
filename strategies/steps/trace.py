"""A trace: the steps of one example, as versioned JSON that a person can read and edit."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from strategies.features import Feature
from strategies.steps import ClusterStep
from strategies.steps.component import ComponentStep
from strategies.steps.evictor import RunEvictor

AnyStep = Annotated[ClusterStep | ComponentStep | RunEvictor, Field(discriminator="do")]


@dataclass(frozen=True)
class Trace:
    """`target`, `invariant` and `cause` say what the trace showed when it was saved.

    `features` are those that were judged; None stands for all that the target declares.
    """

    steps: tuple[AnyStep, ...]
    machine: str = "scheduler"
    target: str | None = None
    features: tuple[Feature, ...] | None = None
    invariant: str | None = None
    cause: str | None = None
