from hypothesis import given, settings
from hypothesis import strategies as st

from reference_impl.constraints.fit import FIT
from reference_impl.objects import Budget, Selector, Taint, World
from reference_impl.preemption import PREEMPTION
from tests.reference_impl.builders import catches, node, pod

GUARDED = {"app": "guarded"}
NODES = (node("n"), node("m"))


def running(name, cpu, priority, place="n", **traits):
    return pod(name, cpu, priority=priority, node=place, phase="Running", **traits)


def victims(parts, preemptor, *pods, nodes=NODES[:1], allowed=None):
    budgets = () if allowed is None else (Budget("b", Selector(GUARDED), allowed),)
    choice = parts.preemption(parts.fit()).choose(preemptor, World(nodes, pods, budgets))
    return choice and sorted(victim.name for victim in choice.victims)


@catches("preempts-equals")
def test_a_victim_is_of_strictly_lower_priority(parts):
    assert victims(parts, pod("p", priority=2), running("a", 4, 1)) == ["a"]
    assert victims(parts, pod("p", priority=1), running("a", 4, 1)) is None


@catches("ignores-preemption-policy")
def test_a_pod_may_renounce_preemption(parts):
    assert victims(parts, pod("p", priority=2, may_preempt=False), running("a", 4, 1)) is None


@catches("spares-pending-pods")
def test_a_bound_pod_need_not_run_to_be_a_victim(parts):
    assert victims(parts, pod("p", priority=2), pod("a", 4, node="n")) == ["a"]


@catches("never-reprieves")
def test_a_pod_whose_room_is_not_needed_is_spared(parts):
    pods = running("small", 1, 1), running("large", 3, 2)
    assert victims(parts, pod("p", 3, priority=9), *pods) == ["large"]


@catches("reprieves-lowest-first")
def test_the_lowest_priority_goes_first(parts):
    pods = running("low", 2, 1), running("mid", 2, 2)
    assert victims(parts, pod("p", 2, priority=9), *pods) == ["low"]


@catches()
def test_a_spent_budget_outweighs_priority_but_can_be_broken(parts):
    pods = running("low", 2, 1, labels=GUARDED), running("mid", 2, 2)
    assert victims(parts, pod("p", 2, priority=9), *pods, allowed=0) == ["mid"]
    assert victims(parts, pod("p", 2, priority=9), *pods, allowed=1) == ["low"]
    assert victims(parts, pod("p", 4, priority=9), *pods, allowed=0) == ["low", "mid"]


@catches("costs-first-victim")
def test_a_node_costs_as_much_as_its_highest_victim(parts):
    pods = (
        running("high", 2, 3),
        running("low", 2, 1, labels=GUARDED),
        running("mid", 4, 2, "m", labels=GUARDED),
    )
    assert victims(parts, pod("p", 4, priority=9), *pods, nodes=NODES, allowed=0) == ["mid"]


@catches("budget-not-counted-down")
def test_victims_share_their_budget(parts):
    pods = (
        running("a", 2, 1, labels=GUARDED),
        running("b", 2, 1, labels=GUARDED),
        running("mid", 4, 2, "m"),
    )
    assert victims(parts, pod("p", 4, priority=9), *pods, nodes=NODES, allowed=1) == ["mid"]


@catches("preempts-in-vain")
def test_nobody_goes_if_that_would_not_help(parts):
    preemptor = pod("p", 3, priority=5)
    assert victims(parts, preemptor, running("low", 2, 1), running("top", 2, 9)) is None
    tainted = (node("n", taints=(Taint("k"),)),)
    assert victims(parts, preemptor, running("low", 4, 1), nodes=tainted) is None
    rival = pod("rival", 2, priority=5, nominated="n")
    assert victims(parts, preemptor, running("low", 4, 1), rival) is None


@catches()
def test_a_preemptor_waits_for_its_victims_only_while_their_node_would_do(parts):
    preemptor = pod("p", 4, priority=9, nominated="n")
    pods = running("leaving", 4, 2, terminating=True), running("other", 4, 1, "m")
    assert victims(parts, preemptor, *pods, nodes=NODES) is None
    cordoned = (node("n", cordoned=True), node("m"))
    assert victims(parts, preemptor, *pods, nodes=cordoned) == ["other"]


def test_every_order_of_equals_is_allowed():
    world = World(NODES[:1], (running("a", 2, 1), running("b", 2, 1)))
    choices = PREEMPTION.choices(pod("p", 2, priority=9), NODES[0], world)
    assert {choice.victims[0].name for choice in choices} == {"a", "b"}


def test_only_lower_nominees_of_the_same_node_are_displaced():
    lower = pod("lower", priority=1, nominated="n")
    others = pod("equal", priority=5, nominated="n"), pod("elsewhere", nominated="m")
    assert PREEMPTION.displaced(pod("p", priority=5), "n", World(NODES, (lower, *others))) == [
        lower
    ]


RESIDENTS = st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from("nm"), st.booleans())


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(RESIDENTS, max_size=6), st.integers(1, 4), st.integers(1, 4), st.integers(0, 2))
def test_a_choice_is_sufficient_and_minimal_and_exists_if_it_can(rows, cpu, priority, allowed):
    pods = tuple(
        running(f"v{index}", size, rank, place, labels=GUARDED if guarded else {})
        for index, (size, rank, place, guarded) in enumerate(rows)
    )
    preemptor = pod("p", cpu, priority=priority)
    world = World(NODES, pods, (Budget("b", Selector(GUARDED), allowed),))
    world = World(tuple(n for n in NODES if not FIT.fits(preemptor, n, world)), pods, world.budgets)
    lower = [each for each in pods if each.priority < priority]

    choice = PREEMPTION.choose(preemptor, world)

    assert bool(choice) == bool(FIT.nodes_for(preemptor, world.without(lower)))
    if choice:
        place = world.node(choice.node)
        assert all(victim in lower and victim.node == choice.node for victim in choice.victims)
        assert FIT.fits(preemptor, place, world.without(choice.victims))
        for spared in choice.victims:
            assert not FIT.fits(preemptor, place, world.without(choice.victims).with_pods([spared]))
