"""Pods for which one detail of the spec decides: misread it, and the pod goes wrong.

A random pod mostly fits, or does not, whatever its namespaces, operators or policies say. So each
field is changed in turn, and a pod is kept if the reference then gives another answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from typing import Any

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Pod, Requirement, World
from strategies.constraints import catalogue
from strategies.objects import nodes
from strategies.objects.pods import pinned
from strategies.scenarios.changes import unblock
from strategies.scenarios.setup import Steps, enough_nodes
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import Change, CreatePod, DeletePod, UpdateNode

_PROPOSALS = 8
_TRIED = 3
# These say nothing about where a pod fits.
_BESIDE_THE_POINT = (
    "priority",
    "may_preempt",
    "gates",
    "limits",
    "preferred_nodes",
    "preferred_affinity",
    "preferred_anti_affinity",
    "same_keys",
    "other_keys",
    "refused",
)


@dataclass(frozen=True)
class MutationPlan:
    """A pod with its set-up. The nodes in `shut` are cordoned meanwhile, so a mistake shows."""

    setup: Sequence[Change]
    pod: CreatePod
    shut: Sequence[str] = ()


def mutate_fields(factory: StepFactory, count: int) -> Steps:
    """Some pods arrive, each with a field on which it hangs whether and where it fits."""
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
    """Most likely for a detail that has seldom decided in this run."""
    rng, seen = factory.rng, factory.seen
    every = catalogue.generations(factory.vocabulary)
    weights = {each: every[each].weight for each in every if every[each].add}
    weights.pop(Blocker.GATE, None)
    blocker, options = rng.weighted({**weights, Blocker.RESOURCES: 8 if factory.own else 1}), []
    for _ in range(_PROPOSALS if world.nodes else 0):
        setup, step = _proposal(factory, world, blocker)
        future, pod = factory.after(world, setup), step.made()
        right = _nodes(pod, future)
        wrongs = sorted(
            misreadings(pod.spec), key=lambda wrong: seen[wrong[0]] + rng.below(100) / 50
        )
        for detail, spec in wrongs[:_TRIED]:
            wrong = _nodes(replace(pod, spec=spec), future)
            # A detail that never decides must not keep the others from being tried.
            seen[detail] += rng.chance(0.3 if wrong != right else 0.03)
            for node in (node for node in future.nodes if node.name in wrong ^ right):
                planned = MutationPlan(setup, step, sorted((wrong | right) - {node.name}))
                # A pin is cheaper, but would change the domains of a spread.
                if planned.shut and not pod.spec.spread:
                    planned = MutationPlan(setup, pinned(step, node))
                options.append(((detail, node.name in right), planned))
    return rng.rarest(options, seen)


def misreadings(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The name of each detail of a value, and the value with that detail wrong."""
    if isinstance(value, tuple):
        for index, each in enumerate(value):
            before, behind = value[:index], value[index + 1 :]
            which = each.operator if isinstance(each, Requirement) else min(index, 1)
            yield f"{path}[{which}]", (*before, *behind)
            for name, wrong in misreadings(each, path):
                yield name, (*before, wrong, *behind)
    elif is_dataclass(value) and not isinstance(value, Requirement | type):
        for field in (each for each in fields(value) if each.name not in _BESIDE_THE_POINT):
            name, old = f"{path}.{field.name}", getattr(value, field.name)
            for detail, wrong in _wrong_values(name, old, field.default):
                yield detail, replace(value, **{field.name: wrong})


def _wrong_values(name: str, old: Any, default: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(old, bool):
        yield f"{name}={old}", not old
    elif isinstance(old, int):
        yield f"{name}+1", old + 1
    elif isinstance(old, dict):
        for key in old:
            yield name, {each: text for each, text in old.items() if each != key}
    if default is not MISSING and old != default and not isinstance(old, bool | tuple):
        yield name, default
    yield from misreadings(old, name)


def _nodes(pod: Pod, world: World) -> set[str]:
    return {node.name for node in FIT.nodes_for(pod, world)}


def _proposal(
    factory: StepFactory, world: World, blocker: Blocker
) -> tuple[list[Change], CreatePod]:
    rng = factory.rng
    node = rng.choice(world.nodes)
    demand = factory.share(node, world, rng.chance(0.5)) if blocker is Blocker.RESOURCES else None
    pod = factory.pod(world, demand, blocker)
    setup: list[Change] = []
    if blocker is Blocker.TAINT or any(rule.honor_taints for rule in pod.spec.spread):
        setup.append(UpdateNode(node.name, taints=nodes.taints(rng)))
    of_pods = catalogue.generations(factory.vocabulary)[blocker].constraint.reads.get("pods", ())
    for _ in range(rng.randint(0, 2) if of_pods and demand is None else 0):
        # What reads no label of other pods reads the same field of theirs.
        same = None if "labels" in of_pods else blocker
        other = factory.pod(factory.after(world, setup), blocker=same)
        other = replace(other, labels=pod.labels) if rng.chance(0.6) else other
        setup.append(factory.resident(other, rng.choice(world.nodes)))
    return setup, replace(pod, pod=factory.pod_name(factory.after(world, setup)))
