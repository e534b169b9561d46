"""Namespaces."""

from dataclasses import dataclass, field

from reference_impl.objects.values import Json, Labels, Rename, Uid


@dataclass(frozen=True)
class Namespace:
    name: str
    labels: Labels = field(default_factory=dict)
    uid: Uid = ""


def decode_namespace(raw: Json, rename: Rename = str) -> Namespace:
    meta = raw["metadata"]
    return Namespace(rename(meta["name"]), meta.get("labels", {}), meta.get("uid", ""))
