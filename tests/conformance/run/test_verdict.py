from datetime import date

import pytest

from conformance.findings.waivers import Waivers
from conformance.invariants.invariant import Invariant
from conformance.run.verdict import RunOutcome, build_report, exit_code
from conformance.targets.model import KnownIssue, Waiver
from reports.model import Finding, Reproduced, RunSetup, Stats, Suspect
from strategies.features import Feature

TODAY, YESTERDAY = date(2030, 1, 31), date(2030, 1, 30)
ONCE = {"invariant": "core", "steps": 1, "reproduced": Reproduced(failed=1, of=1)}
ENTRY = {"invariant": "core", "cause": "cpu", "reason": "accepted"}


def counted(**changes):
    usual = {"examples": 10, "steps": 90, "exercised": {"core": 10}, "levels": {"black-box": 10}}
    return Stats(**usual | changes)


def rule(id, machine="scheduler", needs=()):
    return Invariant(id, "scheduling", "", "", "", (machine,), frozenset(needs), lambda _: iter(()))


RULES = [
    rule("core"),
    rule("rare", needs=[Feature.PREEMPTION]),
    rule("undeclared", needs=[Feature.PREEMPTION, Feature.NOMINATION]),
    rule("other-level", machine="cache"),
]


def finding(cause="cpu", status="fail"):
    return Finding(cause=cause, status=status, known=status != "fail", **ONCE)


def judged(*findings, stats=None, suspects=(), cut_short=None, command="run", **entries):
    setup = RunSetup(
        target="acme",
        command=command,
        features=["preemption", "pod-affinity"],
        machines=["scheduler"],
        levels=["black-box"],
    )
    suspects = [Suspect(cause=cause, **ONCE) for cause in suspects]
    outcome = RunOutcome(stats or counted(), findings, suspects, cut_short)
    return build_report(setup, Waivers(today=TODAY, **entries), RULES, outcome)


def outcome(report):
    return report.verdict, exit_code(report), report.invariants[0].status


def test_green_means_exercised():
    report = judged(stats=counted(exercised={"core": 7, "rare": 0}))
    assert [(each.status, each.exercised) for each in report.invariants] == [
        ("pass", 7),
        ("not-exercised", 0),
        ("not-applicable", 0),
        ("not-applicable", 0),
    ]
    assert (report.verdict, exit_code(report), report.runs[0].reasons) == ("pass", 0, [])


def test_a_feature_that_no_example_or_invariant_used_is_named():
    assert judged().runs[0].unexercised_features == ["preemption", "pod-affinity"]
    stats = counted(exercised={"rare": 1}, features={"pod-affinity": 1})
    assert judged(stats=stats).runs[0].unexercised_features == []


@pytest.mark.parametrize("status", ["known", "waived", "inherited"])
def test_only_a_finding_with_no_excuse_fails(status):
    assert outcome(judged(finding(status=status))) == ("pass", 0, "known")
    report = judged(finding(status=status), finding("memory"))
    assert outcome(report) == ("fail", 1, "fail")
    assert [each.cause for each in report.findings] == ["memory", "cpu"]
    assert report.runs[0].reasons == ["core is violated (memory)"]


def test_three_suspects_of_one_symptom_leave_no_verdict():
    report = judged(suspects=["cpu", "cpu", "memory"])
    assert (report.verdict, len(report.suspects)) == ("pass", 3)
    report = judged(suspects=["cpu"] * 3)
    assert (exit_code(report), "seen 3 times" in report.runs[0].reasons[0]) == (3, True)


@pytest.mark.parametrize(("key", "kind"), [("waivers", Waiver), ("known_issues", KnownIssue)])
def test_an_expired_entry_fails_the_gate_with_no_finding_but_not_a_replay(key, kind):
    entries = {key: [kind(**ENTRY, expires=YESTERDAY)]}
    report = judged(**entries)
    assert outcome(report) == ("fail", 1, "pass")
    assert "expired after 2030-01-30" in report.runs[0].reasons[0]
    assert judged(command="replay", **entries).verdict == "pass"
    assert judged(cut_short="it did not start", **entries).verdict == "inconclusive"


def test_a_waiver_is_reported_as_matched_or_not():
    waivers = [Waiver(**ENTRY)]
    report = judged(waivers=waivers)
    assert (report.verdict, report.waivers[0].status) == ("pass", "unmatched")
    assert judged(finding("cpu/more", "waived"), waivers=waivers).waivers[0].status == "matched"


@pytest.mark.parametrize("command", ["run", "replay"])
@pytest.mark.parametrize(
    ("stats", "reason"),
    [
        (counted(examples=100, inconclusive=20), None),
        (counted(examples=100, inconclusive=21), "21 of 100 examples inconclusive"),
        (Stats(corpus_examples=7, exercised={"core": 7}), "no example was run"),
        (counted(steps=0), "no step did anything"),
        (counted(exercised={"core": 0}), "no invariant was exercised"),
        (counted(levels={"component": 10}), "no example ran at the black-box level"),
    ],
)
def test_too_little_evidence_is_no_verdict(command, stats, reason):
    report = judged(stats=stats, command=command)
    assert [each[: len(reason)] for each in report.runs[0].reasons] == [reason] * bool(reason)
    assert exit_code(report) == (3 if reason else 0)


def test_a_run_cut_short_never_passes_but_keeps_a_confirmed_violation():
    report = judged(finding(status="known"), cut_short="SIGTERM")
    assert (report.verdict, report.runs[0].cut_short) == ("inconclusive", "SIGTERM")
    assert (exit_code(report), exit_code(report, 15)) == (3, 143)
    assert outcome(judged(finding(), stats=Stats(), cut_short="etcd died")) == ("fail", 1, "fail")
