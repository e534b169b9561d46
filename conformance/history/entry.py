"""What all entries of a history have in common."""

from dataclasses import dataclass, field

# The subject's main process, as opposed to its side processes.
MAIN_PROCESS = "subject"
# A second instance that does not lead. At a takeover the two swap their names.
STANDBY = "standby"


@dataclass(frozen=True)
class Entry:
    """One thing that happened, `at` so many seconds from the start of the example."""

    at: float = field(default=0.0, kw_only=True)

    @property
    def remark(self) -> str:
        """What a finding says of this entry under the step before it, if anything."""
        return ""
