import pytest

from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Probed, Waited
from conformance.history.timeline import timeline
from conformance.invariants.models.obligations import obligations
from reference_impl.objects import HOSTNAME, ZONE, Container, PodSpec, PodTerm, Selector, Spread
from strategies.features import Feature
from strategies.steps import (
    AddNode,
    CreatePod,
    DelayWatch,
    DeletePod,
    ReapPod,
    ResizePod,
    ResumeWatch,
    SetPhase,
    UpdateNode,
    UpdatePod,
)
from strategies.steps.cluster import RelabelNamespace
from tests.conformance.invariants.written import Script

WEB = {"app": "web"}
BESIDE_WEB = (PodTerm(HOSTNAME, Selector(WEB)),)


def parked(script, pod):
    return script.call(StatusWrite(pod, unschedulable=True))


def crowded(*without):
    return parked(Script(*without).node().pod("a", "3", on="n1").pod("b", "3"), "b")


def nominated(*without):
    """`high` waits for its victim, and its nomination alone keeps `small` out."""
    script = Script(*without).node().pod("low", "2", on="n1").pod("high", "4", priority=9)
    script.remove("low").call(StatusWrite("high", nominates="n1"))
    return parked(script.pod("small", "2"), "small")


def terminating_nominee():
    script = Script().node().pod("low", "2", on="n1")
    script.do(CreatePod("high", PodSpec((Container({"cpu": "4"}),), priority=9), finalizer=True))
    return script.remove("low").call(StatusWrite("high", nominates="n1")).do(DeletePod("high"))


