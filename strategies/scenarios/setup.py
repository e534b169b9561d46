"""The steps with which scenarios begin and end."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from strategies.step_factory import StepFactory
from strategies.steps import AddNode, Outcome, Release, SetPhase, Step, Write
from strategies.vocabulary import NODE_NAMES

Steps = Iterator[Step]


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


def failure(factory: StepFactory) -> Outcome:
    """Mostly a refusal, since a client may retry a 500 by itself and hide it from the subject."""
    return factory.rng.weighted({"refuse": 4, "fail": 1})
