import pytest

from reports.merging import merge_lanes, merge_reports, tally
from reports.model import Stats, Tally


def another(report, id, target="acme 2.1"):
    other = report.model_copy(deep=True)
    other.runs[0].id, other.runs[0].target = id, target
    for finding in (*other.findings, *other.suspects):
        finding.run = id
    return other


def test_lanes_add_their_counts_and_share_their_time():
    one = Stats(examples=2, steps=9, seconds=5, exercised={"a": 2}, actions={"evict": 0})
    one.situations = {"t": {"r": {"c": 1, "never": 0}}}
    two = Stats(examples=3, steps=1, inconclusive=1, seconds=6, exercised={"a": 1, "b": 3})
    two.situations = {"t": {"r": {"c": 2}, "s": {"c": 4}}}
    two.inconclusive_reasons = {"late": 1}
    assert merge_lanes([one, two]) == Stats(
        examples=5,
        steps=10,
        inconclusive=1,
        seconds=6,
        exercised={"a": 3, "b": 3},
        actions={"evict": 0},
        situations={"t": {"r": {"c": 3, "never": 0}, "s": {"c": 4}}},
        inconclusive_reasons={"late": 1},
    )
    assert merge_lanes([]) == Stats()


def test_a_run_counts_once_however_often_it_is_merged(report):
    assert merge_reports([report, merge_reports([report, report])]) == report


def test_one_target_keeps_its_shortest_finding_of_a_cause(report):
    other = another(report, "b")
    other.findings[0].steps = 2
    merged = merge_reports([report, other])
    assert [(each.steps, each.run) for each in merged.findings] == [
        (2, "b"),
        (1, report.runs[0].id),
    ]
    assert (merged.stats.examples, merged.stats.seconds) == (400, 120)


def test_an_excused_finding_does_not_hide_the_same_one_failing(report):
    other = another(report, "b")
    other.findings[1].known, other.findings[1].status, other.findings[1].steps = False, "fail", 9
    merged = merge_reports([report, other])
    assert [each.known for each in merged.findings if each.cause.startswith("held")] == [
        False,
        True,
    ]


@pytest.mark.parametrize("change", [{"status": "inherited"}, {"signature": ["step:relist"]}])
def test_one_cause_with_another_status_or_signature_is_kept_apart(report, change):
    other = another(report, "b")
    other.findings[1] = other.findings[1].model_copy(update=change)
    assert [each.sightings for each in merge_reports([report, other]).findings] == [2, 1, 1]


def test_sightings_add_up_and_no_run_is_counted_twice(full):
    other = another(full, "b")
    other.findings[3].signature.reverse()
    once = merge_reports([full, other])
    for merged in (once, merge_reports([other, once, full, once])):
        assert [(each.status, each.sightings, each.unchecked) for each in merged.findings] == [
            ("fail", 2, 0),
            ("known", 24, 16),
            ("waived", 2, 0),
            ("inherited", 2, 0),
        ]
        assert [(each.cause, each.sightings) for each in merged.suspects] == [("slow", 2)]
        assert merged.stats.unknown == {"no-overcommit": {"too many views": 8}}
        assert (merged.stats.corpus_examples, merged.stats.cut_short) == (14, 6)


def test_each_target_keeps_its_own_findings_and_statuses(report):
    other = another(report, "b", "acme 3.0")
    other.findings = other.findings[1:]
    other.runs[0].invariants["no-overcommit"] = Tally(status="pass", exercised=20)
    merged = merge_reports([other, report])
    assert sorted(merged.run_of(each).target for each in merged.findings) == [
        "acme 2.1",
        "acme 2.1",
        "acme 3.0",
    ]
    assert (merged.invariants[0].status, merged.invariants[0].exercised) == ("fail", 200)
    assert tally(merged.runs_on("acme 3.0"), "no-overcommit") == Tally(status="pass", exercised=20)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("pass", "pass", "pass"),
        ("pass", "inconclusive", "inconclusive"),
        ("inconclusive", "fail", "fail"),
        ("fail", "pass", "fail"),
    ],
)
def test_the_worst_verdict_prevails(report, first, second, verdict):
    other = another(report, "b")
    report.runs[0].verdict, other.runs[0].verdict = first, second
    assert merge_reports([report, other]).verdict == verdict


def test_a_waiver_is_unmatched_only_if_no_run_matched_it(report):
    other = another(report, "b")
    other.runs[0].waivers[1].status = "matched"
    assert [each.status for each in report.waivers] == ["matched", "unmatched", "expired"]
    merged = merge_reports([report, other])
    assert [each.status for each in merged.waivers] == ["matched", "matched", "expired"]
