"""Preemption: a pod has to preempt, and has a choice of victims."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from reference_impl.constraints.fit import FIT
from reference_impl.objects import Pod, World
from reference_impl.preemption import PREEMPTION
from strategies.constraints.generation import Blockage
from strategies.features import Feature
from strategies.objects.budgets import budget
from strategies.objects.pods import pinned
from strategies.scenarios.changes import unblock
from strategies.scenarios.interleavings import Interleavings, interleave
from strategies.scenarios.setup import Steps, enough_nodes, prepared, release
from strategies.scenarios.victim_choice import close_costs
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import Change, CreatePod, DeletePod, Intercept, Outcome, ReapPod, Write
from strategies.vocabulary import PRIORITIES


@dataclass(frozen=True)
class WriteFault:
    """What becomes of one write; if it is `held`, only after other things may have happened."""

    write: Write
    outcome: Outcome
    held: bool


def preempt(
    factory: StepFactory, fault: WriteFault | None, between: Interleavings, close: bool = False
) -> Steps:
    """A pod has to preempt; with `close`, on one of two nodes that cost nearly the same.

    A write may fail, at once or after being held, and the victims linger.
    """
    rng, close = factory.rng, close and Feature.CHEAPEST_VICTIMS in factory.features
    yield from enough_nodes(factory, 1 + close)
    world, planned = factory.cluster.world(), None
    if len(world.pods) < MOST_PODS:
        planned = close_costs(factory, world) if close else None
        if planned and rng.chance(0.75):
            fault = None  # A choice is judged only if all of it is carried out.
        planned = planned or shortage(factory, world)
    if planned is None:
        yield from interleave(factory, ["change"])
        return
    setup, pod = planned
    yield from prepared(factory, setup)
    if rng.chance(0.15):
        yield replace(pod, spec=replace(pod.spec, may_preempt=False))
        pod = replace(pod, pod=factory.pod_name(factory.cluster.world()))
    elif not close and rng.chance(0.4):
        yield from _beyond_help(factory, pod)
    if fault:
        yield Intercept(fault.write, "hold" if fault.held else fault.outcome)
    yield pod
    if fault and fault.held:
        focus = [*factory.held(fault.write) * 2, pod.pod]
        yield from interleave(factory, between or ["unusual"], focus)
        yield from release(factory, fault.write, fault.outcome)
        yield from _rival(factory, pod.pod)
    else:
        yield from _rival(factory, pod.pod)
        yield from interleave(factory, between, [pod.pod])
    for victim in factory.cluster.world().pods:
        if victim.terminating and rng.chance(0.6):
            yield ReapPod(victim.name)


def _beyond_help(factory: StepFactory, pod: CreatePod) -> Steps:
    """A pod of the preemptor's priority comes and goes, for which no removal would be of use."""
    world = factory.cluster.world()
    bare = world.without(each for each in world.pods if each.priority < pod.spec.priority)
    most = max((FIT.free(node, bare)["cpu"] for node in world.nodes), default=0)
    options = [factory.ranked(world, max(most, 0) + 1, pod.spec.priority)]
    for blocker in factory.rng.sample(factory.blockers, 3):
        other = factory.pod(world, blocker=blocker)
        options.append(replace(other, spec=replace(other.spec, priority=pod.spec.priority)))
    if hopeless := [each for each in options if not FIT.nodes_for(each.made(), bare)]:
        yield from (first := factory.rng.choice(hopeless), DeletePod(first.pod))


def _rival(factory: StepFactory, name: str) -> Steps:
    """A pod of no higher priority may want room that a nominee counts on, and then come to fit.

    Nothing else shows from outside whether a nomination holds, and when it ends.
    """
    rng, world = factory.rng, factory.cluster.world()
    nominee = world.pod(name)
    node = world.node(nominee.nominated) if nominee and nominee.waiting else None
    if not (nominee and node and rng.chance(0.7)):
        return
    victims = rng.shuffled(each for each in world.pods_on(node.name) if each.terminating)
    yield from (ReapPod(each.name) for each in victims[1:2])
    world = factory.cluster.world()
    free, needed = FIT.free(node, world), FIT.requests(nominee.spec)
    room = {key: free[key] for key in ("cpu", *factory.own) if free[key] > 0 and needed[key]}
    if room and len(world.pods) < MOST_PODS:
        priority = rng.choice([each for each in PRIORITIES if each <= nominee.priority])
        yield (rival := pinned(factory.plain_pod(world, room, priority=priority), node))
        yield from unblock(factory, [rival.pod]) if rng.chance(0.85) else ()


def shortage(factory: StepFactory, world: World) -> Blockage | None:
    """Steps after which a pod has to preempt, with a choice of victims that is new to the run."""
    proposals = (_proposal(factory, world) for _ in range(4 if world.nodes else 0))
    options = (
        (shape, Blockage(setup, pod))
        for setup, pod in proposals
        if (shape := _alternatives(pod.made(), factory.after(world, setup)))
    )
    return factory.rng.rarest(options, factory.seen)


def _proposal(factory: StepFactory, world: World) -> Blockage:
    rng = factory.rng
    rank = rng.weighted({len(PRIORITIES) - 1: 4, len(PRIORITIES) - 2: 4, 2: 2, 1: 1})
    resource = rng.choice(factory.own) if factory.own and rng.chance(0.6) else "cpu"
    smallest = min(
        filter(None, (FIT.free(node, World())[resource] for node in world.nodes)), default=1
    )
    need = max(rng.choice([smallest, smallest, smallest * 3 // 4, smallest // 2]), 1)
    blocker = rng.choice(factory.blockers) if rng.chance(0.2) else None
    pod = factory.pod(world, {resource: need}, blocker)
    spec = replace(pod.spec, priority=PRIORITIES[rank], may_preempt=True, gates=())
    pod = replace(pod, pod="preemptor", spec=spec)
    setup: list[Change] = []
    if Feature.DISRUPTION_BUDGETS in factory.features and rng.chance(0.6):
        setup.append(budget(factory.rng))
    for node in world.nodes:
        if not FIT.fits(pod.made(), node, factory.after(world, setup)):
            continue
        room = FIT.free(node, factory.after(world, setup))[resource]
        taken = rng.choice([room, min(room, room - need + max(need // 2, 1))])
        count = rng.weighted({1: 4, 2: 4, 3: 1}) if len(setup) < 5 and taken > 3 else 1
        for _ in range(count):
            other = factory.pod(
                factory.after(world, setup), {resource: -(-taken // count)}, blocker
            )
            priority = rng.choice(PRIORITIES[: rank + rng.chance(0.2)])
            other = replace(other, spec=replace(other.spec, priority=priority))
            setup.append(factory.resident(other, node))
    return Blockage(setup, replace(pod, pod=factory.pod_name(factory.after(world, setup))))


def _alternatives(pod: Pod, world: World) -> Hashable:
    """What a preemptor has to choose between: each node's victims, by rank and protection."""
    if FIT.nodes_for(pod, world):
        return None
    ranks = sorted({other.priority for other in world.pods})
    choices = (next(PREEMPTION.choices(pod, node, world), None) for node in world.nodes)
    cheapest = sorted(filter(None, choices), key=lambda choice: choice.cost)[:2]
    return tuple(
        tuple(
            (ranks.index(victim.priority), bool(PREEMPTION.protected([victim], world)))
            for victim in choice.victims
        )
        for choice in cheapest
    )
