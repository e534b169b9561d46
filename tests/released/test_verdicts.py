"""Histories that the first release saved keep their verdicts, but for the corrections listed."""

import json
import lzma
from pathlib import Path

import pytest

from conformance.history import file as history_file
from conformance.invariants.catalogue import judge

SAMPLES = Path(__file__).parent / "samples"
HISTORIES = json.loads(lzma.decompress((SAMPLES / "histories.json.xz").read_bytes()))
VERDICTS = json.loads((SAMPLES / "verdicts.json").read_text())
CORRECTIONS = json.loads((SAMPLES / "corrections.json").read_text())
CAUSES = {name: cause for each in CORRECTIONS for name, cause in each["causes"].items()}
# Later invariants that need no later feature. They hold in these histories.
ADDED_SINCE = {"nomination-holds", "preemptor-is-nominated"}


def contains(whole, part):
    """Whether JSON has all that `part` has. A later release may add keys."""
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], part[key]) for key in part)
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


@pytest.mark.parametrize("name", VERDICTS)
def test_a_saved_history_gets_the_verdict_that_it_got(name):
    result = judge(history_file.loads(json.dumps(HISTORIES[name])))
    failure = result.failure
    assert {
        "invariant": failure and failure.invariant,
        "cause": failure and failure.violation.cause,
        "position": failure and failure.violation.position,
        "exercised": sorted(set(result.exercised) - ADDED_SINCE),
    } == VERDICTS[name] | ({"cause": CAUSES[name]} if name in CAUSES else {})


def test_each_correction_changes_a_verdict_and_says_why():
    assert all(each["reason"] for each in CORRECTIONS)
    assert [name for name, cause in CAUSES.items() if VERDICTS[name]["cause"] == cause] == []


@pytest.mark.parametrize("name", VERDICTS)
def test_a_saved_history_opens_whole(name):
    opened = history_file.loads(json.dumps(HISTORIES[name]))
    assert contains(json.loads(history_file.dumps(opened)), HISTORIES[name])
