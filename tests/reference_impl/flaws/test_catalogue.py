from dataclasses import fields
from importlib import import_module
from pathlib import Path

import pytest

from reference_impl.flaws import FLAWS, Parts, UnknownFlawError, parts
from tests.nightly.flaws import JUDGED

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def rules():
    """Each rule that the reference's tests define with `catches`, with the flaws that it names."""
    paths = (ROOT / "tests/reference_impl").rglob("test_*.py")
    modules = [import_module(".".join(p.relative_to(ROOT).with_suffix("").parts)) for p in paths]
    tests = (each for module in modules for each in vars(module).values())
    return [(test.rule, test.flaws) for test in tests if hasattr(test, "rule")]


@pytest.mark.parametrize("flaw", FLAWS.values(), ids=FLAWS)
def test_a_flaw_replaces_parts_with_subclasses(flaw):
    replaced = [each for each in fields(Parts) if getattr(flaw.parts, each.name) != each.default]
    assert replaced
    for part in replaced:
        assert issubclass(getattr(flaw.parts, part.name), part.default)
        assert "component" not in flaw.levels or part.name not in ("view", "scheduler")


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_breaks_a_rule_that_the_reference_keeps(flaw, rules):
    rule = next((rule for rule, flaws in rules if flaw in flaws), None)
    assert rule, f"no test is marked @catches({flaw!r})"
    rule(parts(None))
    with pytest.raises(AssertionError):
        rule(parts(flaw))


def test_flaws_name_real_invariants_and_leave_none_out():
    named = {invariant for flaw in FLAWS.values() for invariant in flaw.invariants}
    assert named == {invariant.id for invariant in JUDGED}


def test_no_flaw_is_the_reference():
    assert parts(None) == Parts()


def test_an_unknown_flaw_says_where_the_list_is():
    with pytest.raises(UnknownFlawError, match="schedcheck list flaws"):
        parts("zzz")
