"""Puzzles: a blockade with its relief, made to fill one cell of the table of unblockings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import World
from strategies import cells
from strategies.aiming import after
from strategies.blockades import blockade, reservation
from strategies.director import Director
from strategies.reliefs import Plight
from strategies.situations import Unblocking
from strategies.steps import Change, CreatePod, Step

_PROPOSALS = 8


@dataclass(frozen=True)
class Puzzle:
    """The subject is to `assume` one pod, or to `nominate` one, that is then in `pod`'s way."""

    setup: Sequence[Change]
    pod: CreatePod
    assume: CreatePod | None = None
    nominate: CreatePod | None = None
    relief: Step | None = None


def puzzle(director: Director, world: World) -> Puzzle | None:
    """Most likely for a cell that is still empty. If none is found, one without a relief."""
    seen = director.seen
    # A cell that this example's world does not allow must not take every turn.
    weights = {
        cell: 1 / (1 + seen[cell] + seen["missed", cell] / 4) ** 2
        for cell in cells.unblockings(director.features)
    }
    cell, unsolved = director.dice.weighted(weights), None
    for _ in range(_PROPOSALS):
        propose = _reserved if cell.blocker is Blocker.NOMINATION else _blockaded
        if proposal := propose(director, world, cell):
            unsolved, future = proposal
            pod = unsolved.pod.made()
            assumed = [unsolved.assume.pod] if unsolved.assume else []
            if relief := Plight(director, future.with_pods([pod]), pod, assumed).relief_by(cell):
                seen[cell] += 1
                return replace(unsolved, relief=relief)
    seen["missed", cell] += 1
    return unsolved


def _more_nodes(director: Director, world: World, cell: Unblocking) -> list[Change]:
    """Some changes need a second node: to go, or to go to."""
    needed = cell.change in ("node-deleted", "pod-bound-elsewhere", "nominee-bound")
    odds = 1 if needed and len(world.nodes) < 2 else 0.25 * (len(world.nodes) < 3)
    node = director.add_node(world, plain=True) if director.dice.chance(odds) else None
    return [node] if node else []


def _blockaded(director: Director, world: World, cell: Unblocking) -> tuple[Puzzle, World] | None:
    first = _more_nodes(director, world, cell)
    planned = blockade(director, after(world, first), cell.blocker)
    if planned is None:
        return None
    setup, pod = [*first, *planned[0]], planned[1]
    future = after(world, setup)
    if cell.change not in cells.UNASSUMED and not director.dice.chance(0.08):
        return Puzzle(setup, pod), future
    for step in director.dice.sample(setup, len(setup)):
        if isinstance(step, CreatePod) and (node := future.node(step.node)):
            assumed = director.pinned(replace(step, node=None, foreign=False), node)
            rest = [each for each in setup if each is not step]
            if FIT.fits_with_nominees(assumed.made(), node, after(world, rest)):
                return Puzzle(rest, pod, assume=assumed), future
    return Puzzle(setup, pod), future


def _reserved(director: Director, world: World, cell: Unblocking) -> tuple[Puzzle, World] | None:
    first = _more_nodes(director, world, cell)
    victim, preemptor, rival = reservation(director, after(world, first))
    leaving = replace(victim.made(), terminating=True)
    nominee = replace(preemptor.made(), nominated=victim.node)
    future = after(world, first).with_pods([leaving, nominee])
    if FIT.nodes_for(rival.made(), future):
        return None
    return Puzzle([*first, victim], rival, nominate=preemptor), future
