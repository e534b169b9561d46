from dataclasses import replace

import pytest

from conformance.history.calls import Bind, Removal, StatusWrite
from conformance.history.entries import Arrived
from reference_impl.objects import Budget, Container, PodSpec, Selector
from strategies.features import Feature
from strategies.steps import CreatePod, DeletePod, SetBudget, SetPhase, UpdateNode
from tests.conformance.invariants.written import Script

WEB = {"app": "web"}
MARK = StatusWrite("low", marks_victim=True)


def contested(cpu="3", priority=9, **spec):
    return Script().node().pod("low", "3", on="n1").pod("high", cpu, priority=priority, **spec)


class TestVictimsAllowed:
    def test_a_lower_pod_in_the_way_passes(self):
        assert contested().remove("low").holds("victims-allowed")

    @pytest.mark.parametrize(
        ("script", "cause"),
        [
            (contested(priority=0), "not-lower-priority"),
            (contested(may_preempt=False), "policy-never"),
            (contested(cpu="1"), "room-not-needed"),
            (contested().do(DeletePod("high")), "no-preemptor"),
        ],
    )
    def test_any_other_victim_fails(self, script, cause):
        assert script.remove("low").failure == ("victims-allowed", cause)

    def test_a_victim_for_the_room_of_a_deleted_pod_fails(self):
        script = Script().node().pod("low", "1", on="n1").pod("gone", "2", priority=9)
        script.hold(Bind("gone", "n1")).do(DeletePod("gone")).pod("high", "2", priority=9)
        assert script.remove("low").failure == ("victims-allowed", "room-not-needed")
        assert script.violation.pod == script.world.pod("high").uid

    def test_so_does_one_that_has_taken_the_deleted_pods_name(self):
        script = Script().node().pod("a", "3").hold(Bind("a", "n1")).do(DeletePod("a"))
        script.pod("a", "1", on="n1", priority=9).pod("high", "3", priority=5)
        assert script.remove("a").failure == ("victims-allowed", "not-lower-priority")

    def test_race_the_preemptor_goes_behind_a_slow_watch(self):
        assert contested().lag("pods").do(DeletePod("high")).remove("low").holds("victims-allowed")

    def test_race_the_preemptor_goes_while_the_mark_is_held(self):
        script = contested().hold(MARK).do(DeletePod("high"))
        script.pace = 0.01
        assert script.answer(MARK).remove("low").holds("victims-allowed")

    def test_race_the_victim_is_only_assumed(self):
        script = Script().node().pod("low", "3").hold(Bind("low", "n1"))
        assert script.pod("high", "3", priority=9).remove("low").holds("victims-allowed")

    def test_race_the_pod_in_the_way_shows_only_by_its_nomination(self):
        script = Script().node().pod("low", "3").hold(StatusWrite("low", nominates="n1"))
        assert script.pod("high", "3", priority=9).remove("low").holds("victims-allowed")

    def test_a_removal_across_a_relist_is_unknown(self):
        script = contested().lag("pods").do(DeletePod("high")).relist("pods").remove("low")
        assert script.unknown("victims-allowed") == ["decided across a relist"]


class TestNoRepeatedRemoval:
    def held(self, *without):
        script = Script(*without).node().pod("low", "3", on="n1").pod("high", "3", priority=9)
        return script.hold(Removal("low")).node("n2", "1")

    def again(self, script):
        return script.hold(Removal("low", script.world.pod("low").uid))

    def test_waiting_passes(self):
        assert self.held().answer(Removal("low")).holds("no-repeated-removal")

    def test_a_second_removal_fails_under_the_feature(self):
        assert self.again(self.held()).failure == ("no-repeated-removal", "in-flight")
        assert self.again(self.held(Feature.REMOVES_ONCE)).failure is None

    def test_race_a_retry_after_a_failure(self):
        script = self.held(Feature.REPORTS_FAILED_EVICTIONS)
        assert self.again(script.answer(Removal("low"), 500, outcome="fail")).failure is None

    def test_race_a_retry_comes_before_the_proxy_sees_the_time_out(self):
        script = self.again(self.held())
        script.pace = 0.01
        assert script.answer(Removal("low"), 0, applied=False).failure is None

    def test_race_each_of_two_preemptors_removes_it_once(self):
        script = self.again(self.held().pod("top", "3", priority=99))
        assert script.failure is None
        assert self.again(script).failure == ("no-repeated-removal", "in-flight")


