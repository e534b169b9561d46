"""What happens in an example, in the order in which the harness learns of it.

Objects go by the short names that the steps use. A version is a resourceVersion.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationInfo

from conformance.history.calls import Call
from conformance.history.component import ComponentEntry
from conformance.history.entry import MAIN_PROCESS
from conformance.history.entry import Entry as Entry
from reference_impl.objects import Budget, Node, Pod
from reference_impl.objects.kinds import kind_named, kind_of
from strategies.steps import Outcome, Watch
from strategies.steps.trace import AnyStep

# Format 1 stores these kinds under keys of their own.
_KEYS: Mapping[type, str] = {Pod: "pod", Node: "node", Budget: "budget"}


@cache
def _adapter(watch: Watch) -> TypeAdapter[Any]:
    return TypeAdapter(kind_named(watch).type)


def _of_its_kind(value: object, entry: ValidationInfo) -> object:
    watch = entry.data.get("watch")
    return _adapter(watch).validate_python(value) if watch and value is not None else None


@dataclass(frozen=True)
class Stepped(Entry):
    """A step begins."""

    step: AnyStep
    kind: Literal["step"] = "step"


@dataclass(frozen=True)
class Stored(Entry):
    """The truth: the apiserver stored this version of an object, or deleted the object.

    Make one with `of`, and read `object`. A kind that has no field of its own is in `other`.
    """

    watch: Watch
    version: int
    pod: Pod | None = None
    node: Node | None = None
    budget: Budget | None = None
    deleted: bool = False
    other: Annotated[Any, BeforeValidator(_of_its_kind)] = None
    kind: Literal["stored"] = "stored"

    @classmethod
    def of(cls, value: Any, version: int, deleted: bool = False) -> Self:
        """The entry for an object of any watched kind. An unknown kind is a KeyError."""
        key = _KEYS.get(type(value), "other")
        return cls(kind_of(value).name, version, deleted=deleted, **{key: value})

    @property
    def object(self) -> Any:
        stored = getattr(self, _KEYS.get(kind_named(self.watch).type, "other"))
        if stored is None:
            raise LookupError(f"this entry holds none of the {self.watch}")
        return stored


@dataclass(frozen=True)
class Delivered(Entry):
    """The proxy is passing the watch event of this version on to a process."""

    watch: Watch
    version: int
    process: str = MAIN_PROCESS
    kind: Literal["delivered"] = "delivered"


@dataclass(frozen=True)
class Relisted(Entry):
    """The subject has listed again: the versions after `since`, up to `version`, were merged."""

    watch: Watch
    since: int
    version: int
    process: str = MAIN_PROCESS
    kind: Literal["relisted"] = "relisted"


@dataclass(frozen=True)
class Arrived(Entry):
    """A write of one of the subject's processes has reached the proxy."""

    id: int
    call: Annotated[Call, Field(discriminator="kind")]
    held: bool = False
    process: str = MAIN_PROCESS
    kind: Literal["arrived"] = "arrived"


@dataclass(frozen=True)
class Answered(Entry):
    """A write is over. `status` is what the subject was told, or 0 if it had hung up.

    `applied` says whether the apiserver accepted the write, and `version` is then the version
    that the reply showed, if it showed one.
    """

    id: int
    status: int
    applied: bool
    outcome: Outcome = "pass"
    message: str = ""
    version: int | None = None
    kind: Literal["answered"] = "answered"


@dataclass(frozen=True)
class Barrier(Entry):
    """A process has digested each of these watches up to this version."""

    versions: Mapping[Watch, int]
    process: str = MAIN_PROCESS
    kind: Literal["barrier"] = "barrier"


@dataclass(frozen=True)
class Waited(Entry):
    """With no fault left, the harness has waited for what the subject owes.

    `expired` means that the deadline ran out, and that the subject then answered a barrier and
    still owed the same. The same wait is first recorded without it, ahead of that barrier.
    """

    seconds: float
    expired: bool = False
    kind: Literal["waited"] = "waited"


@dataclass(frozen=True)
class Lingered(Entry):
    """Nothing was done to the cluster for the last `seconds`, to see the subject come to rest."""

    seconds: float
    kind: Literal["lingered"] = "lingered"


@dataclass(frozen=True)
class Ended(Entry):
    """The steps are over: every fault stops, and the kubelet reaps what is terminating."""

    kind: Literal["ended"] = "ended"


@dataclass(frozen=True)
class Probed(Entry):
    """The pods created from here on are the harness's probes."""

    kind: Literal["probed"] = "probed"


@dataclass(frozen=True)
class Restarted(Entry):
    """A new process has taken the subject's place.

    In a `takeover` that is the standby, which is `behind` in some watches: at these versions.
    """

    takeover: bool = False
    behind: Mapping[Watch, int] = field(default_factory=dict)
    kind: Literal["restarted"] = "restarted"


@dataclass(frozen=True)
class Died(Entry):
    """The subject exited with `code`, or, if that is None, it missed a barrier."""

    code: int | None
    detail: str = ""
    kind: Literal["died"] = "died"


AnyEntry = (
    Stepped
    | Stored
    | Delivered
    | Relisted
    | Arrived
    | Answered
    | Barrier
    | Waited
    | Lingered
    | Ended
    | Probed
    | Restarted
    | Died
    | ComponentEntry
)