class TestFitsGetsBound:
    def test_a_pod_that_was_assumed_although_it_had_gone_is_named_as_the_blocker(self):
        script = Script().node().pod("a", "3").lag("pods").do(DeletePod("a")).pod("b", "3")
        script.relist("pods").call(Bind("a", "n1"), 404)
        assert parked(script, "b").expire().failure == ("fits-gets-bound", "resources/pod-deleted")

    @pytest.mark.parametrize("name", ["b", "old"])
    def test_a_pod_may_have_met_an_obstacle_that_went_in_the_same_relist(self, name):
        script = Script().node().pod("a", "3", on="n1").pod("old", "0", on="n1")
        script.do(DelayWatch("pods")).lag("pods").do(DeletePod("a"), DeletePod("old"))
        parked(script.pod(name, "3").relist("pods"), name)
        assert script.expire().failure == ("fits-gets-bound", "resources/pod-deleted")

    @pytest.mark.parametrize(
        ("resumed", "cause"), [(False, "resources/pod-deleted"), (True, "never-blocked")]
    )
    def test_a_pod_overtakes_a_change_only_within_one_delay(self, resumed, cause):
        script = Script().node().pod("a", "3", on="n1").do(DelayWatch("pods"), DeletePod("a"))
        script.do(*[ResumeWatch("pods")] * resumed).pod("b", "3")
        assert parked(script, "b").expire().failure == ("fits-gets-bound", cause)

    def test_a_bound_pod_passes(self):
        assert crowded().do(DeletePod("a")).bind("b").expire().holds("fits-gets-bound")

    @pytest.mark.parametrize(
        ("pace", "failure"), [(0.05, ("fits-gets-bound", "resources/pod-deleted")), (1.0, None)]
    )
    def test_a_pod_that_only_the_barrier_wakes_fails_unless_that_was_slow(self, pace, failure):
        script = crowded().do(DeletePod("a")).record(Waited(5.0))
        script.pace = pace
        assert script.bind("b").barrier().failure == failure

    def test_a_pod_that_does_not_fit_may_wait(self):
        assert crowded().do(DeletePod("a", graceful=True)).expire().failure is None

    @pytest.mark.parametrize(
        ("step", "cause"),
        [
            (DeletePod("a"), "resources/pod-deleted"),
            (SetPhase("a", "Succeeded"), "resources/pod-finished"),
            (UpdateNode("n1", allocatable={"cpu": "6"}), "resources/node-resized"),
        ],
    )
    def test_the_cause_is_the_blocker_and_what_lifted_it(self, step, cause):
        assert crowded().do(step).expire().failure == ("fits-gets-bound", cause)

    def test_without_nominations_a_pod_may_wait_for_room_that_is_coming_free(self):
        def leaving(*without):
            return crowded(*without).do(DeletePod("a", graceful=True)).node("n2")

        assert leaving().expire().failure[0] == "fits-gets-bound"
        assert leaving(Feature.NOMINATION).expire().failure is None
        assert leaving(Feature.NOMINATION).do(ReapPod("a")).expire().failure[0] == "fits-gets-bound"

    def test_a_pod_that_is_not_retried_keeps_no_room(self):
        script = Script(Feature.RETRIES_BINDS).node().pod("a", "3").bind("a", "n1", 500)
        assert script.pod("b", "3").expire().failure == ("fits-gets-bound", "never-blocked")
        assert script.violation.pod == script.world.pod("b").uid

    def test_the_longest_of_several_waits_is_the_one_that_is_judged(self):
        script = crowded().do(DeletePod("a")).expire().record(Waited(20, expired=True))
        assert script.violation.timed
        assert script.violation.observed == "b is still pending after 20.0 s"

    @pytest.mark.parametrize(("held", "owed"), [(9, True), (10, False)])
    def test_a_search_that_is_cut_off_owes_nothing(self, held, owed):
        script = Script().node(cpu="100")
        for number in range(held):
            script.pod(f"p{number}").hold(Bind(f"p{number}", "n1"))
        line = timeline(script.pod("a").expire().history)
        assert bool(obligations(line, line.now, script.history.features)) == owed
        assert owed or script.unknown("fits-gets-bound") == ["too many views"]

    def test_a_change_to_an_object_of_another_kind_is_named_too(self):
        term = PodTerm(HOSTNAME, Selector(WEB), namespace_selector=Selector({"team": "z"}))
        script = Script().node().pod("a", on="n1", labels=WEB).pod("b", affinity=(term,))
        parked(script, "b").do(RelabelNamespace("default", {"team": "z"}))
        assert script.expire().failure == ("fits-gets-bound", "pod-affinity/namespace-relabelled")

    def test_a_new_node_is_blamed_with_what_blocked_the_others(self):
        assert crowded().node("n2").expire().failure == ("fits-gets-bound", "resources/node-added")

    def test_an_obstacle_that_came_after_the_last_attempt_is_not_blamed(self):
        script = crowded().do(UpdateNode("n1", cordoned=True), DeletePod("a"))
        script.do(UpdateNode("n1", cordoned=False))
        assert script.expire().failure == ("fits-gets-bound", "resources/pod-deleted")

    def test_a_change_to_an_assumed_pod_is_named_like_any_other(self):
        def blocked():
            script = Script().node().pod("a", labels=WEB).hold(Bind("a", "n1"))
            return script.pod("b", anti_affinity=BESIDE_WEB)

        relabelled = blocked().do(UpdatePod("a", labels={"app": None})).answer(Bind("a", "n1"))
        assert relabelled.expire().failure[1] == "anti-affinity/pod-relabelled"
        lost = blocked().lag("pods").answer(Bind("a", "n1")).do(DeletePod("a")).relist("pods")
        assert lost.expire().failure[1] == "anti-affinity/pod-deleted"

    def test_the_labels_that_a_bind_copies_are_no_relabelling(self):
        script = Script().node().pod("a", "4").hold(Bind("a", "n1")).pod("b").lag("pods")
        script.answer(Bind("a", "n1")).do(UpdatePod("a", labels={ZONE: "a"}))
        script.do(ResizePod("a", {"cpu": "1"})).relist("pods")
        assert script.expire().failure[1] == "resources/pod-resized"

    @pytest.mark.parametrize(
        ("pod", "change"), [("a", "pod-resized"), ("b", "own-requests-changed")]
    )
    def test_a_resize_makes_room(self, pod, change):
        script = Script().node().pod("a", "3", on="n1").pod("b", "3")
        script.do(ResizePod(pod, {"cpu": "1"})).expire()
        assert script.failure == ("fits-gets-bound", f"resources/{change}")

    def test_a_preemptor_is_owed_the_room_of_a_victim_that_had_gone(self):
        script = Script().node().pod("low", "4", on="n1").pod("high", priority=9)
        script.call(StatusWrite("high", nominates="n1")).hold(Removal("low"))
        script.do(DeletePod("low")).answer(Removal("low"), 404)
        assert script.expire().failure == ("fits-gets-bound", "resources/pod-deleted")

    def test_a_nominee_whose_room_was_taken_has_to_preempt_again(self):
        script = Script().node().pod("low", "2", on="n1").pod("tiny", "100m", on="n1")
        script.pod("high", "2", priority=9).call(StatusWrite("high", nominates="n1")).remove("low")
        script.pod("top", "2", priority=99, may_preempt=False).do(ReapPod("low")).bind("top")
        assert script.expire().failure == ("preemptor-progresses", "never-blocked")

    def test_a_failed_removal_is_not_blamed_once_its_victim_has_gone(self):
        script = Script().node().pod("low", on="n1", labels=WEB)
        script.pod("high", priority=9, anti_affinity=BESIDE_WEB).call(Removal("low"), 500)
        script.remove("low").pod("next", on="n1", labels=WEB).do(ReapPod("low"))
        assert script.expire().failure == ("preemptor-progresses", "anti-affinity/pod-deleted")

    def test_a_disputed_obstacle_is_blamed_last(self):
        script = Script().node().pod("a", "5", on="n1", labels=WEB)
        script.pod("b", "0", anti_affinity=BESIDE_WEB)
        assert script.do(DeletePod("a")).expire().failure[1] == "anti-affinity/pod-deleted"

    def test_a_pod_that_comes_to_attract_itself(self):
        terms = (PodTerm(HOSTNAME, Selector()), *BESIDE_WEB)
        script = Script().node().pod("a", on="n1").pod("b", affinity=terms)
        script.do(UpdatePod("b", labels=WEB))
        assert script.expire().failure[1] == "pod-affinity/own-labels-changed"

    def test_a_nominee_that_has_arrived_is_blamed_as_a_pod(self):
        script = Script().node().pod("low", "3", on="n1")
        script.pod("high", "3", priority=9, anti_affinity=BESIDE_WEB).remove("low")
        script.call(StatusWrite("high", nominates="n1"))
        parked(script.pod("web", "0", labels=WEB), "web").do(ReapPod("low")).bind("high")
        assert script.do(DeletePod("high")).expire().failure[1] == "repelled/pod-deleted"

    def test_a_lifted_gate(self):
        script = Script().node().pod("a", gates=("wait",)).do(UpdatePod("a", ungate=True))
        assert script.expire().failure == ("fits-gets-bound", "gate/gate-lifted")

    def test_a_failed_bind_is_retried_only_if_that_is_declared(self):
        def history(script):
            return script.node().pod("a").bind("a", "n1", 500, outcome="fail").expire()

        assert history(Script()).failure == ("fits-gets-bound", "after-failed-bind")
        assert history(Script(Feature.RETRIES_BINDS)).failure is None

    def test_the_held_bind_of_a_deleted_pod_holds_no_room(self):
        script = Script().node().pod("a", "3").hold(Bind("a", "n1")).do(DeletePod("a"))
        assert script.pod("b", "3").expire().failure == (
            "fits-gets-bound",
            "never-blocked",
        )

    def test_a_pod_that_a_relist_replaces_was_deleted(self):
        script = crowded().lag("pods").do(DeletePod("a")).pod("a", "1", on="n1").relist("pods")
        assert script.expire().failure == ("fits-gets-bound", "resources/pod-deleted")

    def test_race_its_own_bind_or_a_rivals_is_held(self):
        script = Script().node().pod("a", "3").hold(Bind("a", "n1")).pod("b", "3")
        assert script.expire().failure is None

    def test_race_a_side_process_has_its_bind_in_flight(self):
        script = Script().node().pod("a", "3").hold(Bind("a", "n1"), process="binder")
        assert script.pod("b", "3").expire().failure is None

    def test_race_the_pod_that_attracts_it_is_only_assumed(self):
        script = Script().node().pod("b", affinity=BESIDE_WEB).pod("a", labels=WEB)
        assert script.hold(Bind("a", "n1")).expire().failure is None

    def test_race_a_nomination_that_failed_to_be_written_holds_room(self):
        script = Script().node().pod("low", "2", on="n1").pod("high", "4", priority=9).remove("low")
        script.call(StatusWrite("high", nominates="n1"), 500, outcome="fail")
        assert script.pod("small", "2").expire().failure is None


