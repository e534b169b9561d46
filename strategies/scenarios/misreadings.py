"""The ways to get one detail of a pod wrong, each under the name of that detail."""

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

from reference_impl.constraints.host_ports import host_ports
from reference_impl.objects import ZONE, Pod, Requirement, World

# These say nothing about where a pod fits.
_BESIDE_THE_POINT = (
    "priority",
    "may_preempt",
    "gates",
    "limits",
    "preferred_nodes",
    "preferred_affinity",
    "preferred_anti_affinity",
    "same_keys",
    "other_keys",
    "refused",
)


def misread_pods(pod: Pod, neighbours: Sequence[Pod], world: World) -> Iterator[tuple[str, Pod]]:
    """The pod, or one of its neighbours, with a detail wrong."""
    yield from _misread(pod, "", with_spec=True)
    for other in neighbours:
        # The requests of placed pods are tried by the probes at the end of each example.
        repels = bool(other.spec.anti_affinity or host_ports(other.spec))
        yield from _misread(other, "neighbour", with_spec=repels)
        zones = {node.name: node.labels.get(ZONE) for node in world.nodes}
        for node in (node for node in zones if node != other.node):
            near = zones[node] == zones.get(other.node or "")
            yield f"neighbour.{'node' if near else 'zone'}", replace(other, node=node)


def _misread(pod: Pod, whose: str, with_spec: bool) -> Iterator[tuple[str, Pod]]:
    for detail, spec in misreadings(pod.spec, whose) if with_spec else ():
        yield detail, replace(pod, spec=spec)
    for detail, labels in _wrong_values(f"{whose}.labels", pod.labels, MISSING):
        yield detail, replace(pod, labels=labels)
    if pod.namespace != "default":
        yield f"{whose}.namespace", replace(pod, namespace="default")


def misreadings(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The name of each detail of a value, and the value with that detail wrong."""
    if isinstance(value, tuple):
        for index, each in enumerate(value):
            before, behind = value[:index], value[index + 1 :]
            which = each.operator if isinstance(each, Requirement) else min(index, 1)
            yield f"{path}[{which}]", (*before, *behind)
            for name, wrong in misreadings(each, path):
                yield name, (*before, wrong, *behind)
    elif is_dataclass(value) and not isinstance(value, Requirement | type):
        for field in (each for each in fields(value) if each.name not in _BESIDE_THE_POINT):
            name, old = f"{path}.{field.name}", getattr(value, field.name)
            for detail, wrong in _wrong_values(name, old, field.default):
                yield detail, replace(value, **{field.name: wrong})


def _wrong_values(name: str, old: Any, default: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(old, bool):
        yield f"{name}={old}", not old
    elif isinstance(old, int):
        yield f"{name}+1", old + 1
    elif isinstance(old, dict):
        for key in old:
            yield name, {each: text for each, text in old.items() if each != key}
    if default is not MISSING and old != default and not isinstance(old, bool | tuple):
        yield name, default
    yield from misreadings(old, name)
