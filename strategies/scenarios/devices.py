"""Pods that compete for a few devices, while the writes to their claims are held or fail."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from reference_impl.capped import UndecidedError
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.devices import DEVICES
from reference_impl.objects import Claim, DeviceRequest, World
from strategies.constraints.claims import claiming, supply
from strategies.features import Feature
from strategies.objects import devices
from strategies.scenarios import wakeup
from strategies.scenarios.changes import unblock
from strategies.scenarios.interleavings import at_times
from strategies.scenarios.setup import Steps, intercepted, lagging, prepared, release_all
from strategies.step_factory import MOST_PODS, TRIES, StepFactory
from strategies.steps import Change, DeletePod, SetPhase
from strategies.steps.devices import CreateClaim, DeleteClaim, GenerateClaim, SyncClaim

_WRITES = {"claims-status": 5, "claims-update": 2, "bind": 4}


def compete(factory: StepFactory) -> Steps:
    """Some pods arrive with claims that are alike or shared. Then one gives its devices back."""
    rng = factory.rng
    yield from prepared(factory, supply(factory, factory.cluster.world()))
    watch = rng.weighted({"claims": 4, "slices": 1, "device-classes": 0.5})
    yield from lagging(factory, watch, _arrivals(factory), 0.25)
    yield from release_all(factory)
    yield from _sharer(factory) if rng.chance(0.4) else ()
    yield from _departure(factory)
    yield from _sharer(factory) if rng.chance(0.2) else ()
    if rng.chance(0.4):
        yield from unblock(factory, [])


def wake_up(factory: StepFactory) -> Steps:
    return wakeup.wake_up(factory, (), by=(Blocker.DEVICES,))


def _arrivals(factory: StepFactory) -> Steps:
    rng, claim = factory.rng, None
    for _ in range(rng.randint(2, 3)):
        world = factory.cluster.world()
        if len(world.pods) >= MOST_PODS:
            return
        claim = _claim(factory, world, claim)
        shared = [each.name for each in world.each(Claim)]
        names = rng.weighted(
            {(claim.claim,): 8, (*shared[-1:], claim.claim): 1.5, (*shared[-1:],): 2}
        )
        if Feature.CLAIM_TEMPLATES in factory.features and rng.chance(0.3):
            yield from _from_template(factory, claim, (claim.claim, *names[:-1]))
            continue
        yield from [replace(claim, no_wait=True)] * (claim.claim in names or not names)
        if rng.chance(0.15):
            yield rng.choice(devices.slice_changes(rng, world) or devices.class_changes(rng, world))
        yield from intercepted(factory, rng.weighted(_WRITES), 0.45)
        yield (pod := claiming(factory, world, claims=names or (claim.claim,)))
        yield from at_times(factory, 0.25, [pod.pod])


def _sharer(factory: StepFactory) -> Steps:
    """A pod names a claim that has devices already, and has no room there or wants another node."""
    rng, world = factory.rng, factory.cluster.world()
    allocated = [each.name for each in world.each(Claim) if each.allocation]
    if not (allocated and world.nodes) or len(world.pods) >= MOST_PODS:
        return
    claims = (rng.choice(allocated),)
    pod = claiming(factory, world, claims=claims)
    homes = FIT.nodes_for(pod.made(), world)
    others = [node for node in world.nodes if node not in homes]
    if homes and (not others or rng.chance(0.5)):
        room = factory.share(rng.choice(homes), world, over=True)
        yield factory.plain_pod(world, room, claims=claims)
    else:
        yield factory.pinned(pod, rng.choice(others))


def _from_template(factory: StepFactory, claim: CreateClaim, names: tuple[str, ...]) -> Steps:
    """The controller writes to two kinds, and the subject may hear of either write first."""
    rng = factory.rng
    pod = claiming(factory, factory.cluster.world(), claims=names, templated=True)
    yield replace(pod, no_wait=rng.chance(0.5))
    yield from intercepted(factory, rng.weighted(_WRITES), 0.3)
    generate = GenerateClaim(pod.pod, claim.requests, claim.constraints)
    yield from lagging(factory, rng.choice(("claims", "pods")), [generate], 0.4)
    yield from at_times(factory, 0.25, [pod.pod])


def _claim(factory: StepFactory, world: World, last: CreateClaim | None) -> CreateClaim:
    """Often one like the last, or one of which a part decides. Any other can mostly be met."""
    rng = factory.rng
    if rng.chance(0.4):
        drawn = (devices.new_claim(rng, world) for _ in range(3 * TRIES))
        options = ((("claim", *parts), each) for each in drawn if (parts := _deciding(each, world)))
        if close := rng.rarest(options, factory.seen):
            return close
    for _ in range(TRIES):
        claim = devices.new_claim(rng, world)
        if last and rng.chance(0.5):
            return replace(last, claim=claim.claim)
        pod = factory.plain_pod(world, {}, claims=(claim.claim,)).made()
        if rng.chance(0.25) or FIT.nodes_for(pod, factory.after(world, [claim])):
            break
    return claim


def _deciding(claim: CreateClaim, world: World) -> list[str]:
    """The parts of a claim without which it would get other devices, or get some at all."""

    def given(one: CreateClaim) -> list[object]:
        made = (DEVICES.allocate([one.made()], node, world) for node in world.nodes)
        return [each and each[0].allocation for each in made]

    def but(change: Callable[[DeviceRequest], DeviceRequest]) -> CreateClaim:
        return replace(claim, requests=tuple(map(change, claim.requests)))

    def unselective(request: DeviceRequest) -> DeviceRequest:
        return replace(request, options=tuple(replace(o, selectors=()) for o in request.options))

    plainer = {
        "constraints": replace(claim, constraints=()),
        "selectors": but(unselective),
        "admin": but(lambda request: replace(request, admin=False)),
        "options": but(lambda request: replace(request, options=request.options[:1])),
    }
    with suppress(UndecidedError):
        return [
            name for name, one in plainer.items() if one != claim and given(one) != given(claim)
        ]
    return []


def _departure(factory: StepFactory) -> Steps:
    rng, world = factory.rng, factory.cluster.world()
    options: list[tuple[tuple[str, str], list[Change]]] = []
    for pod in world.pods:
        for name in pod.spec.claims[:1] if pod.charged else ():
            ways: dict[str, list[Change]] = {
                "deleted": [DeletePod(pod.name), SyncClaim(name)],
                "finished": [SetPhase(pod.name, "Succeeded"), SyncClaim(name)],
                "unreleased": [DeletePod(pod.name)],
                "claim-first": [DeleteClaim(name), DeletePod(pod.name), SyncClaim(name)],
                "forced": [DeletePod(pod.name), DeleteClaim(name, force=True)],
            }
            options += [(("devices-freed", way), steps) for way, steps in ways.items()]
    yield from rng.rarest(options, factory.seen) or ()
