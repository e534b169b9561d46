"""Scenarios for a preemptor. They are a scheduler's, with the machine in the scheduler's place."""

from dataclasses import replace

from reference_impl.constraints.fit import FIT, Blocker
from strategies.features import Feature
from strategies.scenarios import preemption
from strategies.scenarios.block import block
from strategies.scenarios.interleavings import Interleavings
from strategies.scenarios.preemption import WriteFault
from strategies.scenarios.setup import Steps
from strategies.scenarios.victim_choice import close_costs
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import OWN, CreatePod, DeletePod, PlacePod, ReapPod
from strategies.steps.component import Preempt
from strategies.vocabulary import PRIORITIES


def preempt(factory: StepFactory, fault: WriteFault | None, between: Interleavings) -> Steps:
    """A pod needs room that others have."""
    yield from _other_pods(factory)
    # With budgets there are several times as many ways for costs to be close.
    close = factory.rng.chance(0.7 if Feature.DISRUPTION_BUDGETS in factory.features else 0.25)
    yield from _scheduled(factory, preemption.preempt(factory, fault, between, close))
    yield from _finish(factory)


def choose(factory: StepFactory) -> Steps:
    """A pod has to choose between nodes that cost nearly the same."""
    if planned := close_costs(factory, factory.cluster.world()):
        setup, pod = planned
        yield from _scheduled(factory, iter([*setup, pod]))
        yield from _finish(factory)


def constrained(factory: StepFactory) -> Steps:
    """A pod is kept out by any kind of constraint, which victims may or may not lift."""
    rng, world = factory.rng, factory.cluster.world()
    options = ((("preempt", each), each) for each in factory.blockers)
    blocker = rng.rarest(options, factory.seen) or Blocker.RESOURCES
    planned = block(factory, world, blocker) if len(world.pods) < MOST_PODS else None
    if planned is None:
        return
    setup, pod = planned
    # Those that keep it out have its own priority.
    higher = [each for each in PRIORITIES if each > pod.spec.priority]
    priority = rng.choice(higher) if higher and rng.chance(0.6) else pod.spec.priority
    spec = replace(pod.spec, priority=priority, may_preempt=rng.chance(0.85))
    yield from _scheduled(factory, iter([*setup, replace(pod, spec=spec)]))
    yield from _finish(factory)


def _other_pods(factory: StepFactory) -> Steps:
    """Pods of odd sizes and priorities, some of which a good choice of victims spares."""
    rng = factory.rng
    for _ in range(rng.weighted({0: 3, 1: 2, 2: 2})):
        world = factory.cluster.world()
        if world.nodes and len(world.pods) < MOST_PODS // 2:
            node = rng.choice(world.nodes)
            room = max(FIT.free(node, world)["cpu"], 0)
            pod = factory.pod(world, {"cpu": room // rng.choice((2, 4, 4, 10))})
            spec = replace(pod.spec, priority=rng.choice(PRIORITIES[:-1]))
            yield factory.resident(replace(pod, spec=spec), node)


def _scheduled(factory: StepFactory, steps: Steps) -> Steps:
    for step in steps:
        yield step
        if isinstance(step, CreatePod):
            yield from _schedule(factory, step.pod)


def _schedule(factory: StepFactory, name: str) -> Steps:
    world = factory.cluster.world()
    pod = world.pod(name)
    if pod and pod.waiting and pod.scheduler == OWN:
        roomy = FIT.nodes_for(pod, world)
        yield PlacePod(name, factory.rng.choice(roomy).name) if roomy else Preempt(name)


def _finish(factory: StepFactory) -> Steps:
    """Most pending pods get a second attempt or go, since each blurs whom a removal was for."""
    rng = factory.rng
    for pod in factory.cluster.world().pods:
        if pod.terminating and rng.chance(0.5):
            yield ReapPod(pod.name)
    for pod in factory.cluster.world().pods:
        if pod.node is None and rng.chance(0.4):
            yield from _schedule(factory, pod.name)
    for pod in factory.cluster.world().pods:
        if pod.node is None and rng.chance(0.7):
            yield DeletePod(pod.name)
