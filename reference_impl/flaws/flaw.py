"""What a flaw is: the reference with a part replaced."""

from dataclasses import dataclass
from typing import Literal

from reference_impl.cache import SchedulerCache
from reference_impl.constraints.fit import Fit
from reference_impl.devices import Devices
from reference_impl.eviction import BackgroundEvictor
from reference_impl.gangs import Gangs
from reference_impl.preemption import Preemption
from reference_impl.queues import Queues
from reference_impl.scheduler.batch import Members
from reference_impl.scheduler.core import Scheduler
from reference_impl.scheduler.election import Election
from reference_impl.scheduler.handlers import Handlers
from reference_impl.scheduler.prebind import PreBind
from reference_impl.scheduler.view import View
from reference_impl.scheduler.writes import ApiWrites
from reference_impl.volumes import Volumes

Level = Literal["black-box", "component"]
BLACK_BOX: tuple[Level, ...] = ("black-box",)
COMPONENT: tuple[Level, ...] = ("component",)
BOTH = COMPONENT + BLACK_BOX
NO_ORIGIN = "no public bug"


@dataclass(frozen=True)
class Parts:
    """The classes that make up a scheduler. The defaults are the reference."""

    fit: type[Fit] = Fit
    cache: type[SchedulerCache] = SchedulerCache
    handlers: type[Handlers] = Handlers
    preemption: type[Preemption] = Preemption
    evictor: type[BackgroundEvictor] = BackgroundEvictor
    writes: type[ApiWrites] = ApiWrites
    view: type[View] = View
    scheduler: type[Scheduler] = Scheduler
    gangs: type[Gangs] = Gangs
    queues: type[Queues] = Queues
    batch: type[Members] = Members
    devices: type[Devices] = Devices
    volumes: type[Volumes] = Volumes
    prebind: type[PreBind] = PreBind
    election: type[Election] = Election

    def assemble(self, name: str) -> Scheduler:
        view = self.view(self.handlers(self.cache(name)))
        made = self.scheduler(view, self.preemption(self.fit()), self.evictor(), self.writes())
        made.batch = self.batch(made, self.gangs, self.queues)
        made.prebind = self.prebind(made, self.devices, self.volumes)
        return made


@dataclass(frozen=True)
class Flaw:
    """A bug that can be switched on in the reference, to show that the suite finds it.

    `origin` is the public bug that it is modelled on: an issue, a pull request or a commit.
    It can show at each of `levels`, and any of `invariants` may be the first to catch it.
    """

    name: str
    origin: str
    summary: str
    levels: tuple[Level, ...]
    invariants: tuple[str, ...]
    parts: Parts
