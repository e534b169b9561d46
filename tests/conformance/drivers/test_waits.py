"""Deadlines, on a real apiserver."""

import json
import sys
from contextlib import closing

import pytest

from conformance.drivers.driver import Setting
from conformance.drivers.scheduler import SchedulerDriver
from conformance.findings.replayer import CONFIRMING, Replayer
from conformance.lane.lane import open_lane
from conformance.targets.loading import load_target
from reference_impl.objects import Container, PodSpec
from strategies.steps import AddNode, CreatePod, DeletePod, Intercept, ReapPod, SetGang
from tests.conformance.in_process import replayed

# Only a new pending pod, such as that of a barrier, has the others tried again.
WAKES_ON_ARRIVALS = """
from reference_impl.scheduler import __main__, view

view.View.affects_others = lambda self, before, after: bool(after and not before)
__main__.main()
"""


def test_a_barrier_hides_no_missed_wake_up(endpoint, tmp_path):
    (tmp_path / "main.py").write_text(WAKES_ON_ARRIVALS)
    command = [sys.executable, "${here}/main.py", "--kubeconfig=${kubeconfig}"]
    file = tmp_path / "target.toml"
    # The more slack, the slower the machine may be in answering the barrier.
    lines = ['name = "t"', 'extends = "reference"', "timing = { deadline = 2, slack = 2 }"]
    file.write_text("\n".join([*lines, f"command = {json.dumps(command)}"]))
    spec = PodSpec((Container({"cpu": "1"}),))
    steps = [AddNode("n", {"cpu": "1"}), CreatePod("a", spec), CreatePod("b", spec), DeletePod("a")]
    with open_lane(endpoint) as lane:
        failure = replayed(lane, load_target(str(file)), "scheduler", steps).failure
    assert failure.key == ("fits-gets-bound", "resources/pod-deleted")
    assert "until an unrelated pod arrives" in failure.violation.observed


def test_a_missing_nomination_shows_although_no_step_follows(endpoint):
    low, high = (PodSpec((Container({"cpu": "1"}),), priority=each) for each in (0, 100))
    steps = [AddNode("n", {"cpu": "1"}), CreatePod("low", low), CreatePod("high", high)]
    with open_lane(endpoint) as lane:
        failure = replayed(
            lane, load_target("reference+never-nominates"), "scheduler", steps
        ).failure
    assert failure.key == ("preemptor-is-nominated", "never-nominated")


@pytest.mark.parametrize("patience", [1, CONFIRMING])
def test_a_wrong_removal_of_a_member_shows_however_fast_the_steps_come(endpoint, patience):
    one, target = (Container({"cpu": "1"}),), load_target("reference+breaks-gangs")
    steps = [
        AddNode("n", {"cpu": "2"}),
        SetGang("g", 2),
        *(CreatePod(name, PodSpec(one, gang="g")) for name in "ab"),
        CreatePod("high", PodSpec(one, priority=100)),
    ]
    with (
        open_lane(endpoint) as lane,
        closing(SchedulerDriver(Setting(lane, target, target.features, lambda _: 0))) as driver,
    ):
        failure = Replayer(driver, lane.clear).run(steps, patience, fresh=False).failure
    assert failure.key == ("gang-victims-whole", "below-quorum")


def test_a_nominees_room_that_is_taken_shows_however_fast_the_steps_come(endpoint):
    half, whole = ((Container({"cpu": each}),) for each in "12")
    steps = [
        AddNode("n", {"cpu": "2"}),
        CreatePod("victim", PodSpec(half), node="n"),
        CreatePod("nominee", PodSpec(whole, priority=100)),
        CreatePod("rival", PodSpec(half)),
    ]
    with open_lane(endpoint) as lane:
        result = replayed(lane, load_target("reference+ignores-nominees"), "scheduler", steps)
    assert result.failure.key == ("nomination-holds", "room-taken")


@pytest.mark.parametrize("patience", [1, CONFIRMING])
def test_a_repeated_removal_shows_however_soon_it_follows_another_preemption(endpoint, patience):
    def pod(name, priority):
        return CreatePod(name, PodSpec((Container({"cpu": "1"}),), priority=priority))

    steps = [AddNode("n", {"cpu": "1"}), pod("a", 0), pod("b", 100), ReapPod("a"), DeletePod("b")]
    steps += [pod("c", 0), Intercept("removal"), pod("d", 100), pod("e", 0)]
    target = load_target("reference+repeats-removal")
    with (
        open_lane(endpoint) as lane,
        closing(SchedulerDriver(Setting(lane, target, target.features))) as driver,
    ):
        failure = Replayer(driver, lane.clear).run(steps, patience).failure
    assert failure.key == ("no-repeated-removal", "in-flight")
