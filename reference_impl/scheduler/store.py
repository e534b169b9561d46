"""An informer's copy of one kind of object, which turns lists and watch events into changes."""

from collections.abc import Iterable
from dataclasses import dataclass

from reference_impl.objects import Json


@dataclass(frozen=True)
class Delta:
    """What happened to one object. `old` is None for an addition, and `new` for a deletion.

    `initial` marks an object of the first list, and `missed` a deletion that a relist found.
    """

    old: Json | None
    new: Json | None
    initial: bool = False
    missed: bool = False


class Store:
    """Objects by name, so that a name reused between two lists shows as one update."""

    def __init__(self) -> None:
        self.synced = False
        self._objects: dict[tuple[str, str], Json] = {}

    def replace(self, items: Iterable[Json]) -> list[Delta]:
        before, self._objects = self._objects, {_key(item): item for item in items}
        initial, self.synced = not self.synced, True
        gone = (old for key, old in before.items() if key not in self._objects)
        return [
            *(Delta(old, None, missed=True) for old in gone),
            *(Delta(before.get(key), new, initial) for key, new in self._objects.items()),
        ]

    def apply(self, event: Json) -> list[Delta]:
        raw = event["object"]
        old = self._objects.pop(_key(raw), None)
        if event["type"] == "DELETED":
            return [Delta(raw, None)] if old else []
        self._objects[_key(raw)] = raw
        return [Delta(old, raw)]


def _key(raw: Json) -> tuple[str, str]:
    return raw["metadata"].get("namespace", ""), raw["metadata"]["name"]
