"""The proxy in front of a real apiserver, with the test as its client."""

import json
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conformance.history.calls import Bind, Removal
from conformance.history.entries import Delivered, Relisted
from conformance.history.timeline import timeline
from conformance.lane.lane import open_lane
from reference_impl.scheduler.client import Client
from strategies.steps import AddNode, CreatePod, DelayWatch, Intercept, Release, Relist, ResumeWatch


@pytest.fixture
def lane(endpoint):
    with open_lane(endpoint) as lane:
        lane.begin("scheduler", frozenset())
        lane.take(AddNode("n1", {"cpu": "4"}))
        lane.take(CreatePod("a"))
        yield lane


def subject(lane, token=None):
    config = json.loads(lane.site.kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    context = ssl.create_default_context(cadata=Path(cluster["certificate-authority"]).read_text())
    token = token or config["users"][0]["user"]["token"]
    return Client(cluster["server"], context, {"Authorization": f"Bearer {token}"})


def pod_path(lane):
    return f"/api/v1/namespaces/{lane.names.namespace('default')}/pods/{lane.names.real('a')}"


def bind(lane):
    body = {"metadata": {"name": lane.names.real("a")}, "target": {"name": lane.names.real("n1")}}
    return subject(lane).request("POST", f"{pod_path(lane)}/binding", body)


def stored_node(lane):
    return lane.admin.call("GET", pod_path(lane)).body["spec"].get("nodeName")


def test_a_wrong_token_is_refused(lane):
    assert subject(lane, "guessed").request("GET", "/api/v1/pods").status == 401


def test_a_subject_sees_only_its_own_lane(lane, endpoint):
    with open_lane(endpoint) as other:
        other.begin("scheduler", frozenset())
        other.take(AddNode("n1", {"cpu": "4"}))
        listed = subject(lane).request("GET", "/api/v1/nodes").body["items"]
    assert [node["metadata"]["name"] for node in listed] == [lane.names.real("n1")]


@pytest.mark.parametrize(
    ("outcome", "status", "applied"),
    [
        ("pass", 201, True),
        ("fail", 500, False),
        ("apply-then-fail", 500, True),
        ("throttle", 429, False),
    ],
)
def test_a_held_bind_meets_its_fate(lane, outcome, status, applied):
    lane.take(Intercept("bind"))
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(bind, lane)
        assert lane.wait(lane.proxy.held, 30)
        assert stored_node(lane) is None
        assert lane.take(Release("bind", "a", outcome))
        assert reply.result().status == status
    assert bool(stored_node(lane)) == applied
    [exchange] = timeline(lane.history).exchanges(Bind)
    assert (exchange.call, exchange.held, exchange.applied) == (Bind("a", "n1"), True, applied)


def test_a_fault_hits_one_write_of_its_kind(lane):
    lane.take(Intercept("removal", "fail"))
    assert bind(lane).status == 201
    assert [subject(lane).request("DELETE", pod_path(lane)).status for _ in "ab"] == [500, 200]
    assert [each.applied for each in timeline(lane.history).exchanges(Removal)] == [False, True]


def test_each_watch_is_delayed_on_its_own_and_can_expire(lane):
    def watch(resource):
        version = lane.watcher.versions[resource]
        return subject(lane).watch(f"/api/v1/{resource}?watch=1&resourceVersion={version}")

    def delivered():
        return [entry.watch for _, entry in lane.history.each(Delivered)]

    taps = lane.proxy.taps
    with ThreadPoolExecutor() as pool:
        pods, nodes = pool.submit(list, watch("pods")), pool.submit(list, watch("nodes"))
        assert lane.wait(lambda: taps["pods"].streams and taps["nodes"].streams, 30)
        for step in (DelayWatch("pods"), CreatePod("b"), AddNode("n2", {"cpu": "4"})):
            lane.take(step)
        assert lane.wait(lambda: delivered() == ["nodes"], 30)
        lane.take(ResumeWatch("pods"))
        assert lane.wait(lambda: delivered() == ["nodes", "pods"], 30)
        for step in (DelayWatch("pods"), CreatePod("lost"), Relist("pods"), Relist("nodes")):
            lane.take(step)
        assert [len(pods.result()), len(nodes.result())] == [1, 1]
        assert next(watch("pods"))["object"]["code"] == 410
        assert subject(lane).request("GET", "/api/v1/pods").ok
        again = pool.submit(list, watch("pods"))
        assert lane.wait(lambda: taps["pods"].streams, 30)
        [(_, relisted)] = lane.history.each(Relisted)
        assert relisted.since < relisted.version == lane.watcher.versions["pods"]
        lane.take(Relist("pods"))
        assert again.result() == []
