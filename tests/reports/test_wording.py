"""What every format has to tell."""

from pathlib import Path

import pytest

from reports import console, html_report, junit, markdown, wording
from reports.merging import merge_reports
from reports.model import Excuse

OUT = Path("results")


def terminal(report, folder):
    findings = [console.render_finding(each, report.runs[0], folder) for each in report.findings]
    return "\n".join(each.plain for each in (*findings, console.render_summary(report, folder)))


FORMATS = pytest.mark.parametrize(
    "render",
    [terminal, junit.render, markdown.render, html_report.render],
    ids=["console", "junit", "markdown", "html"],
)


@FORMATS
def test_every_format_tells_all_that_the_model_holds(full, render):
    text = render(full, OUT).replace("\\", "")
    phrases = [
        *("FAIL", "KNOWN", "WAIVED", "INHERITED", "SUSPECT"),
        "baseline: stock 1.34.3 fails in the same way",
        "proven, reproduced 0 of 5",
        "so it fails the run even if it never reproduces",
        "cpu/assumed-pod",
        "step:intercept, pod:requests",
        "0/1 nodes are available",
        "the baseline passes",
        "seen in 12 examples (8 excused unchecked)",
        "no answer for 5.0 s",
        "schedcheck replay results/findings/no-overcommit-1/trace.json",
        "findings/no-overcommit-1/history.json",
        "too many views",
        "200 examples and 7 from the corpus",
        "3 cut short",
        "baseline stock 1.34.3",
        "never exercised: preemption",
        "warning: the releases are far apart",
    ]
    assert [each for each in phrases if each not in text] == []


@FORMATS
def test_every_format_names_a_kept_history(report, render):
    report.runs[0].histories = ["histories/replay-1/history.json"]
    assert "histories/replay-1/history.json" in render(report, OUT)


@FORMATS
def test_no_field_lets_a_control_character_through(full_hostile, render):
    assert all(line.isprintable() for line in render(full_hostile, OUT).split("\n"))


@pytest.mark.parametrize("render", [junit.render, html_report.render])
def test_no_field_lets_an_element_through(full_hostile, render):
    assert "<script" not in render(full_hostile, OUT)


def test_the_verdicts_line_names_what_no_run_of_the_target_exercised(full):
    verdict = "FAIL acme 2.1   seed 4217   baseline stock 1.34.3   never exercised: preemption"
    assert verdict in terminal(full, OUT).splitlines()
    other = full.model_copy(deep=True, update={"findings": [], "suspects": []})
    other.runs[0].id, other.runs[0].unexercised_features = "b", []
    assert wording.scope(merge_reports([full, other]).runs) == ["baseline stock 1.34.3"]
    other.runs[0].target = "acme 3"
    assert wording.scope(merge_reports([full, other]).runs)[1].endswith("preemption (acme 2.1)")


@pytest.mark.parametrize(
    ("source", "expired", "phrase"),
    [
        ("known-issue", False, "known issue, which --strict does not excuse: why"),
        ("known-issue", True, "expired known issue: why"),
        ("waiver", True, "expired waiver: why"),
    ],
)
def test_a_finding_that_fails_in_spite_of_an_excuse_says_why(report, source, expired, phrase):
    report.findings[0].excuse = Excuse(source=source, reason="why", expired=expired)
    assert wording.excuse(report.findings[0]) == phrase


def test_a_symptom_is_shown_only_if_it_is_not_the_cause(report):
    report.findings[0].symptom = report.findings[0].cause
    assert wording.diagnosis(report.findings[0]) == {"cause": "cpu/held-bind"}


def test_a_judged_history_is_judged_again_and_not_replayed(report):
    finding, run = report.findings[0], report.runs[0]
    finding.trace, run.command = "", "judge"
    assert wording.replay(finding, run, OUT) == f"schedcheck judge results/{finding.history}"
    finding.history = ""
    assert "a saved history was judged" in wording.replay(finding, run, OUT)
