"""What the controllers still have to do when an example's steps are over."""

from reference_impl.objects import Claim, VolumeClaim, World
from strategies.steps import Change
from strategies.steps.devices import SyncClaim
from strategies.steps.volumes import BindVolumeClaim


def outstanding(world: World) -> list[Change]:
    steps: list[Change] = [SyncClaim(each.name) for each in world.each(Claim)]
    steps += [BindVolumeClaim(each.name) for each in world.each(VolumeClaim)]
    return [step for step in steps if step.applied(world)]
