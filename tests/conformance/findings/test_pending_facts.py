"""How the facts about a pending pod are taken out of its steps."""

from conformance.findings.edits import edited
from conformance.findings.pending_facts import pending_facts
from conformance.invariants.catalogue import judge
from strategies.steps import CreatePod
from strategies.steps.volumes import CreateVolumeClaim, SetStorageClass, SetVolume
from tests.conformance.invariants.written import Script


def without(fact, script):
    """Each pod's name, cpu and node once the fact is taken out, if there is such a fact."""
    failure = judge(script.expire().history).failure
    for edit in (each.without for each in pending_facts(failure) if each.text == fact):
        pods = (each for each in edited(failure.steps, [edit]) if isinstance(each, CreatePod))
        return [(each.pod, each.spec.containers[0].requests["cpu"], each.node) for each in pods]
    return None


def test_a_larger_pod_is_split_into_pods_that_take_the_same_room():
    script = Script().node().pod("a", "2", on="n1").pod("b", on="n1").pod("own")
    assert without("own/larger-pod-placed", script) == [
        ("b", "1", "n1"),
        ("part-0-0", "1", "n1"),
        ("part-0-1", "1", "n1"),
        ("own", "1", None),
    ]
    assert not without("own/larger-pod-placed", Script().node().pod("a", on="n1").pod("own"))


def test_free_room_is_filled_and_the_pod_asks_for_so_much_less():
    script = Script().node().pod("low", "3", on="n1").pod("own", "3", priority=9)
    assert without("own/fits-in-part", script) == [
        ("low", "3", "n1"),
        ("filler-n1", "1", "n1"),
        ("own", "2", None),
    ]


def test_the_further_wake_up_of_a_race_comes_before_the_wait_that_failed():
    script = Script().node().do(SetStorageClass("sc", driver=None), CreateVolumeClaim("x", "sc"))
    script.pod("own", volumes=("x",)).do(SetVolume("free", "sc"))
    failure = judge(script.expire().history).failure
    [edit] = [each.without for each in pending_facts(failure) if each.text == "race/volumes"]
    change, wake_up = edited(failure.steps, [edit])[-2:]
    assert (change.volume, change.no_wait) == ("free", True)
    assert (wake_up.volume, wake_up.no_wait) == ("wake-up", False)


def test_a_later_change_of_another_kind_does_not_choose_the_further_wake_up():
    script = Script().node().do(SetStorageClass("sc", driver=None), CreateVolumeClaim("x", "sc"))
    script.pod("own", volumes=("x",)).do(SetVolume("free", "sc"), CreateVolumeClaim("y", "sc"))
    failure = judge(script.node("n2").expire().history).failure
    assert [each.text for each in pending_facts(failure)][-1] == "race/volumes"
