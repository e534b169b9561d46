"""Random labels, and random selectors over them."""

from collections.abc import Iterator, Sequence

from reference_impl.objects import ZONE, Labels, Operator, Requirement, Selector
from strategies.rng import Rng
from strategies.vocabulary import EDGES, NODE_LABELS, POD_LABELS, LabelValues

_SET_OPERATORS: dict[Operator, float] = {"In": 4, "NotIn": 2, "Exists": 1.5, "DoesNotExist": 1.5}
_BOUNDS = {**dict.fromkeys("0123", 1.0), str(EDGES[-1]): 0.2}
_ODDS = {"app": 0.9, "tier": 0.3, ZONE: 0.9, "disk": 0.5, "rank": 0.4}


def labels(rng: Rng, values: LabelValues) -> Labels:
    return {key: value(rng, values[key]) for key in values if rng.chance(_ODDS.get(key, 0.8))}


def value(rng: Rng, values: Sequence[str]) -> str:
    return rng.choice(values if rng.chance(0.2) else values[:2])


def relabellings(rng: Rng, values: LabelValues, old: Labels) -> Iterator[dict[str, str | None]]:
    """One random change to each label. None removes it."""
    for key, options in values.items():
        others = [each for each in (*options[:2], *options, None) if each != old.get(key)]
        yield {key: rng.choice(others)}


def requirement(rng: Rng, key: str, values: Sequence[str]) -> Requirement:
    operator = rng.weighted(_SET_OPERATORS)
    listed = operator in ("In", "NotIn")
    return Requirement(key, operator, rng.some((*values, "absent"), 2) if listed else ())


def selector(rng: Rng, own: Labels, values: LabelValues = POD_LABELS) -> Selector | None:
    """Most often one that matches the labels `own`, as those of real workloads do."""
    first = next(iter(values))
    form = rng.weighted({"own": 10, "labels": 4, "expressions": 5, "empty": 0.6, "absent": 0.4})
    if form == "absent":
        return None
    if form == "own" and first in own:
        return Selector({first: own[first]})
    keys = () if form == "empty" else rng.some(values, 2) if rng.chance(0.4) else (first,)
    if form == "expressions":
        keys = _at_times_twice(rng, keys)
        return Selector(expressions=tuple(requirement(rng, key, values[key]) for key in keys))
    return Selector({key: rng.choice(values[key]) for key in keys})


def node_requirements(rng: Rng) -> tuple[Requirement, ...]:
    return tuple(
        Requirement(key, rng.choice(("Gt", "Lt")), (rng.weighted(_BOUNDS),))
        if key == "rank" and rng.chance(0.7)
        else requirement(rng, key, [each for each in NODE_LABELS[key] if each])
        for key in _at_times_twice(rng, rng.some(NODE_LABELS, 2))
    )


def _at_times_twice(rng: Rng, keys: tuple[str, ...]) -> tuple[str, ...]:
    """Two requirements on one key both hold, and neither replaces the other."""
    return (*keys, keys[0]) if rng.chance(0.15) else keys
