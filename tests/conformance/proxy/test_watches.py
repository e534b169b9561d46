import json
import sys
from contextlib import ExitStack

import pytest

from conformance.cluster import local
from conformance.cluster.backends import open_cluster
from conformance.history.entries import Delivered, Relisted
from conformance.proxy import protobuf
from conformance.proxy.frames import Frames
from strategies.steps import AddNode, CreatePod, DelayWatch, Relist, ResumeWatch

STREAMING = (
    "/api/v1/pods?watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"
    "&allowWatchBookmarks=true"
)
ENCODINGS = ["application/json", protobuf.MEDIA_TYPE]


@pytest.fixture(scope="module")
def endpoint():
    """An apiserver without its watch cache, which serves streaming lists on any etcd."""
    flags = local.apiserver_flags
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setattr(local, "apiserver_flags", lambda *each: [*flags(*each), "watch-cache=false"])
        opened = stack.enter_context(open_cluster("local"))
        patch.undo()
        yield opened


def resumed(lane, caller, kind, accept="*/*"):
    path = f"/api/v1/{kind}?watch&resourceVersion={lane.watcher.versions[kind]}"
    return caller.open("GET", path, accept=accept)


def events(response):
    frames = Frames(response.headers["Content-Type"])
    while data := response.read1():
        yield from frames.feed(data)


def delivered(lane):
    return [entry.watch for _, entry in lane.history.each(Delivered)]


def test_each_watch_is_delayed_on_its_own(lane, subject):
    pods, nodes = (events(resumed(lane, subject, kind)) for kind in ("pods", "nodes"))
    for step in (DelayWatch("pods"), CreatePod("b"), AddNode("n2", {"cpu": "4"})):
        lane.take(step)
    assert (next(nodes).name, delivered(lane)) == (lane.names.real("n2"), ["nodes"])
    lane.take(ResumeWatch("pods"))
    assert (next(pods).name, delivered(lane)) == (lane.names.real("b"), ["nodes", "pods"])


@pytest.mark.parametrize("accept", ENCODINGS)
def test_an_expired_watch_gets_an_error_event_until_it_lists(lane, subject, accept):
    tap, first = lane.proxy.taps["pods"], resumed(lane, subject, "pods", accept)
    assert lane.wait(lambda: tap.streams, 30)
    for step in (DelayWatch("pods"), CreatePod("lost"), Relist("pods")):
        lane.take(step)
    assert first.read() == b""
    refused = resumed(lane, subject, "pods", accept)
    [event] = events(refused)
    assert (refused.status, event.type) == (200, "ERROR")
    if accept == protobuf.MEDIA_TYPE:
        raw = protobuf.message(protobuf.META, "WatchEvent").FromString(event.data[4:]).object.raw
        assert protobuf.unwrap(raw, protobuf.META, "Status").code == 410
    else:
        assert json.loads(event.data)["object"]["code"] == 410
    assert subject.call("GET", "/api/v1/pods")[0] == 200
    [(_, relisted)] = lane.history.each(Relisted)
    assert relisted.since < relisted.version == lane.watcher.versions["pods"]
    assert tap.relisting
    resumed(lane, subject, "pods", accept)
    assert lane.wait(lambda: tap.streams and not tap.relisting, 30)


@pytest.mark.parametrize("accept", ENCODINGS)
def test_a_streaming_list_is_a_list_and_then_a_watch(lane, subject, accept):
    def listed():
        stream, names = events(subject.open("GET", STREAMING, accept=accept)), set()
        while not (frame := next(stream)).ends_list:
            assert frame.type == "ADDED", frame
            names.add(lane.names.short(frame.name))
        assert lane.wait(lambda: tap.streams and not tap.relisting, 30)
        assert tap.delivered == frame.version >= lane.watcher.versions["pods"]
        return stream, names, frame.version

    tap = lane.proxy.taps["pods"]
    lane.take(DelayWatch("pods"))
    stream, names, first = listed()
    lane.take(CreatePod("lost"))
    assert (names, tap.delivered) == ({"a"}, first)
    lane.take(Relist("pods"))
    assert list(stream) == []
    stream, names, second = listed()
    [(_, relisted)] = lane.history.each(Relisted)
    assert (names, relisted.since, relisted.version) == ({"a", "lost"}, first, second)
    assert delivered(lane) == []
    lane.take(CreatePod("b"))
    assert next(each for each in stream if each.name).name == lane.names.real("b")
    assert delivered(lane) == ["pods"]


def test_a_watch_without_a_version_starts_with_a_list(lane, subject):
    lane.take(DelayWatch("pods"))
    stream = events(subject.open("GET", "/api/v1/pods?watch=1", accept="application/cbor-seq"))
    assert (next(stream).name, delivered(lane)) == (lane.names.real("a"), [])


def test_only_what_the_current_main_process_was_sent_counts_as_delivered(lane, admit):
    tap, main, side = lane.proxy.taps["pods"], admit(lane), admit(lane, "binder")
    old = lane.watcher.versions["pods"]
    main.open("GET", f"/api/v1/pods?watch=1&resourceVersion={old}&labelSelector=no=such")
    stream = events(resumed(lane, side, "pods"))
    lane.take(CreatePod("b"))
    next(stream)
    assert [entry.process for _, entry in lane.history.each(Delivered)] == ["binder"]
    assert (len(tap.streams), tap.delivered) == (1, old)
    admit(lane).call("GET", "/api/v1/pods")
    assert (len(tap.streams), tap.delivered) == (0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows what waits in a socket")
def test_a_watch_that_is_not_read_is_stalled(lane, subject):
    tap, stream = lane.proxy.taps["pods"], events(resumed(lane, subject, "pods"))
    assert not tap.stalled
    lane.take(CreatePod("b"))
    assert lane.wait(lambda: tap.stalled, 30)
    next(stream)
    assert lane.wait(lambda: not tap.stalled, 30)
