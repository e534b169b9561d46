"""Gangs and queues in the form that a target's `[gangs]` and `[queues]` give them."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from conformance.targets.model import GangForm, QueueForm, TargetFile
from conformance.targets.variables import NUMBERS, fill, used
from reference_impl.constraints.requests import amounts, quantity, requests
from reference_impl.objects import Gang, Json, Pod, Queue, World
from reference_impl.objects.pod_json import encode_tolerations
from reference_impl.objects.values import RealNames
from reference_impl.queues import QUEUES
from strategies.vocabulary import Quotas

Values = Mapping[str, str]
# What stands for no limit on a top queue. Each level below has a tenth, so that they add up.
_PLENTY = {"cpu": 10**8, "memory": 10**15}
_UNITS = {"cpu": ("millicores", 1), "memory": ("megabytes", 10**6)}


class Forms:
    """Fills in the two tables. `values` are the lane's variables.

    `priority_class` gives the name of the class of a priority.
    """

    def __init__(
        self, target: TargetFile, values: Values, priority_class: Callable[[int], str]
    ) -> None:
        self._gangs, self._queues = target.gangs or GangForm(), target.queues or QueueForm()
        self._values = values
        self._priority_class = priority_class

    def carrier(self, kind: type) -> Json | None:
        """The template of the object that stands for a gang or a queue, if there is one."""
        name = f"${{{kind.__name__.lower()}}}"
        return next((each for each in self._templates(kind) if _name(each) == name), None)

    def objects(self, value: Gang | Queue, world: World, names: RealNames) -> list[Json]:
        """The objects of one gang or queue, with its carrier first."""
        kind, carrier = type(value), self.carrier(type(value))
        own = [each for each in self._templates(kind) if kind is Gang or _is_of_one(each)]
        own.sort(key=lambda each: each is not carrier)
        if isinstance(value, Queue):
            return [_filled(each, self._of_queue(value, world, names)) for each in own]
        roles = [{"role": role, "role_min": str(least)} for role, least in value.roles.items()]
        return [_filled(each, self._of_gang(value, names), roles) for each in own]

    def lists(self, world: World, names: RealNames) -> list[Json]:
        """The objects that describe all queues at once."""
        values = {**self._values, "queue_entries": self._entries(None, world, names)}
        return [_filled(each, values) for each in self._queues.objects if not _is_of_one(each)]

    def namespace(self, queue: str | None) -> str:
        """The short name of the namespace of a queue's pods, gangs and objects."""
        return f"queue-{queue}" if queue and self._queues.namespaces else "default"

    def member(self, pod: Pod, world: World, names: RealNames) -> list[Json]:
        """The merge patches that make a pod a member, in order."""
        spec, patches = pod.spec, []
        size = {name: quantity(name, n) for name, n in requests(spec).items() if name != "pods"}
        own = {
            "member_requests": json.dumps(size),
            "member_node_selector": json.dumps(dict(spec.node_selector)),
            "member_tolerations": json.dumps(encode_tolerations(spec.tolerations)),
        }
        if queue := world.named(Queue, spec.queue):
            patches.append(_patch(self._queues, {**self._of_queue(queue, world, names), **own}))
        if gang := world.named(Gang, spec.gang):
            least = gang.roles.get(spec.role or "", "")
            own |= {"role": spec.role or "", "role_min": str(least)}
            patches.append(_patch(self._gangs, {**self._of_gang(gang, names), **own}))
        return patches

    def _templates(self, kind: type) -> Sequence[Json]:
        return (self._gangs if kind is Gang else self._queues).objects

    def _of_gang(self, gang: Gang, names: RealNames) -> Values:
        default = fill(self._queues.default, self._values)
        return {
            **self._values,
            "gang": names.real(gang.name),
            "gang_min": str(gang.minimum),
            "gang_priority": str(gang.priority),
            "priority_class": self._priority_class(gang.priority) if gang.priority else "",
            "queue": names.real(gang.queue) if gang.queue else default,
            "role": "",
            "role_min": "",
        }

    def _of_queue(self, queue: Queue, world: World, names: RealNames) -> Values:
        path = [names.real(each.name) for each in reversed(QUEUES.lineage(queue.name, world))]
        values = {
            **self._values,
            "queue": names.real(queue.name),
            "queue_parent": names.real(queue.parent) if queue.parent else "",
            "queue_path": ".".join(path),
            "queue_entries": self._entries(queue.name, world, names),
        }
        for limit, given in (("max", queue.ceiling), ("share", queue.share)):
            for resource, (unit, size) in _UNITS.items():
                plenty = _PLENTY[resource] // 10 ** max(len(path) - 1, 0)
                most = amounts(given).get(resource, plenty)
                values[f"queue_{limit}_{resource}"] = quantity(resource, most)
                values[f"queue_{limit}_{unit}"] = str(most / size if most % size else most // size)
        return values

    def _entries(self, parent: str | None, world: World, names: RealNames) -> str:
        entry = self._queues.entry
        below = (each for each in world.each(Queue) if entry and each.parent == parent)
        return ", ".join(fill(entry, self._of_queue(each, world, names)) for each in below)


def quotas(target: TargetFile) -> Quotas:
    """The limits that a target's subject is told of. No others are generated."""
    told = set(used(target.queues.model_dump())) if target.queues else set()

    def tells(limit: str, resource: str) -> bool:
        return bool(told & {f"queue_{limit}_{each}" for each in (resource, _UNITS[resource][0])})

    limited = tuple(each for each in _UNITS if tells("max", each))
    return Quotas(limited, shares=all(tells("share", each) for each in limited))


def merged(body: Json, patch: Json) -> Json:
    """An object with another laid over it, key by key."""
    nested = (k for k, v in patch.items() if isinstance(v, dict) and isinstance(body.get(k), dict))
    return {**body, **patch, **{key: merged(body[key], patch[key]) for key in nested}}


def _name(template: Json) -> str:
    return str(template["metadata"]["name"])


def _is_of_one(template: Json) -> bool:
    return any(name.startswith("queue") and name != "queue_entries" for name in used(template))


def _patch(table: GangForm, values: Values) -> Any:
    metadata = {"labels": table.labels, "annotations": table.annotations}
    return _filled({"metadata": metadata, "spec": table.spec}, values)


def _filled(
    template: Any, values: Values, roles: Sequence[Values] | None = None, text: bool = False
) -> Any:
    """A key whose value is one variable with nothing in it is left out."""

    def each_role(part: object) -> list[tuple[Values, Sequence[Values] | None]]:
        if roles is None or not {"role", "role_min"} & set(used(part)):
            return [(values, roles)]
        return [({**values, **role}, None) for role in roles]

    if isinstance(template, Mapping):
        return {
            fill(key, given): _filled(value, given, left, text or key in ("metadata", "data"))
            for key, value in template.items()
            for given, left in each_role(key)
            if given.get(_sole(value)) != ""
        }
    if isinstance(template, list | tuple):
        return [_filled(item, *how, text) for item in template for how in each_role(item)]
    if not isinstance(template, str):
        return template
    filled = fill(template, values)
    return json.loads(filled) if filled and _sole(template) in NUMBERS and not text else filled


def _sole(template: object) -> str:
    """The name of the variable that a string consists of, if it does."""
    name = next(used(template), "") if isinstance(template, str) else ""
    return name if template == f"${{{name}}}" else ""
