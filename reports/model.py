"""The one result model. Every report is written from it, and report.json is its JSON form."""

from typing import Literal

from pydantic import BaseModel

Verdict = Literal["pass", "fail", "inconclusive"]
Status = Literal["pass", "fail", "known", "not-exercised", "not-applicable"]
Level = Literal["black-box", "component"]


class StepLine(BaseModel):
    """One step of a finding, with what the subject did before the next."""

    text: str
    effects: list[str] = []


class Mark(BaseModel):
    """One entry of a finding's timeline, in seconds from its first step."""

    lane: Literal["step", "call", "watch"]
    at: float
    until: float | None = None
    text: str
    failed: bool = False


class NodeUsage(BaseModel):
    """One resource of one node at the violation: cpu in millicores, the rest in whole units."""

    node: str
    resource: str
    allocatable: int
    pods: dict[str, int]


class Reproduced(BaseModel):
    """Of so many replays on a fresh process, how many broke the same invariant."""

    failed: int
    of: int


class Excuse(BaseModel):
    """Why a finding does not fail the run."""

    source: Literal["known-issue", "waiver"]
    reason: str
    link: str | None = None


class Finding(BaseModel):
    """One invariant broken for one cause. Paths are relative to the report's folder."""

    invariant: str
    cause: str
    known: bool = False
    excuse: Excuse | None = None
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


class Evidence(BaseModel):
    """A finding with the text of its files, as it travels from a worker."""

    finding: Finding
    trace: str
    history: str
    log: str


class Stats(BaseModel):
    """What a search did. `steps` counts those that did something.

    `exercised` and `actions` count examples: by invariant, and by what happened in them (assume,
    bind-fail and so on). `situations` counts occurrences by table, row and column.
    `inconclusive_reasons` counts the inconclusive examples by reason.
    """

    examples: int = 0
    steps: int = 0
    inconclusive: int = 0
    seconds: float = 0.0
    exercised: dict[str, int] = {}
    actions: dict[str, int] = {}
    situations: dict[str, dict[str, dict[str, int]]] = {}
    inconclusive_reasons: dict[str, int] = {}
