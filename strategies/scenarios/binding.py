"""A scheduler's binding cycle, seen from outside: assume, bind-fail, forget and update.

Each operation names its pod by role and index, and has a pod assumed first if there is none.
"""

from dataclasses import dataclass, replace
from typing import Literal

from reference_impl.constraints.fit import FIT
from reference_impl.objects import Pod, World
from strategies.features import Feature
from strategies.objects.pods import fixed_labels, pinned
from strategies.objects.shapes import shaped
from strategies.scenarios.interleavings import Interleavings, interleave
from strategies.scenarios.setup import Steps, enough_nodes, failure, pass_binds
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import CreatePod, DeletePod, Intercept, Outcome, Release, UpdatePod

Role = Literal["assumed", "bound", "pending"]


@dataclass(frozen=True)
class AssumeOutline:
    """A pod to assume, and what happens meanwhile. A `tight` one is sized to a node's last room."""

    pod: CreatePod
    tight: bool
    between: Interleavings


def assume(factory: StepFactory, outline: AssumeOutline) -> Steps:
    """A pod's bind is held, and stays so for the next rule."""
    if Feature.WORKS_WHILE_HELD not in factory.features:
        yield from pass_binds(factory)
    yield from enough_nodes(factory)
    if pod := _fitted(factory, outline, factory.cluster.world()):
        yield from (Intercept("bind"), pod)
        yield from interleave(factory, outline.between, [pod.pod])
    else:
        yield from interleave(factory, ["change"])


def bind_fail(
    factory: StepFactory, index: int, outline: AssumeOutline, outcome: Outcome, then: Interleavings
) -> Steps:
    """An assumed pod's bind fails, and at times its next one too."""
    yield from _ensure(factory, "assumed", outline)
    if pod := _pod(factory, "assumed", index):
        if factory.rng.chance(0.15):
            yield Intercept("bind", "hold" if factory.rng.chance(0.67) else failure(factory))
        yield Release("bind", pod.name, outcome, no_wait=bool(then))
        yield from interleave(factory, then, [pod.name])


def forget(factory: StepFactory, index: int, outline: AssumeOutline, deleted: bool) -> Steps:
    """An assumed pod's bind is refused, and another pod wants all the room that is then free.

    Unless the pod is `deleted`, it may come back for its share.
    """
    yield from _ensure(factory, "assumed", outline)
    if not (pod := _pod(factory, "assumed", index)):
        return
    yield Release("bind", pod.name, "refuse", no_wait=deleted)
    yield from [DeletePod(pod.name)] if deleted else []
    world = factory.cluster.world()
    if (node := world.node(pod.node)) and len(world.pods) < MOST_PODS:
        free = FIT.free(node, world)
        room = {name: free[name] for name in FIT.requests(pod.spec) if name != "pods"}
        if any(size > 0 for size in room.values()):
            probe = replace(
                factory.twin(world, pod), spec=shaped(factory.rng, factory.vocabulary, room)
            )
            yield pinned(probe, node)


def update(
    factory: StepFactory,
    role: Role,
    index: int,
    outline: AssumeOutline,
    change: UpdatePod,
    then: Interleavings,
) -> Steps:
    """A pod in some role is changed: as drawn, or at times in its size."""
    role = role if _pod(factory, role, index) else "assumed"
    yield from _ensure(factory, role, outline)
    if pod := _pod(factory, role, index):
        resizes = factory.resizes(pod, factory.cluster.world())
        if resizes and factory.rng.chance(0.15):
            yield factory.rng.choice(resizes)
        else:
            allowed = not fixed_labels(pod) & change.labels.keys()
            yield replace(change, pod=pod.name) if allowed else UpdatePod(pod.name)
        yield from interleave(factory, then, [pod.name])


def _ensure(factory: StepFactory, role: Role, outline: AssumeOutline) -> Steps:
    if not _pod(factory, role, 0):
        yield from assume(factory, outline)


def _pod(factory: StepFactory, role: Role, index: int) -> Pod | None:
    """The pod with this index among those in the role, counting round."""
    world, held = factory.cluster.world(), factory.held("bind")
    if role == "assumed":
        # The subject goes on assuming a pod that has been deleted meanwhile.
        pods = [world.pod(name) or Pod(name) for name in held]
    else:
        others = (pod for pod in world.pods if pod.name not in held)
        pods = [pod for pod in others if bool(pod.node) == (role == "bound")]
    return pods[index % len(pods)] if pods else None


def _fitted(factory: StepFactory, outline: AssumeOutline, world: World) -> CreatePod | None:
    """The drawn pod if it fits somewhere, or else another that does."""
    rng, spec = factory.rng, replace(outline.pod.spec, gates=())
    pod = replace(outline.pod, pod=factory.pod_name(world), spec=spec)
    if outline.tight and world.nodes:
        node = rng.choice(world.nodes)
        sized = shaped(rng, factory.vocabulary, factory.share(node, world))
        spec = replace(
            spec,
            containers=sized.containers,
            init_containers=sized.init_containers,
            overhead=sized.overhead,
            requests=sized.requests,
        )
        # After a failed bind, a pod that can go nowhere else needs that very room again.
        pod = pinned(replace(pod, spec=spec), node) if rng.chance(0.7) else replace(pod, spec=spec)
    return pod if FIT.nodes_for(pod.made(), world) else factory.fitting(world)
