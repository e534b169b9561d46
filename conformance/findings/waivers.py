"""What a target accepts: its waivers, and the known issues that its release has."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from conformance.cluster.versions import is_before
from conformance.findings.aliases import ALIASES, aliases_of
from conformance.findings.fact import Fact
from conformance.findings.signature import RACE, Signature, contained, signature_of
from conformance.invariants.catalogue import INVARIANTS, Failure
from conformance.targets.model import KnownIssue, Target, Waiver
from conformance.targets.reading import read_text
from reference_impl.constraints.fit import Blocker
from reports.model import Excuse, Finding, FindingStatus, WaiverResult
from strategies.steps import trace_file
from strategies.steps.trace import Trace


@dataclass(frozen=True)
class Match:
    """A waiver or known issue that names a failure, by the `cause` that the finding then has.

    With a `signature`, it counts only if the failure goes away without the trigger.
    """

    cause: str
    status: FindingStatus
    excuse: Excuse
    signature: Signature = ()

    def fields(self) -> dict[str, Any]:
        """The fields that it gives a finding."""
        known = self.status != "fail"
        return {"cause": self.cause, "status": self.status, "known": known, "excuse": self.excuse}


@dataclass(frozen=True)
class Waivers:
    """The waivers and known issues of one run.

    `today` is fixed when the run starts, so that midnight changes nothing halfway.
    """

    known_issues: Sequence[KnownIssue] = ()
    waivers: Sequence[Waiver] = ()
    strict: bool = False
    today: date = field(default_factory=lambda: datetime.now(UTC).date())

    @classmethod
    def of(cls, target: Target, strict: bool = False, today: date | None = None) -> Self:
        release = target.release or ""
        issues = [each for each in target.known_issues if _has(release, each)]
        made = cls(issues, target.waivers, strict)
        return replace(made, today=today or made.today)

    def matches(self, failure: Failure, facts: Sequence[Fact]) -> list[Match]:
        """The matches in force come first, waivers before issues, and those with no signature.

        A race comes last, since no trigger shows it to be the wrong one.
        """
        invariant, symptom = failure.key
        names = [(symptom, ()), *((a.cause, a.signature) for a in aliases_of(symptom, facts))]
        found = []
        for entry in self._entries():
            if isinstance(entry, KnownIssue) and entry.trace:
                trace = _read(entry.trace)
                signature = signature_of(trace)
                if invariant == (entry.invariant or trace.invariant) and contained(
                    signature, facts
                ):
                    cause = _closest([name for name, _ in names], trace.cause)
                    found.append(self._match(entry, cause, signature))
            elif named := [each for each in names if _names(entry, invariant, each[0])]:
                found.append(self._match(entry, *named[0]))
        return sorted(
            found, key=lambda m: (_ORDER.index(m.status), bool(m.signature), RACE in m.signature)
        )

    def outcomes(self, findings: Iterable[Finding]) -> list[WaiverResult]:
        """What became of each waiver."""
        found = [(each.invariant, name) for each in findings for name in (each.cause, each.symptom)]

        def status(waiver: Waiver) -> Literal["matched", "unmatched", "expired"]:
            if self._expired(waiver):
                return "expired"
            return "matched" if any(_names(waiver, *each) for each in found) else "unmatched"

        return [WaiverResult(**dict(each), status=status(each)) for each in self.waivers]

    def expired_issues(self) -> list[str]:
        """A reason to fail for each known issue that is past its last day."""
        reasons = (
            f"the known issue {each.reason!r} expired after {each.expires}: renew it or remove it"
            for each in self.known_issues
            if self._expired(each)
        )
        return list(dict.fromkeys(reasons))

    def warnings(self, own_blockers: Iterable[str] = ()) -> Iterator[str]:
        """One for each entry whose cause no finding can have."""
        words = _first_words() | set(own_blockers)
        for entry in self._entries():
            parts = (entry.cause or "").split("/")
            known = all(each in words for each in parts[0].split("+"))
            if entry.cause and not (known and all(re.fullmatch(r"[-+.\w]+", p) for p in parts)):
                yield (
                    f"the waiver of {entry.invariant} ({entry.cause}) can never match: "
                    "copy a finding's cause, or its first parts up to a /"
                )

    def _entries(self) -> list[Waiver | KnownIssue]:
        return [*self.waivers, *self.known_issues]

    def _match(self, entry: Waiver | KnownIssue, cause: str, signature: Signature) -> Match:
        waiver, expired = isinstance(entry, Waiver), self._expired(entry)
        excuse = Excuse(
            source="waiver" if waiver else "known-issue",
            reason=entry.reason,
            link=entry.link,
            expired=expired,
        )
        if expired or (self.strict and not waiver):
            return Match(cause, "fail", excuse, signature)
        return Match(cause, "waived" if waiver else "known", excuse, signature)

    def _expired(self, entry: Waiver | KnownIssue) -> bool:
        return entry.expires is not None and entry.expires < self.today


_ORDER = ("waived", "known", "fail")


def _has(release: str, issue: KnownIssue) -> bool:
    """A release without a number, such as `main`, is later than all others."""
    if not release:
        return True
    early = issue.since is not None and is_before(release, issue.since)
    return not early and (issue.fixed_in is None or is_before(release, issue.fixed_in))


def _names(entry: Waiver | KnownIssue, invariant: str, cause: str) -> bool:
    return entry.invariant == invariant and f"{cause}/".startswith(f"{entry.cause}/")


def _closest(names: Sequence[str], cause: str | None) -> str:
    """Of a failure's names, the one that has most parts in common with a known issue's cause."""
    parts = set((cause or "").split("/"))
    particular = parts - set(names[0].split("/"))
    return max(names, key=lambda name: (name == cause, len(particular & set(name.split("/")))))


@cache
def _read(path: str) -> Trace:
    return trace_file.loads_once(read_text(Path(path), trace_file.MAX_BYTES))


@cache
def _first_words() -> frozenset[str]:
    """The words with which a cause can begin."""
    quoted = (text for each in INVARIANTS for text in re.findall("`([^`]+)`", each.causes))
    causes = (*quoted, *(each.cause for each in ALIASES), *map(str, Blocker))
    words = {cause.split("/")[0] for cause in causes}
    prefixes = [each for each in words if each.endswith("-")]
    return frozenset(words | {prefix + word for prefix in prefixes for word in words})
