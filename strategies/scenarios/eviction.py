"""Scenarios for an evictor: batches of evictions, each of which may be held, refused or failed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reference_impl.objects import Pod, Selector
from strategies.features import Feature
from strategies.objects.budgets import budget
from strategies.scenarios.interleavings import Interleavings, interleave
from strategies.scenarios.setup import Steps, enough_nodes
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import OWN, Intercept, Outcome, PlacePod, Release, SetBudget, SetPhase
from strategies.steps.component import Evict, Shutdown


@dataclass(frozen=True)
class EvictionOutline:
    """One eviction. If it is `held`, it gets its outcome only after the others have started."""

    reason: str
    outcome: Outcome
    held: bool


def batch(
    factory: StepFactory,
    outlines: Sequence[EvictionOutline],
    between: Interleavings,
    shutdown: Literal["during", "after"] | None,
) -> Steps:
    rng = factory.rng
    guarded = Feature.DISRUPTION_BUDGETS in factory.features and rng.chance(0.3)
    for _ in range(len(outlines) - len(_evictable(factory))):
        yield from _resident(factory, running=guarded)
    if guarded:
        everything = SetBudget("b1", Selector(), rng.randint(0, 1))
        yield everything if rng.chance(0.7) else budget(factory.rng)
    pods = rng.shuffled(_evictable(factory))
    for outline, pod in zip(outlines, pods, strict=False):
        if outline.held or outline.outcome != "pass":
            yield Intercept("removal", "hold" if outline.held else outline.outcome)
        yield Evict(pod.name, outline.reason)
    held = [hold.pod for hold in factory.cluster.holds()]
    if held:
        yield from interleave(factory, between, held)
        yield from _start_namesakes(factory, [pod for pod in pods if pod.name in held])
    if shutdown == "during":
        yield Shutdown()
    outcomes = [
        (pod.name, outline.outcome)
        for outline, pod in zip(outlines, pods, strict=False)
        if outline.held
    ]
    for name, outcome in rng.shuffled(outcomes):
        yield Release("removal", name, outcome)
    if shutdown == "after":
        yield Shutdown()
    if (left := _evictable(factory)) and (shutdown or rng.chance(0.3)):
        yield Evict(rng.choice(left).name)


def _evictable(factory: StepFactory) -> list[Pod]:
    placed = factory.cluster.world().placed
    return [pod for pod, _ in placed if pod.scheduler == OWN and not pod.terminating]


def _start_namesakes(factory: StepFactory, pods: Sequence[Pod]) -> Steps:
    """For a Pending pod, the apiserver tries a failed UID precondition again for ten seconds."""
    for old in pods:
        new = factory.cluster.world().pod(old.name)
        if new and new.uid != old.uid and old.node:
            yield PlacePod(new.name, old.node)
            yield SetPhase(new.name)


def _resident(factory: StepFactory, running: bool) -> Steps:
    """A budget protects only the pods that run."""
    rng = factory.rng
    yield from enough_nodes(factory)
    world = factory.cluster.world()
    if len(world.pods) < MOST_PODS:
        pod = factory.resident(factory.pod(world), rng.choice(world.nodes))
        yield replace(pod, foreign=False, namespace="other" if rng.chance(0.3) else "default")
        if running or rng.chance(factory.starts / 2):
            yield SetPhase(pod.pod)
