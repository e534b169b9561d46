from collections import Counter

import pytest

from conformance.errors import HarnessError
from conformance.machines.hypothesis_runner import Batch
from conformance.machines.scheduler import SCHEDULER
from conformance.run.shared_situations import MOST_EXCHANGES, SharedSituations
from reference_impl.constraints.fit import Blocker
from strategies.coverage import Overlap, steer_clear
from strategies.rng import DUE, SeededRng
from strategies.situations import Unblocking
from strategies.vocabulary import Vocabulary
from tests.strategies.rehearsal import Rehearsal

WAKE_UP = Unblocking(Blocker("a-vendor's-rule"), "node-relabelled")
BETWEEN = Overlap("bind held", "restart")


def lanes(folder):
    seen = Counter(), Counter()
    return seen, [SharedSituations(folder, each) for each in seen]


def test_each_lane_counts_once_what_any_lane_has_counted_or_reached(tmp_path):
    (mine, yours), both = lanes(tmp_path)
    mine[WAKE_UP] += 4
    yours[WAKE_UP] += 1
    both[0].exchange([("bind held", "restart")])
    for lane in both * 2:
        lane.exchange([])
    assert mine == yours == {WAKE_UP: 5, BETWEEN: 3}


def test_turns_and_avoided_cells_stay_a_lanes_own(tmp_path):
    (mine, yours), both = lanes(tmp_path)
    SeededRng(1).due({"gangs": 1}, mine)
    steer_clear(mine, "taint/taints-changed")
    before = mine.copy()
    for lane in both * 2:
        lane.exchange([])
    assert (len(mine), mine, yours) == (2, before, {})


def test_every_situation_that_the_rules_count_reaches_another_lane_unchanged(tmp_path):
    (mine, yours), both = lanes(tmp_path)
    for seed in range(8):
        features = Vocabulary().features
        Batch(SCHEDULER, Rehearsal(), features, mine, seed, lambda: True, lambda *_: None).run()
    counted = {each: count for each, count in (+mine).items() if each[0] != DUE}
    for lane in both:
        lane.exchange([])
    assert len(counted) > 100
    assert yours == counted


def test_the_file_stops_growing(tmp_path):
    (mine, _), (lane, _) = lanes(tmp_path)
    for _ in range(MOST_EXCHANGES + 5):
        mine[BETWEEN] += 1
        lane.exchange([])
    assert len((tmp_path / "situations").read_text().splitlines()) == MOST_EXCHANGES
    assert mine == {BETWEEN: MOST_EXCHANGES + 5}


def test_a_folder_that_is_gone_is_named(tmp_path):
    with pytest.raises(HarnessError, match=r"cannot write to .*gone"):
        SharedSituations(tmp_path / "gone", Counter()).exchange([])
