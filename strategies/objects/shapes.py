"""Random ways to spell a given demand as containers."""

from collections.abc import Mapping
from dataclasses import replace

from reference_impl.constraints.requests import quantity
from reference_impl.objects import Container, PodSpec, Quantities
from strategies.features import Feature
from strategies.rng import Rng
from strategies.vocabulary import Vocabulary

Demand = Mapping[str, int]


def shaped(rng: Rng, vocabulary: Vocabulary, demand: Demand, guaranteed: bool = False) -> PodSpec:
    """A spec whose requests come to exactly `demand`."""

    def container(part: Demand, sidecar: bool = False) -> Container:
        requests = _quantities(part)
        # The API wants an extended resource's limit to equal its request.
        limits = {name: text for name, text in requests.items() if guaranteed or "/" in name}
        return Container(requests, limits, sidecar=sidecar)

    # A vendor's resource is asked for by the pod as a whole, so it is never split.
    own = {name: size for name, size in demand.items() if name in vocabulary.own_keys}
    demand = {name: size for name, size in demand.items() if name not in own}
    spec = PodSpec()
    shapes = Feature.POD_SHAPES in vocabulary.features
    if shapes and rng.chance(0.1) and (cpu := demand.get("cpu", 0)) >= 400:
        # Each overhead needs a RuntimeClass of its own, so there are only a few.
        overhead = max(each for each in (250, 1000) if each < cpu)
        spec = replace(spec, overhead=_quantities({"cpu": overhead}))
        demand = {**demand, "cpu": cpu - overhead}
    if Feature.POD_LEVEL_RESOURCES in vocabulary.features and rng.chance(0.15):
        whole = {name: size for name, size in demand.items() if name in ("cpu", "memory")}
        parts = _split(rng, whole)[0] if rng.chance(0.6) else dict.fromkeys(whole, 0)
        spec, demand = replace(spec, requests=_quantities(whole)), {**demand, **parts}
    if shapes and rng.chance(0.35):
        side, rest = _split(rng, demand) if rng.chance(0.6) else ({}, demand)
        sides = _split(rng, side) if rng.chance(0.2) else (side,)
        sidecars = [container(each, sidecar=True) for each in sides if each]
        smaller = _split(rng, rest)[0]
        # The peak comes from an init container before the sidecar, one after it, or the rest.
        peaks: list[tuple[list[Demand], list[Demand], Demand]] = [
            ([demand], [], smaller),
            ([], [rest], smaller),
            ([smaller], [], rest),
            ([], [], rest),
        ]
        before, after, demand = rng.choice(peaks)
        inits = (*map(container, before), *sidecars, *map(container, after))
        spec = replace(spec, init_containers=inits)
    first, *others = _split(rng, demand) if rng.chance(0.2) else (demand,)
    return replace(spec, containers=tuple(map(container, ({**first, **own}, *others))))


def _split(rng: Rng, demand: Demand) -> tuple[Demand, Demand]:
    quarters = rng.randint(1, 3)
    first = {name: value * quarters // 4 for name, value in demand.items()}
    return first, {name: value - first[name] for name, value in demand.items()}


def _quantities(demand: Demand) -> Quantities:
    return {name: quantity(name, value) for name, value in demand.items() if value > 0}
