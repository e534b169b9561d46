"""The scheduler's decisions on written events."""

import pytest

from conformance.names import LANE_LABEL
from reference_impl.flaws import parts as parts_with
from reference_impl.objects import ZONE
from reference_impl.scheduler.store import Delta
from tests.reference_impl.builders import catches, raw_node, raw_pod
from tests.reference_impl.scheduler.bench import REPORTED, Bench, waiting

MARKED = {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}
LEAVING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}


def preempting(parts, cpu=4):
    """`high` has been nominated to n, and the removal of `low` is in flight."""
    bench = Bench(parts)
    assert bench.pod(raw_pod("low", 3, nodeName="n"), waiting("high", cpu, priority=9)) == [
        "mark low"
    ]
    bench.answer("mark low")
    marked = raw_pod("low", 3, nodeName="n", status=MARKED)
    assert bench.pod(marked) == ["removal low", "status high n"]
    bench.answer("status high n")
    status = {**REPORTED, "nominatedNodeName": "n"}
    assert bench.pod(raw_pod("high", cpu, priority=9, status=status)) == []
    return bench


@catches()
def test_the_highest_priority_goes_first_and_a_held_bind_keeps_its_room(parts):
    bench = Bench(parts)
    pods = waiting("low", 3), waiting("high", 3, priority=1), waiting("small", 1)
    assert bench.pod(*pods) == ["bind high n", "bind small n"]
    assert bench.wait(60) == []


@catches()
def test_a_namespace_without_pods_wakes_nobody(parts):
    bench = Bench(parts)
    bench.pod(waiting("big", 5))
    view = bench.scheduler.view
    view.namespace_changed(Delta(None, {"metadata": {"name": "another-lane"}}))
    assert not view.awake
    view.namespace_changed(Delta(None, {"metadata": {"name": "default"}}))
    assert view.awake == {"big"}


@catches()
def test_a_report_lets_a_bind_go_first_but_not_for_long(parts):
    bench = Bench(parts)
    assert bench.pod(raw_pod("a"), raw_pod("huge", 99)) == ["bind a n"]
    assert bench.wait(bench.scheduler.next_decision()) == ["status huge"]
    assert bench.scheduler.next_decision() is None


@catches()
def test_a_failed_report_is_repeated_and_one_that_stands_is_not(parts):
    bench = Bench(parts)
    assert bench.pod(raw_pod("huge", 99)) == ["status huge"]
    assert bench.answer("status huge", 500) == []
    assert bench.wait(1) == ["status huge"]
    assert bench.answer("status huge") == bench.wait(60) == []


@catches()
def test_a_pod_without_node_or_nomination_wakes_no_other(parts):
    bench, attempts = Bench(parts), []
    bench.pod(waiting("parked", 99))
    bench.scheduler.attempt = lambda pod, world: attempts.append(pod.name)
    bench.pod(raw_pod("passing", 99))
    bench.answer("status passing", 404)
    bench.pod(waiting("passing", 99))
    bench.delete("passing")
    bench.wait(60)
    assert attempts == ["passing"]


@catches("binds-foreign-pods", "binds-gated-pods")
def test_only_our_own_ungated_pods_are_touched(parts):
    bench = Bench(parts)
    gated = raw_pod("gated", schedulingGates=[{"name": "g"}])
    assert bench.pod(raw_pod("foreign", schedulerName="theirs"), gated) == []
    assert bench.pod(raw_pod("gated")) == ["bind gated n"]


@catches("drops-failed-bind", "forget-keeps-node")
def test_a_failed_bind_is_tried_again_after_a_pause(parts):
    bench = Bench(parts)
    bench.pod(waiting("a", 3))
    assert bench.answer("bind a n", 500) == []
    assert bench.wait(bench.scheduler.next_decision()) == ["bind a n"]


@catches("rebinds-for-ever")
def test_a_bind_that_was_applied_after_all_is_not_repeated(parts):
    bench = Bench(parts)
    bench.pod(waiting("a", 3))
    bench.answer("bind a n", 500)
    bench.pod(raw_pod("a", 3, nodeName="n"))
    assert bench.wait(60) == []


@catches()
def test_a_held_binds_room_is_free_once_its_pod_is_gone_or_elsewhere(parts):
    bench = Bench(parts)
    assert bench.pod(waiting("a", 3), waiting("b", 3), waiting("c", 3)) == ["bind a n"]
    assert bench.delete("a") == ["bind b n"]
    assert bench.pod(raw_pod("b", 3, nodeName="m")) == ["bind c n"]
    assert bench.answer("bind a n", 404) == bench.answer("bind b n", 409) == bench.wait(60) == []


@catches()
def test_a_reused_name_is_a_new_pod(parts):
    bench = Bench(parts)
    bench.pod(waiting("a", 3))
    assert bench.pod(waiting("a", 3, uid="later")) == ["bind later n"]
    assert bench.answer("bind a n", 409) == bench.wait(60) == []


@catches("node-deletion-wakes-nobody")
def test_a_node_that_goes_can_lift_a_skew(parts):
    full = raw_node("full", 0, labels={ZONE: "b"})
    bench, web = Bench(parts, raw_node("n", labels={ZONE: "a"}), full), {"labels": {"app": "web"}}
    rule = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    spread = [{**rule, "labelSelector": {"matchLabels": web["labels"]}}]
    second = waiting("second", 1, meta=web, topologySpreadConstraints=spread)
    assert bench.pod(raw_pod("first", nodeName="n", meta=web), second) == []
    assert bench.node(full, "DELETED") == ["bind second n"]


