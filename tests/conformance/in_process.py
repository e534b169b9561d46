"""Searches and replays in the test's own process, on its cluster."""

from contextlib import closing
from datetime import date

from conformance.cluster.backends import Backend
from conformance.drivers.driver import Setting
from conformance.findings.coordination import Coordination
from conformance.findings.replayer import Replayer
from conformance.machines.catalogue import machines_for
from conformance.run.messages import Job
from conformance.run.progress import Progress
from conformance.run.search import search


class Collected:
    """What a lane has sent: its totals, and the latest evidence of each entry."""

    def __init__(self):
        self.stats, self.entries = None, {}

    def take(self, update):
        self.stats = update.stats or self.stats
        if record := update.record:
            self.entries.pop(record.replaces, None)
            self.entries[record.key] = record.evidence

    @property
    def findings(self):
        return [each.finding for each in self.entries.values() if not each.suspect]


def job_for(target, **fields):
    machines = [each.name for each in machines_for(target, fields.get("level"))]
    usual = {
        "run": "test",
        "target": target.spec,
        "variables": {},
        "features": target.features,
        "backend": Backend("local"),
        "today": date.today(),
        "machines": machines,
        "seed": 1,
    }
    return Job(**usual | fields)


def searched(endpoint, target, folder, **fields):
    collected = Collected()
    job = job_for(target, **fields)
    search(endpoint, target, job, Coordination(folder), Progress(collected.take))
    return collected


def replayed(lane, target, machine, steps):
    """The result of one replay."""
    machine = next(each for each in machines_for(target) if each.name == machine)
    with closing(machine.driver(Setting(lane, target, target.features))) as driver:
        return Replayer(driver, lane.clear).run(steps, fresh=False)
