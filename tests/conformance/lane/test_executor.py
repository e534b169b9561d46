"""A step that the harness has no code for is performed from the difference that it makes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pytest

from conformance.errors import InternalError
from conformance.lane.executor import merge_patch
from reference_impl.objects import Budget, Node, Selector, Taint, World
from strategies.steps import INITIAL, AddNode, Change, CreatePod, Step, UpdateNode


@dataclass(frozen=True)
class Become(Change):
    change: Callable[[World], World]

    def applied(self, world):
        return self.change(world)

    def __str__(self):
        return "become"


@dataclass(frozen=True)
class Dance(Step):
    def __str__(self):
        return "dance"


@dataclass(frozen=True)
class Secret:
    name: str


def test_objects_are_made_changed_and_removed_without_code_of_their_own(lane):
    def stored(kind):
        return [replace(each, uid="") for each in lane.watcher.world().each(kind)]

    def become(kind, *objects):
        assert lane.take(Become(lambda world: world.having(kind, objects)))
        assert stored(kind) == list(objects)

    become(Budget, Budget("b", Selector({"app": "web", "tier": "a"})))
    become(Budget, Budget("b", Selector({"app": "db"})), Budget("c", namespace="other"))
    become(Budget, Budget("b", Selector()))
    become(Budget)
    lane.take(AddNode("n", {"cpu": "1"}, {"disk": "ssd"}, (Taint("old"),), cordoned=True))
    become(Node, Node("n", {"cpu": "2", "memory": "1Gi"}, {"rack": "7"}, (Taint("new"),)))
    become(Node)
    assert lane.watcher.world() == INITIAL


def test_an_update_of_a_node_writes_only_what_changes_and_an_empty_one_touches_it(lane):
    lane.take(AddNode("n", {"cpu": "1"}))
    for step, writes in [
        (UpdateNode("n", allocatable={"cpu": "2"}), 1),
        (UpdateNode("n", {"a": "b"}, {"cpu": "3"}), 2),
        (UpdateNode("n", cordoned=False), 0),
        (UpdateNode("n"), 1),
    ]:
        before = len(lane.watcher.events)
        assert lane.take(step)
        assert len(lane.watcher.events) - before == writes, step


@pytest.mark.parametrize(
    ("step", "error"),
    [
        (Dance(), "no way to take the step `dance`"),
        (Become(lambda world: world.having(Secret, [Secret("s")])), "its kind is not in KINDS"),
        (
            Become(lambda world: world.with_pods([replace(world.pod("p"), phase="Failed")])),
            "the encode of pods does not show the difference",
        ),
    ],
)
def test_a_step_that_nobody_can_perform_is_an_error(lane, step, error):
    lane.take(CreatePod("p"))
    with pytest.raises(InternalError, match=error):
        lane.take(step)


def test_a_merge_patch_has_the_changes_alone():
    old = {"same": 1, "gone": {"a": 1}, "deep": {"a": 1, "b": 2, "c": 3}, "list": [1, 2]}
    new = {"same": 1, "new": {}, "deep": {"a": 1, "b": 4}, "list": [1]}
    assert merge_patch(old, new) == {
        "gone": None,
        "new": {},
        "deep": {"b": 4, "c": None},
        "list": [1],
    }
