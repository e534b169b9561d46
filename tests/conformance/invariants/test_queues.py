"""The invariants of queues, on written histories."""

from dataclasses import replace

from conformance.history.calls import Bind
from conformance.history.entries import Probed
from strategies.features import Feature
from strategies.steps import DeletePod, SetQueue
from tests.conformance.invariants.written import Script


def queue(name, ceiling, share=None, parent=None):
    return SetQueue(name, {"cpu": str(ceiling)}, {"cpu": str(share or ceiling)}, parent)


def having(*queues, without=()):
    return Script(*without).node().do(*queues)


def test_no_bind_takes_a_queue_over_its_ceiling():
    def second(cpu):
        return (
            having(queue("q", 2)).pod("a", queue="q").bind("a").pod("b", cpu, queue="q").bind("b")
        )

    assert second("1").holds("queue-max-holds")
    assert second("1001m").failure == ("queue-max-holds", "own-queue")


def test_a_bind_in_flight_counts():
    script = having(queue("q", 1)).pod("a", queue="q").hold(Bind("a", "n1")).pod("b", queue="q")
    assert script.bind("b").failure == ("queue-max-holds", "own-queue")


def test_a_ceiling_that_is_lowered_counts_once_it_is_seen():
    assert having(queue("q", 2)).do(queue("q", 1)).pod("a", "2", queue="q").bind("a").failure
    script = having(queue("q", 2)).lag("queues").do(queue("q", 1)).pod("a", "2", queue="q")
    assert script.bind("a").holds("queue-max-holds")


def test_a_parents_ceiling_holds_only_in_a_tree():
    def both(*without):
        tree = queue("top", 3), queue("x", 2, 1, "top"), queue("y", 2, 1, "top")
        script = having(*tree, without=without).pod("a", "2", queue="x").bind("a")
        return script.pod("b", "2", queue="y").bind("b").failure

    assert both() == ("queue-max-holds", "parent")
    assert both(Feature.QUEUE_TREE) is None


def test_a_terminating_pod_need_not_count_and_need_not_be_left_out():
    def leaving():
        script = having(queue("q", 1)).pod("a", queue="q").bind("a")
        return script.do(DeletePod("a", graceful=True)).pod("b", queue="q")

    assert leaving().bind("b").holds("queue-max-holds")
    assert leaving().expire().failure is None


def test_a_pod_within_its_share_is_owed_a_bind_and_one_that_borrows_only_if_promised():
    def stuck(cpu, *without):
        return having(queue("q", 3, 1), without=without).pod("a", cpu, queue="q").expire().failure

    assert stuck("1", Feature.QUEUE_BORROWING) == ("within-share-gets-bound", "after-create-pod")
    assert stuck("2", Feature.QUEUE_BORROWING) is None
    assert stuck("2")[0] == "within-share-gets-bound"
    assert stuck("4") is None


def test_a_probe_finds_quota_that_was_not_released():
    def probed():
        script = having(queue("q", 2)).pod("a", queue="q").bind("a").do(DeletePod("a"))
        return script.record(Probed()).pod("probe", "2", queue="q")

    assert probed().expire().failure == ("quota-released", "after-pod-deleted")
    assert probed().bind("probe").holds("quota-released")


def claimed(share, *sizes, without=()):
    """y has filled the node, and x asks for its share."""
    script = having(queue("x", 4, 1), queue("y", 4, share), without=without)
    for number, cpu in enumerate(sizes):
        script.pod(f"v{number}", str(cpu), queue="y").bind(f"v{number}")
    return script.pod("a", "1", queue="x")


def test_only_what_is_borrowed_is_taken_back():
    assert claimed(2, 2, 2).remove("v0").holds("share-is-safe")
    script = having(queue("x", 4, 2), queue("y", 4, 2)).pod("other", "2", on="n1")
    script.pod("v", "2", queue="y").bind("v").pod("a", queue="x").remove("v")
    assert script.failure == ("share-is-safe", "within-share")


def test_the_last_victim_may_cross_the_share_unless_that_is_a_floor():
    assert claimed(2, 4).remove("v0").failure == ("share-floor-holds", "below-share")
    assert claimed(2, 4, without=[Feature.SHARE_FLOOR]).remove("v0").holds("share-is-safe")


def test_a_share_is_reclaimed_if_another_queue_can_spare_it():
    assert claimed(3, 1, 3).expire().failure[0] == "share-reclaimed"
    assert claimed(2, 4).expire().failure is None
    assert claimed(2, 2, 2).expire().failure is None, "each victim frees more than x's share"
    assert claimed(3, 1, 3, without=[Feature.QUEUE_RECLAIM]).expire().failure is None


def test_under_a_ceiling_one_overcommitted_node_takes_room_from_the_others():
    def stuck(ceiling, on_n1):
        script = Script()
        script.history = replace(script.history, ceiling=ceiling)
        script.node().node("n2").pod("big", "5", on="n2", priority=9).pod("low", on_n1, on="n1")
        failure = script.pod("a", "4", priority=9).expire().failure
        return failure and failure[0]

    assert (stuck(None, "0"), stuck(None, "1")) == ("fits-gets-bound", "preemptor-progresses")
    assert stuck("allocatable", "0") is stuck("allocatable", "1") is None
