"""Steps that make, change and delete gangs and queues, and what keeps those valid.

No webhook is there to refuse an invalid one, so a step that would make one does not apply.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from reference_impl.constraints.requests import amounts
from reference_impl.objects import Gang, PodSpec, Quantities, Queue, World
from strategies.steps import wording
from strategies.steps.base import Change, Problems

MOST_MEMBERS = 100
QUOTA_RESOURCES = ("cpu", "memory")


@dataclass(frozen=True)
class SetGang(Change):
    """Create a gang, or change its minimum and roles. It comes before its members."""

    gang: str
    minimum: int
    queue: str | None = None
    roles: Mapping[str, int] = field(default_factory=dict)
    priority: int = 0
    do: Literal["set-gang"] = "set-gang"

    def made(self) -> Gang:
        return Gang(self.gang, self.minimum, self.queue, self.roles, self.priority)

    def conflicts(self, world: World) -> Problems:
        name = f"gang {self.gang}"
        if not 1 <= self.minimum <= MOST_MEMBERS:
            yield "minimum", f"{name} cannot need {self.minimum}: write 1 to {MOST_MEMBERS}"
        if any(least < 1 for least in self.roles.values()):
            yield "roles", f"a role of {name} needs no member: give each 1 or more"
        if sum(self.roles.values()) > self.minimum:
            yield "roles", f"the roles of {name} need more than its minimum: raise that"
        yield from _leaf_problems("queue", self.queue, world)
        old = world.named(Gang, self.gang)
        if old and (old.queue, old.priority) != (self.queue, self.priority):
            yield "gang", f"{name} cannot change its queue or its priority: make another gang"

    def applied(self, world: World) -> World | None:
        same = world.named(Gang, self.gang) == self.made()
        return None if same or any(self.conflicts(world)) else world.with_object(self.made())

    def __str__(self) -> str:
        traits = wording.listed(
            f"needs {self.minimum}",
            *(f"{least} as {role}" for role, least in self.roles.items()),
            f"queue {self.queue}" if self.queue else "",
            f"priority {self.priority}" if self.priority else "",
        )
        return f"set gang {self.gang}  {traits}"


@dataclass(frozen=True)
class DeleteGang(Change):
    """Delete a gang that has no members left. Any placeholders for it are collected."""

    gang: str
    do: Literal["delete-gang"] = "delete-gang"

    def applied(self, world: World) -> World | None:
        pods = world.members(self.gang)
        if not (world.named(Gang, self.gang) and all(pod.placeholder for pod in pods)):
            return None
        return world.without(pods).without_object(Gang, self.gang)

    def __str__(self) -> str:
        return f"delete gang {self.gang}"


@dataclass(frozen=True)
class SetQueue(Change):
    """Create a queue, or change its limits. Where `share` names no amount, it is the ceiling."""

    queue: str
    ceiling: Quantities
    share: Quantities = field(default_factory=dict)
    parent: str | None = None
    do: Literal["set-queue"] = "set-queue"

    def made(self) -> Queue:
        return Queue(self.queue, self.ceiling, {**self.ceiling, **self.share}, self.parent)

    def conflicts(self, world: World) -> Problems:
        name, made, old = f"queue {self.queue}", self.made(), world.named(Queue, self.queue)
        for resource in sorted(made.share.keys() - set(QUOTA_RESOURCES)):
            yield "ceiling", f"{name} cannot limit {resource}: write cpu or memory"
        ceiling = amounts(self.ceiling)
        if any(n > ceiling.get(resource, n) for resource, n in amounts(self.share).items()):
            yield "share", f"the share of {name} is above its ceiling: lower it"
        if old and old.parent != self.parent:
            yield "parent", f"{name} cannot move to another parent: make another queue"
        if self.parent and not world.named(Queue, self.parent):
            yield "parent", f"{name} is below {self.parent}, which is not set yet: set that first"
        elif self.parent and _in_use(self.parent, world):
            yield "parent", f"{self.parent} has pods or gangs, so {name} cannot be below it"
        after = world.with_object(made)
        for parent in after.each(Queue):
            yield from (("ceiling", problem) for problem in _tree_problems(parent, after))

    def applied(self, world: World) -> World | None:
        same = world.named(Queue, self.queue) == self.made()
        return None if same or any(self.conflicts(world)) else world.with_object(self.made())

    def __str__(self) -> str:
        traits = wording.listed(
            f"up to {wording.quantities(self.ceiling) or 'any amount'}",
            f"share {wording.quantities(self.share)}" if self.share else "",
            f"below {self.parent}" if self.parent else "",
        )
        return f"set queue {self.queue}  {traits}"


@dataclass(frozen=True)
class DeleteQueue(Change):
    """Delete a queue that has no pods, gangs or queues left."""

    queue: str
    do: Literal["delete-queue"] = "delete-queue"

    def applied(self, world: World) -> World | None:
        empty = not (_in_use(self.queue, world) or children(self.queue, world))
        exists = world.named(Queue, self.queue)
        return world.without_object(Queue, self.queue) if exists and empty else None

    def __str__(self) -> str:
        return f"delete queue {self.queue}"


BatchStep = SetGang | DeleteGang | SetQueue | DeleteQueue


def children(name: str, world: World) -> list[Queue]:
    return [each for each in world.each(Queue) if each.parent == name]


def membership_problems(spec: PodSpec, world: World) -> Problems:
    """What keeps a new pod from the gang and the queue that it names."""
    yield from _leaf_problems("spec.queue", spec.queue, world)
    gang = world.named(Gang, spec.gang)
    if spec.gang and not gang:
        yield "spec.gang", f"gang {spec.gang} is not set yet: add a set-gang step before this one"
    if spec.role and not (gang and spec.role in gang.roles):
        yield "spec.role", f"{spec.role} is no role of its gang: add it to the gang's roles"
    if gang and gang.roles and not spec.role:
        yield "spec.role", f"gang {gang.name} has roles: choose from {', '.join(gang.roles)}"
    for key in ("queue", "priority") if gang else ():
        if getattr(spec, key) != getattr(gang, key):
            yield f"spec.{key}", f"it differs from that of gang {spec.gang}: write the same"


def _in_use(queue: str, world: World) -> bool:
    return queue in (*(pod.spec.queue for pod in world.pods), *(g.queue for g in world.each(Gang)))


def _leaf_problems(key: str, name: str | None, world: World) -> Problems:
    if name and not world.named(Queue, name):
        yield key, f"queue {name} is not set yet: add a set-queue step before this one"
    elif name and children(name, world):
        yield key, f"queue {name} has queues below it: name one of those"


def _tree_problems(parent: Queue, world: World) -> Iterator[str]:
    below = children(parent.name, world)
    for resource, most in amounts(parent.ceiling).items():
        for child in below:
            if amounts(child.ceiling).get(resource, most + 1) > most:
                yield f"queue {child.name} may use more {resource} than {parent.name}: lower that"
    shares: Counter[str] = sum((amounts(child.share) for child in below), Counter())
    for resource, most in amounts(parent.share).items():
        if shares[resource] > most:
            yield f"the queues below {parent.name} share more {resource} than it has: lower theirs"