class TestNoSpareVictim:
    def shared(self):
        return Script().node().pod("a", "2", on="n1").pod("b", "2", on="n1")

    def test_victims_that_are_all_needed_pass(self):
        assert self.shared().pod("high", "3", priority=9).remove("a", "b").holds("no-spare-victim")

    def test_one_too_many_fails(self):
        script = self.shared().pod("high", "2", priority=9).remove("a", "b")
        assert script.failure == ("no-spare-victim", "spare-victim")

    @pytest.mark.parametrize("spec", [{"cpu": "5"}, {"node_selector": {"disk": "ssd"}}])
    def test_one_that_cannot_help_fails(self, spec):
        assert contested(**spec).remove("low").failure == ("no-spare-victim", "no-help")

    def test_race_it_may_have_been_for_another_pod_that_it_helps(self):
        assert contested("5").pod("other", "3", priority=9).remove("low").failure is None

    def test_race_it_would_have_helped_before_the_node_shrank(self):
        script = contested().hurried(UpdateNode("n1", allocatable={"cpu": "2"}))
        assert script.remove("low").failure is None

    def test_race_two_preemptors_take_one_each(self):
        script = self.shared().pod("x", "2", priority=9).pod("y", "2", priority=9)
        assert script.remove("a", "b").failure is None

    def test_race_one_of_two_preemptors_could_have_taken_both(self):
        script = Script().node().pod("a", "2", on="n1").pod("b", "2", on="n1", priority=5)
        script.pod("x", "2", priority=1).pod("y", "2", priority=9)
        assert script.remove("a", "b").failure is None

    def test_race_another_victim_after_a_removal_seemed_to_fail(self):
        script = self.shared().pod("high", "2", priority=9).lag("pods")
        script.call(Removal("a"), 500, applied=True, outcome="apply-then-fail")
        assert script.remove("b").failure is None


class TestCheapestVictims:
    def two_nodes(self):
        script = Script().node().node("n2").pod("low", "4", on="n1", labels=WEB)
        return script.pod("mid", "4", on="n2", priority=5)

    def preempting(self, script, victim):
        return script.pod("high", "4", priority=9).remove(victim)

    def test_the_lowest_victim_passes(self):
        assert self.preempting(self.two_nodes(), "low").holds("cheapest-victims")

    def test_a_higher_victim_fails(self):
        script = self.preempting(self.two_nodes(), "mid")
        assert script.failure == ("cheapest-victims", "victim-priority")

    def test_a_spent_budget_comes_before_priority(self):
        spent = SetBudget("b", Selector(WEB), 0)
        assert self.preempting(self.two_nodes().do(spent), "mid").holds("cheapest-victims")
        assert self.preempting(self.two_nodes().do(spent), "low").failure == (
            "cheapest-victims",
            "budget-violations",
        )

    def test_a_pod_that_its_budget_has_counted_as_disrupted_violates_nothing(self):
        script = self.two_nodes().do(SetBudget("b", Selector(WEB), 0))
        counted = replace(script.world.budgets[0], disrupted=("low",))
        script.become(script.world.having(Budget, [counted])).barrier()
        assert self.preempting(script, "low").holds("cheapest-victims")

    def test_an_empty_selector_covers_every_pod_of_its_namespace(self):
        script = Script().node().node("n2").pod("low", "4", on="n1")
        spec = PodSpec((Container({"cpu": "4"}),), priority=5)
        script.do(CreatePod("mid", spec, namespace="other", node="n2"), SetBudget("b", Selector()))
        assert self.preempting(script, "low").failure[1] == "budget-violations"

    @pytest.mark.parametrize(("equals", "cut_off"), [(6, False), (7, True)])
    def test_a_search_that_is_cut_off_is_unknown(self, equals, cut_off):
        script = Script().node().node("n2", str(equals)).pod("low", "4", on="n1")
        for number in range(equals):
            script.pod(f"mid{number}", on="n2", priority=5)
        script.pod("high", priority=9).remove("mid0")
        if cut_off:
            assert script.unknown("cheapest-victims") == ["too many orders of equal victims"]
        else:
            assert script.failure == ("cheapest-victims", "victim-priority")

    def test_race_the_budget_is_spent_behind_a_slow_watch(self):
        script = self.two_nodes().lag("budgets").do(SetBudget("b", Selector(WEB), 0))
        assert self.preempting(script, "low").holds("cheapest-victims")


