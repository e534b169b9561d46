"""The derived wake-up cells, the names of changes, and steering."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import find, settings

import strategies
from reference_impl.constraints.catalogue import CONSTRAINTS
from reference_impl.constraints.constraint import Blocker
from reference_impl.objects import Budget, Namespace, Selector, World
from reference_impl.objects.kinds import KINDS
from strategies import coverage, situations
from strategies.constraints import catalogue
from strategies.scenarios.wakeup import plan
from strategies.vocabulary import Vocabulary
from tests.strategies.test_aiming import CORE, worlds


def cells(vocabulary):
    return {f"{blocker}/{change}" for blocker, change in coverage.unblockings(vocabulary)}


def test_every_constraint_is_generated():
    assert {each.constraint for each in catalogue.GENERATIONS} == set(CONSTRAINTS)


def test_the_cells_are_the_fields_that_are_read_and_can_change():
    every = cells(Vocabulary())
    assert {"nomination/nominee-relabelled", "spread/pod-terminating", "gate/gate-lifted"} <= every
    assert not {"gate/node-added", "host-port/pod-resized", "anti-affinity/pod-bound"} & every
    assert {each for each in every if each.startswith("taint/")} == {
        "taint/taints-changed",
        "taint/own-tolerations-changed",
        "taint/node-added",
    }
    assert {each for each in cells(CORE) if each.startswith("resources/")} == {
        f"resources/{change}"
        for change in ("pod-deleted", "pod-finished", "node-added", "node-resized")
    }


def test_every_kind_that_is_watched_can_lag():
    assert catalogue.watches(Vocabulary()) == [kind.name for kind in KINDS]
    assert catalogue.watches(CORE) == ["pods", "nodes"]


BUDGET, NAMESPACE = Budget("b", Selector()), Namespace("n", {"team": "a"})


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ([], [BUDGET], "budget-added"),
        ([BUDGET, NAMESPACE], [NAMESPACE], "budget-deleted"),
        ([BUDGET], [replace(BUDGET, allowed=1)], "budget-allowed-changed"),
        ([BUDGET, NAMESPACE], [BUDGET, replace(NAMESPACE, labels={})], "namespace-relabelled"),
        ([BUDGET], [BUDGET], None),
    ],
)
def test_a_change_to_any_kind_is_named_by_its_field(before, after, name):
    assert situations.change(World.of(before), World.of(after)) == name


def test_the_search_steers_clear_of_a_cause():
    seen, cell = Counter(), situations.Unblocking(Blocker.CORDON, "cordon-changed")
    coverage.steer_clear(seen, "cordon+taint/cordon-changed")
    coverage.steer_clear(seen, "exited")
    before = seen[cell]
    for factory, world in worlds(60, CORE):
        factory.seen = seen
        plan(factory, world)
    assert seen[cell] == before
    assert seen[situations.Unblocking(Blocker.CORDON, "node-added")] > 0


def test_a_drawn_object_shrinks_to_what_matters():
    fixed = settings(derandomize=True, database=None, max_examples=2000)
    pod = find(strategies.pods(), lambda pod: bool(pod.spec.gates), settings=fixed)
    assert str(pod) == "create pod p1  cpu 100m, gated by a"
    node = find(strategies.nodes(), lambda node: bool(node.taints), settings=fixed)
    assert str(node) == "add node n1  cpu 4 memory 8Gi, taint dedicated=:NoSchedule"


def test_steps_and_rules_do_not_import_hypothesis():
    program = (
        "import sys, strategies.steps, strategies.situations; from conformance import Rule, serve; "
        "sys.exit('hypothesis' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
