"""Follows each violation up: save it, try the baseline and the known issues, confirm, reduce."""

import secrets
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from conformance.drivers.driver import Setting
from conformance.errors import HarnessError
from conformance.findings.baseline import Baseline
from conformance.findings.confirmation import TRIES, confirm, count
from conformance.findings.coordination import Coordination
from conformance.findings.edits import Steps
from conformance.findings.evidence import evidence
from conformance.findings.facts import facts
from conformance.findings.records import Record, Records
from conformance.findings.reduction import Reduction
from conformance.findings.replayer import CONFIRMING, Replayer, Sighting
from conformance.findings.signature import RACE, matching, sign, without_trigger
from conformance.findings.waivers import Match, Waivers
from conformance.invariants.catalogue import Failure
from conformance.machines.base import Machine
from reports.model import Evidence, Excuse

# An excuse is checked for its first sightings in a run, and then for this share of them.
_FIRST_SIGHTINGS, _SAMPLED = 2, 0.15
# A failure may have the triggers of several known issues in it, and a race may go wrong again.
_MOST_TRIGGERS = 8
# A race shows in only some replays, on the baseline too.
_BASELINE_TRIES = 2 * TRIES
_NOT_REDUCED = "it is not fully reduced: to go on, add --reduce to its replay"


@dataclass
class Candidate:
    """A violation on its way to being a finding. `saved` is the key under which it is on disk."""

    machine: Machine
    sighting: Sighting
    found_after: float
    saved: str = field(default_factory=lambda: secrets.token_hex(8))
    match: Match | None = None
    notes: list[str] = field(default_factory=list)
    unfinished: bool = True


