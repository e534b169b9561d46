"""What the search, the reducer and replay need from a machine, at either level."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from conformance.history import History
from conformance.invariants.catalogue import Failure
from conformance.lane.lane import Lane
from conformance.targets.model import Target
from strategies.features import Features
from strategies.steps.trace import AnyStep


@dataclass(frozen=True)
class Setting:
    """What a driver is made from. `features` are those to judge, of the ones that are declared.

    When a pod looks stuck, `patience` is given the failure that this would be, and says for how
    many deadlines to wait; 0 cuts the example short. If that is more than one, `expired` is told
    when the first has passed.
    """

    lane: Lane
    target: Target
    features: Features
    patience: Callable[[Failure], float] = lambda failure: 1.0
    expired: Callable[[Failure], None] = lambda failure: None


class Driver(Protocol):
    """Runs examples on one subject in one lane: `begin`, any number of `take`, then `finish`."""

    def begin(self, patience: float = 1.0) -> None:
        """Start an example in an empty cluster, with every wait multiplied by `patience`."""

    def take(self, step: AnyStep) -> bool:
        """Run and record a step; False if it does not apply, or if the example is over."""

    @property
    def over(self) -> bool:
        """Whether something has gone so wrong that more steps would show nothing."""

    @property
    def process_age(self) -> int:
        """How many earlier examples the process that began this one had had; 0 if it was fresh."""

    @property
    def cut_short(self) -> bool:
        """Whether the last example ended before its probes, though with no deadline or death."""

    def finish(self) -> History:
        """End the faults, make the last observations, and empty the cluster."""

    def renew(self) -> None:
        """Give the next example a fresh process."""

    def log(self) -> str:
        """What every process has logged during the example."""

    def close(self) -> None: ...
