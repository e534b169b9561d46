"""Episodes for a preemptor. They are the scheduler's, with the machine in the scheduler's place."""

from dataclasses import replace

from reference_impl.constraints.fit import FIT, Blocker
from strategies import blockades, constraints, episodes
from strategies.close_calls import close_call
from strategies.director import MOST_PODS, PRIORITIES, Director
from strategies.interludes import Interludes, Steps
from strategies.steps import OWN, CreatePod, DeletePod, Outcome, PlacePod, ReapPod, Write
from strategies.steps.component import Preempt


def contest(
    director: Director, fault: tuple[Write, Outcome, bool] | None, between: Interludes
) -> Steps:
    """A pod needs room that others have."""
    yield from _bystanders(director)
    yield from _scheduled(director, episodes.preempt(director, fault, between))
    yield from _aftermath(director)


def choose(director: Director) -> Steps:
    """A pod has a close call to make between nodes."""
    if planned := close_call(director, director.scene.world()):
        setup, pod = planned
        yield from _scheduled(director, iter([*setup, pod]))
        yield from _aftermath(director)


def blockade(director: Director) -> Steps:
    """A pod is kept out by any kind of constraint, which victims may or may not lift."""
    dice, world = director.dice, director.scene.world()
    options = ((("preempt", each), each) for each in constraints.blockers(director.features))
    blocker = dice.rarest(options, director.seen) or Blocker.RESOURCES
    planned = blockades.blockade(director, world, blocker) if len(world.pods) < MOST_PODS else None
    if planned is None:
        return
    setup, pod = planned
    # Those that keep it out have its own priority.
    higher = [each for each in PRIORITIES if each > pod.spec.priority]
    priority = dice.choice(higher) if higher and dice.chance(0.6) else pod.spec.priority
    spec = replace(pod.spec, priority=priority, may_preempt=dice.chance(0.85))
    yield from _scheduled(director, iter([*setup, replace(pod, spec=spec)]))
    yield from _aftermath(director)


def _bystanders(director: Director) -> Steps:
    """Pods of odd sizes and priorities, some of which a good choice of victims spares."""
    dice = director.dice
    for _ in range(dice.weighted({0: 3, 1: 2, 2: 2})):
        world = director.scene.world()
        if world.nodes and len(world.pods) < MOST_PODS // 2:
            node = dice.choice(world.nodes)
            room = max(FIT.free(node, world)["cpu"], 0)
            pod = director.pod(world, {"cpu": room // dice.choice((2, 4, 4, 10))})
            spec = replace(pod.spec, priority=dice.choice(PRIORITIES[:-1]))
            yield director.resident(replace(pod, spec=spec), node)


def _scheduled(director: Director, steps: Steps) -> Steps:
    for step in steps:
        yield step
        if isinstance(step, CreatePod):
            yield from _schedule(director, step.pod)


def _schedule(director: Director, name: str) -> Steps:
    world = director.scene.world()
    pod = world.pod(name)
    if pod and pod.waiting and pod.scheduler == OWN:
        roomy = FIT.nodes_for(pod, world)
        yield PlacePod(name, director.dice.choice(roomy).name) if roomy else Preempt(name)


def _aftermath(director: Director) -> Steps:
    """Most pending pods get a second attempt or go, since each blurs whom a removal was for."""
    dice = director.dice
    for pod in director.scene.world().pods:
        if pod.terminating and dice.chance(0.5):
            yield ReapPod(pod.name)
    for pod in director.scene.world().pods:
        if pod.node is None and dice.chance(0.4):
            yield from _schedule(director, pod.name)
    for pod in director.scene.world().pods:
        if pod.node is None and dice.chance(0.7):
            yield DeletePod(pod.name)
