"""The one-shot evictor's machine, against a small evictor that is built on the reference's."""

from pathlib import Path

import pytest

from conformance.errors import SubjectError
from conformance.run.coordination import Coordination
from conformance.run.search import Plan, replay, search
from conformance.targets.loading import load_target
from strategies.steps import trace_file
from strategies.steps.evictor import PLAIN_EVICTION
from strategies.steps.trace import Trace

ONESHOT = str(Path(__file__).parents[1] / "targets" / "samples" / "oneshot.toml")


class Listener:
    """Ends the search once `enough` says so."""

    def __init__(self, coordination, enough=lambda listener: False):
        self.coordination, self.enough = coordination, enough
        self.stats, self.evidence = None, []

    def progress(self, stats):
        self.stats = stats
        if self.enough(self):
            self.coordination.stop()

    def found(self, evidence):
        self.evidence.append(evidence)
        self.coordination.stop()


@pytest.fixture
def searched(endpoint, tmp_path):
    def searched(flaw, enough=lambda listener: False):
        target, coordination = load_target(ONESHOT, {"flaw": flaw}), Coordination(tmp_path)
        listener = Listener(coordination, enough)
        # An excused finding is not reduced, which would take most of the time.
        plan = Plan(target.features, seed=1, budget=120, excuse=lambda invariant, cause: True)
        search(endpoint, target, plan, coordination, listener)
        return listener

    return searched


def test_a_correct_evictor_passes_with_every_invariant_and_fault_exercised(searched):
    wanted = {"limits-hold", "budgets-hold", "event-after-success"}
    wanted |= {"eviction-held", "eviction-failed", "eviction-refused"}

    def missing(listener):
        return wanted - listener.stats.exercised.keys() - listener.stats.actions.keys()

    listener = searched("", enough=lambda listener: not missing(listener))
    assert (listener.evidence, missing(listener)) == ([], set())


@pytest.mark.parametrize(
    ("flaw", "invariant"),
    [
        ("limit-check-races", "limits-hold"),
        ("event-before-eviction", "event-after-success"),
        ("deletes", "budgets-hold"),
    ],
)
def test_a_flawed_evictor_is_found(searched, flaw, invariant):
    (evidence,) = searched(flaw).evidence
    assert evidence.finding.invariant == invariant
    assert trace_file.loads(evidence.trace).machine == "evictor"


def test_an_evictor_that_does_nothing_is_a_set_up_mistake(endpoint, tmp_path):
    (tmp_path / "idle.toml").write_text(
        'name = "idle"\nkind = "evictor"\ncommand = "echo no policy"'
    )
    target = load_target(str(tmp_path / "idle.toml"))
    plan = Plan(target.features, seed=1, budget=1)
    with pytest.raises(SubjectError, match=r"(?s)did not evict a plain pod.*no policy"):
        search(endpoint, target, plan, Coordination(tmp_path), None)


def test_an_evictor_that_crashes_breaks_stays_alive(endpoint, tmp_path):
    script = "${python} " + ONESHOT.replace(".toml", ".py") + " 9 9 9; kill -SEGV $$"
    (tmp_path / "crash.toml").write_text(
        f'name = "crash"\nkind = "evictor"\ncommand = ["sh", "-c", "ulimit -c 0; {script}"]'
    )
    target, listener = load_target(str(tmp_path / "crash.toml")), Listener(Coordination(tmp_path))
    trace = Trace(PLAIN_EVICTION, "evictor")
    replay(endpoint, target, trace, Plan(target.features, seed=1, budget=1), listener)
    finding = listener.evidence[-1].finding
    assert (finding.invariant, finding.observed) == ("stays-alive", "it exited with code -11")
