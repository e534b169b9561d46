"""What a lane tells the run about the violations that it follows up."""

from typing import Protocol

from pydantic import BaseModel

from reports.model import Evidence


class Record(BaseModel):
    """The evidence for one entry of the report. Records with one `key` are one entry.

    It `replaces` the entry under which the violation was first saved. More work on it is to come
    unless it is `final`.
    """

    key: str
    evidence: Evidence
    replaces: str | None = None
    final: bool = True


class Records(Protocol):
    """Whoever keeps the records."""

    def record(self, record: Record) -> None: ...

    def sighted(self, key: str, *, unchecked: bool) -> None:
        """Count one more example for an entry. An `unchecked` one was excused without a replay."""
