"""What the controller and a worker tell each other. A remote worker shares no disk with it."""

import json
import traceback
from datetime import date
from random import Random
from typing import Self

from pydantic import BaseModel

from conformance.cluster.backends import Backend
from conformance.cluster.endpoint import Endpoint
from conformance.errors import SchedcheckError
from reports.model import Evidence, Level, Stats
from strategies.features import Features

# The key of a job in xdist's `workerinput`, and of the last update in a lane's test report.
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
    """One lane's work. Without `endpoint` it starts a cluster, and without `folder` a board.

    `corpus` holds traces as text. `disposable` says that the worker's process is its own to end.
    """

    run: str
    target: str
    variables: dict[str, str]
    features: Features
    level: Level | None
    seed: int
    budget: float | None
    examples: int | None
    fail_fast: bool
    strict: bool
    today: date
    corpus: list[str]
    backend: Backend
    endpoint: Endpoint | None = None
    folder: str | None = None
    disposable: bool = True

    def share(self, lane: int, lanes: int) -> Self:
        """The part of a whole run's job that falls to one lane."""
        seed = Random(f"{self.seed}/{lane}").getrandbits(63)
        examples = None if self.examples is None else len(range(lane, self.examples, lanes))
        corpus = self.corpus[lane::lanes]
        return self.model_copy(update={"seed": seed, "examples": examples, "corpus": corpus})


class LaneError(BaseModel):
    """What ended a lane early."""

    message: str
    exit_code: int = SchedcheckError.exit_code

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, SchedcheckError):
            return cls(message=str(error), exit_code=error.exit_code)
        details = "".join(traceback.format_exception(error))
        return cls(message=f"a bug in schedcheck, not in the subject:\n{details}")


class Update(_Message):
    """News from one lane. Its last, in its test report, repeats all that it found and counted."""

    stats: Stats | None = None
    evidence: list[Evidence] = []
    cluster: Endpoint | None = None
    failure: LaneError | None = None
    last: bool = False
