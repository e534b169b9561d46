"""The one result model. Every report is written from it, and report.json is its JSON form."""

from datetime import UTC, date, datetime
from typing import Literal, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, model_validator

SCHEMA_VERSION = 1

Verdict = Literal["pass", "fail", "inconclusive"]
Status = Literal["pass", "fail", "known", "not-exercised", "not-applicable"]
FindingStatus = Literal["fail", "known", "waived", "inherited"]
Certainty = Literal["proven", "confirmed"]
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
    """The known issue, waiver or baseline that accounts for a finding."""

    source: Literal["known-issue", "waiver", "baseline"]
    reason: str
    link: str | None = None
    expired: bool = False


class Suspect(_Record):
    """A violation that did not stand with more patience, or was not followed up. It fails no run.

    `run` is the id of the run that saw it, and `sightings` counts the examples that showed it.
    `subject_said` is the subject's own last reason for not placing the pod concerned. Paths are
    relative to the report's folder, and empty if the file could not be written.
    """

    invariant: str
    cause: str
    run: str = ""
    level: Level = "black-box"
    steps: int
    trace: str = ""
    history: str = ""
    log: str = ""
    reproduced: Reproduced
    sightings: int = 1
    found_after: float = 0.0
    expected: str = ""
    observed: str = ""
    subject_said: str = ""
    story: list[StepLine] = []
    timeline: list[Mark] = []
    usage: list[NodeUsage] = []


class Finding(Suspect):
    """A violation that is proven or confirmed. It has a suspect's fields too.

    `known` is false only for the `status` fail. One that has an `excuse` and still fails met
    `--strict` or an expiry. `symptom` is the cause in generic terms, and `cause` the same unless a
    named bug explains it. `signature` are the facts of its reduced trace. `unchecked` counts the
    sightings that were put down to its excuse without a replay. `notes` are further remarks.
    `certainty` is null if it is excused, and no time was spent on confirming it.
    """

    status: FindingStatus = "fail"
    known: bool = False
    excuse: Excuse | None = None
    certainty: Certainty | None = None
    symptom: str = ""
    signature: list[str] = []
    unchecked: int = 0
    notes: list[str] = []

    @model_validator(mode="after")
    def _status_follows_excuse(self) -> Self:
        """The first reports had no status."""
        if self.known and self.status == "fail":
            self.status = "waived" if self.excuse and self.excuse.source == "waiver" else "known"
        return self


class Evidence(_Record):
    """A finding with the text of its files, as it travels from a worker.

    Of a `suspect`, only a suspect's fields count.
    """

    finding: Finding
    trace: str
    history: str
    log: str
    suspect: bool = False


class Stats(_Record):
    """What a search did. `steps` counts those that did something.

    `exercised` and `actions` count examples: by invariant, and by what happened in them (assume,
    bind-fail and so on). `situations` counts occurrences by table, row and column; a cell at 0
    can be reached, and was not. `inconclusive_reasons` counts the inconclusive examples by reason.

    `examples` were generated, or asked for by `replay`; `levels` counts them by level, and
    `features` by each feature that they used. `corpus_examples` came from the corpus, and are
    counted apart. `cut_short` counts the examples that ended before their closing probes.
    `unknown` counts the checks that could not decide, by invariant and reason.
    `first_reached` has the second of the search in which each situation first occurred, by
    `ROW/COLUMN`.
    """

    examples: int = 0
    steps: int = 0
    inconclusive: int = 0
    seconds: float = 0.0
    exercised: dict[str, int] = {}
    actions: dict[str, int] = {}
    situations: dict[str, dict[str, dict[str, int]]] = {}
    inconclusive_reasons: dict[str, int] = {}
    levels: dict[str, int] = {}
    features: dict[str, int] = {}
    corpus_examples: int = 0
    cut_short: int = 0
    unknown: dict[str, dict[str, int]] = {}
    first_reached: dict[str, float] = {}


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


class RunSetup(_Record):
    """What one run tested, and how.

    `target` is the subject's name and version. `replay_arguments` follow the trace in the command
    that replays a finding. `budget` is in seconds.
    """

    id: str = Field(default_factory=lambda: uuid4().hex)
    command: Literal["run", "replay", "judge"] = "run"
    started: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    target: str
    baseline: str = ""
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


class Run(RunSetup):
    """One run and its own outcome. `reasons` say why its verdict is not `pass`.

    `unexercised_features` are declared, and no example used them. `warnings` change no verdict.
    `histories` are the files that a replay which passed has kept.
    """

    verdict: Verdict
    reasons: list[str] = []
    cut_short: str | None = None
    unexercised_features: list[str] = []
    warnings: list[str] = []
    histories: list[str] = []
    invariants: dict[str, Tally] = {}
    waivers: list[WaiverResult] = []
    stats: Stats


class Report(_Record):
    """The results of one run, or of several that were merged."""

    schema_version: Literal[1] = 1
    verdict: Verdict
    invariants: list[InvariantResult]
    findings: list[Finding]
    suspects: list[Suspect] = []
    stats: Stats
    waivers: list[WaiverResult] = []
    runs: list[Run] = Field(min_length=1)

    def run_of(self, finding: Suspect) -> Run:
        return next(run for run in self.runs if run.id == finding.run)

    def runs_on(self, target: str) -> list[Run]:
        return [run for run in self.runs if run.target == target]

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(run.target for run in self.runs))