class Triage:
    """One lane's follow-up. What fails the run waits in `unreduced` for `reduce_next`.

    `clock` gives the seconds since the search began. `excused` is told each symptom that a known
    issue or the baseline has accounted for.
    """

    def __init__(
        self,
        setting: Setting,
        waivers: Waivers,
        baseline: Baseline | None,
        coordination: Coordination,
        records: Records,
        clock: Callable[[], float],
        excused: Callable[[str], None] = lambda symptom: None,
    ) -> None:
        self.unreduced: list[Candidate] = []
        self.latest: Candidate | None = None
        self._setting = replace(setting, patience=self._patience, expired=self._expired)
        self._waivers = waivers
        self._baseline = baseline
        self._coordination = coordination
        self._records = records
        self._clock = clock
        self._excused = excused
        self._random = Random()
        self._queue: deque[Candidate] = deque()
        self._queued: set[tuple[str, str]] = set()
        self._waiting: Candidate | None = None
        self._awaited: tuple[str, str] | None = None
        self._replaying = False

    @contextmanager
    def driving(self, machine: Machine, **changes: Any) -> Iterator[Replayer]:
        """Start a subject, whose examples may then be handed to `take`."""
        setting = replace(self._setting, **changes)
        with closing(machine.driver(setting)) as driver:
            self._machine, self._replayer = machine, Replayer(driver, setting.lane.clear)
            yield self._replayer

    def take(self, failure: Failure) -> None:
        """Follow up the failure of the example that has just ended."""
        awaited, self._awaited = self._awaited, None
        # Whether a stuck pod is worth a look was decided before the wait for it.
        if failure.key == awaited or not self._passed_over(failure):
            self._save(self._replayer.sighting(failure))
            self._work()

    def reduce_next(self, seconds: float) -> None:
        """Reduce the oldest candidate, and count how often it recurs."""
        candidate = self.unreduced.pop(0)
        features = candidate.sighting.failure.history.features
        with self.driving(candidate.machine, features=features) as replayer, self._own_replays():
            sighting = candidate.sighting
            candidate.unfinished = bool(seconds)
            if seconds:
                reduction = Reduction(replayer, self._keeper(candidate), seconds)
                sighting = reduction.run(sighting)
                candidate.unfinished = not reduction.complete
            # The long life of a process is not replayed five times over for nothing.
            needed = sighting.earlier if sighting.failed or not seconds else ()
            counted = count(replayer, replace(sighting, earlier=needed), self._met)
            earlier = needed if counted.failed else sighting.earlier
            self._publish(candidate, replace(counted, earlier=earlier), reduced=True)
            self._work()

    def count_latest(self, seconds: float = 0) -> None:
        """Reduce the latest finding for so long, whatever its status, and count its recurrences."""
        if self.latest:
            self.unreduced = [self.latest]
            self.reduce_next(seconds)

    def confirming_seconds(self) -> float:
        """How long it may take to confirm the oldest candidate once it is reduced."""
        stuck = self.unreduced[0].sighting.stuck
        return CONFIRMING * self._setting.target.timing.deadline * stuck + 5

    def _patience(self, failure: Failure) -> float:
        """For how many deadlines to wait on a pod that looks stuck."""
        if self._replaying:
            return 1.0
        if self._passed_over(failure):
            return 0.0
        self._awaited = failure.key
        match = self._first_match(failure)
        inherited = self._coordination.claimed(self._key(failure, self._inherited(failure)))
        return 1.0 if inherited or (match and match.status != "fail") else CONFIRMING

    def _expired(self, failure: Failure) -> None:
        """Save a stuck pod's example before the long wait. Any other failure is left to `take`."""
        if failure.key == self._awaited:
            self._waiting = self._saved(self._replayer.sighting(failure))

    def _passed_over(self, failure: Failure) -> bool:
        """Whether the run has this entry, and this sighting needs no look. It is counted."""
        match = self._first_match(failure)
        for each in (self._inherited(failure), match):
            key = self._key(failure, each)
            if not self._coordination.claimed(key):
                continue
            assumed = each is not None and (bool(each.signature) or each.status == "inherited")
            if assumed and self._due(key, failure):
                return False
            self._records.sighted(key, unchecked=assumed)
            return True
        return False

    def _due(self, key: str, failure: Failure) -> bool:
        first = (self._coordination.claim(key, number) for number in range(1, _FIRST_SIGHTINGS))
        return not failure.violation.timed or any(first) or self._random.random() < _SAMPLED

    def _met(self, sighting: Sighting) -> None:
        """A replay has broken something else. That is a violation of its own."""
        if sighting.failure.key not in self._queued and not self._passed_over(sighting.failure):
            self._save(sighting)

    def _save(self, sighting: Sighting) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting and waiting.sighting.failure.history is sighting.failure.history:
            candidate = replace(waiting, sighting=sighting)
        else:
            candidate = self._saved(sighting)
        self._queued.add(sighting.failure.key)
        self._queue.append(candidate)

    def _saved(self, sighting: Sighting) -> Candidate:
        """Until more is known it is a suspect, unless nothing could excuse or refute it."""
        candidate = Candidate(self._machine, sighting, round(self._clock(), 1))
        certain = sighting.stands and not (self._baseline or self._first_match(sighting.failure))
        made = self._evidence(candidate, sighting, with_earlier=True)
        made.suspect = not certain
        self._records.record(Record(key=candidate.saved, evidence=made, final=False))
        return candidate

    def _work(self) -> None:
        with self._own_replays():
            while self._queue:
                self._follow_up(self._queue.popleft())
        self._queued.clear()
        self._replayer.driver.renew()

    def _follow_up(self, candidate: Candidate) -> None:
        original = sighting = candidate.sighting
        if self._baseline:
            comparison = self._baseline.compare(original, _BASELINE_TRIES)
            if comparison.inherited:
                candidate.match = self._inherited(original.failure)
                return self._publish(candidate, original)
            candidate.notes.append(comparison.note)
        candidate.match, sighting = self._explained(original)
        if candidate.match and candidate.match.status != "fail":
            return self._publish(candidate, sighting)
        confirmed = confirm(self._replayer, sighting, self._met)
        if confirmed is None and original.stands:
            candidate.match, confirmed = None, original
        if confirmed:
            return self._publish(candidate, confirmed)
        made = self._evidence(candidate, replace(sighting, of=TRIES), with_earlier=True)
        made.suspect = True
        return self._records.record(Record(key=candidate.saved, evidence=made))

    def _explained(self, sighting: Sighting) -> tuple[Match | None, Sighting]:
        """The excuse without whose trigger the failure goes away, and the failure that it explains.

        A failure that stays is the better witness, and takes the place of the first.
        """
        for _ in range(_MOST_TRIGGERS):
            known = facts(sighting.failure)
            for match in self._waivers.matches(sighting.failure, known):
                if not match.signature:
                    return match, sighting
                steps = without_trigger(match.signature, known, sighting.steps)
                if steps != sighting.steps or match.signature[0] == RACE:
                    break
            else:
                break
            try:
                left = self._counterfactual(steps)
            except HarnessError:
                self._replayer.recover()
                continue
            if left is None or left.failure.invariant != sighting.failure.invariant:
                if left:
                    self._met(left)
                return match, sighting
            sighting = replace(left, earlier=sighting.earlier)
        return None, sighting

    def _counterfactual(self, steps: Steps) -> Sighting | None:
        """It runs in the same process, in case the failure is down to that and not to the steps."""
        failure = self._replayer.run(steps, fresh=False).failure
        return self._replayer.sighting(failure) if failure else None

    def _keeper(self, candidate: Candidate) -> Callable[[Sighting], bool]:
        """A shorter trace must not slip into a bug that is known, or that the baseline has."""

        def reasons(failure: Failure) -> set[str]:
            return {each.excuse.reason for each in self._waivers.matches(failure, facts(failure))}

        before, own = reasons(candidate.sighting.failure), candidate.match

        def keeps(found: Sighting) -> bool:
            now = reasons(found.failure)
            if not (own.excuse.reason in now if own else now <= before):
                return False
            return not (self._baseline and self._baseline.compare(found, 1).inherited)

        return keeps

    def _publish(self, candidate: Candidate, sighting: Sighting, reduced: bool = False) -> None:
        match, failure = candidate.match, sighting.failure
        fails = match is None or match.status == "fail"
        key = candidate.saved if reduced else self._key(failure, match)
        first = self._coordination.claim(key)
        made = self._evidence(candidate, sighting, with_earlier=fails or reduced, signed=reduced)
        final = reduced or not fails
        self._records.record(Record(key=key, evidence=made, replaces=candidate.saved, final=final))
        if reduced:
            return
        self._records.sighted(key, unchecked=False)
        self.latest = replace(candidate, sighting=sighting, saved=key)
        if fails and first:
            self.unreduced.append(self.latest)
        # A fault's symptom may be that of the plainest wake-up, which must not be searched less.
        racy = match is not None and RACE in match.signature
        if not (fails or racy or matching("call|relist", facts(failure))):
            self._excused(failure.violation.cause)

    def _evidence(
        self, candidate: Candidate, sighting: Sighting, with_earlier: bool, signed: bool = False
    ) -> Evidence:
        match, notes = candidate.match, list(candidate.notes)
        if with_earlier and sighting.earlier:
            notes.append(f"its trace starts with {len(sighting.earlier)} earlier examples")
        if with_earlier and candidate.unfinished:
            notes.append(_NOT_REDUCED)
        stands = sighting.stands or candidate.sighting.stands
        return evidence(
            sighting,
            self._setting.target.spec,
            with_earlier=with_earlier,
            level=candidate.machine.level,
            found_after=candidate.found_after,
            certainty="proven" if sighting.proven else "confirmed" if stands else None,
            signature=sign(facts(sighting.failure)) if signed and sighting.failed else (),
            notes=notes,
            **(match.fields() if match else {}),
        )

    def _first_match(self, failure: Failure) -> Match | None:
        return next(iter(self._waivers.matches(failure, facts(failure))), None)

    def _inherited(self, failure: Failure) -> Match:
        label = self._baseline.target.label if self._baseline else ""
        excuse = Excuse(source="baseline", reason=f"{label} fails in the same way")
        return Match(failure.violation.cause, "inherited", excuse)

    def _key(self, failure: Failure, match: Match | None) -> str:
        """The entry of the report. All that one known bug breaks fails a strict run only once."""
        if match is None or not match.signature:
            status = match.status if match else "fail"
            return repr((status, self._machine.level, *failure.key))
        invariant = "" if match.status == "fail" else failure.invariant
        return repr((match.status, self._machine.level, invariant, match.excuse.reason))

    @contextmanager
    def _own_replays(self) -> Iterator[None]:
        before, self._replaying = self._replaying, True
        try:
            yield
        finally:
            self._replaying = before
