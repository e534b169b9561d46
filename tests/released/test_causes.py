"""A cause that named one bug in the first release still names that bug, by its signature."""

import json
import lzma
from pathlib import Path

import pytest

from conformance.findings.facts import facts
from conformance.findings.signature import without_trigger
from conformance.findings.waivers import Waivers
from conformance.history import file as history_file
from conformance.invariants.catalogue import judge
from conformance.targets.loading import read_target
from conformance.targets.model import Waiver

SAMPLES = Path(__file__).parent / "samples"
HISTORIES = json.loads(lzma.decompress((SAMPLES / "histories.json.xz").read_bytes()))
VERDICTS = json.loads((SAMPLES / "verdicts.json").read_text())
FAILING = [name for name, verdict in VERDICTS.items() if verdict["invariant"]]


def failure_of(name):
    return judge(history_file.loads(json.dumps(HISTORIES[name]))).failure


@pytest.mark.parametrize("name", FAILING)
def test_a_released_waiver_still_names_its_failure(name):
    verdict, failure = VERDICTS[name], failure_of(name)
    waiver = Waiver(invariant=verdict["invariant"], cause=verdict["cause"], reason="accepted")
    waivers = Waivers(waivers=[waiver])
    assert [each.cause for each in waivers.matches(failure, facts(failure))] == [verdict["cause"]]
    assert list(waivers.warnings()) == []


@pytest.mark.parametrize("name", [name for name in FAILING if name.startswith("known-")])
def test_a_known_issue_has_its_released_cause_and_a_trigger_to_take_out(name):
    failure = failure_of(name)
    known, steps = facts(failure), failure.history.steps(failure.violation.position + 1)
    matches = Waivers.of(read_target("kube-scheduler")).matches(failure, known)
    match = next(each for each in matches if each.cause == VERDICTS[name]["cause"])
    assert without_trigger(match.signature, known, steps) != steps
