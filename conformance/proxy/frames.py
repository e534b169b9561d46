"""The events of a watch as they are on the wire, in JSON or protobuf."""

from collections.abc import Iterator
from typing import NamedTuple

import orjson

from conformance.proxy import bodies, protobuf
from reference_impl.objects import Json

_LIST_END = "k8s.io/initial-events-end"


class Frame(NamedTuple):
    """One event's bytes, with its object's name and version, or "" and 0.

    `ends_list` marks the bookmark that follows the initial events of a streaming list.
    """

    data: bytes
    type: str
    name: str = ""
    version: int = 0
    ends_list: bool = False


class Frames:
    """Cuts a watch's byte stream into events."""

    def __init__(self, content_type: str) -> None:
        self._protobuf = "protobuf" in content_type
        self._buffer = b""

    def feed(self, data: bytes) -> Iterator[Frame]:
        """Each event that is now whole. One that cannot be read raises."""
        self._buffer += data
        while length := self._length():
            frame, self._buffer = self._buffer[:length], self._buffer[length:]
            yield _from_protobuf(frame) if self._protobuf else _from_json(frame)

    def _length(self) -> int:
        if not self._protobuf:
            return self._buffer.find(b"\n") + 1
        length = 4 + int.from_bytes(self._buffer[:4])
        return length if length <= len(self._buffer) else 0


def error_event(status: Json, accept: str) -> tuple[str, bytes]:
    """The content type and bytes of a watch that has one ERROR event, for a client's Accept."""
    if "protobuf" not in accept.partition(",")[0]:
        return bodies.JSON, orjson.dumps({"type": "ERROR", "object": status}) + b"\n"
    fields = {key: value for key, value in status.items() if key not in ("apiVersion", "kind")}
    raw = protobuf.wrap(protobuf.message(protobuf.META, "Status")(**fields), "v1")
    event = protobuf.message(protobuf.META, "WatchEvent")(type="ERROR", object={"raw": raw})
    data = event.SerializeToString()
    return f"{protobuf.MEDIA_TYPE};stream=watch", len(data).to_bytes(4) + data


def _from_json(data: bytes) -> Frame:
    event = orjson.loads(data)
    meta = event["object"].get("metadata") or {}
    ends_list = event["type"] == "BOOKMARK" and _LIST_END in meta.get("annotations", ())
    version = int(meta.get("resourceVersion") or 0)
    return Frame(data, event["type"], meta.get("name", ""), version, ends_list)


def _from_protobuf(data: bytes) -> Frame:
    event = protobuf.message(protobuf.META, "WatchEvent").FromString(data[4:])
    if event.type == "ERROR":
        return Frame(data, event.type)
    meta = protobuf.unwrap(event.object.raw, protobuf.META, "PartialObjectMetadata").metadata
    ends_list = event.type == "BOOKMARK" and _LIST_END in meta.annotations
    return Frame(data, event.type, meta.name, int(meta.resourceVersion or 0), ends_list)
