"""What the executor offers to the code of one kind, and what that code gives it in return."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from conformance.names import Names
from reference_impl.objects import Json, Pod, World
from reference_impl.scheduler.client import MERGE_PATCH, Reply
from strategies.steps import Change, Watch

# The subject may remove or bind a pod just before a step does.
LOST_RACE = (404, 409)


@dataclass(frozen=True)
class PodDecoration:
    """What makes a pod one of the subject's."""

    scheduler_name: str = "schedcheck-subject"
    decorate: Callable[[Json], Json] = lambda pod: pod


class Writer(Protocol):
    """Writes to the apiserver, whose release is `version`. Objects go by their short names."""

    version: str
    owner: PodDecoration

    @property
    def names(self) -> Names: ...

    def world(self) -> World: ...

    def raw(self, watch: Watch, short: str) -> Json | None:
        """An object as the watcher last saw it."""

    def encode(self, value: object) -> Json: ...

    def classes_for(self, pod: Pod) -> Json:
        """The fields of a pod's spec that name its priority class and runtime class."""

    def apply(self, step: Change) -> None:
        """Write the difference that the step makes to the world."""

    def create(self, body: Json) -> Reply:
        """Create an object, and do not wait for the watcher."""

    def add(self, body: Json) -> Json:
        """Create an object, and return it as stored once the watcher shows it."""

    def remove(self, watch: Watch, short: str) -> None:
        """Delete an object at once, and wait until the watcher shows that."""

    def as_member(self, body: Json, pod: Pod) -> Json:
        """The body of a new pod of the subject's, with all that its target adds."""

    def call(
        self,
        method: str,
        watch: Watch,
        short: str,
        body: object = None,
        part: str = "",
        *,
        tolerate: Container[int] = LOST_RACE,
        patch: str = MERGE_PATCH,
    ) -> Reply:
        """One request about an object, or about a `part` of it such as `/status`."""

    def patch(
        self,
        watch: Watch,
        short: str,
        body: Json,
        part: str = "",
        *,
        tolerate: Container[int] = (404,),
        patch: str = MERGE_PATCH,
    ) -> Reply:
        """Patch an object, and wait until the watcher shows that."""

    def touch(self, watch: Watch, short: str) -> None:
        """Give an object a new version that means the same."""

    def until(self, condition: Callable[[], object]) -> None:
        """Wait for the watcher to show the effect of a write that was accepted."""


@dataclass(frozen=True)
class Particulars:
    """How one kind departs from what the executor and the watcher do for any.

    `steps` performs each type of step for which writing the difference will not do. `conditions`
    says, for a step that applies to the world, whether this apiserver would take it. `recorded`
    turns a decoded object into what a history holds. `removal_order` sorts an example's objects
    when it ends. `after_step` keeps the kind in line with the others.
    """

    kind: Watch
    steps: Mapping[type[Change], Callable[[Any, Writer], object]] = field(default_factory=dict)
    conditions: Mapping[type[Change], Callable[[Any, Writer], bool]] = field(default_factory=dict)
    recorded: Callable[[Any], Any] = lambda value: value
    removal_order: Callable[[Json], int] = lambda raw: 0
    after_step: Callable[[Writer], None] = lambda writer: None
