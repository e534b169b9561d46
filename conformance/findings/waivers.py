"""Which findings a target's known issues and waivers excuse."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Literal, Protocol

from reports.model import Excuse, Finding, WaiverResult


class Entry(Protocol):
    """A known issue or a waiver, as the target file gives it."""

    @property
    def invariant(self) -> str | None: ...
    @property
    def cause(self) -> str | None: ...
    @property
    def reason(self) -> str: ...
    @property
    def link(self) -> str | None: ...
    @property
    def expires(self) -> date | None: ...


@dataclass(frozen=True)
class Waivers:
    """`today` is fixed when a run starts, so that midnight changes nothing halfway."""

    known_issues: Sequence[Entry] = ()
    waivers: Sequence[Entry] = ()
    strict: bool = False
    today: date = field(default_factory=lambda: datetime.now(UTC).date())

    def covers(self, invariant: str, cause: str) -> bool:
        return self._match(invariant, cause)[0]

    def applied(self, finding: Finding) -> Finding:
        known, excuse = self._match(finding.invariant, finding.cause)
        return finding.model_copy(update={"known": known, "excuse": excuse})

    def outcomes(self, findings: Iterable[Finding]) -> list[WaiverResult]:
        """What became of each waiver."""
        found = [(finding.invariant, finding.cause) for finding in findings]

        def status(waiver: Entry) -> Literal["matched", "unmatched", "expired"]:
            if self._expired(waiver):
                return "expired"
            return "matched" if any(_names(waiver, *each) for each in found) else "unmatched"

        return [
            WaiverResult(
                invariant=str(waiver.invariant),
                cause=str(waiver.cause),
                reason=waiver.reason,
                link=waiver.link,
                expires=waiver.expires,
                status=status(waiver),
            )
            for waiver in self.waivers
        ]

    def _match(self, invariant: str, cause: str) -> tuple[bool, Excuse | None]:
        """An entry that is in force comes before one that is not, and a waiver before an issue."""
        matches = [
            (not self._expired(each), Excuse(source="waiver", reason=each.reason, link=each.link))
            for each in self.waivers
            if _names(each, invariant, cause)
        ] + [
            (not self.strict, Excuse(source="known-issue", reason=each.reason, link=each.link))
            for each in self.known_issues
            if _names(each, invariant, cause)
        ]
        return max(matches, key=lambda match: match[0]) if matches else (False, None)

    def _expired(self, waiver: Entry) -> bool:
        return waiver.expires is not None and waiver.expires < self.today


def _names(entry: Entry, invariant: str, cause: str) -> bool:
    return entry.invariant == invariant and f"{cause}/".startswith(f"{entry.cause}/")
