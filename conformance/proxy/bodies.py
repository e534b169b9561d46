"""Reads API bodies, JSON or protobuf, into the JSON shape. One client mixes both."""

from collections.abc import Iterator
from typing import Any

import orjson
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError

from reference_impl.objects import Json

_MAGIC = b"k8s\x00"

# The few fields that we read, with their numbers in Kubernetes' generated.proto files.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Envelope": {"raw": (2, "bytes")},
    "Meta": {"name": (1, "string"), "uid": (5, "string"), "resourceVersion": (6, "string")},
    "Object": {"metadata": (1, "Meta")},
    "Reference": {"kind": (1, "string"), "name": (3, "string"), "uid": (4, "string")},
    "Binding": {"metadata": (1, "Meta"), "target": (2, "Reference")},
    "Preconditions": {"uid": (1, "string")},
    "DeleteOptions": {"preconditions": (2, "Preconditions"), "dryRun": (5, "string[]")},
    "Eviction": {"metadata": (1, "Meta"), "deleteOptions": (2, "DeleteOptions")},
    "Condition": {"type": (1, "string"), "status": (2, "string"), "message": (6, "string")},
    "PodStatus": {"conditions": (2, "Condition[]"), "nominatedNodeName": (11, "string")},
    "Pod": {"metadata": (1, "Meta"), "status": (3, "PodStatus")},
    "CoreEvent": {
        "involvedObject": (2, "Reference"),
        "reason": (3, "string"),
        "message": (4, "string"),
    },
    "Event": {"reason": (7, "string"), "regarding": (8, "Reference"), "note": (10, "string")},
    "Status": {"message": (3, "string")},
    "Extension": {"raw": (1, "bytes")},
    "WatchEvent": {"type": (1, "string"), "object": (2, "Extension")},
}


def _message_classes() -> dict[str, Any]:
    field = descriptor_pb2.FieldDescriptorProto
    scalars = {"string": field.TYPE_STRING, "bytes": field.TYPE_BYTES}
    file = descriptor_pb2.FileDescriptorProto(name="kubernetes.proto")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, declared) in fields.items():
            kind = declared.removesuffix("[]")
            message.field.add(
                name=field_name,
                number=number,
                label=field.LABEL_OPTIONAL if kind == declared else field.LABEL_REPEATED,
                type=scalars.get(kind, field.TYPE_MESSAGE),
                type_name=None if kind in scalars else kind,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
        for name in _MESSAGES
    }


_CLASSES = _message_classes()


def read(body: bytes, message: str) -> Json:
    """The body as `message`. One that cannot be read is empty: the apiserver will judge it."""
    try:
        if body.startswith(_MAGIC):
            return json_format.MessageToDict(_unwrapped(body, message))
        parsed = orjson.loads(body)
    except (DecodeError, orjson.JSONDecodeError):
        return {}
    return _from_json_patch(parsed) if isinstance(parsed, list) else _mapping(parsed)


def field(body: object, *keys: str) -> Any:
    """A nested field of a body that may have any shape, or None."""
    for key in keys:
        body = _mapping(body).get(key)
    return body


def _mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _unwrapped(body: bytes, message: str) -> Any:
    return _CLASSES[message].FromString(_CLASSES["Envelope"].FromString(body[len(_MAGIC) :]).raw)


def _from_json_patch(operations: list[object]) -> Json:
    status: Json = {}
    for operation in operations:
        path, value = str(field(operation, "path")), field(operation, "value")
        if path.startswith("/status/conditions") and isinstance(value, dict | list):
            status.setdefault("conditions", []).extend(
                value if isinstance(value, list) else [value]
            )
        elif path == "/status/nominatedNodeName":
            status["nominatedNodeName"] = value
    return {"status": status}


class Frames:
    """Cuts a watch's byte stream into events."""

    def __init__(self, content_type: str) -> None:
        self._protobuf = "protobuf" in content_type
        self._buffer = b""

    def feed(self, data: bytes) -> Iterator[tuple[bytes, str, int]]:
        """Each whole event's bytes, with its object's name and version, or "" and 0."""
        self._buffer += data
        while length := self._length():
            frame, self._buffer = self._buffer[:length], self._buffer[length:]
            name, version = self._identify(frame)
            yield frame, name, int(version) if version.isdigit() else 0

    def _length(self) -> int:
        if not self._protobuf:
            return self._buffer.find(b"\n") + 1
        length = 4 + int.from_bytes(self._buffer[:4])
        return length if length <= len(self._buffer) else 0

    def _identify(self, frame: bytes) -> tuple[str, str]:
        if not self._protobuf:
            meta = _mapping(field(read(frame, "WatchEvent"), "object", "metadata"))
            return meta.get("name", ""), meta.get("resourceVersion", "")
        event = _CLASSES["WatchEvent"].FromString(frame[4:])
        if event.type == "ERROR":
            return "", ""
        metadata = _unwrapped(event.object.raw, "Object").metadata
        return metadata.name, metadata.resourceVersion
