"""The invariants of devices, on written histories."""

from dataclasses import replace

import pytest

from conformance.history.calls import OtherWrite, StatusWrite
from reference_impl.objects import (
    AllocatedDevice,
    Allocation,
    Claim,
    Device,
    DeviceOption,
    DeviceRequest,
    NodeTerm,
    Requirement,
    SameAttribute,
)
from strategies.steps import DeletePod
from strategies.steps.devices import CreateClaim, DeleteClaim, SetDeviceClass, SetSlice
from tests.conformance.invariants.written import Script

ON_N1 = (NodeTerm(fields=(Requirement("metadata.name", "In", ("n1",)),)),)
DEVICES = (Device("d0", {"numa": 0}), Device("d1", {"numa": 1}))
FIRST = 'device.attributes["gpu.example.com"].numa == 0'


def wanting(name, count=1, selectors=(), **more):
    return CreateClaim(name, (DeviceRequest((DeviceOption("gpu", count, selectors),)),), **more)


def given(*devices, nodes=ON_N1):
    return Allocation(tuple(AllocatedDevice(each, "s") for each in devices), nodes)


def having(*steps):
    script = Script().node().node("n2").do(SetDeviceClass("gpu"), SetSlice("s", DEVICES, "n1"))
    return script.do(*steps).pod("a", claims=("x",))


def allocate(script, allocation, claim="x", pod="a"):
    consumers = {script.world.pod(pod).uid: pod} if pod else {}
    return script.revise(
        script.world.named(Claim, claim), allocation=allocation, consumers=consumers
    )


@pytest.mark.parametrize(
    "invariant", ["device-exclusive", "allocation-is-valid", "claims-before-bind"]
)
def test_a_claim_is_allocated_and_reserved_and_then_its_pod_is_bound(invariant):
    assert allocate(having(wanting("x")), given("d0")).bind("a").holds(invariant)


def test_no_device_is_given_twice():
    script = allocate(having(wanting("x"), wanting("y")), given("d0")).pod("b", claims=("y",))
    assert allocate(script, given("d0"), "y", "b").failure == ("device-exclusive", "own-allocation")
    script = having(wanting("y", allocation=given("d0")), wanting("x"))
    assert allocate(script, given("d0")).failure == ("device-exclusive", "other-claim")


def test_a_device_that_is_in_use_may_be_given_for_admin_access():
    admin = CreateClaim("x", (DeviceRequest((DeviceOption("gpu"),), admin=True),))
    script = having(wanting("y", allocation=given("d0")), admin)
    assert allocate(script, given("d0")).holds("device-exclusive")


def test_another_clients_allocation_counts_only_once_it_is_seen():
    script = having(wanting("x")).lag("claims").do(wanting("y", allocation=given("d0")))
    assert allocate(script, given("d0")).holds("device-exclusive")
    script.do(DeleteClaim("y"), wanting("z")).pod("b", claims=("z",))
    assert allocate(script, given("d0"), "z", "b").failure is None


def test_a_device_that_was_once_given_twice_is_judged_again_in_later_claims():
    script = having(wanting("x")).lag("claims").do(wanting("y", allocation=given("d0")))
    allocate(script, given("d0")).do(DeleteClaim("x"), DeleteClaim("y"))
    script.do(wanting("v"), wanting("w")).pod("b", claims=("v",)).pod("c", claims=("w",))
    assert allocate(script, given("d0"), "v", "b").failure is None
    assert allocate(script, given("d0"), "w", "c").failure == ("device-exclusive", "own-allocation")


@pytest.mark.parametrize(
    ("claim", "allocation", "cause"),
    [
        (wanting("x"), given("d9"), "no-such-device"),
        (wanting("x", selectors=(FIRST,)), given("d1"), "selector"),
        (wanting("x", 2), given("d0"), "count"),
        (wanting("x", None), given("d0"), "count"),
        (wanting("x", 2), given("d0", "d0"), "count"),
        (wanting("x"), given("d0", nodes=()), "nodes"),
        (
            wanting("x", 2, constraints=(SameAttribute("gpu.example.com/numa"),)),
            given("d0", "d1"),
            "constraint",
        ),
    ],
)
def test_an_allocation_is_what_the_claim_asks_for(claim, allocation, cause):
    assert allocate(having(claim), allocation).failure == ("allocation-is-valid", cause)


