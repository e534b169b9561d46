"""The one result model. Every report is written from it, and report.json is its JSON form."""

from datetime import UTC, date, datetime
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

SCHEMA_VERSION = 1

Verdict = Literal["pass", "fail", "inconclusive"]
Status = Literal["pass", "fail", "known", "not-exercised", "not-applicable"]
Level = Literal["black-box", "component"]


class _Record(BaseModel):
    # Every field is always written, so the published schema can promise each to its readers.
    model_config = ConfigDict(json_schema_serialization_defaults_required=True, allow_inf_nan=False)


class StepLine(_Record):
    """One step of a finding, with what the subject did before the next."""

    text: str
    effects: list[str] = []


class Mark(_Record):
    """One entry of a finding's timeline, in seconds from its first step."""

    lane: Literal["step", "call", "watch"]
    at: float
    until: float | None = None
    text: str
    failed: bool = False


class NodeUsage(_Record):
    """One resource of one node at the violation: cpu in millicores, the rest in whole units."""

    node: str
    resource: str
    allocatable: int
    pods: dict[str, int]


class Reproduced(_Record):
    """Of so many replays on a fresh process, how many broke the same invariant."""

    failed: int
    of: int


class Excuse(_Record):
    """The known issue or waiver that names a finding."""

    source: Literal["known-issue", "waiver"]
    reason: str
    link: str | None = None


class Finding(_Record):
    """One invariant broken for one cause.

    A `known` finding does not fail the run. One that has an `excuse` but is not known met
    `--strict` or an expired waiver. `run` is the id of the run that found it. Paths are relative
    to the report's folder, and empty if the file could not be written.
    """

    invariant: str
    cause: str
    known: bool = False
    excuse: Excuse | None = None
    run: str = ""
    level: Level = "black-box"
    steps: int
    trace: str = ""
    history: str = ""
    log: str = ""
    reproduced: Reproduced
    found_after: float = 0.0
    expected: str = ""
    observed: str = ""
    story: list[StepLine] = []
    timeline: list[Mark] = []
    usage: list[NodeUsage] = []


class Evidence(_Record):
    """A finding with the text of its files, as it travels from a worker."""

    finding: Finding
    trace: str
    history: str
    log: str


class Stats(_Record):
    """What a search did. `steps` counts those that did something.

    `exercised` and `actions` count examples: by invariant, and by what happened in them (assume,
    bind-fail and so on). `situations` counts occurrences by table, row and column; a cell at 0
    can be reached, and was not. `inconclusive_reasons` counts the inconclusive examples by reason.
    """

    examples: int = 0
    steps: int = 0
    inconclusive: int = 0
    seconds: float = 0.0
    exercised: dict[str, int] = {}
    actions: dict[str, int] = {}
    situations: dict[str, dict[str, dict[str, int]]] = {}
    inconclusive_reasons: dict[str, int] = {}


class Tally(_Record):
    """How one invariant fared. `exercised` counts the examples in which its situation arose."""

    status: Status
    exercised: int


class InvariantResult(_Record):
    """One invariant over all the runs of a report."""

    id: str
    status: Status
    exercised: int
    area: str
    guarantee: str


class WaiverResult(_Record):
    """What became of one waiver of the target file. It holds through the day `expires`, in UTC."""

    invariant: str
    cause: str
    reason: str
    link: str | None = None
    expires: date | None = None
    status: Literal["matched", "unmatched", "expired"]


class Setup(_Record):
    """What one run tested, and how.

    `target` is the subject's name and version. `replay_arguments` follow the trace in the command
    that replays a finding. `budget` is in seconds.
    """

    id: str = Field(default_factory=lambda: uuid4().hex)
    command: Literal["run", "replay"] = "run"
    started: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    target: str
    cluster: str = ""
    versions: dict[str, str] = {}
    seed: int | None = None
    features: list[str] = []
    levels: list[Level] = []
    machines: list[str] = []
    budget: float | None = None
    workers: int = 1
    strict: bool = False
    replay_arguments: list[str] = []


class Run(Setup):
    """One run and its own outcome. `reasons` say why its verdict is not `pass`."""

    verdict: Verdict
    reasons: list[str] = []
    cut_short: str | None = None
    invariants: dict[str, Tally] = {}
    waivers: list[WaiverResult] = []
    stats: Stats


class Report(_Record):
    """The results of one run, or of several that were merged."""

    schema_version: Literal[1] = 1
    verdict: Verdict
    invariants: list[InvariantResult]
    findings: list[Finding]
    stats: Stats
    waivers: list[WaiverResult] = []
    runs: list[Run] = Field(min_length=1)

    def run_of(self, finding: Finding) -> Run:
        return next(run for run in self.runs if run.id == finding.run)

    def runs_on(self, target: str) -> list[Run]:
        return [run for run in self.runs if run.target == target]

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(run.target for run in self.runs))
