from dataclasses import replace

import pytest
import yaml

from conformance.history.calls import Bind, OtherWrite, Removal, StatusWrite, Undecoded
from conformance.history.timeline import timeline
from reference_impl.objects.kinds import kind_named
from strategies.steps import CreatePod, Intercept, Release


def stored_node(lane, pod):
    return lane.admin.call("GET", pod).body["spec"].get("nodeName")


def stored_pods(lane, pods):
    items = lane.admin.call("GET", pods).body["items"]
    return [lane.names.short(each["metadata"]["name"]) for each in items]


@pytest.mark.parametrize(
    ("outcome", "status", "applied"),
    [
        ("pass", 201, True),
        ("fail", 500, False),
        ("apply-then-fail", 500, True),
        ("throttle", 429, False),
        ("refuse", 403, False),
    ],
)
def test_a_held_bind_gets_its_outcome(lane, subject, pod, binding, outcome, status, applied):
    lane.take(Intercept("bind"))
    sent = subject.send("POST", f"{pod}/binding", binding)
    assert lane.wait(lane.proxy.held, 30)
    assert stored_node(lane, pod) is None
    assert lane.take(Release("bind", "a", outcome))
    assert sent.getresponse().status == status
    assert bool(stored_node(lane, pod)) == applied
    [exchange] = timeline(lane.history).exchanges(Bind)
    assert (exchange.call, exchange.held, exchange.applied) == (Bind("a", "n1"), True, applied)
    assert not lane.proxy.refused


def test_a_fault_hits_one_write_of_its_kind(lane, subject, pod, binding):
    lane.take(Intercept("removal", "fail"))
    assert subject.call("POST", f"{pod}/binding", binding)[0] == 201
    assert [subject.call("DELETE", pod)[0] for _ in "ab"] == [500, 200]
    assert [each.applied for each in timeline(lane.history).exchanges(Removal)] == [False, True]


def test_an_intercept_that_names_a_pod_lets_the_writes_of_others_by(lane, subject, pods, pod):
    lane.take(CreatePod("b"))
    lane.take(Intercept("removal", "fail", pod="b"))
    other = f"{pods}/{lane.names.real('b')}"
    assert [subject.call("DELETE", each)[0] for each in (pod, other, other)] == [200, 500, 200]


def test_yaml_is_judged_and_what_cannot_be_read_is_unknown(lane, subject, pod, binding):
    condition = {
        "type": "PodScheduled",
        "status": "False",
        "message": lane.names.real("n1 is full"),
    }
    status = {"apiVersion": "v1", "kind": "Pod", "status": {"conditions": [condition]}}
    apply = f"{pod}/status?fieldManager=test&force=true"
    assert [
        subject.call("PATCH", apply, yaml.safe_dump(status), "application/apply-patch+yaml")[0],
        subject.call("POST", f"{pod}/binding", "target: [", "application/yaml")[0],
        subject.call("POST", f"{pod}/binding", yaml.safe_dump(binding), "application/yaml")[0],
    ] == [200, 400, 201]
    calls = [each.call for each in timeline(lane.history).every_exchange()]
    unknown = Undecoded("POST", f"{pod}/binding", "a")
    assert calls == [StatusWrite("a", unschedulable=True), unknown, Bind("a", "n1")]
    assert calls[0].message == "n1 is full"


def test_a_delete_with_a_body_is_no_dry_run(lane, subject, pods, pod):
    subject.call("DELETE", f"{pod}?dryRun=All")
    assert (stored_pods(lane, pods), timeline(lane.history).exchanges(Removal)) == (["a"], [])
    subject.call("DELETE", f"{pod}?dryRun=All", {})
    [removal] = timeline(lane.history).exchanges(Removal)
    assert (stored_pods(lane, pods), removal.applied) == ([], True)


def test_deleting_a_collection_removes_each_pod_that_it_selects(lane, subject, pods):
    for step in (
        CreatePod("b"),
        CreatePod("c"),
        Intercept("removal"),
        Intercept("removal", "fail"),
    ):
        lane.take(step)
    selected = f"{pods}?fieldSelector=metadata.name!={lane.names.real('c')}"
    sent = subject.send("DELETE", selected)
    assert lane.wait(lane.proxy.held, 30)
    assert stored_pods(lane, pods) == ["a", "b", "c"]
    assert lane.take(Release("removal", "a"))
    assert (sent.getresponse().status, stored_pods(lane, pods)) == (500, ["b", "c"])
    status, answer = subject.call("DELETE", selected)
    assert (status, len(answer["items"]), stored_pods(lane, pods)) == (200, 1, ["c"])
    assert subject.call("DELETE", f"{pods}?dryRun=All")[0] == 200
    assert subject.call("DELETE", f"{pods}?fieldSelector=no=such")[0] == 400
    removals = timeline(lane.history).exchanges(Removal)
    expected = [("a", True), ("b", False), ("b", True)]
    assert [(each.call.pod, each.applied) for each in removals] == expected


def test_a_write_that_a_kind_lists_can_be_held(lane, subject, monkeypatch):
    nodes = replace(kind_named("nodes"), writes=("nodes-update",))
    monkeypatch.setattr(lane.proxy, "kinds", (nodes,))
    path = f"/api/v1/nodes/{lane.names.real('n1')}"
    lane.take(Intercept("nodes-update"))
    sent = subject.send("PATCH", path, {}, "application/merge-patch+json")
    assert lane.wait(lane.proxy.held, 30)
    [held] = lane.proxy.held()
    assert (held.name, held.call) == (
        "n1",
        OtherWrite("PATCH", path, "nodes", "n1", "nodes-update"),
    )
    assert lane.take(Release("nodes-update", outcome="refuse"))
    assert sent.getresponse().status == 403
