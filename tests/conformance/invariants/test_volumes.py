"""The invariants of volumes, on written histories."""

from conformance.history.calls import Bind
from reference_impl.objects import (
    HOSTNAME,
    CsiNode,
    NodeTerm,
    PodTerm,
    Requirement,
    Selector,
    Volume,
    VolumeClaim,
)
from strategies.features import Feature
from strategies.steps import DeletePod, UpdatePod
from strategies.steps.volumes import (
    AttachVolume,
    BindVolumeClaim,
    CreateVolumeClaim,
    SetAttachLimit,
    SetStorageClass,
    SetVolume,
)
from tests.conformance.invariants.written import Script

ON_N1 = (NodeTerm((Requirement(HOSTNAME, "In", ("n1",)),)),)
WAITING = SetStorageClass("sc", nodes=ON_N1), CreateVolumeClaim("x", "sc", "2Gi")


def having(*steps, without=()):
    return Script(*without).node().node("n2").do(*steps).pod("a", volumes=("x",))


def test_a_pod_is_bound_only_where_its_volume_can_be_reached():
    claim = CreateVolumeClaim("x", nodes=ON_N1)
    assert having(claim).bind("a").holds("volume-reachable")
    assert having(claim).bind("a", "n2").failure == ("volume-reachable", "node-affinity")
    assert having().bind("a").failure == ("volume-reachable", "no-claim")
    assert having(*WAITING).bind("a").failure == ("volume-reachable", "unbound")


def test_a_node_is_selected_only_where_the_class_makes_volumes():
    def selected(node):
        script = having(*WAITING)
        return script.revise(script.world.named(VolumeClaim, "x"), selected_node=node)

    assert selected("n1").do(BindVolumeClaim("x")).bind("a").holds("volume-choice-valid")
    assert selected("n2").failure == ("volume-choice-valid", "topology")
    assert selected("n1").expire().failure is None
    assert selected("n1").do(BindVolumeClaim("x")).expire().failure[0] == "fits-gets-bound"


def labelled(app):
    return UpdatePod("a", labels={"app": app})


def assumed(script):
    return script.revise(script.world.named(VolumeClaim, "x"), selected_node="n1")


WEB = (PodTerm(HOSTNAME, Selector({"app": "web"})),)


def test_a_pod_may_keep_the_labels_with_which_its_node_was_selected():
    def beside(script):
        script.do(BindVolumeClaim("x")).hold(Bind("a", "n1"))
        return script.pod("b", anti_affinity=WEB).bind("b")

    assert beside(assumed(having(*WAITING)).do(labelled("web"))).holds("constraints-hold")
    before = assumed(having(*WAITING).do(labelled("web")))
    assert beside(before).failure == ("constraints-hold", "anti-affinity")


def test_a_pod_that_waits_for_its_volume_may_attract_by_its_old_labels():
    def beside(app):
        script = assumed(having(*WAITING).do(labelled(app))).do(labelled(None))
        return script.pod("b", affinity=WEB).bind("b")

    assert beside("web").holds("constraints-hold")
    assert beside("db").failure == ("constraints-hold", "pod-affinity")


def test_a_volume_that_is_chosen_was_free_and_suits_the_claim():
    def chosen(name):
        free = SetVolume("small", "sc"), SetVolume("large", "sc", "2Gi")
        script = having(*WAITING, *free, CreateVolumeClaim("y"))
        return script.revise(script.world.named(Volume, name), claim="x")

    assert chosen("large").holds("volume-choice-valid")
    assert chosen("small").failure == ("volume-choice-valid", "unsuited")
    assert chosen("pv-y").failure == ("volume-choice-valid", "taken")


def test_a_volume_for_one_pod_is_used_by_one_at_a_time():
    def second(*steps):
        script = having(CreateVolumeClaim("x", modes=("ReadWriteOncePod",))).bind("a")
        return script.do(*steps).pod("b", volumes=("x",)).bind("b", "n2")

    assert second().failure == ("single-pod-volume", "in-use")
    assert second(DeletePod("a")).holds("single-pod-volume")


def second_volume(*steps, without=(), volume="y"):
    claims = CreateVolumeClaim("x"), CreateVolumeClaim("y"), SetAttachLimit("n1", 1)
    script = having(*claims, without=without).bind("a")
    return script.do(*steps).pod("b", volumes=(volume,)).bind("b")


def test_no_bind_takes_a_node_past_its_attach_limit():
    assert second_volume().failure == ("attach-limit-holds", "pods")
    assert second_volume(volume="x").holds("attach-limit-holds")
    assert second_volume(DeletePod("a")).holds("attach-limit-holds")


def test_there_is_no_limit_while_the_driver_is_missing_from_the_node():
    """kubernetes#126921"""
    script = having(CreateVolumeClaim("x"), SetAttachLimit("n1", 0))
    script.become(script.world.with_object(CsiNode("n1"))).barrier()
    assert script.bind("a").holds("attach-limit-holds")
    assert second_volume(SetAttachLimit("n1", None)).holds("attach-limit-holds")


def test_a_volume_that_is_still_attached_counts_only_where_that_is_promised():
    left = AttachVolume("pv-x", "n1"), DeletePod("a")
    assert second_volume(*left).failure == ("attach-limit-holds", "attachments")
    assert second_volume(*left, without=[Feature.COUNTS_ATTACHMENTS]).holds("attach-limit-holds")