def test_an_old_generation_counts_only_while_the_new_one_is_unseen():
    newer = SetSlice("t", (), "n1", pool="s", generation=2)
    assert allocate(having(wanting("x"), newer), given("d0")).failure[1] == "no-such-device"
    script = having(wanting("x")).lag("slices").do(newer)
    assert allocate(script, given("d0")).holds("allocation-is-valid")


def test_a_selector_that_cannot_be_evaluated_is_unknown_and_owes_nothing():
    claim = wanting("x", selectors=('url("https://a.example").getScheme() == "https"',))
    reasons = allocate(having(claim), given("d0")).unknown("allocation-is-valid")
    assert reasons == ["a device selector cannot be evaluated"]
    assert having(claim).expire().failure is None


def test_a_pod_is_bound_only_once_its_claims_are_ready_on_that_node():
    scripts = {
        "no-claim": having().bind("a"),
        "not-allocated": having(wanting("x")).bind("a"),
        "not-reserved": allocate(having(wanting("x")), given("d0"), pod=None).bind("a"),
        "unreachable": allocate(having(wanting("x")), given("d0")).bind("a", "n2"),
    }
    for cause, script in scripts.items():
        assert script.failure == ("claims-before-bind", cause)


def test_a_bind_is_not_judged_if_the_example_ends_before_its_allocation_shows():
    script = allocate(having(wanting("x")), given("d0")).bind("a")
    entries = script.history.entries
    entries.remove([each for each in entries if getattr(each, "other", None)][-1])
    assert script.unknown("claims-before-bind") == ["the example ended before a write showed"]


def test_an_allocation_is_cleared_only_once_no_bound_pod_uses_it():
    def bound():
        return allocate(having(wanting("x")), given("d0")).bind("a").barrier()

    assert allocate(bound(), None, pod=None).failure == ("allocation-kept", "cleared")
    assert allocate(bound().do(DeletePod("a")), None, pod=None).holds("allocation-kept")


def test_a_pod_is_owed_its_bind_once_the_devices_are_free():
    def waiting():
        return having(wanting("y", 2, allocation=given("d0", "d1")), wanting("x"))

    assert waiting().expire().failure is None
    stuck = waiting().do(DeleteClaim("y")).expire()
    assert stuck.failure == ("fits-gets-bound", "devices/claim-deleted")


@pytest.mark.parametrize("first", ["claims-update", "claims-status"])
def test_devices_that_went_to_a_claim_in_flight_did_not_unblock_the_pod(first):
    taken = wanting("y", allocation=given("d0")), wanting("z", allocation=given("d1"))
    script = having(*taken, wanting("x"), wanting("rival")).pod("b", claims=("rival",))
    script.become(
        script.world.with_object(replace(script.world.named(Claim, "y"), allocation=None))
    )
    write = OtherWrite("PUT", "", "claims", "rival", first)
    script.barrier().hold(write).do(DeleteClaim("z"))
    if first == "claims-update":
        allocate(script.answer(write), given("d0"), "rival", "b")
    else:
        rival, consumers = script.world.named(Claim, "rival"), {script.world.pod("b").uid: "b"}
        script.accept(write, replace(rival, allocation=given("d0"), consumers=consumers))
    assert script.bind("b").expire().failure == ("fits-gets-bound", "devices/claim-deleted")


def test_a_pod_whose_claim_is_being_written_may_take_room_that_a_preemptor_needs():
    def preempted(writes):
        script = Script().node().pod("low", "1", on="n1").do(SetDeviceClass("gpu"), wanting("x"))
        script.pod("a", priority=9, may_preempt=False, claims=("x",)).call(StatusWrite("a"))
        if writes:
            script.hold(OtherWrite("PUT", "/x", "claims", "x", "claims-status"))
        return script.pod("high", "3", priority=9).remove("low").failure

    assert preempted(writes=False) == ("victims-allowed", "room-not-needed")
    assert preempted(writes=True) is None
