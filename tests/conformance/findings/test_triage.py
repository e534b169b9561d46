"""The follow-up of a violation, on a subject whose examples are written by a function."""

from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import pytest

from conformance.drivers.driver import Setting
from conformance.findings.baseline import BaselineResult
from conformance.findings.confirmation import TRIES
from conformance.findings.coordination import Coordination
from conformance.findings.replayer import CONFIRMING
from conformance.findings.triage import Triage
from conformance.findings.waivers import Waivers
from conformance.history.calls import StatusWrite
from conformance.history.entries import Waited
from conformance.invariants.catalogue import judge
from conformance.machines.scheduler import SCHEDULER
from conformance.run.progress import Progress
from conformance.targets.model import KnownIssue, Waiver
from reference_impl.objects import PodTerm, Selector
from strategies.steps import CreatePod, trace_file
from strategies.steps.trace import Trace
from tests.conformance.in_process import Collected
from tests.conformance.invariants.written import Script

AVOIDS = (PodTerm("zone", Selector({"app": "x"})),)


def pending(**spec):
    return Script().node().pod("a", **spec)


def stuck(**spec):
    return pending(**spec).expire()


def passing():
    return pending().bind("a")


def invalid():
    return pending().call(StatusWrite("a"), 422)


class Written:
    """A driver. `write` is given the example's number, from 1, its steps and its patience."""

    cut_short = False

    def __init__(self, write):
        self.write, self.examples, self.process_age, self._fresh = write, [], 0, True

    def renew(self):
        self._fresh = True

    def begin(self, patience=1.0):
        self.process_age = 0 if self._fresh else self.process_age + 1
        self._fresh = False
        self.examples.append(SimpleNamespace(steps=[], patience=patience, age=self.process_age))

    def take(self, step):
        self.examples[-1].steps.append(step)

    def finish(self):
        return self.write(len(self.examples), self.examples[-1]).history

    def log(self):
        return f"log {len(self.examples)}"

    def close(self):
        pass


class Run:
    """One lane that takes `examples` examples from a written driver."""

    def __init__(self, folder, write, examples=1, baseline=None, **waivers):
        self.driver, self.updates, self.collected = Written(write), [], Collected()
        lane, target = SimpleNamespace(clear=lambda: None), SimpleNamespace(spec="acme")
        records = Progress(
            lambda update: (self.updates.append(update), self.collected.take(update))
        )
        setting = Setting(lane, target, frozenset())
        self.triage = Triage(
            setting, Waivers(**waivers), baseline, Coordination(folder), records, lambda: 0.0
        )
        machine = replace(SCHEDULER, driver=self._driver)
        with self.triage.driving(machine) as replayer:
            for _ in range(examples):
                if failure := replayer.run([], fresh=False).failure:
                    self.triage.take(failure)

    def _driver(self, setting):
        self.setting = setting
        return self.driver

    @property
    def entries(self):
        return sorted(
            (each.finding.invariant, "suspect" if each.suspect else each.finding.status)
            for each in self.collected.entries.values()
        )


def in_turn(*scripts):
    """The last is written for all later examples."""
    return lambda number, _: scripts[min(number, len(scripts)) - 1]()


@pytest.fixture
def issue(tmp_path):
    file = tmp_path / "known.json"
    signature = ("field/own/spec/anti_affinity", "symptom/never-blocked")
    file.write_text(trace_file.dumps(Trace((), invariant="fits-gets-bound", signature=signature)))
    return KnownIssue(trace=str(file), reason="it is known")


def avoiding(example):
    return any(isinstance(step, CreatePod) and step.spec.anti_affinity for step in example.steps)


def test_a_violation_is_saved_before_any_replay(tmp_path):
    first = Run(tmp_path, in_turn(stuck, passing)).updates[0].record.evidence
    assert (first.log, first.finding.invariant, first.suspect) == ("log 1", "fits-gets-bound", True)
    assert '"expired": true' in first.history


def test_a_wait_that_ends_in_a_finding_which_the_run_has_adds_no_second_entry(tmp_path):
    run = Run(tmp_path, in_turn(invalid))
    assert run.setting.patience(judge(stuck().history).failure) == CONFIRMING
    failure = judge(invalid().history).failure
    run.setting.expired(failure)
    run.triage.take(failure)
    assert run.entries == [("writes-are-valid", "fail")]


def test_one_that_rests_on_time_and_never_recurs_is_a_suspect(tmp_path):
    run = Run(tmp_path, in_turn(stuck, passing))
    assert run.entries == [("fits-gets-bound", "suspect")]
    assert [(each.patience, each.age) for each in run.driver.examples[1:]] == [
        (CONFIRMING, 0)
    ] * TRIES


