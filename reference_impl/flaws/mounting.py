"""Flaws in choosing volumes, and in where their pods may go."""

from functools import partial

from reference_impl.constraints.claims import excess_volumes, unmet_volume_claims
from reference_impl.constraints.constraint import Blocker
from reference_impl.constraints.fit import Fit
from reference_impl.flaws.fitting import with_obstacles, without_constraint
from reference_impl.flaws.flaw import BLACK_BOX, NO_ORIGIN, Flaw, Parts
from reference_impl.objects import Node, Volume, VolumeClaim, World
from reference_impl.objects.kinds import Kind
from reference_impl.scheduler.store import Delta
from reference_impl.scheduler.view import View
from reference_impl.volumes import VolumeId, Volumes


def _ruled_by(rules: type[Volumes]) -> Parts:
    class Ruled(Fit):
        constraints = with_obstacles(Blocker.VOLUME, partial(unmet_volume_claims, rules=rules()))

    return Parts(fit=Ruled, volumes=rules)


class ReachesEveryVolume(Volumes):
    def reachable(self, volume: Volume, node: Node) -> bool:
        return True


class MatchesClassAlone(Volumes):
    def suits(self, volume: Volume, claim: VolumeClaim) -> bool:
        return volume.storage_class == claim.storage_class


class SharesSinglePodVolumes(Fit):
    constraints = without_constraint(Blocker.SINGLE_POD_VOLUME)


class _NothingAttached(Volumes):
    def attached(self, node: Node, world: World) -> set[VolumeId]:
        return set()


class IgnoresAttachments(Fit):
    constraints = with_obstacles(
        Blocker.ATTACH_LIMIT, partial(excess_volumes, rules=_NothingAttached())
    )


class NewVolumesWakeNobody(View):
    def other_changed(self, kind: Kind, change: Delta) -> None:
        awake = set(self.awake)
        super().other_changed(kind, change)
        if kind.type is Volume:
            self.awake = awake


FLAWS = (
    Flaw(
        "ignores-volume-affinity",
        NO_ORIGIN,
        "A volume's node affinity is not checked.",
        BLACK_BOX,
        ("volume-reachable",),
        _ruled_by(ReachesEveryVolume),
    ),
    Flaw(
        "matches-volumes-by-class-alone",
        NO_ORIGIN,
        "A claim gets any free volume of its class, whatever its size, modes and labels.",
        BLACK_BOX,
        ("volume-choice-valid",),
        _ruled_by(MatchesClassAlone),
    ),
    Flaw(
        "shares-single-pod-volumes",
        "volcano#5767",
        "ReadWriteOncePod is not checked.",
        BLACK_BOX,
        ("single-pod-volume",),
        Parts(fit=SharesSinglePodVolumes),
    ),
    Flaw(
        "ignores-attachments",
        "kubernetes#126502",
        "A volume that is still attached no longer counts once its pod is gone.",
        BLACK_BOX,
        ("attach-limit-holds",),
        Parts(fit=IgnoresAttachments),
    ),
    Flaw(
        "volumes-wake-nobody",
        NO_ORIGIN,
        "Pods are not tried again when a volume comes or changes.",
        BLACK_BOX,
        ("fits-gets-bound", "preemptor-progresses"),
        Parts(view=NewVolumesWakeNobody),
    ),
)
