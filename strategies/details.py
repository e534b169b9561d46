"""Pods for which one detail of the spec decides: misread it, and the pod goes wrong.

A random pod mostly fits, or does not, whatever its namespaces, operators or policies say. So each
field is changed in turn, and a pod is kept if the reference then gives another answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from typing import Any

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Pod, Requirement, World
from strategies import constraints, nodes
from strategies.aiming import after
from strategies.director import Director
from strategies.steps import Change, CreatePod, UpdateNode

_PROPOSALS = 8
_TRIED = 3
# These say nothing about where a pod fits.
_BESIDE_THE_POINT = ("priority", "may_preempt", "gates", "limits", "preferred_nodes")
# The more fields a constraint has, the more pods it takes to try each.
_WEIGHTS = {Blocker.SPREAD: 5, Blocker.POD_AFFINITY: 3, Blocker.ANTI_AFFINITY: 3}


@dataclass(frozen=True)
class Question:
    """The nodes in `shut` are to be cordoned meanwhile, so that a mistake has to show."""

    setup: Sequence[Change]
    pod: CreatePod
    shut: Sequence[str] = ()


def decisive(director: Director, world: World) -> Question | None:
    """Most likely for a detail that has seldom decided in this run."""
    dice, seen = director.dice, director.seen
    traits = {each: _WEIGHTS.get(each, 1) for each in constraints.traits(director.features)}
    traits.pop(Blocker.GATE, None)
    trait, options = dice.weighted({**traits, Blocker.RESOURCES: 1}), []
    for _ in range(_PROPOSALS if world.nodes else 0):
        setup, step = _proposal(director, world, trait)
        future, pod = after(world, setup), step.made()
        right = _nodes(pod, future)
        wrongs = sorted(misreadings(pod.spec), key=lambda wrong: seen[wrong[0]] + 2 * dice.random())
        for detail, spec in wrongs[:_TRIED]:
            wrong = _nodes(replace(pod, spec=spec), future)
            # A detail that never decides must not keep the others from being tried.
            seen[detail] += dice.chance(0.3 if wrong != right else 0.03)
            for node in (node for node in future.nodes if node.name in wrong ^ right):
                question = Question(setup, step, sorted((wrong | right) - {node.name}))
                # A pin is cheaper, but would change the domains of a spread.
                if question.shut and not pod.spec.spread:
                    question = Question(setup, director.pinned(step, node))
                options.append(((detail, node.name in right), question))
    return dice.rarest(options, seen)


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


def _proposal(director: Director, world: World, trait: Blocker) -> tuple[list[Change], CreatePod]:
    dice = director.dice
    node = dice.choice(world.nodes)
    demand = director.share(node, world, dice.chance(0.5)) if trait is Blocker.RESOURCES else None
    pod = director.pod(world, demand, trait)
    setup: list[Change] = []
    if trait is Blocker.TAINT or any(rule.honor_taints for rule in pod.spec.spread):
        setup.append(UpdateNode(node.name, taints=nodes.taints(dice)))
    for _ in range(dice.randint(0, 2) if trait in (*_WEIGHTS, Blocker.HOST_PORT) else 0):
        other = director.pod(after(world, setup), trait=None if trait in _WEIGHTS else trait)
        other = replace(other, labels=pod.labels) if dice.chance(0.6) else other
        setup.append(director.resident(other, dice.choice(world.nodes)))
    return setup, replace(pod, pod=director.pod_name(after(world, setup)))
