from types import SimpleNamespace

import pytest

from conformance.findings.confirmation import TRIES, confirm
from conformance.findings.replayer import Sighting
from conformance.findings.ties import intercepted, without_ties
from conformance.history.calls import Removal
from conformance.history.timeline import timeline
from conformance.invariants.catalogue import judge
from strategies.steps import Intercept, trace_file
from strategies.steps.trace import Trace
from tests.conformance.invariants.written import Script


def preempting(*intercepts, victims="ba"):
    """The first victim's removal is held, and then sent again."""
    script = Script().node().pod("a", "2", on="n1").pod("b", "2", on="n1").do(*intercepts)
    script.pod("high", str(2 * len(victims)), priority=9).hold(Removal(victims[0]))
    return script.remove(*victims[1:]).node("n2", "1").remove(victims[0])


def failure_of(script):
    failure = judge(script.history).failure
    assert failure.invariant == "no-repeated-removal"
    return failure


@pytest.mark.parametrize(("victims", "named"), [("ba", "b"), ("ab", "a"), ("b", None)])
def test_an_intercept_names_its_pod_if_it_might_have_met_another(victims, named):
    steps = without_ties(failure_of(preempting(Intercept("removal"), victims=victims)))
    assert steps[3] == Intercept("removal", pod=named)
    assert list(trace_file.loads(trace_file.dumps(Trace(tuple(steps)))).steps) == steps


def test_each_intercept_meets_the_first_write_that_it_is_for():
    script = preempting(
        Intercept("bind"), Intercept("removal", "pass", pod="a"), Intercept("removal")
    )
    met = [(number, write.call.pod) for number, _, write in intercepted(timeline(script.history))]
    assert met == [(5, "b"), (4, "a")]


def test_a_violation_that_needs_one_order_of_two_writes_is_confirmed():
    seen, tried = failure_of(preempting(Intercept("removal"))), []
    named = failure_of(preempting(Intercept("removal", pod="b")))

    def attempt(steps, *, patience, **_):
        tried.append(steps)
        return Sighting(named, patience=patience) if steps == named.steps else None

    confirmed = confirm(SimpleNamespace(attempt=attempt), Sighting(seen), pytest.fail)
    assert (confirmed.steps, confirmed.failed, confirmed.of) == (named.steps, 1, 1)
    assert tried == [seen.steps] * TRIES + [named.steps]
