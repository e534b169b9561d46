"""Namespaces."""

from dataclasses import dataclass, field

from reference_impl.objects.values import Json, Labels, RealNames, Rename, Uid

# The apiserver keeps each namespace's name in this label.
NAME_LABEL = "kubernetes.io/metadata.name"


@dataclass(frozen=True)
class Namespace:
    name: str
    labels: Labels = field(default_factory=dict)
    uid: Uid = ""


def decode_namespace(raw: Json, rename: Rename = str) -> Namespace:
    meta = raw["metadata"]
    return Namespace(rename(meta["name"]), meta.get("labels", {}), meta.get("uid", ""))


def encode_namespace(namespace: Namespace, names: RealNames) -> Json:
    return {"metadata": {"name": names.namespace(namespace.name), "labels": dict(namespace.labels)}}
