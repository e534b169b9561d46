"""The scheduler's decisions about devices and volumes."""

from dataclasses import replace

from reference_impl.objects import (
    HOSTNAME,
    AllocatedDevice,
    Allocation,
    Attachment,
    Claim,
    CsiNode,
    Device,
    DeviceClass,
    DeviceOption,
    DeviceRequest,
    NodeTerm,
    Requirement,
    SameAttribute,
    Slice,
    StorageClass,
    Volume,
    VolumeClaim,
)
from reference_impl.objects.device import GPU_DRIVER
from reference_impl.objects.volume import DISK_DRIVER
from tests.reference_impl.builders import catches
from tests.reference_impl.scheduler.bench import Bench, encoded

ONE = Slice("s", (Device("d0"),), "pool", "n")
GIVEN = Allocation((AllocatedDevice("d0", "pool"),))


def claim(name, count=1, selectors=(), **traits):
    requests = (DeviceRequest((DeviceOption("gpu", count, selectors),)),)
    return Claim(name, requests, protected=True, **traits)


def having(parts, *objects):
    bench = Bench(parts)
    bench.put(DeviceClass("gpu"), *objects)
    return bench


def bound(name, **traits):
    """A volume claim and its volume."""
    modes = traits.get("modes", ("ReadWriteOnce",))
    volume = Volume(f"pv-{name}", claim=name, available=False, **traits)
    return VolumeClaim(name, modes=modes, volume=volume.name), volume


@catches("ignores-allocations-in-flight")
def test_a_device_is_taken_from_when_it_is_chosen(parts):
    bench = having(parts, ONE, claim("x"), claim("y"))
    assert bench.pod(encoded("a", claims=("x",)), encoded("b", claims=("y",))) == ["prebind a"]
    assert bench.prepare("a") == ["bind a n"]
    assert bench.seen(Claim, "x").held == {(GPU_DRIVER, "pool", "d0")}


@catches()
def test_a_shared_claim_gets_one_write_at_a_time(parts):
    bench = having(parts, ONE, claim("x"))
    assert bench.pod(encoded("a", claims=("x",)), encoded("b", claims=("x",))) == ["prebind a"]
    assert bench.store("a") == ["bind a n", "prebind b"]


@catches("failed-write-keeps-devices")
def test_a_device_is_free_again_if_the_write_fails(parts):
    bench = having(parts, ONE, claim("x"))
    bench.pod(encoded("a", claims=("x",)))
    bench.answer("prebind a", 403)
    assert bench.wait(1) == ["prebind a"]


@catches("uses-old-generations")
def test_only_the_newest_generation_of_a_pool_counts(parts):
    newer = replace(ONE, name="t", devices=(), generation=2)
    assert having(parts, ONE, newer, claim("x")).pod(encoded("a", claims=("x",))) == []


@catches("ignores-match-attribute")
def test_devices_have_to_agree_in_a_matched_attribute(parts):
    wanted = claim("x", 2, constraints=(SameAttribute(f"{GPU_DRIVER}/numa"),))
    for second, calls in ((0, ["prebind a"]), (1, []), (False, [])):
        devices = Device("d0", {"numa": 0}), Device("d1", {"numa": second})
        bench = having(parts, replace(ONE, devices=devices), wanted)
        assert bench.pod(encoded("a", claims=("x",))) == calls


@catches()
def test_a_selector_picks_devices_and_one_that_is_not_understood_picks_none(parts):
    devices = Device("d0", capacity={"memory": "1Gi"}), Device("d1", capacity={"memory": "2Gi"})
    large = f"device.capacity['{GPU_DRIVER}'].memory.isGreaterThan(quantity('1024Mi'))"
    claims = claim("x", selectors=(large,)), claim("y", selectors=("isSemver('1.0.0')",))
    bench = having(parts, replace(ONE, devices=devices), *claims)
    assert bench.pod(encoded("a", claims=("x",)), encoded("b", claims=("y",))) == ["prebind a"]
    assert bench.seen(Claim, "x").held == {(GPU_DRIVER, "pool", "d1")}


@catches("skips-second-reservation")
def test_a_shared_claim_is_reserved_for_each_pod(parts):
    bench = having(parts, ONE, claim("x", allocation=GIVEN, consumers={"other": "other"}))
    assert bench.pod(encoded("a", claims=("x",))) == ["prebind a"]
    assert bench.seen(Claim, "x").consumers.keys() == {"other", "a"}


