import pytest

from conformance.history.calls import Bind, Removal, StatusWrite
from reference_impl.objects import Container, PodSpec, Selector
from strategies.steps import CreatePod, DeletePod, SetBudget, SetPhase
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
        assert script.remove("low").failure == ("victims-allowed", "held-bind-of-deleted-pod")

    def test_so_does_one_that_has_taken_the_deleted_pods_name(self):
        script = Script().node().pod("a", "3").hold(Bind("a", "n1")).do(DeletePod("a"))
        script.pod("a", "1", on="n1", priority=9).pod("high", "3", priority=5)
        assert script.remove("a").failure == ("victims-allowed", "held-bind-of-deleted-pod")

    def test_race_the_preemptor_goes_behind_a_slow_watch(self):
        assert contested().lag("pods").do(DeletePod("high")).remove("low").holds("victims-allowed")

    def test_race_the_preemptor_goes_while_the_mark_is_held(self):
        script = contested().hold(MARK).do(DeletePod("high"))
        script.pace = 0.01
        assert script.answer(MARK).remove("low").holds("victims-allowed")

    def test_race_the_victim_is_only_assumed(self):
        script = Script().node().pod("low", "3").hold(Bind("low", "n1"))
        assert script.pod("high", "3", priority=9).remove("low").holds("victims-allowed")


class TestNoSpareVictim:
    def shared(self):
        return Script().node().pod("a", "2", on="n1").pod("b", "2", on="n1")

    def test_victims_that_are_all_needed_pass(self):
        assert self.shared().pod("high", "3", priority=9).remove("a", "b").holds("no-spare-victim")

    def test_one_too_many_fails(self):
        script = self.shared().pod("high", "2", priority=9).remove("a", "b")
        assert script.failure == ("no-spare-victim", "spare-victim")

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

    def test_an_empty_selector_covers_every_pod_of_its_namespace(self):
        script = Script().node().node("n2").pod("low", "4", on="n1")
        spec = PodSpec((Container({"cpu": "4"}),), priority=5)
        script.do(CreatePod("mid", spec, namespace="other", node="n2"), SetBudget("b", Selector()))
        assert self.preempting(script, "low").failure[1] == "empty-budget-selector"

    def test_race_the_budget_is_spent_behind_a_slow_watch(self):
        script = self.two_nodes().lag("budgets").do(SetBudget("b", Selector(WEB), 0))
        assert self.preempting(script, "low").holds("cheapest-victims")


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
