from dataclasses import dataclass
from datetime import date

import pytest

from conformance.findings.waivers import Waivers
from conformance.invariants.invariant import Invariant
from conformance.run.verdict import build_report, exit_code
from reports.model import Finding, Reproduced, RunSetup, Stats
from strategies.features import Feature

TODAY, YESTERDAY = date(2030, 1, 31), date(2030, 1, 30)
GOOD = Stats(examples=10, exercised={"core": 10})


@dataclass(frozen=True)
class Entry:
    invariant: str = "core"
    cause: str = "cpu"
    reason: str = "accepted"
    link: str | None = None
    expires: date | None = None


def rule(id, machine="scheduler", needs=()):
    return Invariant(id, "scheduling", "", "", "", (machine,), frozenset(needs), lambda _: iter(()))


RULES = [
    rule("core"),
    rule("rare", needs=[Feature.PREEMPTION]),
    rule("undeclared", needs=[Feature.PREEMPTION, Feature.NOMINATION]),
    rule("other-level", machine="cache"),
]


def judged(*causes, stats=GOOD, cut_short=None, command="run", **excuses):
    setup = RunSetup(
        target="acme", command=command, features=["preemption"], machines=["scheduler"]
    )
    findings = [
        Finding(invariant="core", cause=cause, steps=1, reproduced=Reproduced(failed=1, of=1))
        for cause in causes
    ]
    return build_report(setup, Waivers(today=TODAY, **excuses), RULES, stats, findings, cut_short)


def outcome(report):
    return report.verdict, exit_code(report), report.invariants[0].status


def test_green_means_exercised():
    report = judged(stats=Stats(examples=10, exercised={"core": 7, "rare": 0}))
    assert [(each.status, each.exercised) for each in report.invariants] == [
        ("pass", 7),
        ("not-exercised", 0),
        ("not-applicable", 0),
        ("not-applicable", 0),
    ]
    assert (report.verdict, exit_code(report), report.runs[0].reasons) == ("pass", 0, [])


def test_a_violation_fails_even_beside_a_known_one():
    report = judged("cpu", "memory", known_issues=[Entry()])
    assert outcome(report) == ("fail", 1, "fail")
    assert [(each.cause, each.known) for each in report.findings] == [
        ("memory", False),
        ("cpu", True),
    ]
    assert report.runs[0].reasons == ["core is violated (memory)"]


@pytest.mark.parametrize(
    ("entry", "cause", "matches"),
    [
        (Entry(), "cpu", True),
        (Entry(), "cpu/held-bind", True),
        (Entry(), "cpuset", False),
        (Entry(), "held-bind/cpu", False),
        (Entry(cause="cpu/held-bind"), "cpu", False),
        (Entry(invariant="rare"), "cpu", False),
    ],
)
def test_an_entry_names_a_cause_and_what_it_was_split_into(entry, cause, matches):
    assert Waivers(known_issues=[entry]).covers("core", cause) == matches
    report = judged(cause, waivers=[entry])
    assert outcome(report) == (("pass", 0, "known") if matches else ("fail", 1, "fail"))
    assert report.waivers[0].status == ("matched" if matches else "unmatched")


def test_strict_fails_known_issues_but_not_waivers():
    assert outcome(judged("cpu", known_issues=[Entry()])) == ("pass", 0, "known")
    report = judged("cpu", known_issues=[Entry()], strict=True)
    assert outcome(report) == ("fail", 1, "fail")
    assert report.findings[0].excuse.source == "known-issue"
    report = judged("cpu", known_issues=[Entry()], waivers=[Entry()], strict=True)
    assert (report.verdict, report.findings[0].excuse.source) == ("pass", "waiver")


def test_a_waiver_holds_through_its_last_day():
    assert outcome(judged("cpu", waivers=[Entry(expires=TODAY)])) == ("pass", 0, "known")
    assert outcome(judged("cpu", waivers=[Entry(expires=YESTERDAY)])) == ("fail", 1, "fail")


def test_an_expired_waiver_fails_the_gate_with_no_finding_but_not_a_replay():
    waivers = [Entry(expires=YESTERDAY)]
    report = judged(waivers=waivers)
    assert outcome(report) == ("fail", 1, "pass")
    assert "expired after 2030-01-30" in report.runs[0].reasons[0]
    assert judged(waivers=waivers, command="replay").verdict == "pass"
    assert judged(waivers=waivers, cut_short="it did not start").verdict == "inconclusive"


def test_an_unmatched_waiver_is_only_reported():
    report = judged(waivers=[Entry()])
    assert (report.verdict, report.waivers[0].status) == ("pass", "unmatched")


@pytest.mark.parametrize(
    ("stats", "reasons"),
    [
        (Stats(examples=100, inconclusive=20, exercised={"core": 80}), []),
        (
            Stats(examples=100, inconclusive=21, exercised={"core": 79}),
            ["21 of 100 examples inconclusive, which is over 20%"],
        ),
        (Stats(), ["no example was run"]),
        (Stats(examples=5, exercised={"core": 0}), ["no invariant was exercised"]),
    ],
)
def test_too_little_evidence_is_no_verdict(stats, reasons):
    report = judged(stats=stats)
    assert (report.runs[0].reasons, exit_code(report)) == (reasons, 3 if reasons else 0)


def test_a_run_cut_short_never_passes_but_keeps_a_confirmed_violation():
    report = judged("cpu", known_issues=[Entry()], cut_short="SIGTERM")
    assert (report.verdict, report.runs[0].cut_short) == ("inconclusive", "SIGTERM")
    assert (exit_code(report), exit_code(report, 15)) == (3, 143)
    assert outcome(judged("cpu", stats=Stats(), cut_short="etcd died")) == ("fail", 1, "fail")