class TestNoPhantomUsage:
    def forgotten(self):
        script = Script().node().pod("a", "3").bind("a", "n1", 500, outcome="fail")
        return script.do(DeletePod("a")).record(Probed())

    def test_a_bound_probe_passes(self):
        assert self.forgotten().pod("probe", "4").bind("probe").holds("no-phantom-usage")

    def test_a_stuck_probe_fails(self):
        script = self.forgotten().pod("probe", "4").expire()
        assert script.failure == ("no-phantom-usage", "after-failed-bind")

    def test_race_the_failed_bind_was_applied_after_all(self):
        script = Script().node().pod("a", "3")
        script.bind("a", "n1", 500, applied=True, outcome="apply-then-fail").record(Probed())
        assert script.pod("probe", "4").expire().failure is None


class TestPreemptorProgresses:
    def contested(self, *without, **spec):
        return Script(*without).node().pod("low", "3", on="n1").pod("high", "3", priority=9, **spec)

    def test_a_preemption_passes(self):
        script = self.contested().remove("low").do(ReapPod("low")).bind("high")
        assert script.expire().holds("preemptor-progresses")

    def test_doing_nothing_fails(self):
        assert self.contested().expire().failure == ("preemptor-progresses", "never-blocked")

    def test_giving_up_after_a_failed_removal_fails(self):
        script = self.contested().call(Removal("low"), 500, outcome="fail").expire()
        assert script.failure == ("preemptor-progresses", "after-failed-removal")

    def test_a_blocker_behind_the_victims_is_blamed(self):
        script = parked(self.contested(affinity=BESIDE_WEB), "high")
        script.pod("web", "0", on="n1", labels=WEB, priority=9)
        assert script.expire().failure[1] == "pod-affinity/pod-bound"

    def test_only_running_pods_of_its_own_unless_more_is_declared(self):
        script = self.contested(Feature.PREEMPTS_ANY_POD)
        assert script.expire().failure is None
        assert script.do(SetPhase("low")).expire().failure[0] == "preemptor-progresses"

    @pytest.mark.parametrize("declared", [True, False])
    def test_a_pod_that_asks_for_nothing_preempts_only_if_more_is_declared(self, declared):
        script = Script(*[] if declared else [Feature.PREEMPTS_ANY_POD])
        script.do(AddNode("n1", {"cpu": "4", "pods": "1"})).pod("low", on="n1").do(SetPhase("low"))
        assert bool(script.pod("high", "0", priority=9).expire().failure) == declared

    def test_a_failed_removal_that_was_made_good_is_not_blamed(self):
        script = Script().node().pod("low", on="n1", anti_affinity=BESIDE_WEB)
        script.pod("high", "2", priority=9, labels=WEB).call(Removal("low"), 500, outcome="fail")
        script.remove("low").pod("next", "3", on="n1").do(ReapPod("low"))
        assert script.expire().failure == ("preemptor-progresses", "repelled/pod-deleted")

    def test_not_without_the_feature_or_the_policy(self):
        assert self.contested(Feature.PREEMPTION).expire().failure is None
        assert self.contested(may_preempt=False).expire().failure is None

    def test_race_a_nominee_waits_for_its_victims_though_another_node_has_come(self):
        script = self.contested().call(StatusWrite("high", nominates="n1")).remove("low").node("n2")
        assert script.expire().failure is None
        assert script.do(ReapPod("low")).expire().failure[0] == "fits-gets-bound"

    def test_race_the_victim_is_still_terminating(self):
        assert self.contested().remove("low").expire().failure is None

    def test_race_an_equal_has_been_promised_the_room(self):
        script = self.contested().call(StatusWrite("high", nominates="n1"))
        script.remove("low").do(ReapPod("low")).hold(Bind("high", "n1"))
        assert script.pod("equal", "3", priority=9).expire().failure is None


