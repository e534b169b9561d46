"""Saved traces of real bugs, replayed on real releases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from conformance.drivers.driver import Setting
from conformance.errors import HarnessError
from conformance.findings.confirmation import TRIES
from conformance.findings.facts import facts
from conformance.findings.replayer import Replayer
from conformance.findings.signature import RACE, without_trigger
from conformance.findings.waivers import Waivers
from conformance.lane.lane import open_lane
from conformance.machines.scheduler import SCHEDULER
from conformance.targets.loading import BUILTIN, load_target, read_target
from strategies.steps import trace_file
from tests.conformance.bugs.record import BUGS

LISTED = sorted((BUILTIN / "kube-scheduler" / "known").glob("*.json"))
# A race within the subject cannot be had at will.
RACES = [file for file in LISTED if RACE in trace_file.loads(file.read_text()).signature]
KNOWN = [file for file in LISTED if file not in RACES]
KNOWN += sorted((Path(__file__).parent / "variants").glob("*.json"))
UNLISTED = sorted((Path(__file__).parent / "unlisted").glob("*.json"))
# The others are of a later release.
UNEXCUSED = [
    file for file in UNLISTED if trace_file.loads(file.read_text()).target == "kube-scheduler"
]
MODELS = {
    "127464": "reference+node-deletion-wakes-nobody",
    "128307": "reference+costs-first-victim",
    "129058": "reference+nominee-deletion-wakes-nobody",
}


def read(file):
    return trace_file.loads(file.read_text())


def first_failure(replayer, steps, tries):
    verdicts = []
    for _ in range(2 * TRIES):
        # On a starved machine a deadline gives no verdict.
        with suppress(HarnessError):
            verdicts.append(replayer.run(steps, fresh=False).failure)
        if any(verdicts) or len(verdicts) == tries:
            return verdicts[-1]
    raise AssertionError("no verdict")


def outcome(endpoint, spec, file, tries):
    """The invariant and cause of a trace's failure, and whether a known issue explains it."""
    target = load_target(spec)
    with (
        open_lane(endpoint) as lane,
        closing(SCHEDULER.driver(Setting(lane, target, target.features))) as driver,
    ):
        replayer = Replayer(driver, lane.clear)
        if not (failure := first_failure(replayer, read(file).steps, tries)):
            return None
        known, steps = facts(failure), replayer.sighting(failure).steps
        for match in Waivers.of(target).matches(failure, known):
            if not first_failure(replayer, without_trigger(match.signature, known, steps), 1):
                return failure.invariant, match.cause, "known"
        return *failure.key, "fail"


@pytest.fixture(scope="module")
def replayed(endpoint):
    """A stuck pod is mostly waiting, so the traces share the time."""
    failing = [("kube-scheduler", file) for file in KNOWN + UNEXCUSED]
    failing += [(bug.affected, bug.trace) for bug in BUGS]
    failing += [(flawed, bug.trace) for bug in BUGS if (flawed := MODELS.get(bug.name))]
    passing = [("reference", file) for file in KNOWN + UNLISTED + RACES]
    passing += [(bug.unaffected, bug.trace) for bug in BUGS]
    with ThreadPoolExecutor(5) as pool:
        return {
            case: pool.submit(outcome, endpoint, *case, tries)
            for cases, tries in ((failing, TRIES), (passing, 1))
            for case in dict.fromkeys(cases)
        }


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_a_trace_fails_only_where_the_bug_is(replayed, bug):
    invariant, cause, status = replayed[bug.affected, bug.trace].result()
    assert (invariant, cause) in bug.keys
    # Only the bugs that the default release still has are listed.
    assert status == ("known" if bug.known or bug.name in ("135325", "134157") else "fail")
    assert replayed[bug.unaffected, bug.trace].result() is None


@pytest.mark.parametrize(
    "bug", [bug for bug in BUGS if bug.name in MODELS], ids=lambda bug: bug.name
)
def test_a_flaw_fails_on_the_trace_of_the_bug_that_it_models(replayed, bug):
    assert replayed[MODELS[bug.name], bug.trace].result()[0] == bug.invariant


@pytest.mark.parametrize("file", KNOWN, ids=lambda file: file.stem)
def test_a_known_issue_is_real_avoidable_and_gone_without_its_trigger(replayed, file):
    expected = read(file).invariant, read(file).cause, "known"
    assert replayed["kube-scheduler", file].result() == expected
    assert replayed["reference", file].result() is None


@pytest.mark.parametrize("file", UNEXCUSED, ids=lambda file: file.stem)
def test_an_unlisted_bug_of_the_default_release_fails_it(replayed, file):
    assert replayed["kube-scheduler", file].result() == (
        read(file).invariant,
        read(file).cause,
        "fail",
    )


@pytest.mark.parametrize("file", UNLISTED + RACES, ids=lambda file: file.stem)
def test_a_race_or_an_unlisted_bug_is_avoidable(replayed, file):
    assert replayed["reference", file].result() is None


@pytest.mark.parametrize("name", [each.parent.name for each in sorted(BUILTIN.glob("*/known"))])
def test_each_trace_beside_a_target_is_a_known_issue_with_a_signature(name):
    files = {Path(issue.trace) for issue in read_target(name).known_issues}
    assert {file for file in files if file.is_relative_to(BUILTIN / name)} == set(
        (BUILTIN / name / "known").iterdir()
    )
    assert all(read(file).signature for file in files)
