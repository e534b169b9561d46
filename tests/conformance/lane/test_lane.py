"""Steps on a real apiserver do just what the generator and the reference expect of them."""

from collections import Counter
from dataclasses import replace

import pytest

from conformance.errors import RejectedStepError
from conformance.lane.lane import open_lane
from conformance.targets.loading import load_target
from conformance.targets.subject import Subject
from reference_impl.constraints.fit import FIT
from reference_impl.constraints.requests import amounts, requests
from reference_impl.objects.kinds import KINDS
from strategies.features import Feature
from strategies.rng import SeededRng
from strategies.step_factory import StepFactory
from strategies.steps import INITIAL, AddNode, CreatePod
from strategies.vocabulary import Vocabulary

EVERYTHING = frozenset(Feature)


def meaning(world):
    """What scheduling depends on, whatever the apiserver has defaulted or spelt another way."""
    pods = {
        pod.name: (
            (pod.node, pod.phase, pod.terminating, pod.labels, pod.namespace, pod.scheduler),
            (requests(pod.spec), pod.priority, pod.spec.may_preempt, pod.spec.gates),
            {
                node.name: set(FIT.obstacles(pod.on(None), node, world.without([pod])))
                for node in world.nodes
            },
        )
        for pod in world.pods
    }
    nodes = {
        node.name: (amounts(node.allocatable), node.labels, node.taints) for node in world.nodes
    }
    return pods, nodes, {each.name: replace(each, uid="") for each in world.budgets}


def test_random_steps_are_accepted_and_have_their_effect(endpoint):
    with open_lane(endpoint) as lane:
        lane.install(Subject(load_target("kube-scheduler"), lane.site))
        for seed in range(15):
            factory = StepFactory(SeededRng(seed), Vocabulary(), None, Counter())
            expected = INITIAL
            lane.begin("scheduler", EVERYTHING)
            steps = [factory.add_node(expected)]
            for blocker in factory.blockers:
                steps.append(replace(factory.pod(expected, blocker=blocker), pod=blocker.value))
            for turn in range(35):
                step = steps[turn] if turn < len(steps) else factory.change(expected)
                after = step.applied(expected)
                assert lane.take(step) == (after is not None), step
                expected = after or expected
            assert meaning(lane.watcher.world()) == meaning(expected)
            lane.clear()
            assert not any(lane.watcher.objects[kind.name] for kind in KINDS if not kind.lasting)


def test_a_step_that_the_api_refuses_is_told_apart(endpoint):
    with open_lane(endpoint) as lane:
        lane.begin("scheduler", EVERYTHING)
        lane.take(AddNode("n1", {"cpu": "1"}))
        with pytest.raises(RejectedStepError, match="not a label"):
            lane.take(CreatePod("a", labels={"app": "not a label"}))
