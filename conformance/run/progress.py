"""From what one lane's search tells its listener to updates."""

from collections.abc import Callable

from conformance.cluster.apiserver import Cluster
from conformance.errors import HarnessError
from conformance.run.cluster_setup import trouble
from conformance.run.messages import LaneError, Update
from reports.model import Evidence, Finding, Stats


class Listener:
    """Passes everything on at once, and keeps it for the lane's last update."""

    def __init__(self, send: Callable[[Update], None]) -> None:
        self.cluster: Cluster | None = None
        self._send = send
        self._stats: Stats | None = None
        self._evidence: dict[tuple[str, str, str], Evidence] = {}

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self._evidence.values()]

    def progress(self, stats: Stats) -> None:
        self._check()
        self._stats = stats
        self._send(Update(stats=stats))

    def found(self, evidence: Evidence) -> None:
        self._check()
        finding = evidence.finding
        self._evidence[finding.level, finding.invariant, finding.cause] = evidence
        self._send(Update(evidence=[evidence]))

    def last(self, failure: LaneError | None = None) -> Update:
        evidence = list(self._evidence.values())
        return Update(stats=self._stats, evidence=evidence, failure=failure, last=True)

    def _check(self) -> None:
        if problem := trouble(self.cluster):
            raise HarnessError(problem)
