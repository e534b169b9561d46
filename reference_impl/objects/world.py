"""A cluster at one moment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from reference_impl.objects.budget import Budget
from reference_impl.objects.namespace import Namespace
from reference_impl.objects.node import Node
from reference_impl.objects.pod import Pod
from reference_impl.objects.values import Labels

T = TypeVar("T")


@dataclass(frozen=True)
class World:
    """One view of a cluster. `others` are its objects of every further kind."""

    nodes: tuple[Node, ...] = ()
    pods: tuple[Pod, ...] = ()
    others: tuple[Any, ...] = ()

    @classmethod
    def of(cls, objects: Iterable[object]) -> Self:
        """The world that has these objects, of whatever kinds."""
        listed = list(objects)
        return cls(
            tuple(each for each in listed if isinstance(each, Node)),
            tuple(each for each in listed if isinstance(each, Pod)),
            tuple(each for each in listed if not isinstance(each, Node | Pod)),
        )

    @property
    def objects(self) -> tuple[Any, ...]:
        """The objects of every kind."""
        return (*self.nodes, *self.pods, *self.others)

    def each(self, kind: type[T]) -> tuple[T, ...]:
        """The objects of one kind."""
        some: tuple[Any, ...] = {Pod: self.pods, Node: self.nodes}.get(kind, self.others)
        return tuple([one for one in some if type(one) is kind])

    def named(self, kind: type[T], name: str | None) -> T | None:
        """The object of a further kind that has this name."""
        return self._others.get((kind, name))

    @cached_property
    def _others(self) -> Mapping[tuple[type, str | None], Any]:
        return {(type(one), one.name): one for one in self.others}

    def with_object(self, value: Any) -> Self:
        """This world with an object of a further kind, in place of any of its name."""
        objects = {(type(one), one.name): one for one in (*self.others, value)}
        return replace(self, others=tuple(objects.values()))

    def without_object(self, kind: type, name: str) -> Self:
        kept = (one for one in self.others if (type(one), one.name) != (kind, name))
        return replace(self, others=tuple(kept))

    def deleting(self, kind: type, name: str) -> Self | None:
        """This world without an object of a further kind, or None if it has no such object."""
        return self.without_object(kind, name) if self.named(kind, name) else None

    def having(self, kind: type[T], objects: Iterable[T]) -> Self:
        """This world with `objects` in place of all that it has of their kind."""
        rest = (one for one in self.objects if type(one) is not kind)
        return self.of((*rest, *objects))

    @cached_property
    def budgets(self) -> tuple[Budget, ...]:
        return self.each(Budget)

    @cached_property
    def namespaces(self) -> Mapping[str, Labels]:
        """The labels of each namespace."""
        return {each.name: each.labels for each in self.each(Namespace)}

    def node(self, name: str | None) -> Node | None:
        return next((node for node in self.nodes if node.name == name), None)

    def pod(self, name: str) -> Pod | None:
        return next((pod for pod in self.pods if pod.name == name), None)

    @cached_property
    def placed(self) -> tuple[tuple[Pod, Node], ...]:
        """Each charged pod with its node. A pod whose node is gone is in no topology."""
        nodes = {node.name: node for node in self.nodes}
        return tuple(
            (pod, nodes[pod.node]) for pod in self.pods if pod.charged and pod.node in nodes
        )

    def pods_on(self, node: str) -> list[Pod]:
        return [pod for pod in self.pods if pod.node == node and pod.charged]

    def members(self, gang: str) -> list[Pod]:
        return [pod for pod in self.pods if pod.spec.gang == gang]

    def without(self, pods: Iterable[Pod]) -> Self:
        gone = {pod.uid for pod in pods}
        kept = [pod for pod in self.pods if pod.uid not in gone]
        return type(self)(self.nodes, tuple(kept), self.others)

    def with_pods(self, pods: Iterable[Pod]) -> Self:
        """This world with `pods` added, each in place of any pod of its UID."""
        merged = {pod.uid: pod for pod in (*self.pods, *pods)}
        return type(self)(self.nodes, tuple(merged.values()), self.others)
