"""The names that a lane's objects have on the apiserver.

Steps and histories use short names. Each example gets fresh real ones, since held calls and late
writes outlive an example.
"""

from dataclasses import dataclass, field

from reference_impl.objects.kinds import Kind, kind_named
from strategies.steps import INITIAL, Watch

LANE_LABEL = "schedcheck.dev/lane"
# Of a kind that a feature brings, a subject sees its lane's objects and those that all lanes share.
SEEN_BY_LABEL, ALL_LANES = "schedcheck.dev/seen-by", "all"

_LASTING = frozenset(each.name for each in INITIAL.objects)


@dataclass(frozen=True)
class Names:
    """The real names of one example of a lane.

    `made` has the short name of each pod that the subject has made itself, by its real one.
    """

    lane: str
    example: int = 0
    made: dict[str, str] = field(default_factory=dict, compare=False)

    def real(self, short: str) -> str:
        made = (real for real, name in self.made.copy().items() if name == short)
        return next(made, f"{self.lane}-{self.example}-{short}")

    def namespace(self, short: str) -> str:
        return f"{self.lane}-{short}"

    def of(self, kind: Kind, short: str) -> str:
        """The real name of an object of any kind."""
        return self.namespace(short) if kind.lasting else self.real(short)

    def owns(self, real: str) -> bool:
        """Whether the name is that of an object of this example, or of one that lasts."""
        return self.short(real) != real

    def short(self, real: str) -> str:
        """The short name of an object that `owns` accepts. Other names are kept."""
        if real in self.made:
            return self.made[real]
        lasting = real.removeprefix(self.namespace(""))
        return lasting if lasting in _LASTING else real.removeprefix(self.real(""))

    def sentinel(self, number: int | str) -> str:
        return f"{self.lane}-sentinel-{number}"

    def priority_class(self, priority: int, may_preempt: bool) -> str:
        sign = "minus-" if priority < 0 else ""
        return f"{self.lane}-{sign}{abs(priority)}{'' if may_preempt else '-never'}"


def path(watch: Watch, namespace: str | None = None, name: str | None = None) -> str:
    """The API path of a collection, or of one of its objects, from real names."""
    return kind_named(watch).path(namespace, name)
