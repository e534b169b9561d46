"""The subject's writes, decoded. `pod` is a name; `uid` is set only if the call carried one."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from strategies.steps import Watch, Write


@dataclass(frozen=True)
class Bind:
    """A Binding of a pod to a node."""

    pod: str
    node: str
    uid: str | None = None
    kind: Literal["bind"] = "bind"
    write: ClassVar[Write | None] = "bind"

    def __str__(self) -> str:
        return f"bind {self.pod} to {self.node}"


@dataclass(frozen=True)
class Handover:
    """A scheduler hands its decision on a pod to another process, which is to bind it."""

    pod: str
    uid: str | None = None
    kind: Literal["assume"] = "assume"
    write: ClassVar[Write | None] = None

    def __str__(self) -> str:
        return f"ask for {self.pod} to be bound"


@dataclass(frozen=True)
class StatusWrite:
    """A write of a pod's status.

    `nominates` is None if the write leaves the nomination alone, and "" if it clears it. `message`
    is the subject's own reason for not scheduling the pod.
    """

    pod: str
    nominates: str | None = None
    unschedulable: bool = False
    marks_victim: bool = False
    uid: str | None = None
    message: str = field(default="", compare=False)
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
    """Any other write.

    If it is to an object of a watched kind, `watch` is that kind and `name` the object. `write` is
    set if the kind lists this write as one that a step can hold or fail.
    """

    method: str
    path: str
    watch: Watch | None = None
    name: str = ""
    write: Write | None = None
    kind: Literal["other"] = "other"

    @property
    def pod(self) -> str:
        return self.name if self.watch == "pods" else ""

    def __str__(self) -> str:
        return f"{self.write} of {self.name}" if self.write else f"{self.method} {self.path}"


@dataclass(frozen=True)
class Undecoded:
    """A write that would be judged, but whose body cannot be read. `pod` is from its path."""

    method: str
    path: str
    pod: str = ""
    kind: Literal["undecoded"] = "undecoded"
    write: ClassVar[Write | None] = None

    def __str__(self) -> str:
        return f"{self.method} {self.path}, with a body that could not be read"


Call = Bind | Handover | StatusWrite | Removal | Event | OtherWrite | Undecoded


def written_name(call: Call) -> str:
    """The short name of the object that is written, of whatever kind."""
    return call.name if isinstance(call, OtherWrite) else call.pod
