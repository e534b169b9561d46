"""The machines, and which of them can test a target."""

from conformance.machines.base import Machine
from conformance.machines.components import component_machines
from conformance.machines.one_shot_evictor import EVICTOR
from conformance.machines.scheduler import SCHEDULER
from conformance.targets.model import Target
from reports.model import Level

__all__ = ["Machine", "machines_for"]


def machines_for(target: Target, level: Level | None = None) -> list[Machine]:
    machines = []
    if target.command and level != "component":
        machines.append(EVICTOR if target.kind == "evictor" else SCHEDULER)
    if level != "black-box":
        machines += component_machines(target)
    return machines
