"""Tokens, the lane's scope, and errors of the proxy's own."""

import errno

import pytest

from conformance.errors import InternalError
from conformance.history.calls import Bind, Removal
from conformance.history.entries import Arrived
from conformance.history.timeline import timeline
from conformance.masking import masked
from conformance.proxy import decoding, frames
from conformance.proxy.upstream import Upstream
from strategies.steps import CreatePod, Intercept, Release


def test_a_wrong_token_is_refused(subject):
    subject.token = "guessed"
    assert subject.call("GET", "/api/v1/pods")[0] == 401


def test_each_process_has_a_token_until_it_is_replaced(lane, subject, admit, pod, binding):
    old, side, new = admit(lane), admit(lane, "binder"), admit(lane)
    assert old.call("DELETE", pod)[0] == 401
    assert side.call("POST", f"{pod}/binding", binding)[0] == 201
    assert [each.call("DELETE", pod)[0] for each in (new, subject)] == [200, 200]
    senders = [entry.process for _, entry in lane.history.each(Arrived)]
    assert senders == ["binder", "subject", "subject"]
    line = timeline(lane.history)
    assert [len(list(line.own(Bind, line.now, name))) for name in ("subject", "binder")] == [0, 1]
    assert all(each.token[:20] not in masked(each.token) for each in (subject, old, side, new))


def test_a_subject_sees_only_its_own_lane(lane, lanes, subject):
    own, other = lane.names.real("n1"), lanes().names.real("n1")

    def listed(query):
        items = subject.call("GET", f"/api/v1/nodes{query}")[1]["items"]
        return [each["metadata"]["name"] for each in items]

    assert listed("") == [own]
    assert listed(f"?fieldSelector=metadata.name={other}") == []
    for accept in ("application/json", "application/vnd.kubernetes.protobuf"):
        got = [subject.open("GET", f"/api/v1/nodes/{each}", accept=accept) for each in (own, other)]
        assert [each.status for each in got] == [200, 404]
    assert subject.open("GET", f"/api/v1/watch/nodes/{other}?timeoutSeconds=1").read() == b""


def test_deleting_a_collection_spares_other_lanes(lane, lanes, subject):
    other = lanes()
    assert subject.call("DELETE", "/api/v1/nodes")[0] == 200
    left = {
        each["metadata"]["name"] for each in lane.admin.call("GET", "/api/v1/nodes").body["items"]
    }
    assert other.names.real("n1") in left
    assert lane.names.real("n1") not in left


def test_the_apiserver_draws_the_line_for_a_large_body(subject, pod):
    def status(size):
        return subject.call("DELETE", pod, b'{"dryRun": ["All"]}'.ljust(size))[0]

    assert [status(3 << 20), status((3 << 20) + 1), status((4 << 20) + 1)] == [200, 413, 413]


def broken(*arguments):
    raise ZeroDivisionError("broken on purpose")


def failure(lane):
    """The error that ends the run. It is taken back, so that the lane can be cleared."""
    with pytest.raises(InternalError) as raised:
        lane.wait(lambda: False, 30)
    lane.recorder._error = None
    assert raised.value.exit_code == 3
    return str(raised.value)


def test_an_error_in_a_decoder_ends_the_run_and_is_no_answer(lane, subject, pod, monkeypatch):
    monkeypatch.setattr(decoding, "call", broken)
    with pytest.raises(OSError):
        subject.call("DELETE", pod)
    assert "broken on purpose" in failure(lane)


def test_an_error_in_a_held_write_ends_the_run(lane, subject, pod, monkeypatch):
    lane.take(Intercept("removal"))
    sent = subject.send("DELETE", pod)
    assert lane.wait(lane.proxy.held, 30)
    monkeypatch.setattr(Upstream, "open", broken)
    with pytest.raises(InternalError):
        lane.take(Release("removal"))
    with pytest.raises(OSError):
        sent.getresponse()
    assert "broken on purpose" in failure(lane)


def test_an_error_in_a_watch_ends_the_run(lane, subject, monkeypatch):
    monkeypatch.setattr(frames, "_from_json", broken)
    assert subject.open("GET", "/api/v1/pods?watch=1").read() == b""
    assert "watch of pods" in failure(lane)


def test_a_lack_of_files_is_not_blamed_on_the_apiserver(lane, subject, monkeypatch):
    def exhausted(*arguments):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(Upstream, "open", exhausted)
    with pytest.raises(OSError):
        subject.call("GET", "/api/v1/pods")
    assert "Too many open files" in failure(lane)


def test_a_subject_that_hangs_up_is_routine(lane, subject, pod):
    lane.take(Intercept("removal"))
    subject.send("DELETE", pod)
    subject.send("GET", "/api/v1/pods?watch=1")
    headers = {"Authorization": f"Bearer {subject.token}", "Content-Length": "100"}
    subject.connect().request("POST", f"{pod}/binding", b"{", headers)
    assert lane.wait(lambda: lane.proxy.held() and lane.proxy.taps["pods"].streams, 30)
    subject.close()
    lane.take(CreatePod("b"))
    assert lane.wait(lambda: not lane.proxy.writes.under_way, 30)
    assert lane.wait(lambda: not lane.proxy.taps["pods"].streams, 30)
    [exchange] = timeline(lane.history).every_exchange()
    assert (exchange.call, exchange.answer.status, exchange.applied) == (Removal("a"), 0, False)
