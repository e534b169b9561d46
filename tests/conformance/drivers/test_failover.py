"""Two instances of the reference, on a real apiserver."""

import json
import sys
from contextlib import closing

import pytest

from conformance.drivers.driver import Setting
from conformance.errors import HarnessError
from conformance.findings.replayer import Replayer
from conformance.lane.lane import open_lane
from conformance.machines.scheduler import SCHEDULER
from conformance.targets.loading import load_target
from strategies.steps import StartStandby

# As a leader, it takes the Lease, and exits some seconds later without having renewed it.
GIVES_UP = """
import sys, time
from reference_impl.scheduler import __main__, loop

def run(self, election, run=loop.Loop.run):
    if not election:
        run(self)
    election.win()
    time.sleep({seconds})
    sys.exit(1)

loop.Loop.run = run
__main__.main()
"""


def lead(endpoint, folder, program):
    (folder / "leader.py").write_text(program)
    command = [sys.executable, "${here}/leader.py", "--kubeconfig=${kubeconfig}"]
    command += ["--scheduler-name=${scheduler_name}", "--leader-elect=${with_standby}"]
    file = folder / "leader.toml"
    file.write_text(f'name = "leader"\nextends = "reference"\ncommand = {json.dumps(command)}\n')
    target = load_target(str(file))
    with (
        open_lane(endpoint) as lane,
        closing(SCHEDULER.driver(Setting(lane, target, target.features))) as driver,
    ):
        return Replayer(driver, lane.clear).run([StartStandby()], fresh=False).failure


def test_a_leader_may_lose_its_lease_while_it_is_still_starting(endpoint, tmp_path):
    with pytest.raises(HarnessError, match="lost its Lease"):
        lead(endpoint, tmp_path, GIVES_UP.format(seconds=3))


def test_a_leader_that_exits_before_it_has_a_lease_has_crashed(endpoint, tmp_path):
    program = GIVES_UP.format(seconds=0).replace("election.win()", "")
    assert lead(endpoint, tmp_path, program).key == ("stays-alive", "exited")
