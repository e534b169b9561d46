"""What the controller and a worker tell each other. A remote worker shares no disk with it."""

import json
import time
import traceback
from datetime import date
from random import Random
from typing import Self

from pydantic import BaseModel, Field

from conformance.cluster.backends import Backend
from conformance.cluster.endpoint import Endpoint
from conformance.errors import SchedcheckError
from conformance.findings.records import Record
from conformance.masking import masked
from reports.model import Level, Stats
from strategies.features import Features

# The key of a job in xdist's `workerinput`.
KEY = "schedcheck"


class _Message(BaseModel):
    """Sent through the json module, since pydantic's own refuses a path that is not UTF-8."""

    def dumps(self) -> str:
        return json.dumps(self.model_dump(), default=_plain)

    @classmethod
    def loads(cls, text: str) -> Self:
        return cls.model_validate(json.loads(text))


def _plain(value: object) -> object:
    return sorted(value) if isinstance(value, frozenset) else str(value)


class Job(_Message):
    """One lane's work. Without `endpoint` it starts a cluster, and without `folder` it is alone.

    `corpus` holds traces as text, by file. `machines` are the names of those to run. `disposable`
    says that the worker's process is its own to end. `began` is when the run did, by the calendar.
    """

    run: str
    target: str
    variables: dict[str, str]
    features: Features
    backend: Backend
    today: date
    machines: list[str]
    features_chosen: bool = False
    baseline: str | None = None
    baseline_variables: dict[str, str] = {}
    level: Level | None = None
    lane: int = 0
    seed: int = 0
    budget: float | None = None
    examples: int | None = None
    fail_fast: bool = False
    strict: bool = False
    corpus: dict[str, str] = {}
    endpoint: Endpoint | None = None
    folder: str | None = None
    disposable: bool = True
    began: float = Field(default_factory=time.time)

    def share(self, lane: int, lanes: int) -> Self:
        """The part of a whole run's job that falls to one lane."""
        share = {
            "lane": lane,
            "seed": Random(f"{self.seed}/{lane}").getrandbits(63),
            "examples": None if self.examples is None else len(range(lane, self.examples, lanes)),
            "corpus": dict(list(self.corpus.items())[lane::lanes]),
        }
        return self.model_copy(update=share)


class LaneError(BaseModel):
    """What ended a lane early."""

    message: str
    exit_code: int = SchedcheckError.exit_code

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, SchedcheckError):
            return cls(message=masked(str(error)), exit_code=error.exit_code)
        details = "".join(traceback.format_exception(error))
        return cls(message=f"a bug in schedcheck, not in the subject:\n{masked(details)}")


class KeptHistory(BaseModel):
    """The history and the log of a replay that passed."""

    history: str
    log: str


class Update(_Message):
    """News from one lane. One without any is a heartbeat, and the `last` ends the lane.

    `sighted` is the key of a record for which there is one more example. `hung` says where
    the lane is stuck.
    """

    stats: Stats | None = None
    record: Record | None = None
    sighted: str | None = None
    unchecked: bool = False
    warning: str | None = None
    kept: KeptHistory | None = None
    cluster: Endpoint | None = None
    failure: LaneError | None = None
    hung: str | None = None
    last: bool = False