class TestNominationReleased:
    def test_the_room_is_used_once_the_nominee_is_gone(self):
        assert nominated().do(DeletePod("high")).bind("small").holds("nomination-released")

    def test_a_deleted_nominee_that_still_holds_room_fails(self):
        script = nominated().do(DeletePod("high")).expire()
        assert script.failure == ("nomination-released", "nomination/nominee-deleted/resources")

    @pytest.mark.parametrize("blocked_before", [False, True])
    def test_a_nominee_that_a_finalizer_keeps_is_blamed_for_a_later_pod(self, blocked_before):
        script = terminating_nominee().pod("other", "2" if blocked_before else "0", on="n1")
        parked(script.pod("late", "2", may_preempt=False), "late").do(DeletePod("other"))
        assert script.expire().failure == (
            "nomination-released",
            "nomination/nominee-deleted/resources",
        )

    def test_it_is_not_blamed_for_a_pod_that_fits_elsewhere_or_outranks_it(self):
        for script in (
            terminating_nominee().node("n2").pod("p"),
            terminating_nominee().pod("p", priority=99),
        ):
            assert script.expire().failure == ("fits-gets-bound", "never-blocked")

    def test_a_later_nominee_that_is_in_the_way_otherwise_is_not_blamed(self):
        avoids = (PodTerm(HOSTNAME, Selector({"app": "a"})),)
        script = Script().node().pod("low", "3", on="n1")
        script.pod("first", "2", labels={"app": "a"}, priority=9)
        script.remove("low").call(StatusWrite("first", nominates="n1"))
        parked(script.pod("p", "0", anti_affinity=avoids), "p")
        script.pod("second", "2", priority=9).call(StatusWrite("second", nominates="n1"))
        script.do(DeletePod("first"), DeletePod("second"))
        assert script.expire().failure[1] == "nomination/nominee-deleted/anti-affinity"

    def test_a_nomination_that_is_kept_when_it_is_hopeless_fails(self):
        script = nominated().pod("top", "1", on="n1", priority=99)
        assert script.expire().failure is None
        assert script.do(ReapPod("low")).expire().failure == (
            "nomination-released",
            "nomination/void",
        )

    @pytest.mark.parametrize("without", [(), (Feature.NOMINATION,)])
    def test_a_void_nomination_is_not_blamed_for_a_pod_that_fits_beside_it(self, without):
        script = Script(*without).node().pod("a", "3", on="n1", priority=99)
        script.pod("high", "1", priority=9, node_selector={"disk": "ssd"})
        parked(script.call(StatusWrite("high", nominates="n1")).pod("b", "3"), "b")
        assert script.do(DeletePod("a")).expire().failure == (
            "fits-gets-bound",
            "resources/pod-deleted",
        )

    def test_it_is_not_judged_without_the_feature(self):
        assert nominated(Feature.NOMINATION).do(DeletePod("high")).expire().failure is None

    def test_race_the_nomination_still_stands(self):
        assert nominated().expire().failure is None


class TestALabelThatASpreadMatchesOn:
    SPREAD = (Spread(HOSTNAME, Selector(WEB), min_domains=2, match_label_keys=("tier",)),)

    def crowded(self, **labels):
        script = Script().node().pod("a", on="n1", labels=WEB).pod("b", on="n1", labels=WEB)
        return script.pod("own", labels=labels, spread=self.SPREAD)

    def test_counts_if_the_pod_is_born_with_it(self):
        assert self.crowded(tier="x").expire().failure == ("fits-gets-bound", "never-blocked")
        assert self.crowded().bind("own").failure[0] == "constraints-hold"

    def test_may_count_or_not_if_the_pod_gains_it(self):
        gains = UpdatePod("own", labels={"tier": "x"})
        assert self.crowded().do(gains).expire().failure is None
        assert self.crowded().do(gains).bind("own").failure is None

    def test_is_not_confused_with_another_label(self):
        script = self.crowded().do(UpdatePod("own", labels={"other": "x"}))
        assert script.bind("own").failure[0] == "constraints-hold"
