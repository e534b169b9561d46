"""Flaws in giving devices to claims."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from reference_impl.constraints.claims import unmet_claims
from reference_impl.constraints.constraint import Blocker
from reference_impl.constraints.fit import Fit
from reference_impl.devices import Devices, Pick
from reference_impl.flaws.fitting import with_obstacles
from reference_impl.flaws.flaw import BLACK_BOX, NO_ORIGIN, Flaw, Parts
from reference_impl.objects import Claim, Node, Pod, Slice, World
from reference_impl.objects.kinds import Kind
from reference_impl.scheduler.client import Reply
from reference_impl.scheduler.core import Scheduler
from reference_impl.scheduler.prebind import PreBind, Revision
from reference_impl.scheduler.store import Delta
from reference_impl.scheduler.view import View


def _ruled_by(rules: type[Devices]) -> Parts:
    class Ruled(Fit):
        constraints = with_obstacles(Blocker.DEVICES, partial(unmet_claims, rules=rules()))

    return Parts(fit=Ruled, devices=rules)


class IgnoresWritesInFlight(PreBind):
    def write(self, pod: Pod, old: Any, new: Any) -> None:
        super().write(pod, old, new)
        if isinstance(old, Claim):
            self.scheduler.view.others.assume(pod.uid, old)


class UsesOldGenerations(Devices):
    def pools(self, world: World) -> list[list[Slice]]:
        alone = (replace(each, parts=1) for each in world.each(Slice))
        return [[each] for each in alone]


class IgnoresConstraints(Devices):
    def agree(self, claim: Claim, picks: Sequence[Pick]) -> bool:
        return True


class SkipsSecondReservation(PreBind):
    def reserve(self, pod: Pod, node: Node, world: World) -> Revision | None:
        revision = super().reserve(pod, node, world)
        return None if revision and revision[0].consumers else revision


class DeallocatesSharedClaims(Scheduler):
    def give_up(self, pod: Pod) -> None:
        super().give_up(pod)
        claims = self.prebind.devices.claims_of(pod, self.view.world()).values()
        for claim in (each for each in claims if each and each.allocation):
            return self.prebind.write(pod, claim, replace(claim, allocation=None, consumers={}))
        return None


class DeletedClaimsWakeNobody(View):
    def other_changed(self, kind: Kind, change: Delta) -> None:
        awake = set(self.awake)
        super().other_changed(kind, change)
        if kind.type is Claim and change.new is None:
            self.awake = awake


class FailedWriteKeepsDevices(PreBind):
    def answered(self, pod: Pod, new: Any, reply: Reply) -> None:
        super().answered(pod, new, reply)
        if isinstance(new, Claim) and new.allocation and not reply.ok:
            kept = replace(new, name=f"kept-{new.name}")
            self.scheduler.view.others.stored[Claim, kept.name] = 0, kept


_STUCK = ("fits-gets-bound", "no-phantom-usage", "preemptor-progresses")

FLAWS = (
    Flaw(
        "ignores-allocations-in-flight",
        NO_ORIGIN,
        "A device counts as taken only once the write to its claim is answered.",
        BLACK_BOX,
        ("device-exclusive",),
        Parts(prebind=IgnoresWritesInFlight),
    ),
    Flaw(
        "uses-old-generations",
        NO_ORIGIN,
        "Slices that a newer generation of their pool has replaced are still used.",
        BLACK_BOX,
        ("allocation-is-valid",),
        _ruled_by(UsesOldGenerations),
    ),
    Flaw(
        "ignores-match-attribute",
        NO_ORIGIN,
        "A claim's constraints are not checked.",
        BLACK_BOX,
        ("allocation-is-valid",),
        _ruled_by(IgnoresConstraints),
    ),
    Flaw(
        "skips-second-reservation",
        NO_ORIGIN,
        "A claim that is reserved for one pod is not reserved for the next.",
        BLACK_BOX,
        ("claims-before-bind",),
        Parts(prebind=SkipsSecondReservation),
    ),
    Flaw(
        "deallocates-shared-claims",
        NO_ORIGIN,
        "A pod that fits nowhere has its claim deallocated, even if another pod uses it.",
        BLACK_BOX,
        ("allocation-kept", "claims-before-bind", "device-exclusive"),
        Parts(scheduler=DeallocatesSharedClaims),
    ),
    Flaw(
        "deleted-claims-wake-nobody",
        "kubernetes#140831",
        "Pods are not tried again when a claim is deleted that still has its devices.",
        BLACK_BOX,
        _STUCK,
        Parts(view=DeletedClaimsWakeNobody),
    ),
    Flaw(
        "failed-write-keeps-devices",
        NO_ORIGIN,
        "The devices of an allocation that could not be written stay taken.",
        BLACK_BOX,
        _STUCK,
        Parts(prebind=FailedWriteKeepsDevices),
    ),
)
