"""The scheduler's copy of the objects that features bring, with its own writes laid over them."""

from collections.abc import Iterator
from typing import Any

from reference_impl.objects import Json, Uid
from reference_impl.objects.kinds import Kind, kind_of
from reference_impl.scheduler.store import Delta

_Key = tuple[type, str]


class Others:
    """The newest version of each object, be that from a watch or from the answer to a write."""

    def __init__(self) -> None:
        self.stored: dict[_Key, tuple[int, Any]] = {}
        # By the pod that it is for: the version on which a write in flight rests, and its result.
        self.assumed: dict[Uid, tuple[int, Any]] = {}

    def __iter__(self) -> Iterator[Any]:
        assumed = {(_key(value), version): value for version, value in self.assumed.values()}
        return (assumed.get((key, at), value) for key, (at, value) in self.stored.items())

    def has(self, kind: type) -> bool:
        return any(each is kind for each, _ in self.stored)

    def is_being_written(self, value: Any) -> bool:
        return any(_key(each) == _key(value) for _, each in self.assumed.values())

    def version(self, value: Any) -> int:
        return self.stored[_key(value)][0]

    def changed(self, kind: Kind, change: Delta) -> None:
        if change.new:
            self._keep_newer(kind, change.new)
        elif change.old:
            self.stored.pop((kind.type, change.old["metadata"]["name"]), None)

    def assume(self, pod: Uid, value: Any) -> None:
        self.assumed[pod] = self.version(value), value

    def forget(self, pod: Uid) -> None:
        self.assumed.pop(pod, None)

    def written(self, value: Any, raw: Json) -> None:
        if _key(value) in self.stored:
            self._keep_newer(kind_of(value), raw)

    def _keep_newer(self, kind: Kind, raw: Json) -> None:
        value, version = kind.decode(raw, str), int(raw["metadata"]["resourceVersion"])
        if version >= self.stored.get(_key(value), (0, None))[0]:
            self.stored[_key(value)] = version, value


def _key(value: Any) -> _Key:
    return type(value), value.name
