from dataclasses import fields
from pathlib import Path

import pytest

from reference_impl.flaws import FLAWS, Parts, UnknownFlawError, parts
from tests.nightly.flaws import JUDGED


@pytest.mark.parametrize("flaw", FLAWS.values(), ids=FLAWS)
def test_a_flaw_replaces_one_part_with_a_subclass(flaw):
    (part,) = (each for each in fields(Parts) if getattr(flaw.parts, each.name) != each.default)
    assert issubclass(getattr(flaw.parts, part.name), part.default)
    assert "component" not in flaw.levels or part.name not in ("view", "scheduler")


def test_every_flaw_is_shown_to_break_a_rule_that_the_reference_keeps():
    tests = "".join(path.read_text() for path in Path(__file__).parents[1].rglob("test_*.py"))
    assert [name for name in FLAWS if f'"{name}"' not in tests] == []


def test_flaws_name_real_invariants_and_leave_none_out():
    named = {invariant for flaw in FLAWS.values() for invariant in flaw.invariants}
    assert named == {invariant.id for invariant in JUDGED}


def test_no_flaw_is_the_reference():
    assert parts(None) == Parts()


def test_an_unknown_flaw_says_where_the_list_is():
    with pytest.raises(UnknownFlawError, match="schedcheck list flaws"):
        parts("zzz")
