"""Gangs: pods that start together or not at all. Each scheduler has its own form of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reference_impl.objects.values import Json, RealNames, Rename, present, renamed


@dataclass(frozen=True)
class Gang:
    """A gang that needs `minimum` members, and of each of its `roles` as many as that gives.

    Its members have its `queue` and its `priority`.
    """

    name: str
    minimum: int
    queue: str | None = None
    roles: Mapping[str, int] = field(default_factory=dict)
    priority: int = 0


def decode_gang(raw: Json, rename: Rename = str) -> Gang:
    spec = raw["spec"]
    return Gang(
        name=rename(raw["metadata"]["name"]),
        minimum=spec["minimum"],
        queue=renamed(spec.get("queue"), rename),
        roles=spec.get("roles", {}),
        priority=spec.get("priority", 0),
    )


def encode_gang(gang: Gang, names: RealNames) -> Json:
    return {
        "metadata": {"name": names.real(gang.name)},
        "spec": present(
            minimum=gang.minimum,
            queue=gang.queue and names.real(gang.queue),
            roles=dict(gang.roles),
            priority=gang.priority,
        ),
    }
