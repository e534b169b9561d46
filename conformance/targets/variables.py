"""The `${name}` variables of a target file. `$${` stands for a literal `${`."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")
_NO_LIMIT = 1_000_000

RUN = {
    "python": "The Python that runs schedcheck.",
    "here": "The folder of the target file in which it is written.",
    "version": "The target's `version`.",
    "scheduler_name": "The target's `scheduler_name`.",
    "package": "The folder of the executables of the target's `package`.",
}
PROCESS = {"folder": "The process's own temporary folder, which holds its `files`."}
LANE = {
    "kubeconfig": "The path of the kubeconfig that the subject must use.",
    "lane": "The lane's name, which no other lane has.",
    "namespace": "The lane's first namespace.",
}
ELECTION = {
    "with_standby": "`true` in an example that has a standby, and otherwise `false`. It is for "
    "turning leader election on.",
}
POD = {
    "pod": "The pod's name, which a later pod may have again.",
    "pod_id": "A name that no other pod has.",
    "pod_namespace": "The pod's namespace.",
    "priority_class": "The name of the pod's PriorityClass, or nothing.",
}
LIMITS = {
    "limit_per_node": "How many pods an evictor may evict from one node.",
    "limit_per_namespace": "How many pods an evictor may evict from one namespace.",
    "limit_total": "How many pods an evictor may evict in all. No limit is 1000000.",
}
GANG = {
    "gang": "The gang's name.",
    "gang_min": "How many members it needs.",
    "gang_priority": "The priority of its members.",
    "priority_class": POD["priority_class"],
    "role": "A member's role, or nothing. In `objects`, a key or list item that has it is repeated "
    "for each role.",
    "role_min": "How many members that role needs.",
}
MEMBER = {
    "member_requests": "What the member asks for in all, as a JSON object.",
    "member_node_selector": "Its node selector, as a JSON object.",
    "member_tolerations": "Its tolerations, as a JSON list.",
}
QUEUE = {
    "queue": "The queue's name. In `[pods]` and `[gangs]`, `queues.default` if there is no queue.",
    "queue_parent": "The name of the queue above it, or nothing.",
    "queue_path": "The names from the top queue down to it, joined by dots.",
    "queue_max_cpu": "Its ceiling of cpu, as a quantity. No limit is a very large amount.",
    "queue_max_memory": "Its ceiling of memory, likewise.",
    "queue_share_cpu": "Its share of cpu, likewise.",
    "queue_share_memory": "Its share of memory, likewise.",
    "queue_max_millicores": "`${queue_max_cpu}` as a number of millicores.",
    "queue_max_megabytes": "`${queue_max_memory}` as a number of millions of bytes.",
    "queue_share_millicores": "`${queue_share_cpu}` as a number of millicores.",
    "queue_share_megabytes": "`${queue_share_memory}` as a number of millions of bytes.",
    "queue_entries": "The `entry` of each queue that is below this one, joined by commas. In an "
    "object that names no `${queue}`, those of the top queues.",
}
# In `spec` and `objects`, a string that is just one of these becomes a number, but not in
# `metadata` or `data`.
NUMBERS = frozenset(
    {"gang_min", "gang_priority", "role_min"}
    | {name for name in QUEUE if name.endswith(("millicores", "megabytes"))}
)
# The variables of gangs and queues are not among these: a user's own may have such a name.
PROVIDED = {**RUN, **PROCESS, **LANE, **ELECTION, **POD, **LIMITS}
# The keys of a target file in which variables are filled in.
FIELDS = (
    "command",
    "image",
    "env",
    "files",
    "side_processes",
    "adapter",
    "manifests",
    "objects",
    "pods",
    "gangs",
    "queues",
)


def used(value: object) -> Iterator[str]:
    """The names of the variables in a string, or in the strings of a list or table."""
    if isinstance(value, str):
        yield from (name for escape, name in _REFERENCE.findall(value) if not escape)
    elif isinstance(value, Mapping):
        yield from used([*value.keys(), *value.values()])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from used(each)


def fill(text: str, values: Mapping[str, str]) -> str:
    """One pass, so that a value is never read as a template."""
    return _REFERENCE.sub(lambda found: found[0][1:] if found[1] else values[found[2]], text)


def fill_all(value: Any, values: Mapping[str, str]) -> Any:
    """A copy of JSON data with every string filled in."""
    return _mapped(value, lambda text: fill(text, values))


def literal(text: str) -> str:
    """The template that gives `text`."""
    return _REFERENCE.sub(lambda found: f"${found[0]}", text)


def pinned(value: Any, name: str, text: str) -> Any:
    """A copy of JSON data with one variable filled in, whose strings are still templates."""

    def replacement(found: re.Match[str]) -> str:
        return literal(text) if found[0] == f"${{{name}}}" else found[0]

    return _mapped(value, lambda each: _REFERENCE.sub(replacement, each))


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {change(key): _mapped(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(each, change) for each in value]
    return value


def limits(per_node: int | None, per_namespace: int | None, total: int | None) -> dict[str, str]:
    """The values of `LIMITS`. Formats differ in how they say "none", but all take a number."""
    given = zip(LIMITS, (per_node, per_namespace, total), strict=True)
    return {name: str(_NO_LIMIT if limit is None else limit) for name, limit in given}
