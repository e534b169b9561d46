import pytest

from conformance.history.calls import Bind, StatusWrite
from conformance.history.entries import Restarted, Stored
from reference_impl.objects import (
    HOSTNAME,
    Container,
    HostPort,
    PodSpec,
    PodTerm,
    Selector,
    Taint,
)
from strategies.features import Feature
from strategies.steps import (
    CreatePod,
    DeleteNode,
    DeletePod,
    PlacePod,
    SetPhase,
    UpdateNode,
    UpdatePod,
)
from tests.conformance.invariants.written import Script

WEB = {"app": "web"}
BESIDE_WEB = (PodTerm(HOSTNAME, Selector(WEB)),)


def blind():
    return Script(Feature.RECHECKS_RETRIED_BINDS)


class TestNoOvercommit:
    def test_an_exact_fit_passes(self):
        assert Script().node().pod("a", "3", on="n1").pod("b", "1").bind("b").holds("no-overcommit")

    @pytest.mark.parametrize(
        ("foreign", "steps", "overlooked"),
        [
            (False, [], "bound-pod"),
            (True, [], "foreign-pod"),
            (False, [DeletePod("a", graceful=True)], "terminating-pod"),
        ],
    )
    def test_one_millicore_more_fails(self, foreign, steps, overlooked):
        script = Script().node().pod("a", "3", on="n1", foreign=foreign).do(*steps)
        assert script.pod("b", "1001m").bind("b").failure == (
            "no-overcommit",
            f"resources/{overlooked}",
        )

    def test_a_held_bind_takes_room(self):
        script = Script().node().pod("a", "3").hold(Bind("a", "n1")).pod("b", "3").bind("b")
        assert script.failure == ("no-overcommit", "resources/assumed-pod")

    def test_two_binds_at_one_moment_do_not_excuse_each_other(self):
        script = Script().node().pod("a", "3").pod("b", "3")
        script.pace = 0.001
        assert script.bind("a").bind("b").failure == ("no-overcommit", "resources/bound-pod")

    def test_pods_still_count_when_their_node_returns(self):
        script = Script().node().pod("a", "3", on="n1").do(DeleteNode("n1")).node()
        assert script.pod("b", "3").bind("b").failure == (
            "no-overcommit",
            "resources/node-returned",
        )

    def test_a_new_process_knows_all_that_was_stored(self):
        script = Script().node().pod("b", "3").lag("pods").pod("a", "3", on="n1")
        assert script.record(Restarted()).bind("b").failure[0] == "no-overcommit"

    def test_a_finished_pod_takes_no_room(self):
        script = Script().node().pod("a", "3", on="n1").do(SetPhase("a", "Failed"))
        assert script.pod("b", "3").bind("b").holds("no-overcommit")

    def test_race_the_pod_of_a_held_bind_is_gone(self):
        script = Script().node().pod("a", "3").hold(Bind("a", "n1")).do(DeletePod("a"))
        assert script.pod("b", "3").bind("b").holds("no-overcommit")

    def test_race_the_node_shrinks_behind_a_slow_watch(self):
        script = Script().node().lag("nodes").do(UpdateNode("n1", allocatable={"cpu": "1"}))
        assert script.pod("a", "3").bind("a").holds("no-overcommit")

    def test_race_a_bind_that_was_applied_but_failed_is_not_yet_seen(self):
        script = Script().node().pod("a", "3").pod("b", "3").lag("pods")
        script.bind("a", "n1", 500, applied=True, outcome="apply-then-fail")
        assert script.bind("b").holds("no-overcommit")

    def test_such_a_bind_counts_once_it_is_seen(self):
        script = Script().node().pod("a", "3")
        script.bind("a", "n1", 500, applied=True, outcome="apply-then-fail").barrier()
        assert script.pod("b", "3").bind("b").failure[0] == "no-overcommit"

    def test_race_a_foreign_pod_lands_while_the_bind_is_held(self):
        script = Script().node().pod("a", "3").hold(Bind("a", "n1"))
        script.pod("b", "3", on="n1", foreign=True).answer(Bind("a", "n1"))
        assert script.holds("no-overcommit")

    def test_race_a_bind_is_retried_without_a_new_decision(self):
        def history(script):
            script.node().pod("a", "3").bind("a", "n1", 500, outcome="fail")
            return script.pod("b", "3", on="n1", foreign=True).bind("a")

        assert history(blind()).holds("no-overcommit")
        assert history(Script()).failure == ("no-overcommit", "resources/foreign-pod")

    @pytest.mark.parametrize(
        ("steps", "status"),
        [
            ([DeletePod("a")], 404),
            ([DeletePod("a")], 500),
            ([DeletePod("a"), CreatePod("a", PodSpec(gates=("wait",)))], 409),
            ([PlacePod("a", "n2")], 409),
        ],
    )
    def test_race_a_retry_that_can_take_no_room(self, steps, status):
        script = blind().node().node("n2").pod("a", "3")
        first = Bind("a", "n1", script.world.pod("a").uid)
        script.hold(first).do(*steps).pod("b", "3").bind("b").answer(first, 500, outcome="fail")
        script.pace = 0.01
        assert script.call(first, status).failure is None

    def test_a_retry_that_does_take_the_room_of_a_later_bind_fails(self):
        script = blind().node().pod("a", "3").bind("a", "n1", 500, outcome="fail")
        assert script.pod("b", "3").bind("b").bind("a").failure[0] == "no-overcommit"

    def test_race_a_barrier_speaks_only_for_the_process_that_answered_it(self):
        script = Script().node().pod("z", "3", on="n1").pod("a", "3")
        script.do(
            UpdateNode("n1", allocatable={"cpu": "6"}), UpdateNode("n1", allocatable={"cpu": "4"})
        )
        assert script.hold(Bind("a", "n1"), process="standby").holds("no-overcommit")

    def test_a_relist_after_the_bind_excuses_nothing(self):
        script = Script().node().pod("z", "3", on="n1").lag("pods").pod("a", "3").bind("a")
        assert script.relist("pods").failure == ("no-overcommit", "resources/bound-pod")

    @pytest.mark.parametrize(("failed", "cut_off"), [(9, False), (10, True)])
    def test_a_search_that_is_cut_off_is_unknown(self, failed, cut_off):
        script = Script().node().node("n2", "100").pod("z", "3", on="n1").pod("a", "3")
        script.pace = 0.001
        for number in range(failed):
            script.pod(f"p{number}").bind(f"p{number}", "n2", 500, outcome="fail")
        script.bind("a")
        if cut_off:
            assert script.unknown("no-overcommit") == ["too many views"]
        else:
            assert script.failure[0] == "no-overcommit"

    def test_race_a_relist_shows_the_pod_before_its_neighbour(self):
        script = Script().node().lag("pods").pod("z", "3", on="n1").pod("a", "3").relist("pods")
        assert script.bind("a").unknown("no-overcommit") == ["decided across a relist"]
        assert not script.holds("no-overcommit")


