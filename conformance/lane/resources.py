"""A target's own resources, which the API carries in annotations or labels.

Steps and histories have each as an extended resource, so that nothing else has to know of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from conformance.targets.model import Place, Resource
from reference_impl.constraints.requests import amount, requests
from reference_impl.objects import Container, Json, Node, Pod, Quantities


def taken_out(value: Any, resources: Sequence[Resource]) -> tuple[Any, Json]:
    """The object without these resources, and the `labels` and `annotations` that carry them."""
    carried: Json = {"labels": {}, "annotations": {}}
    for key, place in _places(type(value), resources):
        value, total = _pod_without(value, key) if type(value) is Pod else _node_without(value, key)
        if total is not None and place.capacity is None:
            part, name = _where(place)
            carried[part][name] = str(total)
    return value, carried


def put_back(value: Any, metadata: Json, resources: Sequence[Resource]) -> Any:
    """The object with the resources that its stored metadata carries."""
    for key, place in _places(type(value), resources):
        if (total := _read(place, metadata)) is None:
            continue
        if type(value) is Pod:
            value = _pod_with(value, {key: total})
        else:
            value = replace(value, allocatable={**value.allocatable, key: total})
    return value


def labels(kind: type, resources: Sequence[Resource]) -> list[str]:
    """The keys of the labels that carry a resource on objects of this type."""
    return [place.label for _, place in _places(kind, resources) if place.label]


def _places(kind: type, resources: Sequence[Resource]) -> Iterator[tuple[str, Place]]:
    for each in resources if kind in (Pod, Node) else ():
        yield each.key, each.pod if kind is Pod else each.node


def _where(place: Place) -> tuple[str, str]:
    return ("labels", place.label) if place.label else ("annotations", str(place.annotation))


def _read(place: Place, metadata: Json) -> str | None:
    if place.capacity is not None:
        return str(place.capacity)
    part, name = _where(place)
    text: str | None = metadata.get(part, {}).get(name)
    if text is not None and not (text.isascii() and text.isdigit()):
        raise ValueError(f"{name} is {text!r} in the {part} of {metadata['name']}: not a count")
    return text


def _pod_without(pod: Pod, key: str) -> tuple[Pod, int | None]:
    def each_without(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            replace(each, requests=_without(each.requests, key), limits=_without(each.limits, key))
            for each in containers
        )

    spec = replace(
        pod.spec,
        containers=each_without(pod.spec.containers),
        init_containers=each_without(pod.spec.init_containers),
        overhead=_without(pod.spec.overhead, key),
    )
    return replace(pod, spec=spec), requests(pod.spec)[key] or None


def _pod_with(pod: Pod, more: Quantities) -> Pod:
    """Only the pod's total is known, so its first container asks for all of it."""
    first, *others = pod.spec.containers
    first = replace(first, requests={**first.requests, **more}, limits={**first.limits, **more})
    return replace(pod, spec=replace(pod.spec, containers=(first, *others)))


def _node_without(node: Node, key: str) -> tuple[Node, int | None]:
    total = amount(key, node.allocatable[key]) if key in node.allocatable else None
    return replace(node, allocatable=_without(node.allocatable, key)), total


def _without(quantities: Quantities, key: str) -> Quantities:
    return {name: text for name, text in quantities.items() if name != key}
