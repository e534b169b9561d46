"""The life cycle that the drivers share, on real processes."""

import json
import sys
from contextlib import closing

import pytest

from conformance.drivers.cache import CacheDriver
from conformance.drivers.driver import Setting
from conformance.drivers.scheduler import SchedulerDriver
from conformance.errors import InternalError, SubjectError
from conformance.lane.lane import open_lane
from conformance.masking import keep_secret
from conformance.targets.loading import load_target
from strategies.steps import Intercept, Restart
from strategies.steps.component import Forget

SCHEDULER = (
    f"exec {sys.executable} -m reference_impl.scheduler --kubeconfig $0 --scheduler-name reference"
)
ADAPTER = f"exec {sys.executable} -m conformance.adapters.reference"


@pytest.fixture
def lane(endpoint):
    with open_lane(endpoint) as lane:
        yield lane


@pytest.fixture
def drive(lane, tmp_path):
    """A driver of the reference, which a shell starts after it has run `before`."""

    def make(before, driver=SchedulerDriver):
        file = tmp_path / "target.toml"
        scheduler = ["sh", "-c", f"{before}; {SCHEDULER}", "${kubeconfig}"]
        adapter = ["sh", "-c", f"{before}; {ADAPTER}"]
        file.write_text(
            'name = "wrapped"\nscheduler_name = "reference"\ninherit_env = ["PYTHONPATH"]\n'
            f'features = ["reports-unschedulable"]\ncommand = {json.dumps(scheduler)}\n'
            f"[adapter]\ncommand = {json.dumps(adapter)}\n"
        )
        target = load_target(str(file))
        return lambda start=30.0: closing(driver(Setting(lane, timed(target, start), frozenset())))

    return make


def timed(target, start):
    return target.model_copy(update={"timing": target.timing.model_copy(update={"start": start})})


@pytest.mark.parametrize("kind", [SchedulerDriver, CacheDriver])
def test_a_log_covers_one_example_and_a_process_knows_its_age(drive, kind):
    keep_secret("a-password")
    with drive("echo born with a-password >&2", kind)() as driver:
        seen = []
        for renew in (False, False, True, False):
            if renew:
                driver.renew()
            driver.begin()
            driver.finish()
            seen.append((driver.process_age, "born with ***" in driver.log(), driver.cut_short))
    assert seen == [(0, False, False), (1, False, False), (0, True, False), (1, False, False)]


def test_a_process_that_a_step_restarts_has_had_one_example_by_the_next(drive):
    with drive("echo born")() as driver:
        ages = []
        for steps in ([], [], [Restart()], []):
            driver.begin()
            assert all(map(driver.take, steps))
            driver.finish()
            ages.append(driver.process_age)
    assert ages == [0, 1, 2, 1]


@pytest.mark.parametrize("kind", [SchedulerDriver, CacheDriver])
def test_a_slow_start_names_the_setting(drive, kind):
    with pytest.raises(SubjectError, match=r"(?s)0.2 s.*raise `timing.start`"):
        drive("sleep 600", kind)(start=0.2)


@pytest.mark.parametrize(
    ("second_time", "why"),
    [
        ("exit 7", r"again: it exited \(exit code 7\)"),
        ("sleep 600", r"again: it did not watch pods or nodes.* within 0.2 s.*`timing.start`"),
        ("{ echo dial: too many open files; exit 1; }", r"raise it, as with `ulimit -n \d+`"),
    ],
)
def test_a_subject_that_does_not_start_again_is_told_why(drive, second_time, why):
    with drive(f"mkdir once || {second_time}")() as driver:
        if "sleep" in second_time:
            object.__setattr__(driver._setting, "target", timed(driver._setting.target, 0.2))
        driver.renew()
        with pytest.raises(SubjectError, match=why):
            driver.begin()


@pytest.mark.parametrize(
    ("kind", "step"), [(SchedulerDriver, Forget("p")), (CacheDriver, Intercept("bind"))]
)
def test_another_machines_step_is_idle_and_finish_raises_a_noted_error(drive, lane, kind, step):
    with drive("true", kind)() as driver:
        driver.begin()
        assert not driver.take(step)
        lane.recorder.fail("proxy", ValueError("unseen so far"))
        with pytest.raises(InternalError, match="unseen so far"):
            driver.finish()
