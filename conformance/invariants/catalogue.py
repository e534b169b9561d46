"""Every invariant, and the judgement of a history by them."""

from dataclasses import dataclass

from conformance.history import History
from conformance.invariants import (
    binding,
    budgets,
    cache,
    client_behaviour,
    devices,
    eviction,
    failover,
    gangs,
    liveness,
    nomination,
    preemption,
    queues,
    volumes,
)
from conformance.invariants.invariant import Invariant, Unknown, Violation
from strategies.steps.trace import AnyStep

# Of two violations by one call, the first here is reported.
INVARIANTS: tuple[Invariant, ...] = (
    *failover.INVARIANTS,
    binding.no_overcommit,
    binding.constraints_hold,
    binding.binds_own_pods,
    liveness.fits_gets_bound,
    liveness.no_phantom_usage,
    client_behaviour.writes_are_valid,
    client_behaviour.stays_alive,
    client_behaviour.settles,
    *cache.INVARIANTS,
    liveness.preemptor_progresses,
    preemption.victims_allowed,
    preemption.removal_hits_its_pod,
    preemption.no_repeated_removal,
    preemption.no_spare_victim,
    preemption.cheapest_victims,
    preemption.victim_is_marked,
    preemption.victim_status_intact,
    nomination.preemptor_is_nominated,
    nomination.nomination_holds,
    liveness.nomination_released,
    *eviction.INVARIANTS,
    budgets.budgets_hold,
    *gangs.INVARIANTS,
    *queues.INVARIANTS,
    *devices.INVARIANTS,
    *volumes.INVARIANTS,
)

Key = tuple[str, str]


@dataclass(frozen=True)
class Failure:
    """A violation of an invariant in a history. Those with one `key` are one finding."""

    invariant: str
    violation: Violation
    history: History

    @property
    def key(self) -> Key:
        return self.invariant, self.violation.cause

    @property
    def steps(self) -> list[AnyStep]:
        """The steps that did something, up to the violation."""
        return self.history.steps(self.violation.position + 1)

    @property
    def non_fatal(self) -> bool:
        return any(each.non_fatal for each in INVARIANTS if each.id == self.invariant)


@dataclass(frozen=True)
class CheckResult:
    """The judgement of one history: the invariants that it exercised, and its first failure."""

    history: History
    exercised: frozenset[str]
    failure: Failure | None
    # The invariant and the reason of each check that could not decide.
    unknown: tuple[tuple[str, str], ...] = ()


def applicable(history: History) -> list[Invariant]:
    return [each for each in INVARIANTS if each.applies(history.machine, history.features)]


def judge(history: History) -> CheckResult:
    """Judging stops at the first violation: what follows one may only be its consequence.

    A non-fatal one is the example's failure only if there is no other.
    """
    outcomes = [
        (each.id, outcome) for each in applicable(history) for outcome in each.check(history)
    ]
    failures = [Failure(id, each, history) for id, each in outcomes if isinstance(each, Violation)]
    first = min(failures, key=lambda each: (each.non_fatal, each.violation.position), default=None)
    end = first.violation.position if first and not first.non_fatal else len(history.entries)
    judged = [(id, each) for id, each in outcomes if each.position <= end]
    exercised = frozenset(id for id, each in judged if not isinstance(each, Unknown))
    unknown = tuple((id, each.reason) for id, each in judged if isinstance(each, Unknown))
    return CheckResult(history, exercised, first, unknown)
