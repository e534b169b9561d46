"""Pods for which details decide: misread one, and the pod goes wrong.

A random pod mostly fits, or does not, whatever its namespaces, operators or policies say. So each
field is changed in turn, of the pod and of its neighbours, and a pod is kept if the reference then
gives another answer.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from reference_impl.constraints.constraint import ITSELF
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Pod, World
from strategies.constraints import catalogue
from strategies.constraints.generation import Generation
from strategies.objects.pods import pinned
from strategies.scenarios.changes import unblock
from strategies.scenarios.misreadings import misread_pods
from strategies.scenarios.setup import Steps, enough_nodes
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import Change, CreatePod, DeletePod, UpdateNode

_PROPOSALS = 10


@dataclass(frozen=True)
class MutationPlan:
    """A pod with its set-up. The nodes in `shut` are cordoned meanwhile, so a mistake shows."""

    setup: Sequence[Change]
    pod: CreatePod
    shut: Sequence[str] = ()


def mutate_fields(factory: StepFactory, count: int) -> Steps:
    """Some pods arrive, each with details on which it hangs whether and where it fits."""
    yield from enough_nodes(factory, factory.rng.weighted({1: 1, 2: 2, 3: 3}))
    for _ in range(count):
        world = factory.cluster.world()
        if len(world.pods) >= MOST_PODS or not (planned := decisive(factory, world)):
            continue
        cordons = [UpdateNode(name, cordoned=True) for name in planned.shut]
        yield from (replace(step, no_wait=True) for step in (*planned.setup, *cordons))
        yield planned.pod
        if (left := factory.cluster.world().pod(planned.pod.pod)) and left.waiting:
            waking = factory.rng.chance(0.4)
            yield from unblock(factory, [left.name]) if waking else [DeletePod(left.name)]
        yield from (replace(step, cordoned=False, no_wait=True) for step in cordons)


def decisive(factory: StepFactory, world: World) -> MutationPlan | None:
    """Of some proposals, that in which the most details decide. Those seen often count least."""
    seen, generation = factory.seen, _generation(factory)
    options = [
        option
        for _ in range(_PROPOSALS if world.nodes else 0)
        for option in _options(factory, world, *_proposal(factory, world, generation))
    ]
    if not options:
        return None
    proposed = Counter(detail for details, _ in options for detail in details)
    details, planned = max(
        options, key=lambda it: sum(1 / (proposed[each] + 3 * seen[each]) for each in it[0])
    )
    seen.update(details)
    return planned


def _generation(factory: StepFactory) -> Generation:
    """Of a constraint that is written in the pod's spec, or in that of its neighbours."""
    every = catalogue.generations(factory.vocabulary)
    weights = {
        blocker: each.weight
        for blocker, each in every.items()
        if each.add or (each.closers and "labels" in each.constraint.reads.get(ITSELF, ()))
    }
    weights.pop(Blocker.GATE, None)
    return every[factory.rng.weighted({**weights, Blocker.RESOURCES: 8 if factory.own else 1})]


def _options(
    factory: StepFactory, world: World, setup: Sequence[Change], step: CreatePod
) -> Iterator[tuple[Sequence[Hashable], MutationPlan]]:
    """For each node, the details that decide whether the pod fits there, and a plan to try it."""
    future, pod = factory.after(world, setup), step.made()
    neighbours = [each for each in future.pods if not world.pod(each.name)]
    right = _nodes(pod, future)
    wrongs = [
        (detail, _nodes(pod, future.with_pods([it])) if it.node else _nodes(it, future))
        for detail, it in misread_pods(pod, neighbours, future)
    ]
    for node in future.nodes:
        shown = [(detail, wrong) for detail, wrong in wrongs if node.name in wrong ^ right]
        if not shown:
            continue
        others = right.union(*(wrong for _, wrong in shown)) - {node.name}
        planned = MutationPlan(setup, step, sorted(others))
        # A pin is cheaper, but would change the domains of a spread.
        if others and not pod.spec.spread:
            planned = MutationPlan(setup, pinned(step, node))
        yield sorted({(detail, node.name in right) for detail, _ in shown}), planned


def _nodes(pod: Pod, world: World) -> set[str]:
    return {node.name for node in FIT.nodes_for(pod, world)}


def _proposal(
    factory: StepFactory, world: World, generation: Generation
) -> tuple[list[Change], CreatePod]:
    """A pod with a constraint, behind some steps that might keep it off a node."""
    rng, blocker = factory.rng, generation.constraint.blocker
    if blocker is Blocker.RESOURCES:
        demand = factory.share(rng.choice(world.nodes), world, rng.chance(0.5))
        return [], factory.pod(world, demand, blocker)
    pod = factory.pod(world, blocker=blocker)
    setup: list[Change] = []
    for _ in range(rng.randint(0, 3) if generation.closers else 0):
        close = rng.choice(generation.closers)
        setup.append(close(factory, factory.after(world, setup), pod, rng.choice(world.nodes)))
    return setup, replace(pod, pod=factory.pod_name(factory.after(world, setup)))
