"""Generates scheduling gates."""

from dataclasses import replace

from reference_impl.constraints import gates
from reference_impl.objects import PodSpec, World
from strategies.constraints.generation import Generation
from strategies.rng import Rng
from strategies.steps import CreatePod
from strategies.vocabulary import Vocabulary


def _add(rng: Rng, vocabulary: Vocabulary, pod: CreatePod, world: World) -> PodSpec:
    return replace(pod.spec, gates=rng.some(("example.com/a", "example.com/b"), 2))


GATES = Generation(gates.GATES, _add, lambda spec: spec.gates)
