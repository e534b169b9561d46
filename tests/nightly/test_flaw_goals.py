"""The nightly measurement's own judgement, on written findings."""

import pytest

from reference_impl.flaws import FLAWS
from reports.model import Finding, Reproduced
from tests.nightly.flaws import FOUNDING, FROM_OUTSIDE, Row, levels

FLAW = FLAWS["forget-keeps-node"]


def finding(**changes):
    facts = {"invariant": "forget-reverts", "cause": "new", "steps": 8, "found_after": 30}
    facts["signature"] = ["step/forget"]
    return Finding(reproduced=Reproduced(failed=1, of=1), **facts | changes)


@pytest.mark.parametrize(
    ("level", "found", "miss"),
    [
        ("component", finding(), None),
        ("component", None, "not found"),
        ("component", finding(found_after=31), "found after 31 s"),
        ("component", finding(steps=9), "reduced to 9 steps"),
        ("component", finding(invariant="settles"), "does not list"),
        ("black-box", finding(found_after=60, steps=9), None),
        ("black-box", finding(found_after=61), "found after 61 s"),
    ],
)
def test_misses(level, found, miss):
    misses = list(Row(FLAW, level, {1: found}).misses())
    assert [miss in each for each in misses] == ([True] if miss else [])


def test_a_seed_that_finds_nothing_counts_as_the_slowest():
    row = Row(FLAW, "component", {1: finding(found_after=2), 2: finding(found_after=4), 3: None})
    assert row.markdown().endswith("| component | 2 of 3 | 4.0 s | 8 |")


def test_a_level_without_a_goal_is_searched_only_if_it_is_asked_for():
    other = FLAWS["ignores-tombstones"]
    assert levels(FLAW, None, every=False) == ["component", "black-box"]
    assert levels(other, None, every=False) == ["component"]
    assert levels(other, None, every=True) == ["component", "black-box"]
    assert levels(other, "black-box", every=False) == ["black-box"]


def test_the_goals_name_real_flaws():
    assert len(FOUNDING & set(FLAWS)) == 11
    assert all("black-box" in FLAWS[name].levels for name in FROM_OUTSIDE)
