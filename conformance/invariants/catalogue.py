"""Every invariant, and the judgement of a history by them."""

from dataclasses import dataclass

from conformance.history import History
from conformance.invariants import binding, budgets, cache, conduct, eviction, progress, victims
from conformance.invariants.invariant import Invariant, Violation

INVARIANTS: tuple[Invariant, ...] = (
    binding.no_overcommit,
    binding.constraints_hold,
    binding.binds_own_pods,
    progress.fits_gets_bound,
    progress.no_phantom_usage,
    conduct.writes_are_valid,
    conduct.stays_alive,
    conduct.settles,
    *cache.INVARIANTS,
    progress.preemptor_progresses,
    victims.victims_allowed,
    victims.removal_hits_its_pod,
    victims.no_spare_victim,
    victims.cheapest_victims,
    victims.victim_status_intact,
    progress.nomination_released,
    *eviction.INVARIANTS,
    budgets.budgets_hold,
)

Key = tuple[str, str]


@dataclass(frozen=True)
class Breach:
    """A violation of an invariant in a history. Those with one `key` are one finding."""

    invariant: str
    violation: Violation
    history: History

    @property
    def key(self) -> Key:
        return self.invariant, self.violation.cause

    @property
    def harmless(self) -> bool:
        return any(each.harmless for each in INVARIANTS if each.id == self.invariant)


@dataclass(frozen=True)
class Judgement:
    history: History
    exercised: frozenset[str]
    breach: Breach | None


def applicable(history: History) -> list[Invariant]:
    return [each for each in INVARIANTS if each.applies(history.machine, history.features)]


def judge(history: History) -> Judgement:
    """Judging stops at the first violation: what follows one may only be its consequence.

    A harmless one is the example's breach only if there is no other.
    """
    outcomes = [
        (each.id, outcome) for each in applicable(history) for outcome in each.check(history)
    ]
    breaches = [Breach(id, each, history) for id, each in outcomes if isinstance(each, Violation)]
    first = min(breaches, key=lambda each: (each.harmless, each.violation.position), default=None)
    end = first.violation.position if first and not first.harmless else len(history.entries)
    exercised = frozenset(id for id, each in outcomes if each.position <= end)
    return Judgement(history, exercised, first)
