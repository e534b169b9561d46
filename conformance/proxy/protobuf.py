"""Kubernetes' protobuf messages, from descriptors of upstream's generated.proto files."""

from functools import cache
from importlib.resources import files
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

MEDIA_TYPE = "application/vnd.kubernetes.protobuf"
# The API version of what all groups share, such as Status and DeleteOptions.
META = "meta.k8s.io/v1"

_MAGIC = b"k8s\x00"
_ENVELOPE = "k8s.io.apimachinery.pkg.runtime.Unknown"


def message(api_version: str, kind: str) -> Any:
    """The message class of a kind. One that the descriptors lack is a KeyError."""
    if api_version == META:
        return _named(f"k8s.io.apimachinery.pkg.apis.meta.v1.{kind}")
    group, _, version = api_version.rpartition("/")
    return _named(f"k8s.io.api.{group.partition('.')[0] or 'core'}.{version}.{kind}")


def unwrap(body: bytes, api_version: str, kind: str) -> Any:
    """The message inside the envelope in which the API sends each object."""
    if not body.startswith(_MAGIC):
        raise DecodeError("the body is not in Kubernetes' envelope")
    return message(api_version, kind).FromString(
        _named(_ENVELOPE).FromString(body[len(_MAGIC) :]).raw
    )


def wrap(value: Any, api_version: str) -> bytes:
    """A message as the API sends it."""
    type_meta = {"apiVersion": api_version, "kind": value.DESCRIPTOR.name}
    envelope = _named(_ENVELOPE)(typeMeta=type_meta, raw=value.SerializeToString())
    return _MAGIC + bytes(envelope.SerializeToString())


@cache
def _named(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(name))


@cache
def _pool() -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    compiled = files(__package__).joinpath("kubernetes.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.Add(file)
    return pool
