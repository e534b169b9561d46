"""What Hypothesis draws: the outline of an example. No draw depends on what the subject did."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from hypothesis import strategies as st

from strategies import episodes
from strategies.director import Director
from strategies.features import Feature, Features
from strategies.interludes import Interlude, Steps
from strategies.interludes import interludes as play_interludes
from strategies.steps import Outcome, Write

T = TypeVar("T")
Episode = Callable[[Director], Steps]

# The features that shape pods and budgets. The others only decide what is judged.
_OPTIONAL = (
    Feature.POD_SHAPES,
    Feature.NODE_AFFINITY,
    Feature.POD_AFFINITY,
    Feature.TOPOLOGY_SPREAD,
    Feature.SCHEDULING_GATES,
    Feature.DISRUPTION_BUDGETS,
    Feature.IN_PLACE_RESIZE,
)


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


def interludes(lengths: Mapping[int, int], **emphasis: int) -> st.SearchStrategy[list[Interlude]]:
    weights: dict[Interlude, int] = {
        "change": 8,
        "unusual": 5,
        "update": 4,
        "delete": 3,
        "rival": 3,
        "squeeze": 6,
        "unblock": 2,
        "recycle": 4,
        "steal": 1,
        "lag": 3,
        "restart": 1,
    }
    return several(weighted({kind: emphasis.get(kind, n) for kind, n in weights.items()}), lengths)


seeds = st.integers(0, 2**32)
node_counts = weighted({1: 3, 2: 5, 3: 2, 4: 1})

_BIND_OUTCOMES: dict[Outcome | None, int] = {
    "fail": 8,
    "pass": 3,
    "apply-then-fail": 3,
    "throttle": 1,
    None: 2,
}
bind_outcomes = weighted(_BIND_OUTCOMES)

_WRITES: dict[Write, int] = {"removal": 3, "status": 2}
_OUTCOMES: dict[Outcome, int] = {"fail": 4, "pass": 3, "apply-then-fail": 2, "throttle": 1}
_faults = st.tuples(weighted(_WRITES), weighted(_OUTCOMES), st.booleans())
preemption_faults = st.booleans().flatmap(lambda fault: _faults if fault else st.none())


def _episode(
    play: Callable[..., Steps], **outline: st.SearchStrategy[object]
) -> st.SearchStrategy[Episode]:
    return st.builds(partial, st.just(play), **outline)


_assumptions = _episode(
    episodes.assume,
    between=interludes({0: 1, 1: 4, 2: 5, 3: 1}, update=30, delete=5),
    outcome=bind_outcomes,
    then=interludes({0: 2, 1: 1}, update=10),
)
_blockages = _episode(episodes.block_and_unblock, between=interludes({0: 5, 1: 3, 2: 1}))
_details = _episode(episodes.discern, count=weighted({3: 3, 4: 2, 2: 1}))
_preemptions = _episode(
    episodes.preempt,
    fault=preemption_faults,
    between=interludes({0: 3, 1: 4, 2: 3}, squeeze=12, recycle=6),
)
_disturbances = _episode(play_interludes, kinds=interludes({1: 3, 2: 2}, lag=12, restart=8))


def _one_of(outlines: tuple[Episode, ...], director: Director) -> Steps:
    """Hypothesis tends to repeat a draw, and would fill an example with one kind of episode."""
    preempts = Feature.PREEMPTION in director.features
    return director.dice.choices(outlines, (28, 34, 13, 24 * preempts, 9))[0](director)


scheduler_episodes: st.SearchStrategy[Episode] = st.tuples(
    _assumptions, _blockages, _details, _preemptions, _disturbances
).map(lambda outlines: partial(_one_of, outlines))
