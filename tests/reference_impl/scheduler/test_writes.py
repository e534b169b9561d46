"""The writes. Only the real apiserver can say whether one is valid, and where it lands."""

import pytest

from reference_impl.flaws import parts
from reference_impl.objects import decode_pod
from reference_impl.scheduler.client import MERGE_PATCH
from reference_impl.scheduler.writes import ApiWrites
from tests.reference_impl.builders import catches, pod

WRITES = ApiWrites()


def send(sandbox, request):
    return sandbox.client.request(request.method, request.path, request.body, request.content_type)


@pytest.mark.parametrize(
    ("flaw", "status", "phase"),
    [
        (None, 200, "Running"),
        ("patches-victim-with-preemptor", 422, "Running"),
        ("mark-resets-phase", 200, "Pending"),
    ],
)
def test_marking_a_victim_of_another_qos_class(sandbox, flaw, status, phase):
    victim = decode_pod(sandbox.create_pod("victim", 1, nodeName=sandbox.name))
    running = {"status": {"phase": "Running"}}
    sandbox.client.request("PATCH", f"{sandbox.path()}/victim/status", running, MERGE_PATCH)
    preemptor = pod("p", other_status={"qosClass": '"Guaranteed"'})

    reply = send(sandbox, parts(flaw).writes().mark_victim(victim, preemptor))

    after = decode_pod(sandbox.pod("victim"))
    assert (reply.status, after.phase) == (status, phase)
    assert ("DisruptionTarget" in after.conditions) == reply.ok


@catches("patches-victim-with-preemptor", "mark-resets-phase")
def test_a_mark_has_nothing_but_a_condition(parts):
    assert parts.writes().mark_victim(pod("v"), pod("p")).body["status"].keys() == {"conditions"}


@catches("unguarded-removal")
def test_a_removal_names_its_uid(parts):
    assert parts.writes().remove(pod("v"), "v").body.get("preconditions") == {"uid": "v"}


def test_a_removal_by_collection_takes_its_own_pod_alone(sandbox):
    victim, other = (decode_pod(sandbox.create_pod(name, 1)) for name in "ab")
    request = parts("preempts-equals-by-collection").writes().remove(victim, victim.uid)
    assert send(sandbox, request).body["kind"] == "PodList"
    assert sandbox.pod("a")["code"] == 404
    assert decode_pod(sandbox.pod("b")) == other


def test_a_nomination_is_set_and_cleared(sandbox):
    raw = sandbox.create_pod("a", 1)
    for node in (sandbox.name, None):
        version = raw["metadata"]["resourceVersion"]
        raw = send(sandbox, WRITES.nominate(decode_pod(raw), node, version)).body
        assert decode_pod(raw).nominated == node
        assert decode_pod(raw).conditions == {"PodScheduled": "False"}


def test_no_write_lands_on_a_later_pod_of_the_same_name(sandbox):
    raw = sandbox.create_pod("a", 1)
    first, version = decode_pod(raw), raw["metadata"]["resourceVersion"]
    sandbox.delete_pod("a")
    later = sandbox.create_pod("a", 1)

    for request in (
        WRITES.bind(first, sandbox.name),
        WRITES.nominate(first, sandbox.name, version),
        WRITES.mark_victim(first, first, version),
        WRITES.remove(first, first.uid),
        WRITES.evict(first, first.uid),
    ):
        assert send(sandbox, request).status == 409, request
    assert sandbox.pod("a") == later

    assert send(sandbox, parts("unguarded-removal").writes().remove(first, first.uid)).ok
    assert sandbox.pod("a")["code"] == 404
