"""Random ways to spell a given demand as containers."""

from collections.abc import Mapping
from dataclasses import replace

from reference_impl.constraints.requests import quantity
from reference_impl.objects import Container, PodSpec, Quantities
from strategies.dice import Dice
from strategies.features import Feature, Features
from strategies.nodes import GPU

Demand = Mapping[str, int]


def shaped(dice: Dice, features: Features, demand: Demand, guaranteed: bool = False) -> PodSpec:
    """A spec whose requests come to exactly `demand`."""

    def container(part: Demand, sidecar: bool = False) -> Container:
        requests = _spelt(part)
        # The API wants an extended resource's limit to equal its request.
        limits = {name: text for name, text in requests.items() if guaranteed or name == GPU}
        return Container(requests, limits, sidecar=sidecar)

    spec = PodSpec()
    if Feature.POD_SHAPES in features and dice.chance(0.35):
        if dice.chance(0.3) and (cpu := demand.get("cpu", 0)) >= 400:
            # Each overhead needs a RuntimeClass of its own, so there are only a few.
            overhead = max(each for each in (250, 1000) if each < cpu)
            spec = replace(spec, overhead=_spelt({"cpu": overhead}))
            demand = {**demand, "cpu": cpu - overhead}
        side, rest = _split(dice, demand) if dice.chance(0.6) else ({}, demand)
        sides = _split(dice, side) if dice.chance(0.2) else (side,)
        sidecars = [container(each, sidecar=True) for each in sides if each]
        smaller = _split(dice, rest)[0]
        # The peak comes from an init container before the sidecar, one after it, or the rest.
        before, after, demand = dice.choice(
            [([demand], [], smaller), ([], [rest], smaller), ([smaller], [], rest), ([], [], rest)]
        )
        inits = (*map(container, before), *sidecars, *map(container, after))
        spec = replace(spec, init_containers=inits)
    parts = _split(dice, demand) if dice.chance(0.2) else (demand,)
    return replace(spec, containers=tuple(map(container, parts)))


def _split(dice: Dice, demand: Demand) -> tuple[Demand, Demand]:
    quarters = dice.randint(1, 3)
    first = {name: value * quarters // 4 for name, value in demand.items()}
    return first, {name: value - first[name] for name, value in demand.items()}


def _spelt(demand: Demand) -> Quantities:
    return {name: quantity(name, value) for name, value in demand.items() if value > 0}
