"""The generator's aim, checked against the reference alone, with fixed seeds."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise, takewhile

import pytest

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.requests import requests
from reference_impl.preemption import PREEMPTION
from strategies import aiming, cells, constraints, shapes, situations
from strategies.blockades import blockade
from strategies.close_calls import close_call
from strategies.contests import contest
from strategies.details import decisive, misreadings
from strategies.dice import Dice
from strategies.director import Director
from strategies.features import Feature
from strategies.puzzles import puzzle
from strategies.reliefs import Plight
from strategies.steps import INITIAL, UpdateNode
from tests.strategies.rehearsal import Rehearsal

EVERYTHING = frozenset(Feature)


def scenes(count, features=EVERYTHING):
    seen = Counter()
    for seed in range(count):
        director = Director(Dice(seed), features, None, seen)
        world = INITIAL
        for _ in range(1 + seed % 3):
            world = director.add_node(world, plain=True).applied(world)
        yield director, world


def test_every_shape_asks_for_exactly_the_demand():
    for seed in range(500):
        demand = {"cpu": 1 + 37 * seed, "memory": 1 << seed % 31}
        spec = shapes.shaped(Dice(seed), EVERYTHING, demand)
        assert requests(spec) == {**demand, "pods": 1}


@pytest.mark.parametrize("blocker", constraints.blockers(EVERYTHING))
def test_most_blockades_block_and_can_be_relieved(blocker):
    relieved = 0
    for director, world in scenes(30):
        if planned := blockade(director, world, blocker):
            setup, pod = planned
            world = aiming.after(world, [*setup, pod])
            assert world.pod(pod.pod) in situations.blocked(world)
            if step := Plight(director, world, world.pod(pod.pod)).relief():
                freed = step.applied(world)
                assert FIT.nodes_for(freed.pod(pod.pod), freed)
                relieved += 1
    assert relieved >= 15


def test_relief_goes_round_the_kinds_of_change():
    kinds = set()
    for director, world in scenes(80):
        if planned := blockade(director, world, Blocker.SPREAD):
            world = aiming.after(world, [*planned[0], planned[1]])
            if step := Plight(director, world, world.pod(planned[1].pod)).relief():
                kinds.add(situations.change(world, step.applied(world), planned[1].pod))
    assert kinds >= {"node-added", "node-deleted", "node-relabelled", "pod-deleted", "pod-bound"}


def test_a_contest_has_to_be_settled_by_preemption():
    contests = [(world, contest(director, world)) for director, world in scenes(40)]
    for world, planned in contests:
        if planned:
            world, pod = aiming.after(world, planned[0]), planned[1].made()
            assert not FIT.nodes_for(pod, world)
            assert PREEMPTION.choose(pod, world)
    assert sum(bool(planned) for _, planned in contests) >= 30


def test_a_close_call_has_one_cheapest_node_and_goes_round_the_lures():
    for director, world in scenes(120):
        if planned := close_call(director, world):
            world, pod = aiming.after(world, planned[0]), planned[1].made()
            assert not FIT.nodes_for(pod, world)
            choices = (next(PREEMPTION.choices(pod, node, world), None) for node in world.nodes)
            one, other = (choice.cost for choice in choices if choice)
            assert one != other
    assert len(director.seen) >= 20
    assert max(director.seen.values()) <= 10


def test_a_decisive_pod_goes_wrong_if_some_detail_is_misread():
    details = set()
    for director, world in scenes(150):
        if question := decisive(director, world):
            cordons = [UpdateNode(name, cordoned=True) for name in question.shut]
            world, pod = aiming.after(world, [*question.setup, *cordons]), question.pod.made()
            fits = bool(FIT.nodes_for(pod, world))
            deciding = {
                detail
                for detail, spec in misreadings(pod.spec)
                if bool(FIT.nodes_for(replace(pod, spec=spec), world)) != fits
            }
            assert deciding
            details |= deciding
    assert len(details) >= 40


@pytest.mark.parametrize("features", [EVERYTHING, frozenset()], ids=["everything", "core"])
def test_every_cell_of_unblockings_gets_a_puzzle(features):
    empty = set(cells.unblockings(features))
    for director, world in scenes(1000, features):
        if empty:
            puzzle(director, world)
            empty -= {cell for cell in empty if director.seen[cell]}
    assert not empty


def test_one_lane_reaches_most_cells_and_keeps_changing_its_worlds():
    rehearsal = Rehearsal().run(EVERYTHING, examples=250, seed=1)
    for table, share in ((cells.unblockings, 0.85), (cells.meanwhiles, 0.6)):
        reached = [rehearsal.reached[cell] > 0 for cell in table(EVERYTHING)]
        assert sum(reached) >= share * len(reached)
    sizes = [len([*takewhile(lambda step: step.do == "add-node", e)]) for e in rehearsal.examples]
    assert sum(one != other for one, other in pairwise(sizes)) >= len(sizes) / 2


def test_the_core_generates_nothing_that_needs_a_feature():
    for director, world in scenes(200, frozenset()):
        spec = director.pod(world, director.share(world.nodes[0], world)).spec
        assert spec.priority == 0
        assert not (spec.init_containers or spec.overhead or spec.gates or spec.spread)
        assert not (spec.affinity or spec.anti_affinity or spec.node_affinity)
        assert not any(each.host_ports for each in spec.containers)
        assert all(set(each.requests) <= {"cpu", "memory"} for each in spec.containers)