def test_one_that_recurs_on_a_later_try_is_confirmed(tmp_path):
    [finding] = Run(tmp_path, in_turn(stuck, passing, passing, stuck)).collected.findings
    assert (finding.certainty, finding.reproduced.failed, finding.reproduced.of) == (
        "confirmed",
        1,
        3,
    )


def test_one_that_stood_in_its_own_process_needs_no_replay(tmp_path):
    run = Run(tmp_path, in_turn(lambda: stuck().record(Waited(20.0, expired=True)), passing))
    assert (run.entries, len(run.driver.examples)) == ([("fits-gets-bound", "fail")], 1)


def test_one_that_stands_is_no_suspect_while_it_waits_its_turn(tmp_path):
    run = Run(tmp_path, in_turn(lambda: stuck().record(Waited(20.0, expired=True))))
    assert not run.updates[0].record.evidence.suspect


def test_a_proven_one_fails_even_if_it_never_recurs(tmp_path):
    run = Run(tmp_path, in_turn(invalid, passing))
    run.triage.reduce_next(0)
    [finding] = run.collected.findings
    assert (finding.status, finding.certainty) == ("fail", "proven")
    assert (finding.reproduced.failed, finding.reproduced.of) == (0, TRIES)


def test_confirmation_never_swaps_one_bug_for_another(tmp_path):
    run = Run(tmp_path, in_turn(stuck, invalid, passing, stuck))
    assert run.entries == [("fits-gets-bound", "fail"), ("writes-are-valid", "fail")]


def test_a_bug_of_an_old_process_keeps_as_much_of_its_life_as_it_needs(tmp_path):
    def write(number, example):
        worn = example.age >= 2 and (number > 6 or example.age == 5)
        return stuck() if worn else passing()

    run = Run(tmp_path, write, examples=6)
    run.triage.reduce_next(60)
    [evidence] = run.collected.entries.values()
    assert (evidence.suspect, len(trace_file.loads(evidence.trace).earlier)) == (False, 2)


def test_a_known_issue_excuses_what_goes_away_without_its_trigger(tmp_path, issue):
    def write(number, example):
        return stuck(anti_affinity=AVOIDS) if number == 1 or avoiding(example) else passing()

    run = Run(tmp_path, write, known_issues=[issue])
    assert run.entries == [("fits-gets-bound", "known")]
    assert [avoiding(each) for each in run.driver.examples[1:]] == [False]


def test_it_does_not_excuse_what_stays_and_the_plainer_failure_is_reported(tmp_path, issue):
    run = Run(tmp_path, in_turn(lambda: stuck(anti_affinity=AVOIDS), stuck), known_issues=[issue])
    [evidence] = run.collected.entries.values()
    assert (evidence.finding.status, evidence.finding.excuse) == ("fail", None)
    assert "anti_affinity" not in evidence.trace


@pytest.mark.parametrize(("strict", "expires"), [(True, None), (False, date(2020, 1, 1))])
def test_a_known_issue_fails_a_strict_run_and_once_it_has_expired(tmp_path, issue, strict, expires):
    def write(number, example):
        return stuck(anti_affinity=AVOIDS) if number == 1 or avoiding(example) else passing()

    issues = [issue.model_copy(update={"expires": expires})]
    [finding] = Run(tmp_path, write, known_issues=issues, strict=strict).collected.findings
    assert (finding.status, finding.excuse.expired) == ("fail", not strict)


def test_later_sightings_are_sampled_and_the_rest_counted_as_unchecked(tmp_path, issue):
    def write(number, example):
        return passing() if example.steps else stuck(anti_affinity=AVOIDS)

    run = Run(tmp_path, write, examples=60, known_issues=[issue])
    unchecked = [each.unchecked for each in run.updates if each.sighted]
    assert (len(unchecked), unchecked[:2]) == (60, [False, False])
    assert unchecked.count(False) == len(run.driver.examples) - 60 < 30


def test_a_waiver_holds_under_strict_with_no_replay(tmp_path):
    waiver = Waiver(invariant="fits-gets-bound", cause="never-blocked", reason="accepted")
    run = Run(tmp_path, in_turn(stuck), waivers=[waiver], strict=True)
    assert (run.entries, len(run.driver.examples)) == ([("fits-gets-bound", "waived")], 1)


@pytest.mark.parametrize(("inherited", "status"), [(True, "inherited"), (False, "fail")])
def test_only_what_the_baseline_has_too_is_inherited(tmp_path, inherited, status):
    baseline = SimpleNamespace(
        target=SimpleNamespace(label="stock"),
        compare=lambda *_: BaselineResult(inherited, "a note"),
    )
    [finding] = Run(tmp_path, in_turn(invalid), baseline=baseline).collected.findings
    assert (finding.status, finding.known) == (status, inherited)
