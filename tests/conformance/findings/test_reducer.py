"""The reducer, on a written subject that overlooks terminating pods."""

from conformance.findings import explanation
from conformance.findings.reducer import reduce
from conformance.history import file as history_file
from conformance.invariants.catalogue import Failure, judge
from conformance.invariants.invariant import Violation
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Container, PodSpec, Toleration
from strategies.steps import (
    AddNode,
    Change,
    CreatePod,
    DeletePod,
    Intercept,
    ResizePod,
    SetPhase,
    UpdateNode,
)
from strategies.steps.component import SetLimits
from tests.conformance.invariants.written import Script


def pod(name, cpu, **spec):
    return CreatePod(name, PodSpec((Container({"cpu": cpu}),), **spec), {"app": name})


NOISY = [
    AddNode("n1", {"cpu": "4"}, {"disk": "ssd"}),
    AddNode("n2", {"cpu": "1"}),
    pod("a", "1"),
    Intercept("status", "fail"),
    pod("b", "3", tolerations=(Toleration("spot"),)),
    SetPhase("b"),
    UpdateNode("n2", cordoned=True),
    DeletePod("a"),
    DeletePod("b", graceful=True),
    pod("c", "2", node_selector={"disk": "ssd"}),
    pod("after", "1"),
]


def fails(steps):
    script = Script()
    for step in steps:
        if isinstance(step, Change) and step.applied(script.world) is None:
            continue
        world = script.do(step).world
        world = world.without(each for each in world.pods if each.terminating)
        for waiting in (each for each in world.pods if each.waiting):
            if nodes := FIT.nodes_for(waiting, world):
                script.bind(waiting.name, nodes[0].name)
                break
    return judge(script.history).failure


def test_only_what_matters_is_left():
    steps = reduce(fails(NOISY), fails, lambda: True).steps
    assert list(map(str, steps)) == [
        "add node n1  cpu 4",
        "create pod b  on n1, cpu 3",
        "delete pod b  gracefully",
        "create pod c  cpu 2",
    ]


def test_ballast_goes_with_its_room_and_updates_are_folded_in():
    steps = [
        AddNode("n1", {"cpu": "1"}),
        UpdateNode("n1", allocatable={"cpu": "6"}),
        *(pod(name, "2") for name in "abc"),
        DeletePod("c", graceful=True),
        pod("d", "1"),
    ]
    reduced = reduce(fails(steps), fails, lambda: True).steps
    assert (len(reduced), reduced[0]) == (4, AddNode("n1", {"cpu": "2"}))


def test_without_time_it_is_only_cut_off_at_the_violation():
    assert reduce(fails(NOISY), fails, lambda: False).steps == NOISY[:-1]


def test_the_story_puts_each_call_under_its_step():
    failure = fails(NOISY)
    lines = explanation.step_lines(failure)
    assert [line.effects for line in lines if line.effects] == [
        [f"{name} is bound to n1"] for name in "abc"
    ]
    assert lines[-1].text.startswith("create pod c")
    assert {each.node: each.pods for each in explanation.usage(failure)} == {
        "n1": {"b": 3000, "c": 2000},
        "n2": {},
    }


def test_a_saved_history_is_judged_the_same():
    failure = fails(NOISY)
    again = history_file.loads(history_file.dumps(failure.history))
    assert again.entries == failure.history.entries
    assert judge(again).failure.violation == failure.violation


def test_a_pod_goes_with_its_share_of_a_limit():
    def over_the_limit(steps):
        limits = [step.total for step in steps if isinstance(step, SetLimits)]
        pods = sum(isinstance(step, CreatePod) for step in steps)
        history = Script().do(*steps).history
        end = Violation(len(history.entries) - 1, "total", "", "")
        return Failure("limits-hold", end, history) if limits and pods > limits[0] else None

    steps = [SetLimits(total=3), *map(CreatePod, "abcd")]
    reduced = reduce(over_the_limit(steps), over_the_limit, lambda: True).steps
    assert (len(reduced), reduced[0]) == (3, SetLimits(total=1))


def test_a_pod_is_born_with_the_size_that_it_was_given_later():
    steps = [
        AddNode("n1", {"cpu": "4"}),
        pod("a", "1"),
        ResizePod("a", {"cpu": "3"}),
        DeletePod("a", graceful=True),
        pod("b", "2"),
    ]
    reduced = reduce(fails(steps), fails, lambda: True).steps
    assert [step.do for step in reduced] == ["add-node", "create-pod", "delete-pod", "create-pod"]


def test_two_steps_go_that_only_undo_each_other():
    steps = [
        AddNode("n1", {"cpu": "4"}),
        pod("a", "3"),
        DeletePod("a", graceful=True),
        pod("b", "2"),
    ]
    undone = [UpdateNode("n1", cordoned=True), UpdateNode("n1", cordoned=False)]

    def fails_unless_parted(steps):
        return None if sum(map(steps.count, undone)) == 1 else fails(steps)

    longer = [*steps[:3], *undone, steps[3]]
    assert len(reduce(fails(longer), fails_unless_parted, lambda: True).steps) == 4
