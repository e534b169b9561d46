"""What all steps have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from reference_impl.objects import Labels, Namespace, World
from reference_impl.objects.kinds import KINDS

# The name of a kind of object, and of one of the subject's writes to one.
if TYPE_CHECKING:
    Watch: TypeAlias = str
    Write: TypeAlias = str
else:
    Watch = Literal[tuple(kind.name for kind in KINDS)]
    Write = Literal[tuple(write for kind in KINDS for write in kind.writes)]
# How a write ends. Clients may retry "fail" and "throttle" by themselves, but not "refuse".
Outcome = Literal["pass", "fail", "apply-then-fail", "throttle", "refuse"]
NAMESPACES: Mapping[str, Labels] = {"default": {"team": "a"}, "other": {"team": "b"}}
# What the cluster holds before an example's first step.
INITIAL = World.of(Namespace(name, labels) for name, labels in NAMESPACES.items())
# In a history, a pod's scheduler is one of these two, whatever the target calls itself.
OWN, FOREIGN = "subject", "foreign"
# Each is a field, as a dotted path, and what is wrong with it.
Problems = Iterator[tuple[str, str]]
# Where a key of the trace and history formats differs from its field.
_FILE_KEYS = {"no_wait": "hurry", "outcome": "fate"}


def file_key(field: str) -> str:
    """The key under which a field is stored."""
    return _FILE_KEYS.get(field, field)


@dataclass(frozen=True)
class Step(ABC):
    """One thing that the harness does. With `no_wait`, the next follows at once."""

    no_wait: bool = field(default=False, kw_only=True)

    @abstractmethod
    def __str__(self) -> str: ...


class Change(Step):
    """A step that writes to the apiserver."""

    @abstractmethod
    def applied(self, world: World) -> World | None:
        """The world just after this step, or None if it does not apply."""

    def conflicts(self, world: World) -> Problems:
        """Why it makes no sense after the gangs and queues that are set, whatever else there is."""
        return iter(())