class TestConstraintsHold:
    def test_a_matching_node_passes(self):
        script = Script().node(labels={"disk": "ssd"}).pod("a", node_selector={"disk": "ssd"})
        assert script.bind("a").holds("constraints-hold")

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            (UpdateNode("n1", cordoned=True), "cordon"),
            (UpdateNode("n1", taints=(Taint("spot"),)), "taint"),
            (UpdateNode("n1", labels={"disk": None}), "node-selector"),
            (DeleteNode("n1"), "no-node"),
        ],
    )
    def test_a_change_binds_the_subject_only_once_it_was_told(self, change, cause):
        def history(script):
            return script.do(change).pod("a", node_selector={"disk": "ssd"}).bind("a")

        assert history(Script().node(labels={"disk": "ssd"})).failure == ("constraints-hold", cause)
        assert history(Script().node(labels={"disk": "ssd"}).lag("nodes")).holds("constraints-hold")

    def test_a_placed_pods_anti_affinity_counts(self):
        script = Script().node().pod("a", on="n1", anti_affinity=BESIDE_WEB)
        assert script.pod("b", labels=WEB).bind("b").failure == ("constraints-hold", "repelled")

    def test_a_port_is_held_for_as_long_as_any_pod_has_it(self):
        def pod(name, node=None):
            return CreatePod(name, PodSpec((Container(host_ports=(HostPort(80),)),)), node=node)

        script = Script().node().do(pod("a", "n1"), pod("b", "n1"), DeletePod("b"), pod("c"))
        assert script.bind("c").failure == ("constraints-hold", "host-port")

    def test_a_bind_is_judged_even_if_it_outran_the_harness(self):
        script = Script().node().hurried(CreatePod("a", PodSpec(affinity=BESIDE_WEB)))
        entries = script.hold(Bind("a", "n1")).history.entries
        entries.append(entries.pop(-3))
        assert isinstance(entries[-1], Stored)
        assert script.failure == ("constraints-hold", "pod-affinity")
        assert script.violation.pod == script.world.pod("a").uid

    def test_a_blind_retry_onto_a_cordoned_node_fails_only_with_the_feature(self):
        def history(script):
            script.node().pod("a").bind("a", "n1", 500, outcome="fail")
            return script.do(UpdateNode("n1", cordoned=True)).bind("a")

        assert history(blind()).holds("constraints-hold")
        assert history(Script()).failure == ("constraints-hold", "cordon")

    def test_race_a_retry_is_older_than_the_binds_in_between(self):
        script = blind().node().pod("a", anti_affinity=BESIDE_WEB).hold(Bind("a", "n1"))
        script.do(DeletePod("a")).pod("b", labels=WEB).bind("b")
        script.answer(Bind("a", "n1"), 500, outcome="fail")
        assert script.bind("a", "n1", 404).holds("constraints-hold")

    def test_race_an_assumed_pod_shows_only_by_its_nomination(self):
        def history(write):
            script = Script().node().pod("a", labels=WEB).hold(write)
            return script.pod("b", affinity=BESIDE_WEB).bind("b")

        assert history(StatusWrite("a", nominates="n1")).holds("constraints-hold")
        preempting = StatusWrite("a", nominates="n1", unschedulable=True)
        assert history(preempting).failure == ("constraints-hold", "pod-affinity")

    def test_race_the_decision_came_just_before_the_barrier(self):
        script = Script().node().pod("a")
        script.pace = 0.01
        assert script.do(UpdateNode("n1", cordoned=True)).bind("a").holds("constraints-hold")

    def test_race_two_binds_arrive_in_the_other_order(self):
        script = Script().node().pod("a", labels=WEB).pod("b", affinity=BESIDE_WEB)
        script.pace = 0.01
        assert script.bind("b").bind("a").holds("constraints-hold")

    def test_a_later_bind_is_no_excuse(self):
        script = Script().node().pod("a", labels=WEB).pod("b", affinity=BESIDE_WEB)
        assert script.bind("b").bind("a").failure == ("constraints-hold", "pod-affinity")

    def test_race_an_assumed_pod_keeps_its_old_labels(self):
        script = Script().node().pod("a", labels=WEB).hold(Bind("a", "n1"))
        script.do(UpdatePod("a", labels={"app": None})).pod("b", affinity=BESIDE_WEB)
        assert script.bind("b").holds("constraints-hold")


