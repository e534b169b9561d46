"""The objects in a target's manifests."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from pydantic import RootModel

from conformance.errors import InputError
from conformance.targets import yaml_documents
from conformance.targets.fields import ApiObject
from conformance.targets.model import Target
from conformance.targets.reading import check_size, locate, read_text, validated
from conformance.targets.variables import fill
from conformance.targets.yaml_documents import Allowance, OutsizeError
from reference_impl.objects import Json
from strategies.steps.documents import abridged, json_values, parse_json

# For all of a target's manifests together, with their aliases expanded.
MAX_MANIFEST_BYTES = 32 << 20
MAX_MANIFEST_VALUES = 500_000
MAX_FOLDER_ENTRIES = 10_000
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
    allowance = Allowance(MAX_MANIFEST_VALUES, MAX_MANIFEST_BYTES)
    written = (each for path in _files(target) for each in _objects(path, allowance))
    objects = [each for each in written if each["kind"] not in LEFT_OUT]
    first = ("Namespace", "CustomResourceDefinition")
    return sorted(objects, key=lambda each: each["kind"] not in first)


def _files(target: Target) -> Iterator[Path]:
    for written in target.manifests:
        path = locate(fill(written, target.values), target.home)
        where = f"{target.spec}: manifests"
        if os.path.isdir(path):
            entries = list(islice(path.rglob("*"), MAX_FOLDER_ENTRIES + 1))
            if len(entries) > MAX_FOLDER_ENTRIES:
                raise InputError(
                    f"{where}: {path} holds over {MAX_FOLDER_ENTRIES} files: name a smaller folder"
                )
            shown = (each for each in entries if not each.name.startswith("."))
            found = sorted(each for each in shown if each.suffix.lower() in _SUFFIXES)
        else:
            found = [path] if os.path.exists(path) else []
        if not found:
            raise InputError(abridged(f"{where}: there is no YAML or JSON file at {path}"))
        yield from found


def _objects(path: Path, allowance: Allowance) -> Iterator[Json]:
    for number, document in enumerate(_documents(path, allowance), 1):
        source = f"{path}: document {number}"
        check_size(document, source)
        listed = isinstance(document, dict) and str(document.get("kind")).endswith("List")
        items = document.get("items") if listed else None
        for item in items if isinstance(items, list) else [document] if document else []:
            yield validated(RootModel[ApiObject], item, source).root


def _documents(path: Path, allowance: Allowance) -> list[Any]:
    text = read_text(path, MAX_MANIFEST_BYTES)
    limit = (
        f"the manifests are past the limit of {MAX_MANIFEST_VALUES} values or "
        f"{MAX_MANIFEST_BYTES >> 20} MiB"
    )
    try:
        if path.suffix.lower() != ".json":
            return yaml_documents.load_all(text, allowance)
        if not allowance.take(json_values(text), len(text)):
            raise InputError(f"{path}: {limit}: keep only what the subject needs")
        return [parse_json(text)]
    except OutsizeError as line:
        raise InputError(
            f"{path}: line {line}: with aliases expanded, {limit}: keep only what the subject needs"
        ) from None
    # The last two come of a value that does not suit its tag, such as `!!bool 2`.
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, OverflowError) as error:
        hint = ": render a chart with `helm template` first" if "{{" in text else ""
        said = abridged(" ".join(str(error).split()))
        raise InputError(f"{path}: cannot be parsed: {said}{hint}") from None