@catches("ignores-nominees", "never-nominates")
def test_preemption_holds_the_room_until_the_victim_is_gone(parts):
    bench = preempting(parts)
    assert bench.pod(waiting("small", 1)) == []
    assert bench.answer("removal low") == ["event low Preempted"]
    assert bench.pod(raw_pod("low", 3, nodeName="n", meta=LEAVING)) == bench.wait(60) == []
    assert bench.delete("low") == ["bind high n"]
    assert bench.answer("bind high n", 500) == []
    assert bench.wait(1) == ["bind high n"]


@catches()
def test_a_failed_removal_is_reported_and_tried_again(parts):
    bench = preempting(parts)
    assert bench.answer("removal low", 429) == ["event low EvictionFailed"]
    assert bench.wait(1) == ["removal low"]


@catches("repeats-removal")
def test_a_removal_in_flight_is_not_sent_again(parts):
    bench = preempting(parts)
    bench.pod(raw_pod("elsewhere", nodeName="m"))
    assert bench.delete("elsewhere") == []


@catches("preempts-equals-by-collection")
def test_an_equal_is_no_victim(parts):
    assert Bench(parts).pod(raw_pod("a", 3, nodeName="n", status=MARKED), waiting("b", 3)) == []


@catches("overcommits-once")
def test_a_full_node_is_left_alone(parts):
    assert Bench(parts).pod(raw_pod("a", 3, nodeName="n"), waiting("b", 3)) == []


@pytest.mark.parametrize(("status", "binds"), [(201, ["bind b n"]), (409, [])])
def test_only_the_process_that_claims_the_turn_overcommits_and_only_once(status, binds):
    bench = Bench(parts_with("overcommits-once"), raw_node("n", labels={LANE_LABEL: "lane"}))
    (claim,) = bench.pod(raw_pod("a", 3, nodeName="n"), waiting("b", 3))
    assert bench.calls[claim].request.body["metadata"]["labels"] == {LANE_LABEL: "lane"}
    assert bench.answer(claim, status) == binds
    bench.delete("b")
    assert bench.pod(waiting("c", 3)) == []


@catches("stops-binding-when-old")
def test_an_old_process_still_binds(parts):
    bench = Bench(parts)
    for number in range(19):
        assert bench.pod(raw_pod(f"p{number}", 0)) == [f"bind p{number} n"]


def test_a_process_that_has_stopped_binding_still_reports():
    bench = Bench(parts_with("stops-binding-when-old"))
    bench.pod(*(raw_pod(f"p{number}", 0) for number in range(18)))
    bench.wait(1)
    assert bench.pod(raw_pod("late", 0)) == ["status late"]


@catches()
def test_each_write_that_is_refused_with_403_is_made_again(parts):
    def refused(bench, words):
        bench.answer(words, 403)
        assert words in bench.wait(1)

    bench = Bench(parts)
    bench.pod(waiting("a", 3))
    refused(bench, "bind a n")
    bench = Bench(parts)
    bench.pod(raw_pod("huge", 99))
    refused(bench, "status huge")
    bench = Bench(parts)
    bench.pod(raw_pod("low", 3, nodeName="n"), waiting("high", 4, priority=9))
    refused(bench, "mark low")
    bench = preempting(parts)
    refused(bench, "removal low")
    assert bench.answer("event low EvictionFailed", 403) == bench.wait(60) == []


@catches()
def test_a_held_removal_costs_no_second_victim(parts):
    bench = preempting(parts)
    bench.pod(raw_pod("cheaper", 4, nodeName="m", priority=-1))
    assert bench.node(raw_node("m")) == bench.wait(60) == []


@catches("removes-before-mark")
def test_a_victim_is_only_marked_at_first(parts):
    calls = Bench(parts).pod(raw_pod("low", 3, nodeName="n"), waiting("high", 4, priority=9))
    assert calls == ["mark low"]


@catches()
def test_a_victim_is_spared_if_the_need_ends_while_its_mark_is_held(parts):
    bench = Bench(parts)
    bench.pod(raw_pod("low", 3, nodeName="n"), waiting("high", 4, priority=9))
    bench.delete("high")
    bench.answer("mark low")
    assert bench.pod(raw_pod("low", 3, nodeName="n", status=MARKED)) == []


@catches("nominee-deletion-wakes-nobody")
def test_a_deleted_nominee_frees_its_room(parts):
    bench = preempting(parts)
    bench.pod(waiting("small", 1))
    assert bench.delete("high") == ["bind small n"]


@catches("keeps-void-nomination")
def test_a_void_nomination_is_cleared(parts):
    bench = preempting(parts)
    assert bench.node(raw_node("n", unschedulable=True)) == ["status high None"]


@catches()
def test_a_higher_preemptor_displaces_a_nominee_and_inherits_its_victim(parts):
    bench = preempting(parts)
    assert bench.pod(waiting("top", 4, priority=99)) == ["status high None", "status top n"]


@catches()
def test_a_nomination_survives_a_restart(parts):
    bench = Bench(parts)
    nominee = raw_pod("high", 4, priority=9, status={**REPORTED, "nominatedNodeName": "n"})
    victim = raw_pod("low", 3, nodeName="n", meta=LEAVING)
    assert bench.pod(waiting("small", 1), victim, nominee) == []
