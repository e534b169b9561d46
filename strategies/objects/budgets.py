"""Random PodDisruptionBudgets."""

from reference_impl.objects import World
from strategies.features import Feature
from strategies.objects.edit import Edit
from strategies.objects.labels import labels, selector
from strategies.rng import Rng
from strategies.steps import Change, DeleteBudget, SetBudget
from strategies.vocabulary import POD_LABELS


def budget(rng: Rng) -> SetBudget:
    covered = selector(rng, labels(rng, POD_LABELS))
    return SetBudget(rng.weighted({"b1": 4, "b2": 1}), covered, rng.weighted({0: 5, 1: 2, 2: 1}))


def _changes(rng: Rng, world: World) -> list[Change]:
    return [budget(rng), *(DeleteBudget(each.name) for each in world.budgets)]


BUDGETS = Edit(
    "budgets",
    ("selector", "allowed"),
    (SetBudget, DeleteBudget),
    _changes,
    Feature.DISRUPTION_BUDGETS,
)
