import io
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from rich.console import Console

from reports import quoting, wording
from reports.console import render_finding, render_summary

OUT = Path("results")


def printed(text):
    stream = io.StringIO()
    Console(file=stream, width=40, force_terminal=False).print(text, soft_wrap=True)
    return stream.getvalue()


def test_a_finding_tells_its_story_and_how_to_replay_and_waive_it(report):
    assert printed(render_finding(report.findings[0], report.runs[0], OUT)).splitlines() == [
        "FAIL no-overcommit   acme 2.1   reproduced 5 of 5",
        "  1  add node n1   cpu 4 memory 8Gi",
        "  2  hold the next bind",
        "  3  create pod a  cpu 3 memory 2Gi",
        "     -> bind a to n1: held",
        "  4  create pod b  cpu 3",
        "     -> bind b to n1: 201",
        "  expected: b stays pending: n1 has 1 cpu free",
        "  observed: b is bound to n1, which then holds 6 of 4 cpu",
        "  cause:    cpu/held-bind",
        "  evidence: results/findings/no-overcommit-1/history.json,"
        " results/findings/no-overcommit-1/subject.log",
        "  replay:   schedcheck replay results/findings/no-overcommit-1/trace.json"
        " 'my targets/acme.toml'",
        "  to waive it, add to the target file:",
        "    [[waivers]]",
        '    invariant = "no-overcommit"',
        '    cause = "cpu/held-bind"',
        '    reason = "why this is accepted"',
        "",
    ]


def test_a_known_finding_is_short_unless_it_is_replayed(report):
    finding, run = report.findings[1], report.runs[0]
    text = printed(render_finding(finding, run, OUT))
    assert text.startswith("WAIVED fits-gets-bound")
    assert "https://example.com/issues/7" in text
    assert len(text.splitlines()) == 2
    assert "create pod c" not in text
    assert "[[waivers]]" not in text
    run.command = "replay"
    assert "create pod c" in printed(render_finding(finding, run, OUT))


def test_the_summary_gives_the_verdict_its_reasons_and_the_seed(report):
    report.runs[0].reasons.append("cut short: it exited\n::error::from its log")
    assert printed(render_summary(report, OUT)).splitlines() == [
        "200 examples, 2,400 steps in 60.0 s, 2 inconclusive",
        "  inconclusive 2: a barrier was late",
        "findings: 1 to fix, 1 waived",
        "invariants: 1 pass, 1 fail, 1 known, 1 not exercised, 1 not applicable",
        "  fail: no-overcommit",
        "  known: fits-gets-bound",
        "  not exercised: victims-allowed",
        "the waiver of stays-alive (exited) matched nothing",
        "report: results/report.html",
        "FAIL acme 2.1   seed 4217",
        "  - no-overcommit is violated (cpu/held-bind)",
        "  - the waiver of victims-allowed (equal-priority) expired after 2020-01-31:"
        " renew it or remove it",
        "  - cut short: it exited",
        "    | ::error::from its log",
    ]


def test_a_replay_does_not_list_what_one_trace_could_not_exercise(report):
    report.runs[0].command = "replay"
    assert "victims-allowed\n" not in printed(render_summary(report, OUT))


def test_markup_and_terminal_escapes_stay_text(hostile, shown):
    folder = Path("out\x1b[2J")
    texts = [render_finding(each, hostile.runs[0], folder) for each in hostile.findings]
    lines = "".join(map(printed, [*texts, render_summary(hostile, folder)])).split("\n")
    assert all(line.isprintable() for line in lines)
    assert f"  expected: b stays pending: n1 has 1 cpu free{shown}" in lines
    assert f"     -> bind a to n1: held{shown}" in lines


@pytest.mark.parametrize("folder", ["my résultats", "it's $(echo x) `y`", "a\n\x1b'\\7\udc80"])
def test_a_shell_reads_the_replay_command_as_meant(report, folder):
    command = wording.replay(report.findings[0], report.runs[0], Path(folder))
    script = f"schedcheck() {{ printf '%s\\0' \"$@\"; }}; {command}"
    words = os.fsdecode(subprocess.check_output(["bash", "-c", script])).split("\0")[:-1]
    trace = f"{folder}/findings/no-overcommit-1/trace.json"
    assert words == ["replay", trace, "my targets/acme.toml"]


def test_a_trace_is_not_taken_for_an_option(report):
    assert " ./-x/findings/" in wording.replay(report.findings[0], report.runs[0], Path("-x"))


def test_the_waiver_lines_are_toml_for_any_cause(report):
    finding = report.findings[0]
    finding.cause = 'a"b\\c\n\x7f\x1b/é😀'
    (waiver,) = tomllib.loads("\n".join(wording.waiver_lines(finding)))["waivers"]
    assert (waiver["invariant"], waiver["cause"]) == ("no-overcommit", finding.cause)


def test_ordinary_text_in_any_script_is_left_alone():
    assert quoting.visible("100% plein: é 日本 \\n") == "100% plein: é 日本 \\n"


def test_suspects_are_folded_only_beside_something_to_fix(full):
    assert "replay:" not in render_summary(full, None).plain
    full.findings = [each for each in full.findings if each.known]
    assert "replay:" in render_summary(full, None).plain
