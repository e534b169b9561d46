"""Sends what one lane counts and finds to the run."""

from collections.abc import Callable

from conformance.cluster.apiserver import Cluster
from conformance.errors import HarnessError
from conformance.findings.records import Record
from conformance.run.cluster_setup import trouble
from conformance.run.messages import KeptHistory, Update
from reports.model import Finding, Stats


class Progress:
    """A lane's side of its updates. `pulse` is called whenever the lane shows a sign of life."""

    def __init__(
        self, send: Callable[[Update], None], pulse: Callable[[], None] = lambda: None
    ) -> None:
        self.cluster: Cluster | None = None
        self.pulse = pulse
        self._send = send
        self._failing: dict[str, Finding] = {}

    @property
    def failing(self) -> list[Finding]:
        """The lane's findings that fail the run."""
        return list(self._failing.values())

    def stats(self, stats: Stats) -> None:
        self._checked(Update(stats=stats))

    def record(self, record: Record) -> None:
        self._checked(Update(record=record))
        self._failing.pop(record.replaces or "", None)
        if not (record.evidence.suspect or record.evidence.finding.known):
            self._failing[record.key] = record.evidence.finding

    def sighted(self, key: str, *, unchecked: bool) -> None:
        self._checked(Update(sighted=key, unchecked=unchecked))

    def warn(self, warning: str) -> None:
        self._checked(Update(warning=warning))

    def keep(self, history: str, log: str) -> None:
        """Keep the history of an example that passed."""
        self._checked(Update(kept=KeptHistory(history=history, log=log)))

    def _checked(self, update: Update) -> None:
        self.pulse()
        if problem := trouble(self.cluster):
            raise HarnessError(problem)
        self._send(update)
