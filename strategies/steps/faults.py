"""Steps that disturb the subject: its writes, its watches and its process."""

from dataclasses import dataclass, field
from typing import Literal

from strategies.steps.base import Outcome, Step, Watch, Write

_OUTCOMES = {
    "hold": "hold {}",
    "pass": "let {} through",
    "fail": "answer {} with 500",
    "apply-then-fail": "apply {}, but answer 500",
    "throttle": "answer {} with 429",
    "refuse": "refuse {} with 403",
}
_WRITES = {
    "status": "status write",
    "gangs-update": "write to a gang",
    "gangs-status": "write to a gang's status",
    "queues-update": "write to a queue",
    "queues-status": "write to a queue's status",
    "claims-update": "write to a claim",
    "claims-status": "write to a claim's status",
    "volume-claims-update": "write to a volume claim",
    "volumes-update": "write to a volume",
}


@dataclass(frozen=True)
class Hold:
    """A write of the subject's that waits in the proxy. `pod` names its object, of any kind."""

    write: Write
    pod: str


@dataclass(frozen=True)
class Intercept(Step):
    """The proxy holds or fails the subject's next write of a kind; with `pod`, the next for it."""

    write: Write
    outcome: Literal["hold"] | Outcome = "hold"
    pod: str | None = field(default=None, kw_only=True)
    do: Literal["intercept"] = "intercept"

    def meets(self, write: Write | None, name: str) -> bool:
        return write == self.write and self.pod in (None, name)

    def __str__(self) -> str:
        whose = f" of {self.pod}" if self.pod else ""
        write = _WRITES.get(self.write, self.write)
        return _OUTCOMES[self.outcome].format(f"the next {write}{whose}")


@dataclass(frozen=True)
class Release(Step):
    """The proxy ends the oldest held write of a kind; with `pod`, the oldest for that pod."""

    write: Write
    pod: str | None = None
    outcome: Outcome = "pass"
    do: Literal["release"] = "release"

    def __str__(self) -> str:
        whose = f" of {self.pod}" if self.pod else ""
        write = _WRITES.get(self.write, self.write)
        return _OUTCOMES[self.outcome].format(f"the held {write}{whose}")


@dataclass(frozen=True)
class DelayWatch(Step):
    """The proxy keeps back the events of one kind: from the `standby`, or else from the rest."""

    watch: Watch
    standby: bool = False
    do: Literal["delay-watch"] = "delay-watch"

    def __str__(self) -> str:
        whose = "the standby's" if self.standby else "the"
        return f"delay {whose} watch of {self.watch}"


@dataclass(frozen=True)
class ResumeWatch(Step):
    """The proxy passes on the events that it has kept back."""

    watch: Watch
    do: Literal["resume-watch"] = "resume-watch"

    def __str__(self) -> str:
        return f"resume the watch of {self.watch}"


@dataclass(frozen=True)
class Relist(Step):
    """The watch expires: its delayed events are lost, and the subject has to list again."""

    watch: Watch
    do: Literal["relist"] = "relist"

    def __str__(self) -> str:
        return f"force a relist of {self.watch}"


@dataclass(frozen=True)
class Restart(Step):
    """The subject is killed, with its held calls, and started again."""

    do: Literal["restart"] = "restart"

    def __str__(self) -> str:
        return "restart the subject"


@dataclass(frozen=True)
class StartStandby(Step):
    """The subject is started again as a leader, and a second instance beside it."""

    do: Literal["start-standby"] = "start-standby"

    def __str__(self) -> str:
        return "start a leader and a standby"


@dataclass(frozen=True)
class StopLeader(Step):
    """The standby takes over. The leader is killed, or else its renewals of the Lease fail."""

    by: Literal["kill", "failed-renewals"] = "kill"
    do: Literal["stop-leader"] = "stop-leader"

    def __str__(self) -> str:
        return "kill the leader" if self.by == "kill" else "fail the leader's renewals"
