"""How generation changes a kind of object other than pods and nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reference_impl.objects import World
from reference_impl.objects.kinds import kind_named
from strategies.features import Feature
from strategies.rng import Rng
from strategies.situations import field_change
from strategies.steps import Change, Watch


@dataclass(frozen=True)
class Edit:
    """The steps that change some `fields` of one watched kind.

    `make` gives random steps that suit a world, of the types in `steps`. From this record follow
    the kind's lags, its place among random changes, and a wake-up cell for each constraint that
    reads one of the fields.
    """

    watch: Watch
    fields: tuple[str, ...]
    steps: tuple[type[Change], ...]
    make: Callable[[Rng, World], Sequence[Change]]
    feature: Feature | None = None

    def name(self, field: str) -> str:
        """What a change to the field is called."""
        return field_change(kind_named(self.watch).type, field)
