"""Episodes: a few steps that set a situation up, let anything happen in it, and resolve it.

Hypothesis draws which episodes an example has and how each goes. An episode is a generator: each
of its steps is run before it looks at the cluster again to make the next.
"""

from dataclasses import replace

from strategies import aiming
from strategies.close_calls import close_call
from strategies.contests import contest
from strategies.details import decisive
from strategies.director import MOST_PODS, Director
from strategies.features import Feature
from strategies.interludes import Interludes, Steps, interludes, unblock
from strategies.puzzles import puzzle
from strategies.steps import (
    DeletePod,
    Intercept,
    Outcome,
    ReapPod,
    Release,
    SetPhase,
    Step,
    UpdateNode,
    Write,
)


def opening(director: Director, nodes: int) -> Steps:
    for index in range(nodes):
        if node := director.add_node(director.scene.world(), plain=index == 0):
            yield node


def block_and_unblock(director: Director, between: Interludes) -> Steps:
    """A pod arrives that fits nowhere; later, something changes so that it fits."""
    yield from _enough_nodes(director)
    dice, world = director.dice, director.scene.world()
    planned = puzzle(director, world) if len(world.pods) < MOST_PODS else None
    if planned is None:
        yield from interludes(director, ["change"])
        return
    for step in planned.setup:
        yield from _started(director, step)
    if planned.assume:
        yield from (Intercept("bind"), planned.assume)
    if planned.nominate:
        yield planned.nominate
    if dice.chance(0.12):
        # The attempt that finds no room is still under way when the room appears.
        yield Intercept("status", dice.weighted({"hold": 3, "fail": 1}))
    yield planned.pod
    yield from interludes(director, between, [planned.pod.pod])
    yield from unblock(director, [planned.pod.pod], planned.relief)
    yield from _release(director, "status", dice.weighted({"pass": 3, "fail": 1}))
    yield from _release(director, "bind", "pass") if planned.assume else ()


def discern(director: Director, count: int) -> Steps:
    """Some pods arrive, each with a detail on which it hangs whether and where it fits."""
    yield from _enough_nodes(director, director.dice.weighted({1: 1, 2: 2, 3: 3}))
    for _ in range(count):
        world = director.scene.world()
        if len(world.pods) >= MOST_PODS or not (question := decisive(director, world)):
            continue
        cordons = [UpdateNode(name, cordoned=True) for name in question.shut]
        yield from (replace(step, no_wait=True) for step in (*question.setup, *cordons))
        yield question.pod
        if (left := director.scene.world().pod(question.pod.pod)) and left.waiting:
            waking = director.dice.chance(0.4)
            yield from unblock(director, [left.name]) if waking else [DeletePod(left.name)]
        yield from (replace(step, cordoned=False, no_wait=True) for step in cordons)


def assume(
    director: Director, between: Interludes, outcome: Outcome | None, then: Interludes
) -> Steps:
    """A pod's bind is held while things happen, and then meets its fate, if it has one."""
    yield from _enough_nodes(director)
    pod = aiming.fitting(director, director.scene.world())
    if pod is None:
        yield from interludes(director, ["change"])
        return
    yield Intercept("bind")
    yield pod
    yield from interludes(director, between, [pod.pod])
    if outcome:
        if outcome != "pass" and director.dice.chance(0.15):
            yield Intercept("bind", director.dice.weighted({"hold": 2, "fail": 1}))
        yield Release("bind", pod.pod, outcome, no_wait=bool(then))
        yield from interludes(director, then, [pod.pod])


def preempt(
    director: Director, fault: tuple[Write, Outcome, bool] | None, between: Interludes
) -> Steps:
    """A pod has to preempt. A write may fail, at once or after being held; the victims linger."""
    # With budgets there are several times as many kinds of close call.
    odds = 0.7 if Feature.DISRUPTION_BUDGETS in director.features else 0.25
    close = Feature.CHEAPEST_VICTIMS in director.features and director.dice.chance(odds)
    yield from _enough_nodes(director, 1 + close)
    world = director.scene.world()
    planned = None
    if len(world.pods) < MOST_PODS:
        planned = close_call(director, world) if close else None
        if planned and director.dice.chance(0.75):
            fault = None  # A choice is judged only if all of it is carried out.
        planned = planned or contest(director, world)
    if planned is None:
        yield from interludes(director, ["change"])
        return
    setup, pod = planned
    for step in setup:
        yield from _started(director, step)
    if director.dice.chance(0.06):
        yield replace(pod, spec=replace(pod.spec, may_preempt=False))
        pod = replace(pod, pod=director.pod_name(director.scene.world()))
    if fault:
        write, outcome, held = fault
        yield Intercept(write, "hold" if held else outcome)
    yield pod
    if fault and held:
        targets = [hold.pod for hold in director.scene.holds() if hold.write == write]
        yield from interludes(director, between or ["unusual"], [*targets, *targets, pod.pod])
        yield from _release(director, write, outcome)
    else:
        yield from interludes(director, between, [pod.pod])
    for victim in director.scene.world().pods:
        if victim.terminating and director.dice.chance(0.6):
            yield ReapPod(victim.name)


def _enough_nodes(director: Director, count: int = 1) -> Steps:
    for _ in range(count - len(director.scene.world().nodes)):
        yield from opening(director, 1)


def _started(director: Director, step: Step) -> Steps:
    """A step of an episode's set-up, to which the subject need not react by itself."""
    yield replace(step, no_wait=True)
    pod = director.scene.world().pod(getattr(step, "pod", ""))
    if pod and director.dice.chance(director.starts):
        yield SetPhase(pod.name, no_wait=True)


def _release(director: Director, write: Write, outcome: Outcome) -> Steps:
    if any(hold.write == write for hold in director.scene.holds()):
        yield Release(write, outcome=outcome)
