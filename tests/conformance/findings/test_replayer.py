"""The earlier examples of a trace, on a subject whose examples are written by a function."""

from conformance.findings.confirmation import confirm, count
from conformance.findings.reduction import Reduction
from conformance.findings.replayer import Replayer, Sighting
from conformance.invariants.catalogue import judge
from tests.conformance.findings.test_triage import Written, invalid, passing, stuck
from tests.conformance.invariants.written import Script

PLAIN, BROKEN = Script().node("plain").history.steps(), ["broken"]


def worn_after_two(_, example):
    if example.steps == PLAIN:
        return Script().node("plain")
    if example.steps == BROKEN:
        return invalid()
    return stuck() if example.age >= 2 else passing()


def replayer():
    return Replayer(Written(worn_after_two), lambda: None)


def test_the_steps_go_to_a_process_that_has_had_every_earlier_example_that_passes():
    earlier = [PLAIN, BROKEN, PLAIN]
    results = replayer().results(["last"], earlier)
    assert [each.failure.invariant for each in results] == ["writes-are-valid", "fits-gets-bound"]
    assert earlier == [PLAIN, PLAIN]


def test_earlier_examples_that_pass_are_run_once():
    subject = replayer()
    [result] = subject.results(["last"], [PLAIN])
    assert result.failure is None
    assert [(each.steps, each.age) for each in subject.driver.examples] == [
        (PLAIN, 0),
        (["last"], 1),
    ]


def test_another_bug_in_the_life_of_a_process_does_not_keep_its_wear_from_being_confirmed():
    met, sighting = [], Sighting(judge(stuck().history).failure, earlier=(PLAIN, BROKEN, PLAIN))
    found = confirm(replayer(), sighting, met.append)
    assert (found.failure.key, found.earlier) == (sighting.failure.key, (PLAIN, PLAIN))
    assert [each.failure.invariant for each in met] == ["writes-are-valid"]


def test_nor_from_being_reduced_or_counted():
    life = (PLAIN, BROKEN, PLAIN, PLAIN)
    sighting = Sighting(judge(stuck().history).failure, earlier=life)
    assert Reduction(replayer(), lambda _: True, 60).run(sighting).earlier == (PLAIN, PLAIN)
    assert count(replayer(), sighting, lambda _: None).failed == 5
