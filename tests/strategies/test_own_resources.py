"""A vendor's countable resource is generated like cpu, even with no feature declared."""

from dataclasses import replace

import pytest

from conformance.machines.scheduler import SCHEDULER
from reference_impl.constraints.fit import FIT
from strategies.features import Feature
from strategies.steps import AddNode, CreatePod, ResizePod, UpdateNode
from strategies.vocabulary import OwnResource
from tests.strategies.rehearsal import Rehearsal

KEY = "schedcheck.dev/share"
EXAMPLES = 120


def rehearsed(capacity, features):
    machine = replace(SCHEDULER, resources=(OwnResource(KEY, capacity),))
    return Rehearsal().run(features, EXAMPLES, seed=1, machine=machine).examples


def asks(step):
    return isinstance(step, CreatePod) and FIT.requests(step.spec)[KEY]


def amounts(examples, kind):
    return {s.allocatable.get(KEY) for steps in examples for s in steps if isinstance(s, kind)}


@pytest.mark.parametrize("features", [frozenset(), frozenset(Feature)], ids=["core", "everything"])
def test_most_examples_ask_for_it_as_the_api_requires(features):
    examples = rehearsed(None, features)
    assert sum(any(map(asks, steps)) for steps in examples) >= 0.7 * EXAMPLES
    assert {None, "2", "4"} <= amounts(examples, AddNode)
    assert amounts(examples, UpdateNode) != {None}
    for step in (step for steps in examples for step in steps):
        assert not (isinstance(step, ResizePod) and KEY in step.requests)
        if asks(step):
            first = step.spec.containers[0]
            assert int(first.limits[KEY]) == int(first.requests[KEY]) == asks(step)


def test_with_a_capacity_every_node_has_exactly_that():
    examples = rehearsed(7, frozenset(Feature))
    assert amounts(examples, AddNode) == {"7"}
    assert amounts(examples, UpdateNode) == {None}
    assert {7, 8} <= {asks(step) for steps in examples for step in steps}
