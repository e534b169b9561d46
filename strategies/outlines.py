"""What Hypothesis draws besides objects: the outline of each rule. None depends on the subject."""

from collections.abc import Mapping
from itertools import combinations
from typing import Literal, TypeVar

from hypothesis import strategies as st

from strategies.constraints.catalogue import GENERATIONS
from strategies.features import AREAS, Feature, Features, within_areas
from strategies.objects.drawn import nodes, pods
from strategies.rng import Rng, Seen
from strategies.scenarios.areas import AREA_WEIGHTS
from strategies.scenarios.binding import AssumeOutline, Role
from strategies.scenarios.eviction import EvictionOutline
from strategies.scenarios.interleavings import Interleaving
from strategies.scenarios.preemption import WriteFault
from strategies.steps import AddNode, Outcome, Write
from strategies.steps.component import SetLimits
from strategies.steps.evictor import RunEvictor
from strategies.vocabulary import Vocabulary

T = TypeVar("T")

# The features that shape pods, and so would crowd each other out.
_OPTIONAL = (
    *sorted(
        within_areas(
            frozenset(Feature(name) for each in GENERATIONS if (name := each.constraint.feature))
        )
    ),
    Feature.POD_LEVEL_RESOURCES,
    Feature.IN_PLACE_RESIZE,
)
_PLAIN_WEIGHT = 16
# Of the examples with volumes. Each pod that waits for one takes a second or more.
_LATE_BINDING = 0.5
_INTERLEAVINGS: dict[Interleaving, int] = {
    "change": 8,
    "unusual": 5,
    "update": 4,
    "delete": 3,
    "twin": 3,
    "bystander": 4,
    "last-room": 6,
    "unblock": 2,
    "reuse-name": 4,
    "place": 1,
    "setback": 1,
    "lag": 3,
    "restart": 1,
}


def weighted(weights: Mapping[T, int]) -> st.SearchStrategy[T]:
    """Hypothesis favours the first option well beyond its weight, so that is the heaviest one."""
    ranked = sorted(weights, key=lambda option: -weights[option])
    return st.sampled_from([option for option in ranked for _ in range(weights[option])])


def several(item: st.SearchStrategy[T], lengths: Mapping[int, int]) -> st.SearchStrategy[list[T]]:
    return weighted(lengths).flatmap(lambda size: st.lists(item, min_size=size, max_size=size))


def feature_subsets(features: Features) -> st.SearchStrategy[Features]:
    """Each example leaves some features out, so that the rest meet more often."""
    dropped = (weighted({None: 3, feature: 2}) for feature in _OPTIONAL)
    return st.tuples(*dropped).map(lambda each: features - set(each))


def with_areas(features: Features, own: bool, rng: Rng, seen: Seen) -> Features:
    """Many examples have no area, and the rest one or two, so that no area thins the others.

    If the target has resources or a rule of its `own`, more examples are left for those.
    """
    declared = [each for each in AREAS if each in features]
    if not declared:
        return features
    weights: dict[tuple[Feature, ...], float] = {(each,): AREA_WEIGHTS[each] for each in declared}
    weights |= {
        pair: min(map(AREA_WEIGHTS.__getitem__, pair)) / len(declared)
        for pair in combinations(declared, 2)
    }
    weights[()] = _PLAIN_WEIGHT * (5 if own else 1)
    kept = within_areas(features, rng.due(weights, seen))
    kept -= set() if rng.chance(_LATE_BINDING) else {Feature.VOLUME_BINDING}
    # Members neither preempt nor are preempted, but in the scenarios that are about that.
    # Nor do pods beside one that waits for a volume, on a node that nothing shows.
    unseen = {Feature.GANGS, Feature.QUEUES, Feature.VOLUME_BINDING} & kept
    return kept - ({Feature.PREEMPTION} if unseen else set())


def interleavings(
    lengths: Mapping[int, int], emphasis: Mapping[Interleaving, int] | None = None
) -> st.SearchStrategy[list[Interleaving]]:
    return several(weighted({**_INTERLEAVINGS, **(emphasis or {})}), lengths)


def first_nodes(vocabulary: Vocabulary) -> st.SearchStrategy[list[AddNode]]:
    return several(nodes(vocabulary), {1: 3, 2: 5, 3: 2, 4: 1})


_while_assumed = interleavings({0: 2, 1: 5, 2: 4, 3: 1}, {"update": 16, "delete": 5})


def assumptions(vocabulary: Vocabulary) -> st.SearchStrategy[AssumeOutline]:
    return st.builds(AssumeOutline, pods(vocabulary), weighted({True: 7, False: 3}), _while_assumed)


seeds = st.integers(0, 2**32)
indexes = st.integers(0, 3)
_ROLES: dict[Role, int] = {"assumed": 6, "bound": 2, "pending": 1}
roles = weighted(_ROLES)

_BIND_FAILURES: dict[Outcome, int] = {"refuse": 5, "apply-then-fail": 4, "fail": 2, "throttle": 1}
bind_failures = weighted(_BIND_FAILURES)

_WRITES: dict[Write, int] = {"removal": 3, "status": 2}
_OUTCOMES: dict[Outcome, int] = {
    "refuse": 3,
    "pass": 3,
    "apply-then-fail": 2,
    "fail": 1,
    "throttle": 1,
}
_held = weighted({True: 3, False: 1})
_faults = st.builds(WriteFault, weighted(_WRITES), weighted(_OUTCOMES), _held)
preemption_faults = weighted({True: 1, False: 1}).flatmap(
    lambda fault: _faults if fault else st.none()
)

_limit = weighted({None: 14, 1: 8, 2: 5, 3: 2, 0: 1})
limits = st.builds(SetLimits, _limit, _limit, _limit)
evictor_runs = st.builds(RunEvictor, _limit, _limit, _limit)

# Whatever means something to a format, a template, a shell or an escaping layer.
_FRAGMENTS = ("100%", "%s", "%d", "%%", "{}", "{pod}", "${x}", "\\n", *"\"'&é満", "<b>")
_words = st.sampled_from(("node", "full", "preempted")) | st.sampled_from(_FRAGMENTS)
_reasons = st.lists(_words, min_size=1, max_size=3).map(" ".join)
_REMOVALS: dict[Outcome, int] = {
    "pass": 7,
    "refuse": 3,
    "throttle": 2,
    "fail": 1,
    "apply-then-fail": 1,
}
_removal = {"outcome": weighted(_REMOVALS), "held": weighted({True: 3, False: 2})}
evictions = several(st.builds(EvictionOutline, _reasons, **_removal), {2: 4, 1: 2, 3: 3, 4: 1})
drain_faults = several(
    st.builds(WriteFault, st.just("removal"), **_removal), {0: 1, 1: 2, 2: 3, 3: 2}
)

_DURING: dict[Interleaving, int] = {"reuse-name": 4, "change": 2, "delete": 1, "update": 1}
during_evictions = several(weighted(_DURING), {0: 5, 1: 4, 2: 1})

_SHUTDOWNS: dict[Literal["during", "after"] | None, int] = {None: 7, "during": 2, "after": 1}
shutdowns = weighted(_SHUTDOWNS)
