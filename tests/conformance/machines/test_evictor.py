"""The one-shot evictor's machine, against a small evictor that is built on the reference's."""

from contextlib import suppress
from pathlib import Path

import pytest

from conformance.errors import SubjectError
from conformance.findings.coordination import Coordination
from conformance.lane.lane import open_lane
from conformance.run.progress import Progress
from conformance.run.search import search
from conformance.targets.loading import load_target
from strategies.steps import trace_file
from strategies.steps.evictor import PLAIN_EVICTION
from tests.conformance.in_process import Collected, job_for, replayed

ONESHOT = str(Path(__file__).parents[1] / "targets" / "samples" / "oneshot.toml")


class EnoughError(Exception):
    pass


@pytest.fixture
def searched(endpoint, tmp_path):
    def searched(flaw, enough=lambda collected: False):
        """The search ends at its first finding, or once `enough` says so."""
        target = load_target(ONESHOT, {"flaw": flaw})
        collected, coordination = Collected(), Coordination(tmp_path)

        def take(update):
            collected.take(update)
            # A reduction would take most of the time.
            if update.sighted:
                raise EnoughError
            if enough(collected):
                coordination.stop()

        with suppress(EnoughError):
            search(endpoint, target, job_for(target, budget=120), coordination, Progress(take))
        return collected

    return searched


def test_a_correct_evictor_passes_with_every_invariant_and_fault_exercised(searched):
    wanted = {"limits-hold", "budgets-hold", "event-after-success"}
    wanted |= {"eviction-held", "eviction-failed", "eviction-refused"}

    def missing(collected):
        return wanted - collected.stats.exercised.keys() - collected.stats.actions.keys()

    collected = searched("", enough=lambda collected: not missing(collected))
    assert (collected.findings, missing(collected)) == ([], set())


@pytest.mark.parametrize(
    ("flaw", "invariant"),
    [
        ("limit-check-races", "limits-hold"),
        ("event-before-eviction", "event-after-success"),
        ("deletes", "budgets-hold"),
    ],
)
def test_a_flawed_evictor_is_found(searched, flaw, invariant):
    (evidence,) = searched(flaw).entries.values()
    assert evidence.finding.invariant == invariant
    assert trace_file.loads(evidence.trace).machine == "evictor"


def test_an_evictor_that_does_nothing_is_a_set_up_mistake(endpoint, tmp_path):
    (tmp_path / "idle.toml").write_text(
        'name = "idle"\nkind = "evictor"\ncommand = "echo no policy"'
    )
    target = load_target(str(tmp_path / "idle.toml"))
    with pytest.raises(SubjectError, match=r"(?s)did not evict a plain pod.*no policy"):
        search(endpoint, target, job_for(target), Coordination(tmp_path), Progress(print))


def test_an_evictor_that_crashes_breaks_stays_alive(endpoint, tmp_path):
    script = "${python} " + ONESHOT.replace(".toml", ".py") + " 9 9 9; kill -SEGV $$"
    (tmp_path / "crash.toml").write_text(
        f'name = "crash"\nkind = "evictor"\ncommand = ["sh", "-c", "ulimit -c 0; {script}"]'
    )
    with open_lane(endpoint) as lane:
        target = load_target(str(tmp_path / "crash.toml"))
        failure = replayed(lane, target, "evictor", PLAIN_EVICTION).failure
    assert (failure.invariant, failure.violation.observed) == (
        "stays-alive",
        "it exited with code -11",
    )
