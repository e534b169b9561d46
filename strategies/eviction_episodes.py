"""Episodes for an evictor: volleys of evictions, each of which may be held, refused or failed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reference_impl.objects import Pod, Selector
from strategies import episodes
from strategies.director import MOST_PODS, Director
from strategies.features import Feature
from strategies.interludes import Interludes, Steps, interludes
from strategies.steps import OWN, Intercept, Outcome, PlacePod, Release, SetBudget, SetPhase
from strategies.steps.component import Evict, Shutdown


@dataclass(frozen=True)
class Shot:
    """One eviction. If it is `held`, it meets its fate only after the others have started."""

    reason: str
    outcome: Outcome
    held: bool


def volley(
    director: Director,
    shots: Sequence[Shot],
    between: Interludes,
    shutdown: Literal["during", "after"] | None,
) -> Steps:
    dice = director.dice
    guarded = Feature.DISRUPTION_BUDGETS in director.features and dice.chance(0.3)
    for _ in range(len(shots) - len(_evictable(director))):
        yield from _resident(director, running=guarded)
    if guarded:
        everything = SetBudget("b1", Selector(), dice.randint(0, 1))
        yield everything if dice.chance(0.7) else director.budget()
    pods = _evictable(director)
    dice.shuffle(pods)
    for shot, pod in zip(shots, pods, strict=False):
        if shot.held or shot.outcome != "pass":
            yield Intercept("removal", "hold" if shot.held else shot.outcome)
        yield Evict(pod.name, shot.reason)
    held = [hold.pod for hold in director.scene.holds()]
    if held:
        yield from interludes(director, between, held)
        yield from _start_namesakes(director, [pod for pod in pods if pod.name in held])
    if shutdown == "during":
        yield Shutdown()
    outcomes = [
        (pod.name, shot.outcome) for shot, pod in zip(shots, pods, strict=False) if shot.held
    ]
    for name, outcome in dice.sample(outcomes, len(outcomes)):
        yield Release("removal", name, outcome)
    if shutdown == "after":
        yield Shutdown()
    if (left := _evictable(director)) and (shutdown or dice.chance(0.3)):
        yield Evict(dice.choice(left).name)


def _evictable(director: Director) -> list[Pod]:
    placed = director.scene.world().placed
    return [pod for pod, _ in placed if pod.scheduler == OWN and not pod.terminating]


def _start_namesakes(director: Director, pods: Sequence[Pod]) -> Steps:
    """For a Pending pod, the apiserver tries a failed UID precondition again for ten seconds."""
    for old in pods:
        new = director.scene.world().pod(old.name)
        if new and new.uid != old.uid and old.node:
            yield PlacePod(new.name, old.node)
            yield SetPhase(new.name)


def _resident(director: Director, running: bool) -> Steps:
    """A budget protects only the pods that run."""
    dice = director.dice
    if not director.scene.world().nodes:
        yield from episodes.opening(director, 1)
    world = director.scene.world()
    if len(world.pods) < MOST_PODS:
        pod = director.resident(director.pod(world), dice.choice(world.nodes))
        yield replace(pod, foreign=False, namespace="other" if dice.chance(0.3) else "default")
        if running or dice.chance(director.starts / 2):
            yield SetPhase(pod.pod)
