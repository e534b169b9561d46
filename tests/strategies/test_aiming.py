"""The generator's aim, checked against the reference alone, with fixed seeds."""

from collections import Counter
from itertools import pairwise, takewhile
from types import SimpleNamespace

import pytest

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.requests import requests
from reference_impl.objects import AllocatedDevice, Allocation, Claim, Device, VolumeClaim
from reference_impl.preemption import PREEMPTION
from reference_impl.volumes import VOLUMES
from strategies import coverage, situations
from strategies.constraints.catalogue import generations
from strategies.features import Feature, within_areas
from strategies.objects import shapes, volumes
from strategies.rng import AVOIDED, SeededRng
from strategies.scenarios import devices, gangs
from strategies.scenarios.block import block
from strategies.scenarios.field_mutation import decisive
from strategies.scenarios.misreadings import misread_pods
from strategies.scenarios.preemption import shortage
from strategies.scenarios.unblock import BlockedPod
from strategies.scenarios.victim_choice import close_costs
from strategies.scenarios.wakeup import plan
from strategies.step_factory import StepFactory
from strategies.steps import INITIAL, CreatePod, DelayWatch, Relist, UpdateNode
from strategies.steps.devices import SetSlice
from strategies.vocabulary import Vocabulary
from tests.conformance.invariants.test_devices import wanting
from tests.strategies.rehearsal import Rehearsal

EVERYTHING = Vocabulary()
CORE = Vocabulary(frozenset())


def worlds(count, vocabulary=EVERYTHING):
    seen = Counter()
    for seed in range(count):
        factory = StepFactory(SeededRng(seed), vocabulary, None, seen)
        world = INITIAL
        for _ in range(1 + seed % 3):
            world = factory.add_node(world, plain=True).applied(world)
        yield factory, world


def test_every_shape_asks_for_exactly_the_demand():
    for seed in range(500):
        demand = {"cpu": 1 + 37 * seed, "memory": 1 << seed % 31}
        spec = shapes.shaped(SeededRng(seed), EVERYTHING, demand)
        assert requests(spec) == {**demand, "pods": 1}


@pytest.mark.parametrize("blocker", generations(EVERYTHING))
def test_most_blockages_block_and_can_be_lifted(blocker):
    lifted = 0
    for factory, world in worlds(30):
        if planned := block(factory, world, blocker):
            setup, pod = planned
            world = factory.after(world, [*setup, pod])
            assert world.pod(pod.pod) in situations.blocked(world)
            if step := BlockedPod(factory, world, world.pod(pod.pod)).step():
                freed = step.applied(world)
                assert FIT.nodes_for(freed.pod(pod.pod), freed)
                lifted += 1
    assert lifted >= 15


def test_unblocking_goes_round_the_kinds_of_change():
    kinds = set()
    for factory, world in worlds(80):
        if planned := block(factory, world, Blocker.SPREAD):
            world = factory.after(world, [*planned[0], planned[1]])
            if step := BlockedPod(factory, world, world.pod(planned[1].pod)).step():
                kinds.add(situations.change(world, step.applied(world), planned[1].pod))
    assert kinds >= {"node-added", "node-deleted", "node-relabelled", "pod-deleted", "pod-bound"}


def test_a_shortage_has_to_be_settled_by_preemption():
    shortages = [(world, shortage(factory, world)) for factory, world in worlds(40)]
    for world, planned in shortages:
        if planned:
            world, pod = StepFactory.after(world, planned[0]), planned[1].made()
            assert not FIT.nodes_for(pod, world)
            assert PREEMPTION.choose(pod, world)
    assert sum(bool(planned) for _, planned in shortages) >= 30


def test_a_close_choice_has_one_cheapest_node_and_goes_round_the_decoys():
    for factory, world in worlds(120):
        if planned := close_costs(factory, world):
            world, pod = factory.after(world, planned[0]), planned[1].made()
            assert not FIT.nodes_for(pod, world)
            choices = (next(PREEMPTION.choices(pod, node, world), None) for node in world.nodes)
            one, other = (choice.cost for choice in choices if choice)
            assert one != other
    assert len(factory.seen) >= 20
    assert max(factory.seen.values()) <= 10


def deciding(factory, world):
    """The details by which a planned pod fits somewhere, or nowhere."""
    if not (planned := decisive(factory, world)):
        return None
    cordons = [UpdateNode(name, cordoned=True) for name in planned.shut]
    world, pod = factory.after(world, [*planned.setup, *cordons]), planned.pod.made()

    def fits(misread):
        seen = (pod, world.with_pods([misread])) if misread.node else (misread, world)
        return bool(FIT.nodes_for(*seen))

    wrongs = misread_pods(pod, world.pods, world)
    return {detail for detail, misread in wrongs if fits(misread) != fits(pod)}


def test_a_decisive_pod_goes_wrong_if_a_detail_of_it_or_of_a_neighbour_is_misread():
    plans = [each for made in worlds(150) if (each := deciding(*made)) is not None]
    assert all(plans)
    assert sum(map(len, plans)) >= 3 * len(plans)
    details = set().union(*plans)
    assert len(details) >= 70
    of_others = ("node", "zone", "labels", "namespace", "anti_affinity.selector.labels")
    assert details >= {f"neighbour.{name}" for name in of_others}


def planned_for(cell, vocabulary, tries):
    """Whether a plan for the cell is found in each of some worlds."""
    others = dict.fromkeys(set(coverage.unblockings(vocabulary)) - {cell}, AVOIDED)
    for factory, world in worlds(tries, vocabulary):
        factory.seen = Counter(others)
        plan(factory, world)
        yield factory.seen[cell] > 0


