"""Protobuf is spelt out here by its field numbers, so that the descriptors are checked too."""

import json
from dataclasses import replace

import cbor2
import pytest
import yaml

from conformance.history.calls import Bind, Event, OtherWrite, Removal, StatusWrite, Undecoded
from conformance.proxy import decoding, protobuf
from conformance.proxy.frames import Frame, Frames, error_event
from conformance.proxy.requests import ApiRequest, Route, route
from conformance.proxy.upstream import error_status
from reference_impl.objects.kinds import kind_named

POD = "/api/v1/namespaces/ns/pods/a"
PROTOBUF = "application/vnd.kubernetes.protobuf"


def message(**fields):
    """Protobuf's wire form of fields named _1, _2 and so on, each under 128 bytes."""
    values = {int(key[1:]): v.encode() if isinstance(v, str) else v for key, v in fields.items()}
    return b"".join(bytes([key << 3 | 2, len(value)]) + value for key, value in values.items())


def wrapped(**fields):
    return b"k8s\x00" + message(_2=message(**fields))


def binary(**fields):
    return [(PROTOBUF, wrapped(**fields))]


def byte_strings(value):
    if isinstance(value, dict):
        return {key.encode(): byte_strings(each) for key, each in value.items()}
    if isinstance(value, list):
        return [byte_strings(each) for each in value]
    return value.encode() if isinstance(value, str) else value


def encoded(body):
    return [
        ("application/json", json.dumps(body).encode()),
        ("", json.dumps(body).encode()),
        ("application/yaml", yaml.safe_dump(body).encode()),
        ("application/apply-patch+yaml", json.dumps(body, indent="\t").encode()),
        ("application/cbor", b"\xd9\xd9\xf7" + cbor2.dumps(byte_strings(body))),
    ]


def json_patch(*operations):
    listed = [dict(zip(("op", "path", "value"), each, strict=False)) for each in operations]
    return [("application/json-patch+json", json.dumps(listed).encode())]


def call(method, path, content_type="", body=b"", **query):
    return decoding.call(ApiRequest(method, path, query, {"content-type": content_type}, body))


UNREADABLE = [
    (PROTOBUF, b"k8s\x00\xff"),
    (PROTOBUF, b"{}"),
    ("application/json", b"[1]"),
    ("application/json", b"7"),
    ("application/json", b"[" * 100_000),
    ("application/yaml", b"a: [b"),
    ("application/cbor", b"\xa1\x41"),
    ("application/xml", b"{}"),
]
UNSCHEDULABLE = {"type": "PodScheduled", "status": "False"}


@pytest.mark.parametrize(
    ("method", "path", "bodies", "expected"),
    [
        (
            "POST",
            f"{POD}/binding",
            encoded({"metadata": {"uid": "u"}, "target": {"name": "n"}})
            + binary(_1=message(_5="u"), _2=message(_3="n")),
            Bind("a", "n", "u"),
        ),
        (
            "POST",
            "/api/v1/namespaces/ns/bindings",
            encoded({"metadata": {"name": "a"}, "target": {"name": "n"}}),
            Bind("a", "n"),
        ),
        ("POST", f"{POD}/binding", UNREADABLE, Undecoded("POST", f"{POD}/binding", "a")),
        (
            "DELETE",
            POD,
            encoded({"preconditions": {"uid": "u"}}) + binary(_2=message(_1="u")),
            Removal("a", "u"),
        ),
        ("DELETE", POD, [("", b"")], Removal("a")),
        ("DELETE", POD, UNREADABLE, Undecoded("DELETE", POD, "a")),
        (
            "DELETE",
            POD,
            encoded({"dryRun": ["All"]}) + binary(_5="All"),
            OtherWrite("DELETE", POD, "pods", "a"),
        ),
        (
            "POST",
            f"{POD}/eviction",
            binary(_2=message(_2=message(_1="u"))),
            Removal("a", "u", eviction=True),
        ),
        (
            "PATCH",
            f"{POD}/status",
            encoded({"status": {"nominatedNodeName": None}})
            + json_patch(("remove", "/status/nominatedNodeName"))
            + json_patch(("replace", "/status", {})),
            StatusWrite("a", nominates=""),
        ),
        (
            "PATCH",
            f"{POD}/status",
            json_patch(("test", "/status/nominatedNodeName", "n"))
            + encoded({"status": {"conditions": [{"type": "PodScheduled", "$patch": "delete"}]}}),
            StatusWrite("a"),
        ),
        (
            "PATCH",
            f"{POD}/status",
            json_patch(("add", "/status/conditions/-", UNSCHEDULABLE)),
            StatusWrite("a", unschedulable=True),
        ),
        (
            "PATCH",
            f"{POD}/status",
            json_patch(("replace", "/status/conditions/0/status", "True"))
            + json_patch(("copy", "/status/nominatedNodeName")),
            Undecoded("PATCH", f"{POD}/status", "a"),
        ),
        (
            "PUT",
            f"{POD}/status",
            binary(_3=message(_2=message(_1="PodScheduled", _2="False"), _11="n")),
            StatusWrite("a", nominates="n", unschedulable=True),
        ),
        (
            "PATCH",
            f"{POD}/status",
            encoded({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}}),
            StatusWrite("a", marks_victim=True),
        ),
        (
            "POST",
            "/apis/events.k8s.io/v1/namespaces/ns/events",
            binary(_7="Preempted", _8=message(_1="Pod", _3="a"), _10="why"),
            Event("a", "Preempted", "why"),
        ),
        (
            "POST",
            "/api/v1/namespaces/ns/events",
            binary(_2=message(_1="Pod", _3="a"), _3="Evict", _4="why"),
            Event("a", "Evict", "why"),
        ),
        (
            "POST",
            "/api/v1/nodes",
            encoded({"metadata": {"name": "n"}}) + binary(_1=message(_1="n")),
            OtherWrite("POST", "/api/v1/nodes", "nodes", "n"),
        ),
    ],
)
def test_a_call_reads_the_same_in_each_encoding(method, path, bodies, expected):
    assert [call(method, path, *body) for body in bodies] == [expected] * len(bodies)


