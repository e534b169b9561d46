"""What all entries of a history have in common."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    """`at` is in seconds from the start of the example."""

    at: float = field(default=0.0, kw_only=True)

    @property
    def remark(self) -> str:
        """What a finding says of this entry under the step before it, if anything."""
        return ""