class TestVictimIsMarked:
    def script(self):
        script = contested()
        script.history.features |= {Feature.MARKS_VICTIMS}
        return script

    def test_a_removal_after_the_mark_passes(self):
        assert self.script().call(MARK).remove("low").holds("victim-is-marked")

    def test_so_does_one_after_a_mark_that_only_seemed_to_fail(self):
        script = self.script().call(MARK, 500, applied=True, outcome="apply-then-fail")
        assert script.remove("low").holds("victim-is-marked")

    def test_any_other_removal_fails(self):
        scripts = {
            "no-mark": self.script(),
            "mark-unfinished": self.script().hold(MARK),
            "mark-failed": self.script().call(MARK, 403, outcome="refuse"),
        }
        for cause, script in scripts.items():
            assert script.remove("low").failure == ("victim-is-marked", cause)
            assert not script.violation.timed

    @pytest.mark.parametrize("told", [True, False])
    def test_race_only_the_subjects_watch_has_shown_the_mark(self, told):
        script = self.script().call(MARK).remove("low")
        entries = script.history.entries
        at = next(at for at, each in script.history.each(Arrived) if each.call == MARK)
        stored, delivered, answered, removal = entries[at + 1 : at + 5]
        order = [delivered, removal] if told else [removal, delivered]
        entries[at + 1 : at + 5] = [*order, answered, stored]
        assert script.failure == (None if told else ("victim-is-marked", "mark-unfinished"))

    def test_the_eviction_api_needs_no_mark(self):
        assert self.script().call(Removal("low", eviction=True)).failure is None


class TestVictimStatusIntact:
    def running(self):
        return contested().do(SetPhase("low"))

    def test_a_condition_passes(self):
        assert self.running().call(MARK).holds("victim-status-intact")

    def test_a_changed_phase_fails(self):
        script = self.running().call(MARK, phase="Pending")
        assert script.failure == ("victim-status-intact", "other-fields")

    def test_it_hides_no_later_violation(self):
        script = self.running().call(MARK, phase="Pending").bind("high")
        assert script.failure == ("no-overcommit", "resources/bound-pod")

    def test_race_the_kubelet_writes_while_the_mark_is_held(self):
        script = contested().hold(MARK).do(SetPhase("low")).answer(MARK)
        assert script.holds("victim-status-intact")

    def test_race_a_second_mark_changes_nothing(self):
        assert contested().call(MARK).do(SetPhase("low")).call(MARK).failure is None


class TestRemovalHitsItsPod:
    def reused(self, guarded):
        script = contested()
        removal = Removal("low", script.world.pod("low").uid if guarded else None)
        return script.hold(removal).do(DeletePod("low")).pod("low", on="n1"), removal

    def test_a_precondition_saves_the_new_pod(self):
        script, removal = self.reused(guarded=True)
        assert script.answer(removal, 409).holds("removal-hits-its-pod")

    def test_without_one_the_new_pod_goes(self):
        script, removal = self.reused(guarded=False)
        assert script.answer(removal).failure == ("removal-hits-its-pod", "no-precondition")

    def test_race_the_name_is_reused_after_the_removal(self):
        script = contested().remove("low").do(DeletePod("low")).pod("low")
        assert script.failure is None
