"""A sample report of format 1, and the same report with hostile text in every free field."""

from pathlib import Path

import pytest

from reports import Report, read_report
from reports.model import Excuse, Reproduced, Suspect

SAMPLE = Path(__file__).parent / "samples" / "format-1"
MARKUP = (
    "</pre></title><script>document.title='ran'</script><img src=x onerror=alert(1)>\"'>"
    " ]]> &amp; [red]x[/red] :smile: **b** _i_ ~~s~~ [a](http://example.com) | ``` {{ 7*7 }} $(id)"
)
CONTROLS = "\x00\x07\x08\x1b[2J\x1b]0;t\x07\x7f\x85\x9b\u2028\u202e\ufffe\udc80\r\n# end"
SPELT = r"\x00\x07\x08\x1b[2J\x1b]0;t\x07\x7f\x85\x9b\u2028\u202e\ufffe\udc80\r\n# end"
# These hold an enumerated value or a date.
FIXED = {"verdict", "status", "level", "levels", "lane", "source", "command", "started", "expires"}
FIXED |= {"certainty"}
TABLES = {"situations": 3, "unknown": 2}
MAPS = {"versions", "pods", "exercised", "actions", "inconclusive_reasons", "invariants"}


@pytest.fixture
def sample() -> Path:
    return SAMPLE


@pytest.fixture
def report() -> Report:
    return read_report(SAMPLE)


@pytest.fixture
def shown() -> str:
    """How the hostile text must read in every report."""
    return MARKUP + SPELT


@pytest.fixture
def full(report) -> Report:
    """The sample with every status, a suspect, and each field that the first release lacked."""
    failing, waived = report.findings
    known = waived.model_copy(update={"status": "known", "cause": "held-bind/resized"})
    known.excuse = Excuse(source="known-issue", reason="No wake-up follows a resize.")
    known.sightings, known.unchecked = 12, 8
    inherited = waived.model_copy(update={"status": "inherited", "cause": "taint/node-updated"})
    inherited.excuse = Excuse(source="baseline", reason="stock 1.34.3 fails in the same way")
    failing.certainty, failing.reproduced = "proven", Reproduced(failed=0, of=5)
    failing.symptom, failing.signature = "cpu/assumed-pod", ["step:intercept", "pod:requests"]
    failing.subject_said, failing.notes = "0/1 nodes are available", ["the baseline passes"]
    report.findings = [inherited, known, waived, failing]
    report.suspects = [Suspect.model_validate(waived.model_dump() | {"invariant": "stays-alive"})]
    report.suspects[0].cause, report.suspects[0].observed = "slow", "no answer for 5.0 s"
    [run] = report.runs
    run.baseline, run.unexercised_features = "stock 1.34.3", ["preemption"]
    run.warnings, run.histories = ["the releases are far apart"], [failing.history]
    for stats in (report.stats, run.stats):
        stats.corpus_examples, stats.cut_short = 7, 3
        stats.unknown = {"no-overcommit": {"too many views": 4}}
    return report


@pytest.fixture
def hostile(report) -> Report:
    return spoilt(report)


@pytest.fixture
def full_hostile(full) -> Report:
    return spoilt(full)


def spoilt(report: Report) -> Report:
    def spoil(value: object, keys: int = 0) -> object:
        """`keys` is the number of levels, from here down, whose keys are free text too."""
        if isinstance(value, str):
            return value and value + MARKUP + CONTROLS
        if isinstance(value, list):
            return [spoil(each) for each in value]
        if not isinstance(value, dict):
            return value
        if keys:
            return {spoil(key): spoil(each, keys - 1) for key, each in value.items()}
        return {
            key: each if key in FIXED else spoil(each, TABLES.get(key, key in MAPS))
            for key, each in value.items()
        }

    return Report.model_validate(spoil(report.model_dump(mode="json")))
