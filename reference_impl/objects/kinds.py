"""The kinds of object that the harness watches. All else loops over this table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reference_impl.objects.budget import Budget, decode_budget
from reference_impl.objects.node import Node, decode_node
from reference_impl.objects.pod import Pod
from reference_impl.objects.pod_json import decode_pod
from reference_impl.objects.values import Json, Rename


@dataclass(frozen=True)
class Kind:
    """One kind of API object.

    `name` is what steps and histories call its watch. `writes` are the subject's writes to it that
    a step can hold or fail.
    """

    name: str
    type: type[Any]
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    decode: Callable[[Json, Rename], Any]
    writes: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


KINDS = (
    Kind("pods", Pod, "v1", "Pod", "pods", True, decode_pod, ("bind", "status", "removal")),
    Kind("nodes", Node, "v1", "Node", "nodes", False, decode_node),
    Kind(
        "budgets",
        Budget,
        "policy/v1",
        "PodDisruptionBudget",
        "poddisruptionbudgets",
        True,
        decode_budget,
    ),
)
_BY_NAME = {each.name: each for each in KINDS}
_BY_TYPE = {each.type: each for each in KINDS}


def kind_named(name: str) -> Kind:
    """The kind whose watch has this name. An unknown one is a KeyError."""
    return _BY_NAME[name]


def kind_of(value: object) -> Kind:
    """The kind of an object. An unknown one is a KeyError."""
    return _BY_TYPE[type(value)]
