"""Wake-ups: a pod is blocked by one kind of constraint, then unblocked by one kind of change."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import World
from strategies import coverage
from strategies.constraints import catalogue
from strategies.objects.pods import pinned
from strategies.scenarios.block import block
from strategies.scenarios.changes import unblock
from strategies.scenarios.interleavings import Interleavings, interleave
from strategies.scenarios.setup import Steps, enough_nodes, failure, prepared, release
from strategies.scenarios.unblock import BlockedPod
from strategies.situations import FIELD_CHANGES, Unblocking
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import Change, CreatePod, Intercept, Step

_PROPOSALS = 8
_OF_ASSUMED_PODS = {each.name for each in FIELD_CHANGES if each.assumed}
# A vendor's resource cannot be resized in a pod.
_RESIZES = {each.name for each in FIELD_CHANGES if each.field == "requests"}


@dataclass(frozen=True)
class WakeupPlan:
    """Steps that block `pod`, and the step that unblocks it.

    The subject may have to `assume` one pod first, or to `nominate` one, that is then in its way.
    """

    setup: Sequence[Change]
    pod: CreatePod
    assume: CreatePod | None = None
    nominate: CreatePod | None = None
    unblocking: Step | None = None


def wake_up(
    factory: StepFactory, between: Interleavings, own: bool = False, by: Container[Blocker] = ()
) -> Steps:
    """A pod arrives that fits nowhere; later, something changes so that it fits."""
    yield from enough_nodes(factory)
    rng, world = factory.rng, factory.cluster.world()
    planned = plan(factory, world, own, by) if len(world.pods) < MOST_PODS else None
    if planned is None:
        yield from interleave(factory, ["change"])
        return
    yield from prepared(factory, planned.setup)
    if planned.assume:
        yield from (Intercept("bind"), planned.assume)
    if planned.nominate:
        yield planned.nominate
    if rng.chance(0.12):
        # The attempt that finds no room is still under way when the room appears.
        yield Intercept("status", "hold" if rng.chance(0.75) else failure(factory))
    yield planned.pod
    yield from interleave(factory, between, [planned.pod.pod])
    yield from unblock(factory, [planned.pod.pod], planned.unblocking)
    yield from release(factory, "status", "pass" if rng.chance(0.75) else failure(factory))
    yield from release(factory, "bind", "pass") if planned.assume else ()


def plan(
    factory: StepFactory, world: World, own: bool = False, by: Container[Blocker] = ()
) -> WakeupPlan | None:
    """Most likely for a cell that is still empty; with `own`, one of the vendor's if there are any.

    With `by`, it is for one of those blockers. If nothing is found that unblocks the pod, the plan
    only blocks it.
    """
    seen, cells = factory.seen, coverage.unblockings(factory.vocabulary)
    cells = tuple(cell for cell in cells if cell.blocker in by) or cells
    # A cell that this example's world does not allow must not take every turn.
    weights = {
        cell: 1 / (1 + seen[cell] + seen["missed", cell] / 4) ** 2
        for cell in [cell for cell in cells if own and _is_own(factory, cell)] or cells
    }
    cell, unsolved = factory.rng.weighted(weights), None
    propose = _nominated if cell.blocker is Blocker.NOMINATION else _blocked
    for _ in range(_PROPOSALS):
        if proposal := propose(factory, world, cell):
            unsolved, future = proposal
            pod = unsolved.pod.made()
            assumed = [unsolved.assume.pod] if unsolved.assume else []
            if step := BlockedPod(factory, future.with_pods([pod]), pod, assumed).step_for(cell):
                seen[cell] += 1
                return replace(unsolved, unblocking=step)
    seen["missed", cell] += 1
    return unsolved


def _is_own(factory: StepFactory, cell: Unblocking) -> bool:
    rule = factory.vocabulary.rule
    counted = bool(factory.own) and cell.blocker is Blocker.RESOURCES
    return (counted and cell.change not in _RESIZES) or bool(rule and rule.name == cell.blocker)


def _more_nodes(factory: StepFactory, world: World, cell: Unblocking) -> list[Change]:
    """Some changes need a second node: to go, or to go to."""
    needed = cell.change in ("node-deleted", "pod-bound-elsewhere", "nominee-bound")
    odds = 1 if needed and len(world.nodes) < 2 else 0.25 * (len(world.nodes) < 3)
    node = factory.add_node(world, plain=True) if factory.rng.chance(odds) else None
    return [node] if node else []


def _blocked(
    factory: StepFactory, world: World, cell: Unblocking
) -> tuple[WakeupPlan, World] | None:
    first = _more_nodes(factory, world, cell)
    blockage = block(factory, factory.after(world, first), cell.blocker, cell.change)
    if blockage is None:
        return None
    setup, pod = [*first, *blockage.setup], blockage.pod
    future = factory.after(world, setup)
    if cell.change in _OF_ASSUMED_PODS or factory.rng.chance(0.08):
        for step in factory.rng.shuffled(setup):
            if isinstance(step, CreatePod) and (node := future.node(step.node)):
                assumed = pinned(replace(step, node=None, foreign=False), node)
                rest = [each for each in setup if each is not step]
                if FIT.fits_with_nominees(assumed.made(), node, factory.after(world, rest)):
                    return WakeupPlan(rest, pod, assume=assumed), future
    return WakeupPlan(setup, pod), future


def _nominated(
    factory: StepFactory, world: World, cell: Unblocking
) -> tuple[WakeupPlan, World] | None:
    rng, vocabulary, first = factory.rng, factory.vocabulary, _more_nodes(factory, world, cell)
    world = factory.after(world, first)
    ways = [
        each.nomination
        for each in catalogue.generations(vocabulary).values()
        if each.nomination and cell.change in coverage.lifting_a_nomination(each, vocabulary)
    ]
    node = max(rng.shuffled(world.nodes), key=lambda each: FIT.free(each, world)["cpu"])
    victim, preemptor, rival = rng.choice(ways)(factory, world, node)
    victim = factory.resident(replace(victim, pod=factory.pod_name(world)), node)
    world = world.with_pods([replace(victim.made(), terminating=True)])
    preemptor = pinned(replace(preemptor, pod=factory.pod_name(world)), node)
    world = world.with_pods([replace(preemptor.made(), nominated=node.name)])
    rival = replace(pinned(rival, node) if rng.chance(0.5) else rival, pod=factory.pod_name(world))
    if FIT.nodes_for(rival.made(), world):
        return None
    return WakeupPlan([*first, victim], rival, nominate=preemptor), world