class TestBindsOwnPods:
    def test_its_own_pod_passes(self):
        assert Script().node().pod("a").bind("a").holds("binds-own-pods")

    def test_a_foreign_pod_fails(self):
        script = Script().node().pod("a", foreign=True).bind("a")
        assert script.failure == ("binds-own-pods", "foreign-pod")

    def test_a_gated_pod_fails(self):
        script = Script().node().pod("a", gates=("wait",)).bind("a", "n1", 409)
        assert script.failure == ("binds-own-pods", "gated-pod")

    def test_a_bound_pod_fails(self):
        script = Script().node().node("n2").pod("a", on="n1").bind("a", "n2", 409)
        assert script.failure == ("binds-own-pods", "bound-pod")

    def test_two_nodes_at_once_fail(self):
        script = Script().node().node("n2").pod("a").hold(Bind("a", "n1")).bind("a", "n2")
        assert script.failure == ("binds-own-pods", "two-nodes")

    def test_race_another_node_after_a_reply_was_lost(self):
        script = Script().node().node("n2").pod("a").lag("pods")
        script.bind("a", "n1", 500, applied=True, outcome="apply-then-fail").bind("a", "n2", 409)
        assert script.holds("binds-own-pods")

    def test_race_a_name_is_reused_while_its_bind_is_held(self):
        script = Script().node().node("n2").pod("a").hold(Bind("a", "n1"))
        assert script.do(DeletePod("a"), CreatePod("a")).bind("a", "n2").holds("binds-own-pods")