@pytest.mark.parametrize("vocabulary", [EVERYTHING, CORE], ids=["everything", "core"])
def test_every_wakeup_cell_gets_a_plan(vocabulary):
    cells = coverage.unblockings(vocabulary)
    assert [cell for cell in cells if not any(planned_for(cell, vocabulary, 40))] == []


def test_one_lane_reaches_most_cells_and_keeps_changing_its_worlds():
    plain = Vocabulary(within_areas(EVERYTHING.features))
    rehearsal = Rehearsal().run(plain.features, examples=250, seed=1)
    for table, share in ((coverage.unblockings, 0.85), (coverage.overlaps, 0.6)):
        reached = [rehearsal.reached[cell] > 0 for cell in table(plain)]
        assert sum(reached) >= share * len(reached)
    for operation in ("assume", "bind-fail", "forget", "update", "evict"):
        assert sum(operation in each for each in rehearsal.operations) >= 250 / 5, operation
    sizes = [len([*takewhile(lambda step: step.do == "add-node", e)]) for e in rehearsal.examples]
    assert sum(one != other for one, other in pairwise(sizes)) >= len(sizes) / 2


def test_a_nominee_often_has_a_rival():
    reached = Rehearsal().run(within_areas(EVERYTHING.features), examples=100, seed=1).reached
    assert sum(count for (row, _), count in reached.items() if row == Blocker.NOMINATION) >= 25


def test_an_example_mixes_a_few_areas_and_many_examples_have_none():
    marks = {"set-gang", "set-queue", "create-claim", "create-volume-claim", "start-standby"}
    examples = Rehearsal().run(EVERYTHING.features, examples=150, seed=1).examples
    used = [marks & {step.do for step in steps} for steps in examples]
    assert set().union(*used) == marks
    assert max(map(len, used)) <= 3
    assert used.count(set()) >= len(used) / 4
    assert sum("start-standby" in each for each in used) <= len(used) / 10


def test_the_core_generates_nothing_that_needs_a_feature():
    for factory, world in worlds(200, CORE):
        spec = factory.pod(world, factory.share(world.nodes[0], world)).spec
        assert spec.priority == 0
        assert not (spec.init_containers or spec.overhead or spec.gates or spec.spread)
        assert not (spec.affinity or spec.anti_affinity or spec.node_affinity)
        assert not any(each.host_ports for each in spec.containers)
        assert all(set(each.requests) <= {"cpu", "memory"} for each in spec.containers)


def test_a_few_choices_that_are_due_keep_to_their_weights():
    for seed in range(20):
        rng, seen = SeededRng(seed), Counter()
        chosen = Counter(rng.due({"a": 6, "b": 3, "c": 1}, seen) for _ in range(20))
        assert all(abs(chosen[key] - n) <= 1 for key, n in {"a": 12, "b": 6, "c": 2}.items())


def test_no_near_miss_can_be_chosen_for_its_claim():
    fields = set()
    for factory, world in worlds(60):
        claim = volumes.unbound_claim(factory.rng, world, "sc1")
        for field, step in volumes.near_misses(world, claim):
            after = factory.after(world, [claim, step])
            assert not VOLUMES.candidates(*after.each(VolumeClaim), world.nodes[0], after)
            fields.add(field)
    assert fields == {"class", "size", "modes", "nodes", "block", "labels"}


def test_a_relist_of_pods_mostly_follows_the_loss_of_a_pod():
    lags = []
    for steps in Rehearsal().run(frozenset(), examples=150, seed=1).examples:
        for end in (at for at, step in enumerate(steps) if step == Relist("pods")):
            since = [at for at, step in enumerate(steps[:end]) if step == DelayWatch("pods")]
            lags += [steps[since[-1] : end]] if since else []
    assert sum(any(step.do == "delete-pod" for step in lag) for lag in lags) >= 0.6 * len(lags) > 5


def test_a_pod_that_outranks_others_is_at_times_beyond_their_help():
    class Counting(Rehearsal):
        futile = 0

        def _decide(self, pod, new):
            world = self.world()
            outranks = any(each.priority < pod.priority for each, _ in world.placed)
            helped = FIT.nodes_for(pod, world) or PREEMPTION.choose(pod, world)
            self.futile += new and outranks and pod.spec.may_preempt and not helped
            super()._decide(pod, new)

    assert Counting().run(frozenset({Feature.PREEMPTION}), examples=100, seed=1).futile >= 25


def played(scenario, factory, world):
    """Each step of a scenario with the world before it, where no subject does anything."""
    factory.cluster = SimpleNamespace(world=lambda: world, holds=list)
    for step in scenario(factory):
        yield step, world
        world = situations.outcome(step, world, []) or world


def test_a_pod_often_shares_a_claim_and_does_not_fit_where_its_devices_are():
    misfits = 0
    for factory, world in worlds(60):
        given = Allocation((AllocatedDevice("d0", "s"),))
        steps = SetSlice("s", (Device("d0"),)), wanting("x", allocation=given)
        misfits += any(
            isinstance(step, CreatePod)
            and step.spec.claims == ("x",)
            and any(not FIT.fits(step.made(), node, before) for node in before.nodes)
            for step, before in played(devices.compete, factory, factory.after(world, steps))
            if before.named(Claim, "x")
        )
    assert misfits >= 20


def test_a_gang_of_more_than_two_at_times_starts_over():
    def starts_over(factory, world):
        sizes = [len(each.members("g1")) for _, each in played(gangs.go_on, factory, world)]
        return max(sizes) > 2 and 0 in sizes[sizes.index(max(sizes)) :]

    assert sum(starts_over(*each) for each in worlds(150)) >= 8
