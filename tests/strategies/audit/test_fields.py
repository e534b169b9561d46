"""Each field of the apiserver's schema is generated in full, or docs/fields.toml says why not."""

import re
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from tests.strategies.audit.schema import LARGE, schema_paths, written

DECISIONS = tomllib.loads((Path(__file__).parents[3] / "docs/fields.toml").read_text())
EXEMPT = ("irrelevant", "elsewhere")


def pattern(under, field):
    """It matches the field, and all that is below it."""
    parent = "|".join(re.escape(each).replace(r"\*", ".*") for each in under)
    return re.compile(rf"({parent})\.{re.escape(field)}($|[.=\[])")


def patterns(*tables):
    decisions = (each for table in tables for each in DECISIONS[table])
    return [pattern(each["under"], name) for each in decisions for name in each["fields"].split()]


def undecided(paths, *tables):
    decided = patterns(*tables)
    return sorted(path for path in paths if not any(each.match(path) for each in decided))


@pytest.fixture(scope="module")
def schema(endpoint):
    with closing(endpoint.client()) as client:
        return schema_paths(client)


@pytest.fixture(scope="module")
def generated(schema):
    return written(schema)


def test_each_field_and_each_value_of_an_enumeration_is_written_or_decided(schema, generated):
    unwritten = [path for path in schema if not generated.has(path)]
    assert undecided(unwritten, "unwritten", *EXEMPT) == []


def test_each_list_gets_several_items_and_each_number_gets_large(schema, generated):
    least = {"array": 2, "integer": LARGE}
    sized = [path for path in schema if schema[path] in least and generated.has(path)]
    narrow = [path for path in sized if max(generated.values[path]) < least[schema[path]]]
    assert undecided(narrow, "narrow", *EXEMPT) == []


def test_each_field_is_changed_in_a_live_object_or_decided(schema, generated):
    def top(path):
        return ".".join(re.sub(r"\[]|=.*", "", path).split(".")[:3])

    unchanged = {top(path) for path in schema if generated.has(path)}
    unchanged -= set(map(top, generated.changed))
    assert undecided(unchanged, "unchanged", "immutable", *EXEMPT) == []


def test_no_decision_is_about_a_field_that_is_gone_or_is_now_written(schema, generated):
    assert [each for each in patterns(*DECISIONS) if not any(map(each.match, schema))] == []
    unwritten = [path for path in schema if not generated.has(path)]
    assert [each for each in patterns("unwritten") if not any(map(each.match, unwritten))] == []


def test_a_field_of_a_new_release_is_undecided():
    new = ["Pod.spec.workloadRef.name", "Pod.spec.tolerations.operator=Gt", "Node.status.osImage"]
    assert undecided([*new, "Pod.spec.os.name"], *DECISIONS) == sorted(new)