def test_a_status_write_has_the_subjects_reason():
    bodies = encoded({"status": {"conditions": [{**UNSCHEDULABLE, "message": "full"}]}})
    bodies += binary(_3=message(_2=message(_1="PodScheduled", _6="full")))
    assert {call("PUT", f"{POD}/status", *body).message for body in bodies} == {"full"}


def test_a_deletes_query_counts_only_without_a_body():
    assert call("DELETE", POD, uid="u") == Removal("a", "u")
    assert call("DELETE", POD, dryRun="All") == OtherWrite("DELETE", POD, "pods", "a")
    assert call("DELETE", POD, "", b"{}", dryRun="All", uid="u") == Removal("a")


def test_another_groups_pods_are_not_pods():
    path = "/apis/example.com/v1/namespaces/ns/pods/a"
    assert call("DELETE", path) == OtherWrite("DELETE", path)


def test_a_write_is_named_if_its_kind_lists_it():
    nodes = replace(kind_named("nodes"), writes=("nodes-status", "nodes-delete"))

    def call(method, path, **query):
        return decoding.call(ApiRequest(method, path, query, kinds=(nodes,)))

    assert call("PATCH", "/api/v1/nodes/n/status").write == "nodes-status"
    assert call("DELETE", "/api/v1/nodes/n").write == "nodes-delete"
    assert call("DELETE", "/api/v1/nodes/n", dryRun="All").write is None
    assert call("PATCH", "/api/v1/nodes/n").write is None


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/api/v1/namespaces", Route("", "v1", "", "namespaces")),
        ("/api/v1/namespaces/a", Route("", "v1", "", "namespaces", "a")),
        ("/api/v1/namespaces/a/status", Route("", "v1", "", "namespaces", "a", "status")),
        ("/api/v1/namespaces/a/finalize", Route("", "v1", "", "namespaces", "a", "finalize")),
        ("/api/v1/namespaces/a/pods", Route("", "v1", "a", "pods")),
        ("/api/v1/watch/nodes/n", Route("", "v1", "", "nodes", "n", watch=True)),
        ("/apis/g.io/v2/namespaces/a/things/b/c", Route("g.io", "v2", "a", "things", "b", "c")),
    ],
)
def test_a_path_is_taken_apart_and_put_together(path, expected):
    assert (route(path), route(f"{path}/"), expected.path) == (expected, expected, path)


def test_the_descriptors_cover_the_groups_that_a_scheduler_uses():
    kinds = {
        "v1": "PersistentVolumeClaim",
        "policy/v1": "PodDisruptionBudget",
        "events.k8s.io/v1": "Event",
        "coordination.k8s.io/v1": "Lease",
        "resource.k8s.io/v1": "ResourceClaim",
        "storage.k8s.io/v1": "CSINode",
        "scheduling.k8s.io/v1": "PriorityClass",
    }
    for version, kind in kinds.items():
        assert protobuf.unwrap(wrapped(_1=message(_1="a")), version, kind).metadata.name == "a"


def test_a_watch_is_cut_into_events_wherever_its_chunks_end():
    event = message(_1="ADDED", _2=message(_1=wrapped(_1=message(_1="a", _6="42"))))
    framed = len(event).to_bytes(4) + event
    line = b'{"type": "ADDED", "object": {"metadata": {"name": "a", "resourceVersion": "42"}}}\n'
    for content_type, frame in ((PROTOBUF, framed), ("json", line)):
        frames = Frames(content_type)
        found = [each for byte in frame * 2 for each in frames.feed(bytes([byte]))]
        assert found == [Frame(frame, "ADDED", "a", 42)] * 2


@pytest.mark.parametrize("accept", [f"{PROTOBUF}, */*", "application/json", ""])
def test_an_error_event_is_one_frame_in_the_encoding_that_was_asked_for(accept):
    content_type, data = error_event(error_status(410, "too old"), accept)
    assert (PROTOBUF in content_type) == (PROTOBUF in accept)
    assert list(Frames(content_type).feed(data)) == [Frame(data, "ERROR")]
