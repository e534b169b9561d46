"""The objects in a target's manifests."""

import json
from collections.abc import Iterator
from pathlib import Path

import yaml
from pydantic import RootModel

from conformance.errors import InputError
from conformance.targets.fields import ApiObject
from conformance.targets.model import Target
from conformance.targets.reading import locate, read_text, validated
from conformance.targets.variables import fill
from reference_impl.objects import Json

MAX_MANIFEST_BYTES = 32 << 20
_SUFFIXES = (".yaml", ".yml", ".json")
# No pod runs in the cluster, so these could not work, and a webhook or an APIService whose server
# is absent would make the apiserver refuse other calls.
LEFT_OUT = frozenset(
    {
        "APIService",
        "CronJob",
        "DaemonSet",
        "Deployment",
        "Ingress",
        "Job",
        "MutatingWebhookConfiguration",
        "Pod",
        "PodMonitor",
        "ReplicaSet",
        "Service",
        "ServiceMonitor",
        "StatefulSet",
        "ValidatingWebhookConfiguration",
    }
)


def read_manifests(target: Target) -> list[Json]:
    """The objects to apply, with namespaces and CRDs before what may need them."""
    objects = [
        each for path in _files(target) for each in _objects(path) if each["kind"] not in LEFT_OUT
    ]
    first = ("Namespace", "CustomResourceDefinition")
    return sorted(objects, key=lambda each: each["kind"] not in first)


def _files(target: Target) -> Iterator[Path]:
    for written in target.manifests:
        path = locate(fill(written, target.values), target.home)
        if path.is_dir():
            inside = (each for each in path.rglob("*") if not each.name.startswith("."))
            found = sorted(each for each in inside if each.suffix.lower() in _SUFFIXES)
        else:
            found = [path] if path.exists() else []
        if not found:
            raise InputError(f"{target.spec}: manifests: there is no YAML or JSON file at {path}")
        yield from found


def _objects(path: Path) -> Iterator[Json]:
    text = read_text(path, MAX_MANIFEST_BYTES)
    try:
        is_json = path.suffix.lower() == ".json"
        documents = [json.loads(text)] if is_json else list(yaml.load_all(text, _Loader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        hint = ": render a chart with `helm template` first" if "{{" in text else ""
        raise InputError(
            f"{path}: cannot be parsed: {' '.join(str(error).split())}{hint}"
        ) from None
    for number, document in enumerate(documents, 1):
        listed = isinstance(document, dict) and str(document.get("kind")).endswith("List")
        items = document.get("items") if listed else None
        for item in items if isinstance(items, list) else [document] if document else []:
            yield validated(RootModel[ApiObject], item, f"{path}: document {number}").root


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML as Kubernetes reads it: keys, dates and a bare `=` are strings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Json:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_scalar)
