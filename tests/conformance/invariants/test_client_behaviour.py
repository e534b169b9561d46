from conformance.history.calls import Bind, StatusWrite
from conformance.history.entries import Died, Lingered, Restarted
from strategies.steps import DeletePod, PlacePod, Restart
from tests.conformance.invariants.written import Script


class TestWritesAreValid:
    def test_an_accepted_write_passes(self):
        assert Script().node().pod("a").bind("a").holds("writes-are-valid")

    def test_an_invalid_write_fails(self):
        script = Script().node().pod("a", on="n1").call(StatusWrite("a", marks_victim=True), 422)
        assert script.failure == ("writes-are-valid", "victim-mark")

    def test_race_a_conflict_or_a_missing_pod_is_no_invalid_write(self):
        script = Script().node().pod("a").call(StatusWrite("a"), 409).hold(Bind("a", "n1"))
        assert script.do(DeletePod("a")).answer(Bind("a", "n1"), 404).failure is None

    def test_race_the_pod_is_replaced_under_a_write_that_names_its_uid(self):
        script = Script().node().pod("a")
        write = StatusWrite("a", uid=script.world.pod("a").uid)
        assert script.hold(write).do(DeletePod("a")).pod("a").answer(write, 422).failure is None

    def test_race_the_pod_is_bound_under_its_nomination(self):
        write = StatusWrite("a", nominates="n1")
        script = Script().node().pod("a").hold(write).do(PlacePod("a", "n1"))
        assert script.answer(write, 422).failure is None

    def test_race_the_refusal_is_recorded_before_the_bind_that_caused_it(self):
        write = StatusWrite("a", nominates="n1")
        script = Script().node().pod("a").hold(write).unseen(PlacePod("a", "n1"))
        assert script.answer(write, 422).barrier().failure is None

    def test_race_the_bind_is_delivered_and_not_yet_digested(self):
        script = Script().node().pod("a").hurried(PlacePod("a", "n1"))
        assert script.call(StatusWrite("a", nominates="n1"), 422).failure is None

    def test_a_later_step_is_no_excuse(self):
        script = Script().node().pod("a").call(StatusWrite("a", nominates="n1"), 422)
        assert script.do(PlacePod("a", "n1")).failure == ("writes-are-valid", "status")
        assert not script.violation.timed

    def test_that_a_bind_had_been_digested_rests_on_time(self):
        script = Script().node().pod("a").do(PlacePod("a", "n1"))
        assert script.call(StatusWrite("a", nominates="n1"), 422).violation.timed


class TestStaysAlive:
    def test_an_answered_barrier_passes(self):
        assert Script().node().holds("stays-alive")

    def test_an_exit_and_a_hang_fail(self):
        assert Script().node().record(Died(2)).failure == ("stays-alive", "exited")
        assert Script().node().record(Died(None)).failure == ("stays-alive", "hung")

    def test_an_exit_is_proven_unless_the_machine_may_have_killed_it(self):
        timed = [Script().node().record(Died(code)).violation.timed for code in (2, -9, None)]
        assert timed == [False, True, True]

    def test_race_the_harness_restarts_it(self):
        assert Script().node().do(Restart()).record(Restarted()).barrier().holds("stays-alive")


class TestSettles:
    def rebinding(self, times):
        script = Script().node().pod("a").lag("pods").do(DeletePod("a"))
        for _ in range(times):
            script.bind("a", "n1", 404)
        return script

    def test_one_refused_bind_passes(self):
        assert self.rebinding(1).record(Lingered(3)).holds("settles")

    def test_binds_to_the_very_end_fail(self):
        assert self.rebinding(6).record(Lingered(12)).failure == ("settles", "binds")

    def test_race_a_burst_of_retries_that_stops(self):
        script = self.rebinding(6)
        script.pace = 8
        assert script.record(Lingered(20)).holds("settles")