@catches("deallocates-shared-claims")
def test_a_pod_that_fits_nowhere_leaves_a_claim_in_use_alone(parts):
    bench = having(parts, ONE, claim("x", allocation=GIVEN, consumers={"a": "a"}))
    assert bench.pod(encoded("a", claims=("x",), node="n"), encoded("b", 9, claims=("x",))) == []


@catches("deleted-claims-wake-nobody")
def test_a_deleted_claim_frees_its_devices(parts):
    holder = claim("x", allocation=GIVEN)
    bench = having(parts, ONE, holder, claim("y"))
    assert bench.pod(encoded("a", claims=("y",))) == []
    assert bench.remove(holder) == ["prebind a"]


@catches("ignores-volume-affinity")
def test_a_pod_goes_only_where_its_volume_can_be_reached(parts):
    for host, calls in (("n", ["bind a n"]), ("m", [])):
        there = (NodeTerm((Requirement(HOSTNAME, "In", (host,)),)),)
        assert having(parts, *bound("x", nodes=there)).pod(encoded("a", volumes=("x",))) == calls


@catches("matches-volumes-by-class-alone", "volumes-wake-nobody")
def test_a_claim_waits_for_a_volume_that_suits_it_and_then_for_the_controller(parts):
    wanted = VolumeClaim("x", "2Gi", storage_class="local")
    small = Volume("small", "1Gi", storage_class="local")
    bench = having(parts, StorageClass("local", driver=None), wanted, small)
    assert bench.pod(encoded("a", volumes=("x",))) == []
    assert bench.put(replace(small, name="large", size="2Gi")) == ["prebind a"]
    assert bench.prepare("a") == []
    assert bench.put(replace(wanted, volume="large")) == ["bind a n"]


@catches("shares-single-pod-volumes")
def test_a_volume_for_one_pod_is_given_to_one_at_a_time(parts):
    bench = having(parts, *bound("x", modes=("ReadWriteOncePod",)))
    assert bench.pod(encoded("a", volumes=("x",)), encoded("b", volumes=("x",))) == ["bind a n"]
    assert bench.delete("a") == ["bind b n"]


@catches("ignores-attachments")
def test_a_volume_counts_against_the_limit_until_it_is_detached(parts):
    left = Attachment("left", "pv-x", "n")
    bench = having(parts, CsiNode("n", {DISK_DRIVER: 1}), *bound("x"), *bound("y"), left)
    assert bench.pod(encoded("a", volumes=("y",))) == []
    assert bench.remove(left) == ["bind a n"]


def templated(name, generated):
    raw = encoded(name, claims=("x",), templated=True)
    named = [{"name": "claim-0", "resourceClaimName": "x"}] * generated
    return {**raw, "status": {**raw["status"], "resourceClaimStatuses": named}}


@catches()
def test_a_claim_from_a_template_serves_its_owner_once_the_status_names_it(parts):
    bench = having(parts, ONE, claim("x", owners={"a": "a"}))
    assert bench.pod(templated("a", False), templated("b", True)) == []
    assert bench.pod(templated("a", True)) == ["prebind a"]


@catches()
def test_admin_access_shares_a_device_and_leaves_it_to_others(parts):
    admin = replace(claim("y"), requests=(DeviceRequest((DeviceOption("gpu"),), admin=True),))
    bench = having(parts, ONE, claim("x"), admin, replace(admin, name="z"))
    for pod, name in ("ay", "bx", "cz"):
        assert bench.pod(encoded(pod, claims=(name,))) == [f"prebind {pod}"]
        assert bench.prepare(pod) == [f"bind {pod} n"]


@catches()
def test_versions_are_compared_as_numbers(parts):
    devices = (Device("old", versions={"v": "1.9.0"}), Device("new", versions={"v": "1.10.0"}))
    later = f'device.attributes["{GPU_DRIVER}"].v.isGreaterThan(semver("1.9.0"))'
    bench = having(parts, replace(ONE, devices=devices), claim("x", selectors=(later,)))
    bench.pod(encoded("a", claims=("x",)))
    assert bench.prepare("a") == ["bind a n"]
    assert bench.seen(Claim, "x").held == {(GPU_DRIVER, "pool", "new")}
