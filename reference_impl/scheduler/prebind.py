"""What has to be written to a pod's claims before the pod can be bound.

One write is made at a time, and no plan is kept: once it is answered, the pod is looked at afresh.
"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from reference_impl.devices import Devices
from reference_impl.objects import Claim, Node, Pod, World
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.outbox import Purpose
from reference_impl.volumes import Volumes

if TYPE_CHECKING:
    from reference_impl.scheduler.core import Scheduler

# An object as it is, and as it has to be.
Revision = tuple[Any, Any]


class PreBind:
    """Allocates devices and chooses volumes for a scheduler, by the rules that it is given."""

    def __init__(
        self,
        scheduler: "Scheduler",
        devices: type[Devices] = Devices,
        volumes: type[Volumes] = Volumes,
    ) -> None:
        self.scheduler = scheduler
        self.devices = devices()
        self.volumes = volumes()

    def is_ready(self, pod: Pod, node: str) -> bool:
        """Whether the pod can be bound now. If not, the next write for it is under way."""
        if not (pod.spec.claims or pod.spec.volumes):
            return True
        world = self.scheduler.view.world()
        host = world.node(node)
        assert host
        revision = self.reserve(pod, host, world) or self.choose_volume(pod, host, world)
        # What rests on another pod's write has to wait for its answer.
        if revision and not self.scheduler.view.others.is_being_written(revision[0]):
            self.write(pod, *revision)
        return revision is None

    def reserve(self, pod: Pod, node: Node, world: World) -> Revision | None:
        claims = list(filter(None, self.devices.claims_of(pod, world).values()))
        wanting = [claim for claim in claims if claim.allocation is None]
        given = {each.name: each for each in self.devices.allocate(wanting, node, world) or ()}
        for claim in (claim for claim in claims if pod.uid not in claim.consumers):
            if not claim.protected:
                return claim, replace(claim, protected=True)
            return claim, self.reserved(given.get(claim.name, claim), pod)
        return None

    def reserved(self, claim: Claim, pod: Pod) -> Claim:
        return replace(claim, consumers={**claim.consumers, pod.uid: pod.name})

    def choose_volume(self, pod: Pod, node: Node, world: World) -> Revision | None:
        for claim in filter(None, self.volumes.claims_of(pod, world).values()):
            if claim.volume is None:
                for volume in self.volumes.candidates(claim, node, world):
                    return volume, replace(volume, claim=claim.name, claim_uid=claim.uid)
                return claim, replace(claim, selected_node=node.name)
        return None

    def write(self, pod: Pod, old: Any, new: Any) -> None:
        scheduler, others = self.scheduler, self.scheduler.view.others
        request = scheduler.writes.revise(pod, old, new, others.version(old))
        others.assume(pod.uid, new)
        scheduler.outbox.send(Purpose.PREBIND, pod.uid, request, partial(self.answered, pod, new))
        scheduler.view.wake_all()

    def answered(self, pod: Pod, new: Any, reply: Reply) -> None:
        view = self.scheduler.view
        view.others.forget(pod.uid)
        if reply.ok:
            view.others.written(new, reply.body)
        view.wake_all()
