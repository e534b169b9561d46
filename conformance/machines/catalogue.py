"""The machines, and which of them can test a target."""

from dataclasses import replace

from conformance.drivers.adapter import offers
from conformance.errors import InputError
from conformance.machines.base import Machine
from conformance.machines.cache import CACHE
from conformance.machines.evictor import EVICTOR
from conformance.machines.one_shot_evictor import ONE_SHOT_EVICTOR
from conformance.machines.preemptor import PREEMPTOR
from conformance.machines.scheduler import SCHEDULER
from conformance.targets.forms import quotas
from conformance.targets.model import Target
from reports.model import Level
from strategies.features import Feature
from strategies.vocabulary import OwnResource

__all__ = ["MACHINES", "Machine", "machines_for"]

MACHINES = (SCHEDULER, ONE_SHOT_EVICTOR, CACHE, PREEMPTOR, EVICTOR)
_COMPONENTS = {"cache": CACHE, "preemptor": PREEMPTOR, "evictor": EVICTOR}


def machines_for(target: Target, level: Level | None = None) -> list[Machine]:
    machines = []
    if target.command and level != "component":
        machines.append(ONE_SHOT_EVICTOR if target.kind == "evictor" else SCHEDULER)
    if target.adapter and level != "black-box":
        machines += _component_machines(target)
    own = tuple(OwnResource(each.key, each.node.capacity) for each in target.resources)
    return [replace(each, resources=own, quotas=quotas(target)) for each in machines]


def _component_machines(target: Target) -> list[Machine]:
    offered = offers(target)
    if Feature.PREEMPTION not in target.features:
        if offered & _COMPONENTS.keys() == {"preemptor"}:
            raise InputError(
                f'{target.spec}: features: its adapter offers only a preemptor: add "preemption"'
            )
        offered -= {"preemptor"}
    return [machine for component, machine in _COMPONENTS.items() if component in offered]
