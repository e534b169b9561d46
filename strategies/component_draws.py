"""What Hypothesis draws for the component machines."""

from collections.abc import Mapping
from typing import Literal

from hypothesis import strategies as st

from strategies.cache_episodes import Own
from strategies.draws import several, weighted
from strategies.eviction_episodes import Shot
from strategies.interludes import Interlude
from strategies.steps import Outcome
from strategies.steps.component import BindOutcome, SetLimits


def happenings(
    lengths: Mapping[int, int], **emphasis: int
) -> st.SearchStrategy[list[Own | Interlude]]:
    weights: dict[Own | Interlude, int] = {
        "update": 6,
        "change": 4,
        "recycle": 5,
        "delete": 2,
        "steal": 1,
        "assume": 3,
        "bind": 1,
        "forget": 2,
        "phase": 3,
        "resync": 2,
        "lag": 5,
        "restart": 1,
    }
    return several(weighted({kind: emphasis.get(kind, n) for kind, n in weights.items()}), lengths)


node_counts = weighted({1: 3, 2: 4, 3: 1})

_BIND_OUTCOMES: dict[BindOutcome | None, int] = {
    "fail": 4,
    "pass": 3,
    "apply-then-fail": 3,
    None: 1,
}
bind_outcomes = weighted(_BIND_OUTCOMES)

_limit = weighted({None: 14, 1: 8, 2: 5, 3: 2, 0: 1})
limits = st.builds(SetLimits, _limit, _limit, _limit)

# Whatever means something to a format, a template, a shell or an escaping layer.
_FRAGMENTS = (
    "100%",
    "%s",
    "%d",
    "%%",
    "{}",
    "{pod}",
    "${x}",
    "\\n",
    '"',
    "'",
    "<b>",
    "&",
    "é",
    "満",
)
reasons = st.lists(
    st.sampled_from(("node", "full", "preempted")) | st.sampled_from(_FRAGMENTS),
    min_size=1,
    max_size=3,
).map(" ".join)

_OUTCOMES: dict[Outcome, int] = {"pass": 7, "fail": 3, "apply-then-fail": 1, "throttle": 1}
_shot = st.builds(Shot, reasons, weighted(_OUTCOMES), weighted({True: 3, False: 2}))
shots = several(_shot, {2: 4, 1: 2, 3: 3, 4: 1})

_DURING: dict[Interlude, int] = {"recycle": 4, "change": 2, "delete": 1, "update": 1}
during_evictions = several(weighted(_DURING), {0: 5, 1: 4, 2: 1})

_SHUTDOWNS: dict[Literal["during", "after"] | None, int] = {None: 7, "during": 2, "after": 1}
shutdowns = weighted(_SHUTDOWNS)
