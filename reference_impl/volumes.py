"""Which volumes a claim may be given, who may use them, and how many a node can attach."""

from collections.abc import Iterable

from reference_impl.constraints.node_affinity import reaches
from reference_impl.constraints.requests import amount
from reference_impl.objects import (
    Attachment,
    Node,
    Pod,
    StorageClass,
    Volume,
    VolumeClaim,
    World,
)

# A volume's driver and name. One that is yet to be made goes by its claim's name.
VolumeId = tuple[str, str]


class Volumes:
    """The rules of volumes, one method each, so that a flaw can override one."""

    def claims_of(self, pod: Pod, world: World) -> dict[str, VolumeClaim | None]:
        """Each claim that a pod names, or None if its namespace has no such claim."""
        found = ((name, world.named(VolumeClaim, name)) for name in pod.spec.volumes)
        return {name: c if c and c.namespace == pod.namespace else None for name, c in found}

    def reachable(self, volume: Volume, node: Node) -> bool:
        return reaches(volume.nodes, node)

    def suits(self, volume: Volume, claim: VolumeClaim) -> bool:
        return (
            (volume.storage_class, volume.block) == (claim.storage_class, claim.block)
            and amount("storage", volume.size) >= amount("storage", claim.size)
            and set(volume.modes) >= set(claim.modes)
            and (claim.selector is None or claim.selector.matches(volume.labels))
        )

    def is_free(self, volume: Volume) -> bool:
        return volume.available and volume.claim is None and not volume.terminating

    def candidates(self, claim: VolumeClaim, node: Node, world: World) -> list[Volume]:
        """The volumes that may be chosen for a claim whose pod goes to a node, smallest first."""
        free = (each for each in world.each(Volume) if self.is_free(each))
        suited = (each for each in free if self.suits(each, claim) and self.reachable(each, node))
        return sorted(suited, key=lambda each: amount("storage", each.size))

    def provisions(self, claim: VolumeClaim, node: Node, world: World) -> bool:
        """Whether the claim's class can make a volume for a node."""
        known = world.named(StorageClass, claim.storage_class)
        return bool(known and known.driver and reaches(known.nodes, node))

    def chosen(self, claim: VolumeClaim, world: World) -> Volume | None:
        """The volume that has been set aside for a claim."""
        named = (each for each in world.each(Volume) if each.claim == claim.name)
        return next((each for each in named if each.claim_uid in ("", claim.uid)), None)

    def is_promised(self, claim: VolumeClaim, world: World) -> bool:
        """Whether the scheduler has done its part, and the volume controller has not."""
        return claim.volume is None and bool(claim.selected_node or self.chosen(claim, world))

    def rivals(self, pod: Pod, claim: VolumeClaim, world: World) -> list[Pod]:
        """The pods that keep this one from a claim that only one pod may use."""
        placed = (each for each in world.pods if each.charged and each.namespace == pod.namespace)
        users = [other for other in placed if claim.name in other.spec.volumes]
        return users if "ReadWriteOncePod" in claim.modes else []

    def used(self, pods: Iterable[Pod], world: World, unbound: bool) -> set[VolumeId]:
        """The volumes of some pods. With `unbound`, also those that they are yet to get."""
        found = set()
        for claim in filter(None, (c for pod in pods for c in self.claims_of(pod, world).values())):
            volume = world.named(Volume, claim.volume)
            known = world.named(StorageClass, claim.storage_class)
            if volume:
                found.add((volume.driver, volume.name))
            elif unbound and known and known.driver:
                found.add((known.driver, f"for {claim.name}"))
        return found

    def attached(self, node: Node, world: World) -> set[VolumeId]:
        here = (each for each in world.each(Attachment) if each.node == node.name)
        return {(each.driver, each.volume) for each in here if world.named(Volume, each.volume)}


VOLUMES = Volumes()
