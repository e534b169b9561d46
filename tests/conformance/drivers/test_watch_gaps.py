"""A gap in the harness's own watch spoils the example that it falls in, and nothing else."""

from contextlib import closing

import pytest

from conformance.drivers.driver import Setting
from conformance.errors import HarnessError
from conformance.findings.replayer import Replayer
from conformance.lane.lane import open_lane
from conformance.machines.scheduler import SCHEDULER
from conformance.targets.loading import load_target
from strategies.steps import AddNode

STEPS = [AddNode("n1", {"cpu": "1"})]


def test_only_an_example_that_is_judged_needs_an_unbroken_watch(endpoint, monkeypatch):
    target = load_target("reference")
    with open_lane(endpoint) as lane:
        take = lane.take

        def with_a_gap(step):
            lane.watcher.gaps += 1
            return take(step)

        monkeypatch.setattr(lane, "take", with_a_gap)
        with closing(SCHEDULER.driver(Setting(lane, target, target.features))) as driver:
            assert lane.watcher.gaps, "the start-up had a gap"
            replayer = Replayer(driver, lane.clear)
            with pytest.raises(HarnessError, match="own watch expired"):
                replayer.run(STEPS, fresh=False)
            monkeypatch.undo()
            lane.watcher.gaps += 1
            replayer.recover()
            assert replayer.run(STEPS).failure is None
