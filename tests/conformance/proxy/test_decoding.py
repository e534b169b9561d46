import json

import pytest

from conformance.history.calls import Bind, Event, OtherWrite, Removal, StatusWrite
from conformance.proxy.bodies import Frames
from conformance.proxy.decoding import call

POD = "/api/v1/namespaces/ns/pods/a"


def message(**fields):
    """Protobuf's wire form of fields named _1, _2 and so on, each under 128 bytes."""
    values = {int(key[1:]): v.encode() if isinstance(v, str) else v for key, v in fields.items()}
    return b"".join(bytes([key << 3 | 2, len(value)]) + value for key, value in values.items())


def wrapped(**fields):
    return b"k8s\x00" + message(_2=message(**fields))


def text(body):
    return json.dumps(body).encode()


@pytest.mark.parametrize(
    ("method", "path", "bodies", "expected"),
    [
        (
            "POST",
            f"{POD}/binding",
            [
                text({"metadata": {"uid": "u"}, "target": {"name": "n"}}),
                wrapped(_1=message(_5="u"), _2=message(_3="n")),
            ],
            Bind("a", "n", "u"),
        ),
        (
            "POST",
            "/api/v1/namespaces/ns/bindings",
            [text({"metadata": {"name": "a"}, "target": {"name": "n"}})],
            Bind("a", "n"),
        ),
        (
            "DELETE",
            POD,
            [text({"preconditions": {"uid": "u"}}), wrapped(_2=message(_1="u"))],
            Removal("a", "u"),
        ),
        ("DELETE", POD, [b"", b"k8s\x00\xff", b"[1]", b"7"], Removal("a")),
        ("DELETE", POD, [text({"dryRun": ["All"]}), wrapped(_5="All")], OtherWrite("DELETE", POD)),
        (
            "POST",
            f"{POD}/eviction",
            [wrapped(_2=message(_2=message(_1="u")))],
            Removal("a", "u", eviction=True),
        ),
        (
            "PATCH",
            f"{POD}/status",
            [
                text({"status": {"nominatedNodeName": None}}),
                text([{"op": "remove", "path": "/status/nominatedNodeName"}]),
            ],
            StatusWrite("a", nominates=""),
        ),
        (
            "PUT",
            f"{POD}/status",
            [wrapped(_3=message(_2=message(_1="PodScheduled", _2="False"), _11="n"))],
            StatusWrite("a", nominates="n", unschedulable=True),
        ),
        (
            "PATCH",
            f"{POD}/status",
            [text({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}})],
            StatusWrite("a", marks_victim=True),
        ),
        (
            "POST",
            "/apis/events.k8s.io/v1/namespaces/ns/events",
            [wrapped(_7="Preempted", _8=message(_1="Pod", _3="a"), _10="why")],
            Event("a", "Preempted", "why"),
        ),
        (
            "POST",
            "/api/v1/namespaces/ns/events",
            [wrapped(_2=message(_1="Pod", _3="a"), _3="Evict", _4="why")],
            Event("a", "Evict", "why"),
        ),
    ],
)
def test_a_call_reads_the_same_in_each_encoding(method, path, bodies, expected):
    assert [call(method, path, body) for body in bodies] == [expected] * len(bodies)


def test_another_groups_pods_are_not_pods():
    path = "/apis/example.com/v1/namespaces/ns/pods/a"
    assert call("DELETE", path, b"") == OtherWrite("DELETE", path)


def test_a_watch_is_cut_into_events_wherever_its_chunks_end():
    event = message(_1="ADDED", _2=message(_1=wrapped(_1=message(_1="a", _6="42"))))
    framed = len(event).to_bytes(4) + event
    line = text({"object": {"metadata": {"name": "a", "resourceVersion": "42"}}}) + b"\n"
    for content_type, frame in (("application/vnd.kubernetes.protobuf", framed), ("json", line)):
        frames = Frames(content_type)
        found = [each for byte in frame * 2 for each in frames.feed(bytes([byte]))]
        assert found == [(frame, "a", 42)] * 2
