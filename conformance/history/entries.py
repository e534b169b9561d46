"""What happens in an example, in the order in which the harness learns of it.

Objects go by the short names that the steps use. A version is a resourceVersion.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from conformance.history.calls import Call
from conformance.history.component import ComponentEntry
from conformance.history.entry import Entry as Entry
from reference_impl.objects import Budget, Node, Pod
from strategies.steps import Outcome, Watch
from strategies.steps.trace import AnyStep


@dataclass(frozen=True)
class Stepped(Entry):
    """A step begins."""

    step: AnyStep
    kind: Literal["step"] = "step"


@dataclass(frozen=True)
class Stored(Entry):
    """The truth: the apiserver stored this version of an object, or deleted the object."""

    watch: Watch
    version: int
    pod: Pod | None = None
    node: Node | None = None
    budget: Budget | None = None
    deleted: bool = False
    kind: Literal["stored"] = "stored"

    @property
    def object(self) -> Pod | Node | Budget:
        stored = self.pod or self.node or self.budget
        assert stored is not None
        return stored


@dataclass(frozen=True)
class Delivered(Entry):
    """The proxy is passing the watch event of this version on to the subject."""

    watch: Watch
    version: int
    kind: Literal["delivered"] = "delivered"


@dataclass(frozen=True)
class Relisted(Entry):
    """The subject has listed again: the versions after `since`, up to `version`, were merged."""

    watch: Watch
    since: int
    version: int
    kind: Literal["relisted"] = "relisted"


@dataclass(frozen=True)
class Arrived(Entry):
    """A write of the subject's has reached the proxy."""

    id: int
    call: Annotated[Call, Field(discriminator="kind")]
    held: bool = False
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
    """The subject has digested each of these watches up to this version."""

    versions: Mapping[Watch, int]
    kind: Literal["barrier"] = "barrier"


@dataclass(frozen=True)
class Waited(Entry):
    """With no fault left, the harness has waited for what the subject owes.

    `expired` means that the deadline ran out, and that the subject then answered a barrier.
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
    """A new process has taken the subject's place."""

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
