"""One thing that happened in a history, in words that name no object and no bug."""

from dataclasses import dataclass

from conformance.findings.edits import Edit


@dataclass(frozen=True)
class Fact:
    """`text` is a path such as `call/bind/pod-deleted`. `without` takes it out of the trace."""

    text: str
    without: Edit | None = None
