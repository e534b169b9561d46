"""The interleavings that are about faults: a lag, a restart, or a rare step while one lasts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reference_impl.objects.kinds import kind_named
from strategies import coverage
from strategies.constraints import catalogue
from strategies.objects.pods import small
from strategies.scenarios.changes import (
    change,
    last_room,
    reuse_name,
    some_placed_pod,
    twin,
    unblock,
)
from strategies.scenarios.setup import Steps, failure
from strategies.step_factory import StepFactory
from strategies.steps import (
    Change,
    DelayWatch,
    DeleteNode,
    DeletePod,
    Intercept,
    Outcome,
    PlacePod,
    ReapPod,
    Release,
    Relist,
    Restart,
    ResumeWatch,
    Step,
    Watch,
)

_OUTCOMES: tuple[Outcome, ...] = ("pass", "pass", "refuse", "refuse", "fail", "apply-then-fail")


def lag(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A watch falls behind. Then it catches up, or expires."""
    rng = factory.rng
    watch, expires = rng.weighted(_watches(factory)), rng.chance(0.35)
    # A relist differs from a resumed watch in what has gone meanwhile, of which no event tells.
    vanishes = expires and rng.chance(0.7)
    if vanishes:
        watch = rng.choice((watch, "pods"))
        yield from some_placed_pod(factory)
    yield DelayWatch(watch)
    factory.delayed.add(watch)
    yield from _vanish(factory, watch) if vanishes else ()
    for _ in range(rng.randint(1, 3) - vanishes):
        if rng.chance(0.25):
            yield from reuse_name(factory, focus, watch)
        else:
            kinds = (change, unusual, unusual, unblock, last_room, twin)
            yield from rng.choice(kinds)(factory, focus)
    holds = factory.cluster.holds()
    if holds and rng.chance(0.35):
        yield Release(holds[0].write, holds[0].pod, rng.choice(_OUTCOMES))
    factory.delayed.discard(watch)
    yield Relist(watch) if expires else ResumeWatch(watch)


def _vanish(factory: StepFactory, watch: Watch) -> Steps:
    """An object of a kind goes. Another pod or node often takes its name."""
    world, rng = factory.cluster.world(), factory.rng
    placed = [pod.name for pod, _ in world.placed]
    if watch in ("pods", "nodes") and rng.chance(0.5):
        return (yield from reuse_name(factory, placed, watch))
    steps: list[Change] = [*map(DeletePod, placed), *(DeleteNode(n.name) for n in world.nodes)]
    steps += factory.other_changes(world).get(watch, ())
    kind = kind_named(watch).type
    fewer = [e for e in steps if len(factory.after(world, [e]).each(kind)) < len(world.each(kind))]
    yield from [rng.choice(fewer)] if fewer else ()


def _watches(factory: StepFactory) -> dict[Watch, float]:
    usual = {"pods": 6, "nodes": 4}
    return {watch: usual.get(watch, 3) for watch in catalogue.watches(factory.vocabulary)}


def unusual(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A step of a kind that has seldom come during the faults that now last."""
    faults = [coverage.held(hold.write) for hold in factory.cluster.holds()]
    faults += map(coverage.delayed, sorted(factory.delayed))
    if not faults:
        return (yield from change(factory, focus))
    options = (
        (coverage.Overlap(fault, getattr(steps[-1], "do", "")), steps)
        for steps in _every_kind(factory, focus)
        for fault in faults
    )
    for step in factory.rng.rarest(options, factory.seen) or ():
        yield step
        if isinstance(step, Intercept):
            yield from filter(None, [factory.fitting(factory.cluster.world())])
        elif isinstance(step, DelayWatch):
            yield from change(factory, focus)
            yield ResumeWatch(step.watch)


def _every_kind(factory: StepFactory, focus: Sequence[str]) -> Iterator[Sequence[Step]]:
    """Steps of every kind that applies, each behind whatever it needs first."""
    rng, world = factory.rng, factory.cluster.world()
    groups = [factory.other_changes(world)]
    groups += [factory.node_changes(node) for node in world.nodes]
    groups += [factory.pod_changes(pod, world) for pod in world.pods if pod.name in focus]
    groups += [factory.pod_changes(rng.choice(world.pods), world)] if world.pods else []
    steps = (step for group in groups for kind in group.values() for step in kind)
    yield from ([step] for step in steps if step.applied(world))
    for pod in (pod for pod in world.pods if pod.charged and not pod.terminating):
        yield DeletePod(pod.name, graceful=True), ReapPod(pod.name)
    if world.nodes:
        home = rng.choice(world.nodes).name
        yield from ([PlacePod(pod.name, home)] for pod in world.pods if pod.waiting)
        foreign = replace(factory.plain_pod(world, small(rng)), foreign=True)
        yield foreign, PlacePod(foreign.pod, home)
    for edit in catalogue.edits(factory.vocabulary):
        for first in edit.make(rng, world)[:1]:
            later = edit.make(rng, factory.after(world, [first]))
            yield from ((first, step) for step in later if not step.applied(world))
    for hold in factory.cluster.holds():
        yield [Release(hold.write, hold.pod, rng.choice(_OUTCOMES))]
    watch = rng.weighted(_watches(factory))
    if watch not in factory.delayed:
        yield from ([DelayWatch(watch)], [Relist(watch)])
    yield from ([Intercept("bind", rng.choice(("hold", failure(factory))))], [Restart()])


def restart(factory: StepFactory, focus: Sequence[str]) -> Steps:
    """A new process has to recover the pods that are there, which then go on with their lives."""
    rng, world = factory.rng, factory.cluster.world()
    if world.nodes and len(world.pods) < 3:
        node = rng.choice(world.nodes)
        yield factory.resident(factory.pod(world, factory.share(node, world)), node)
    yield Restart()
    placed = [pod.name for pod, _ in world.placed] or [factory.pod_name(world)]
    if rng.chance(0.9 if factory.own else 0.3):
        yield from last_room(factory, placed, over=0.8)
    for pod in factory.cluster.world().pods:
        if pod.charged and rng.chance(0.6):
            kinds = factory.pod_changes(pod, world)
            yield rng.choice(kinds[rng.weighted({"phase": 4, "update": 1, "delete": 1})])
