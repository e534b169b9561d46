"""A slow machine is not a bug: what rests on time must fail again with more patience."""

from conformance.findings.triage import CONFIRMING, TRIES, Candidate, Triage
from conformance.history.calls import StatusWrite
from conformance.invariants.catalogue import judge
from tests.conformance.invariants.written import Script


def pending():
    return Script().node().pod("a")


class Written:
    """A driver whose examples are written by a function of the patience and the try."""

    def __init__(self, write):
        self.write, self.patiences, self.renewals = write, [], 0

    def renew(self):
        self.renewals += 1

    def begin(self, patience):
        self.patiences.append(patience)

    def take(self, step):
        return True

    def finish(self):
        return self.write(self.patiences[-1], len(self.patiences)).history

    def log(self):
        return ""


def confirm(suspect, driver):
    return Triage(None, None, driver).confirm(Candidate(judge(suspect.history).failure, ""))


def test_a_subject_that_only_needs_longer_is_no_finding():
    driver = Written(
        lambda patience, _: pending().bind("a") if patience > 2 else pending().expire()
    )
    assert confirm(pending().expire(), driver) is None
    assert (driver.patiences, driver.renewals) == ([CONFIRMING] * TRIES, TRIES)


def test_one_that_is_stuck_again_on_a_later_try_is():
    driver = Written(lambda _, attempt: pending().expire() if attempt == 3 else pending().bind("a"))
    case = confirm(pending().expire(), driver)
    assert (case.failure.invariant, case.failed, case.of) == ("fits-gets-bound", 1, 3)


def test_an_invalid_write_stands_even_if_it_does_not_recur():
    case = confirm(pending().call(StatusWrite("a"), 422), Written(lambda *_: pending().bind("a")))
    assert (case.failure.invariant, case.failed, case.of) == ("writes-are-valid", 0, TRIES)
