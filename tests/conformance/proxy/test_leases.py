import json
from contextlib import ExitStack, closing

import pytest
import yaml

from conformance.drivers.driver import Setting
from conformance.drivers.scheduler import SchedulerDriver
from conformance.history.calls import OtherWrite
from conformance.history.entries import Arrived
from conformance.history.timeline import timeline
from conformance.lane.lane import open_lane
from conformance.names import LANE_LABEL
from conformance.proxy import protobuf
from conformance.proxy.leases import Leadership
from conformance.targets.loading import load_target
from strategies.steps import AddNode, CreatePod, Restart

VERSION = "coordination.k8s.io/v1"
LEASES = f"/apis/{VERSION}/namespaces/kube-system/leases"
# A process that had to wait for this lease to expire would never lead.
ELECTING = """
name = "electing"
extends = "kube-scheduler"

[files]
"config.yaml" = '''
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: "${kubeconfig}"}
leaderElection: {leaderElect: true, leaseDuration: 1h, renewDeadline: 1m, retryPeriod: 200ms}
'''
"""


def lease(holder, name="leader"):
    metadata = {"name": name, "namespace": "kube-system"}
    return {"metadata": metadata, "spec": {"holderIdentity": holder}}


def stored(lane, of=None):
    path = f"/apis/{VERSION}/leases?labelSelector={LANE_LABEL}={(of or lane).names.lane}"
    return [each["spec"]["holderIdentity"] for each in lane.admin.call("GET", path).body["items"]]


@pytest.mark.parametrize(
    ("content_type", "encode"),
    [
        ("application/json", json.dumps),
        ("application/yaml", yaml.safe_dump),
        (
            protobuf.MEDIA_TYPE,
            lambda body: protobuf.wrap(protobuf.message(VERSION, "Lease")(**body), VERSION),
        ),
    ],
)
def test_each_lane_has_its_own_lease_of_one_name(lane, lanes, admit, content_type, encode):
    other = lanes()
    lane.admin.call("POST", LEASES, lease("real"))
    for each in (lane, other):
        caller, holder = admit(each), each.names.lane
        assert caller.call("GET", f"{LEASES}/leader")[0] == 404
        status, made = caller.call("POST", LEASES, encode(lease("new")), content_type)
        assert (status, made["metadata"]["namespace"]) == (201, "kube-system")
        renewed = lease(holder)
        renewed["metadata"]["resourceVersion"] = made["metadata"]["resourceVersion"]
        put = ("PUT", f"{LEASES}/leader", encode(renewed), content_type)
        assert [caller.call(*put)[0] for _ in "ab"] == [200, 409]
        [listed] = caller.call("GET", f"/apis/{VERSION}/leases")[1]["items"]
        assert (listed["metadata"]["namespace"], listed["spec"]) == ("kube-system", renewed["spec"])
        assert (stored(each), list(each.history.each(Arrived))) == ([holder], [])
    assert caller.call("DELETE", LEASES)[0] == 200
    assert (stored(lane), stored(other)) == ([lane.names.lane], [])
    assert lane.admin.call("GET", f"{LEASES}/leader").body["spec"] == {"holderIdentity": "real"}
    lane.admin.call("DELETE", f"{LEASES}/leader")


def test_a_lease_is_watched_and_patched_where_the_subject_takes_it_to_be(lane, subject):
    subject.call("POST", LEASES, lease("first"))
    watch = subject.open("GET", f"{LEASES}?watch=1&fieldSelector=metadata.name=leader")
    change = {"spec": {"holderIdentity": "second"}}
    subject.call("PATCH", f"{LEASES}/leader", change, "application/merge-patch+json")
    seen = [json.loads(watch.readline())["object"] for _ in "ab"]
    assert [each["spec"]["holderIdentity"] for each in seen] == ["first", "second"]
    assert {each["metadata"]["namespace"] for each in seen} == {"kube-system"}
    assert subject.call("POST", LEASES, "{")[0] == 400


def test_a_lease_goes_with_its_process_and_with_its_lane(lane, endpoint, admit):
    with open_lane(endpoint) as other:
        admit(other, "binder").call("POST", LEASES, lease("side", "side"))
        for name in ("leader", "leader", "another"):
            assert admit(other).call("POST", LEASES, lease("main", name))[0] == 201
        assert stored(other) == ["main", "side"]
    assert stored(lane, of=other) == []


def test_an_account_needs_its_permission_where_it_takes_the_lease_to_be(lane, subject):
    upstream = lane.proxy.upstream
    upstream.credentials = {**upstream.credentials, "Impersonate-User": "system:kube-scheduler"}
    assert subject.call("POST", LEASES, lease("it", "kube-scheduler"))[0] == 201
    places = (f"{LEASES}/kube-scheduler", LEASES.replace("kube-system", "default") + "/other")
    got = [subject.call("GET", each)[0] for each in places]
    assert got == [200, 403]
    assert [each.status for each in lane.proxy.refused] == [403]


def test_kube_scheduler_leads_in_two_lanes_and_after_a_restart(endpoint, tmp_path):
    (tmp_path / "electing.toml").write_text(ELECTING)
    target = load_target(str(tmp_path / "electing.toml"))
    with ExitStack() as stack:
        lanes = [stack.enter_context(open_lane(endpoint)) for _ in "ab"]
        for lane in lanes:
            driver = SchedulerDriver(Setting(lane, target, target.features))
            stack.enter_context(closing(driver)).begin(patience=4)
            driver.take(AddNode("n1", {"cpu": "4", "memory": "4Gi"}))
            driver.take(CreatePod("a"))
        [before] = stored(lane)
        driver.take(Restart())
        driver.take(CreatePod("b"))
        [after] = stored(lane)
        assert len({*stored(lanes[0]), before, after}) == 3
        bound = [[pod.node for pod in each.watcher.world().pods] for each in lanes]
        assert bound == [["n1"], ["n1", "n1"]]
        assert timeline(lane.history).exchanges(OtherWrite) == []
        assert lane.admin.call("GET", f"{LEASES}/kube-scheduler", tolerate=(404,)).status == 404


def test_a_renewal_counts_only_if_the_leader_waited_for_its_answer(lane, subject):
    leases = lane.proxy.leases
    subject.call("POST", LEASES, lease("first"))
    heard = leases.leadership.renewed
    patch = ("PATCH", f"{LEASES}/leader", lease("late"), "application/merge-patch+json")
    # Another call about Leases is slow, and this one has to wait for its turn.
    lane._loop.run(leases._turn.acquire)
    connection = subject.send(*patch)
    assert lane.wait(lambda: leases._turn._waiters, 30)
    connection.close()
    assert subject.call("GET", "/version")[0] == 200
    lane.on_proxy(leases._turn.release)
    assert lane.wait(lambda: stored(lane) == ["late"], 30)
    assert subject.call("GET", f"{LEASES}/leader")[0] == 200
    assert leases.leadership.renewed == heard
    subject.call(*patch)
    assert leases.leadership.renewed > heard


def test_a_lapse_excuses_only_an_exit_that_follows_it_at_once():
    leadership = Leadership()
    assert not leadership.lapsed(100)
    leadership.renew(100)
    assert (leadership.lapsed(102), leadership.lapsed(103)) == (False, True)
    leadership.renew(104)
    assert leadership.lapsed(105)
    leadership.renew(106)
    assert not leadership.lapsed(107)
