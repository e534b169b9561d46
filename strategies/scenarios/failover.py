"""A standby takes over in the middle of the leader's work."""

from dataclasses import replace

from reference_impl.constraints.fit import FIT
from strategies.scenarios.interleavings import at_times
from strategies.scenarios.setup import Steps, intercepted
from strategies.step_factory import StepFactory
from strategies.steps import DelayWatch, ResumeWatch, StartStandby, Step, StopLeader, UpdateNode


def take_over(factory: StepFactory) -> Steps:
    """Pods compete for a node's room. From some step on, the standby hears nothing of one kind."""
    rng, world = factory.rng, factory.cluster.world()
    node = rng.choice(world.nodes)
    size = max(FIT.free(node, world)["cpu"] * 2 // 3, 1)
    work: list[Step] = []
    for _ in range(rng.randint(2, 3)):
        pod = factory.pinned(factory.plain_pod(world, {"cpu": size}), node)
        world = factory.after(world, [pod])
        work.append(pod)
    if rng.chance(0.6):
        closed = UpdateNode(node.name, cordoned=True)
        work = [closed, *work, replace(closed, cordoned=False)]
    watch = rng.weighted({"pods": 3, "nodes": 1})
    if rng.chance(0.7):
        work.insert(rng.below(len(work)), DelayWatch(watch, standby=True))
    # The slow way, in which the Lease has to run out.
    stop = StopLeader("failed-renewals" if rng.chance(0.3) else "kill")
    work.insert(len(work) - rng.weighted({0: 3, 1: 1}), stop)
    yield StartStandby()
    yield from intercepted(factory, "bind", 0.2)
    yield from work
    yield from at_times(factory, 0.3)
    yield ResumeWatch(watch)
    yield from filter(None, [factory.fitting(factory.cluster.world())])
