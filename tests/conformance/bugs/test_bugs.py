"""Saved traces of real bugs, replayed on real releases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from conformance.drivers.driver import Setting
from conformance.errors import HarnessError
from conformance.findings.triage import TRIES, Triage
from conformance.findings.waivers import Waivers
from conformance.lane.lane import open_lane
from conformance.machines.scheduler import SCHEDULER
from conformance.targets.loading import load_target
from strategies.steps import trace_file
from tests.conformance.bugs.record import BUGS

KNOWN = sorted((Path(__file__).parent / "known").glob("*.json"))
MODELS = {
    "127464": "reference+node-deletion-wakes-nobody",
    "128307": "reference+costs-first-victim",
    "129058": "reference+nominee-deletion-wakes-nobody",
}


def read(file):
    return trace_file.loads(file.read_text())


def expected(file):
    return read(file).invariant, read(file).cause


def first_breach(endpoint, spec, file, tries):
    target = load_target(spec)
    with open_lane(endpoint) as lane:
        setting = Setting(lane, target, target.features)
        with closing(SCHEDULER.driver(setting)) as driver:
            triage = Triage(setting, SCHEDULER, driver)
            verdicts = []
            for _ in range(2 * TRIES):
                # On a starved machine a deadline gives no verdict.
                with suppress(HarnessError):
                    verdicts.append(triage.run(read(file).steps, fresh=False).failure)
                if any(verdicts) or len(verdicts) == tries:
                    return verdicts[-1] and verdicts[-1].key
            raise AssertionError(f"no verdict on {file.name}")


@pytest.fixture(scope="module")
def replayed(endpoint):
    """A stuck pod is mostly waiting, so the traces share the time."""
    failing = [("kube-scheduler", file) for file in KNOWN]
    failing += [(bug.affected, bug.trace) for bug in BUGS]
    failing += [(flawed, bug.trace) for bug in BUGS if (flawed := MODELS.get(bug.name))]
    passing = [("reference", file) for file in KNOWN]
    passing += [(bug.unaffected, bug.trace) for bug in BUGS]
    with ThreadPoolExecutor(5) as pool:
        return {
            case: pool.submit(first_breach, endpoint, *case, tries)
            for cases, tries in ((failing, TRIES), (passing, 1))
            for case in cases
        }


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_a_trace_fails_only_where_the_bug_is(replayed, bug):
    assert replayed[bug.affected, bug.trace].result() in bug.keys
    assert replayed[bug.unaffected, bug.trace].result() is None


@pytest.mark.parametrize(
    "bug", [bug for bug in BUGS if bug.name in MODELS], ids=lambda bug: bug.name
)
def test_a_flaw_fails_on_the_trace_of_the_bug_that_it_models(replayed, bug):
    assert replayed[MODELS[bug.name], bug.trace].result() in bug.keys


@pytest.mark.parametrize("file", KNOWN, ids=lambda file: file.stem)
def test_a_known_issue_is_real_and_avoidable(replayed, file):
    assert replayed["kube-scheduler", file].result() == expected(file)
    assert replayed["reference", file].result() is None


def test_every_known_cause_has_a_trace():
    issues = load_target("kube-scheduler").known_issues
    shown = {
        issue.cause
        for issue in issues
        if any(Waivers([issue]).covers(*expected(file)) for file in KNOWN)
    }
    assert shown == {issue.cause for issue in issues}


def test_a_bug_that_the_default_release_lacks_is_no_known_issue():
    excuses = Waivers(load_target("kube-scheduler").known_issues)
    excused = {bug.name for bug in BUGS for key in bug.keys if excuses.covers(*key)}
    assert excused == {"135325", "134157"}
