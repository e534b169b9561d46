"""The subject's writes, decoded. `pod` is a name; `uid` is set only if the call carried one."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from strategies.steps import Write


@dataclass(frozen=True)
class Bind:
    pod: str
    node: str
    uid: str | None = None
    kind: Literal["bind"] = "bind"
    write: ClassVar[Write | None] = "bind"

    def __str__(self) -> str:
        return f"bind {self.pod} to {self.node}"


@dataclass(frozen=True)
class StatusWrite:
    """`nominates` is None if the write leaves the nomination alone, and "" if it clears it."""

    pod: str
    nominates: str | None = None
    unschedulable: bool = False
    marks_victim: bool = False
    uid: str | None = None
    kind: Literal["status"] = "status"
    write: ClassVar[Write | None] = "status"

    def __str__(self) -> str:
        if self.marks_victim:
            return f"mark {self.pod} as a victim"
        if self.nominates:
            return f"nominate {self.pod} to {self.nominates}"
        if self.unschedulable:
            return f"report {self.pod} unschedulable"
        return f"write the status of {self.pod}"


@dataclass(frozen=True)
class Removal:
    """A DELETE of a pod, or with `eviction` a call of the Eviction API."""

    pod: str
    uid: str | None = None
    eviction: bool = False
    kind: Literal["removal"] = "removal"
    write: ClassVar[Write | None] = "removal"

    def __str__(self) -> str:
        return f"{'evict' if self.eviction else 'delete'} {self.pod}"


@dataclass(frozen=True)
class Event:
    """An Event about a pod. `means` is what the target file says that its reason stands for."""

    pod: str
    reason: str
    message: str = ""
    means: Literal["evicted", "eviction-failed"] | None = None
    uid: str | None = None
    kind: Literal["event"] = "event"
    write: ClassVar[Write | None] = None

    def __str__(self) -> str:
        return f"event {self.reason} on {self.pod}"


@dataclass(frozen=True)
class OtherWrite:
    method: str
    path: str
    kind: Literal["other"] = "other"
    write: ClassVar[Write | None] = None

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


Call = Bind | StatusWrite | Removal | Event | OtherWrite
