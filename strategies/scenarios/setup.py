"""The steps with which scenarios begin and end."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from strategies.step_factory import StepFactory
from strategies.steps import (
    AddNode,
    DelayWatch,
    Intercept,
    Outcome,
    Release,
    Relist,
    ResumeWatch,
    SetPhase,
    Step,
    Watch,
    Write,
)
from strategies.vocabulary import NODE_NAMES

Steps = Iterator[Step]
_ENDINGS: dict[Outcome, float] = {"pass": 5, "refuse": 4, "apply-then-fail": 1, "fail": 1}


def first_nodes(nodes: Iterable[AddNode]) -> Steps:
    """The drawn nodes under names of their own. The first takes any pod."""
    for name, node in zip(NODE_NAMES, nodes, strict=False):
        plain = replace(node, taints=(), cordoned=False) if name == NODE_NAMES[0] else node
        yield replace(plain, node=name)


def enough_nodes(factory: StepFactory, count: int = 1) -> Steps:
    for _ in range(count - len(factory.cluster.world().nodes)):
        if node := factory.add_node(factory.cluster.world(), plain=True):
            yield node


def prepared(factory: StepFactory, steps: Iterable[Step]) -> Steps:
    """A scenario's set-up, to which the subject need not react step by step."""
    for step in steps:
        yield replace(step, no_wait=True)
        pod = factory.cluster.world().pod(getattr(step, "pod", ""))
        if pod and factory.rng.chance(factory.starts):
            yield SetPhase(pod.name, no_wait=True)


def release(factory: StepFactory, write: Write, outcome: Outcome) -> Steps:
    if factory.held(write):
        yield Release(write, outcome=outcome)


def pass_binds(factory: StepFactory) -> Steps:
    """The binds that earlier rules have left held mostly go through."""
    for pod in factory.held("bind"):
        if factory.rng.chance(0.9):
            yield Release("bind", pod)


def lagging(factory: StepFactory, watch: Watch, steps: Iterable[Step], chance: float) -> Steps:
    """The steps, at times while one watch is behind."""
    lags = factory.rng.chance(chance) and watch not in factory.delayed
    if lags:
        factory.delayed.add(watch)
        yield DelayWatch(watch)
    yield from steps
    if lags:
        factory.delayed.discard(watch)
        yield Relist(watch) if factory.rng.chance(0.25) else ResumeWatch(watch)


def intercepted(factory: StepFactory, write: Write, chance: float, passed: int = 0) -> Steps:
    """At times a write is held or fails, after so many of its kind have `passed`."""
    if factory.rng.chance(chance):
        yield from [Intercept(write, "pass")] * passed
        yield Intercept(write, "hold" if factory.rng.chance(0.6) else failure(factory))


def release_all(factory: StepFactory) -> Steps:
    for hold in factory.cluster.holds():
        outcome = factory.rng.weighted(_ENDINGS)
        yield Release(hold.write, hold.pod, outcome)


def failure(factory: StepFactory) -> Outcome:
    """Mostly a refusal, since a client may retry a 500 by itself and hide it from the subject."""
    return factory.rng.weighted({"refuse": 4, "fail": 1})
