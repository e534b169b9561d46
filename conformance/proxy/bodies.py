"""Reads API bodies into the JSON shape, whichever encoding they have. One client mixes several."""

from collections.abc import Mapping
from typing import Any

import cbor2
import orjson
import yaml
from google.protobuf import json_format
from google.protobuf.message import DecodeError

from conformance.proxy import protobuf
from reference_impl.objects import Json

JSON = "application/json"

_CBOR_PREFIX = b"\xd9\xd9\xf7"
_UNREADABLE = (DecodeError, cbor2.CBORDecodeError, yaml.YAMLError, ValueError, RecursionError)


class _YamlLoader(yaml.SafeLoader):
    """Reads YAML as the apiserver does, to which a time is a string."""


_YamlLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read(body: bytes, content_type: str, api_version: str, kind: str) -> Any:
    """The body, or None if it cannot be read. Only protobuf needs to be told its kind.

    From protobuf, a time, a quantity and an inlined field keep the shape that they have there.
    """
    try:
        if "protobuf" in content_type:
            return json_format.MessageToDict(protobuf.unwrap(body, api_version, kind))
        if "cbor" in content_type:
            return _with_text(cbor2.loads(body.removeprefix(_CBOR_PREFIX)))
        if "yaml" in content_type:
            # Most apply patches are JSON, which PyYAML reads slowly, and not always rightly.
            return read(body, JSON, api_version, kind) or yaml.load(body, _YamlLoader)
        return orjson.loads(body) if "json" in content_type or not content_type else None
    except _UNREADABLE:
        return None


def metadata(body: bytes, content_type: str) -> Json:
    """The metadata of an object of any kind. It is empty if it cannot be read."""
    found = field(read(body, content_type, protobuf.META, "PartialObjectMetadata"), "metadata")
    return found if isinstance(found, dict) else {}


def field(body: object, *keys: str) -> Any:
    """A nested field of a body that may have any shape, or None."""
    for key in keys:
        body = body.get(key) if isinstance(body, dict) else None
    return body


def text(body: object, *keys: str) -> str:
    """A nested field if it is a string, or else ""."""
    value = field(body, *keys)
    return value if isinstance(value, str) else ""


def _with_text(value: object) -> Any:
    """Kubernetes writes a string as CBOR's byte string."""
    match value:
        case bytes():
            return value.decode(errors="replace")
        case Mapping():
            return {str(_with_text(key)): _with_text(each) for key, each in value.items()}
        case list() | tuple():
            return [_with_text(each) for each in value]
        case cbor2.CBORTag():
            return _with_text(value.value)
    return value
