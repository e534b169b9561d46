"""Examples for a one-shot evictor: nodes to drain, and what goes wrong meanwhile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reference_impl.objects import PodSpec, Selector, Toleration
from strategies.features import Feature, Features
from strategies.objects.pods import free_name
from strategies.rng import Rng
from strategies.scenarios.preemption import WriteFault
from strategies.step_factory import ClusterView
from strategies.steps import (
    CreatePod,
    DeleteBudget,
    DeletePod,
    Intercept,
    ReapPod,
    Release,
    SetBudget,
    SetPhase,
    Step,
)
from strategies.steps.evictor import DRAINING, UNWANTED, RunEvictor, draining_node

_APPS = ("a", "b")


def nodes(count: int) -> Iterator[Step]:
    return (draining_node(f"n{number}") for number in range(1, count + 1))


@dataclass(frozen=True)
class Drainer:
    """Makes the steps of one example for a one-shot evictor."""

    rng: Rng
    features: Features
    cluster: ClusterView

    def fill(self, victims: int) -> Iterator[Step]:
        """Replace what the last run evicted, under the same names, and perhaps set a budget."""
        for pod in self.cluster.world().pods:
            if pod.terminating and self.rng.chance(0.7):
                yield ReapPod(pod.name)
        world = self.cluster.world()
        present = sum(not pod.terminating and "evict" in pod.labels for pod in world.pods)
        for _ in range(victims - present):
            yield from self._pod(free_name(self.cluster.world()))
        if self.rng.chance(0.3):
            yield from self._pod(free_name(self.cluster.world()), wanted=True)
        if self.rng.chance(0.55):
            yield from self._budget()

    def drain(self, run: RunEvictor, faults: Sequence[WriteFault]) -> Iterator[Step]:
        for fault in faults:
            yield Intercept("removal", "hold" if fault.held else fault.outcome)
        yield run if Feature.EVICTION_LIMITS in self.features else RunEvictor()
        outcomes = [fault.outcome for fault in faults if fault.held]
        while holds := self.cluster.holds():
            pod = self.rng.choice(holds).pod
            if self.rng.chance(0.4):
                yield from self._interleave(pod)
            yield Release("removal", pod, outcomes.pop(0) if outcomes else "pass")

    def _interleave(self, pod: str) -> Iterator[Step]:
        change = self.rng.choice(("delete", "replace", "finish", "budget"))
        if change == "budget":
            yield from self._budget()
        elif change == "finish":
            yield SetPhase(pod, "Succeeded")
        else:
            yield DeletePod(pod)
            yield from self._pod(pod) if change == "replace" else ()

    def _pod(self, name: str, wanted: bool = False) -> Iterator[Step]:
        rng = self.rng
        pod = CreatePod(
            name,
            labels={"app": rng.choice(_APPS)},
            namespace="other" if rng.chance(0.3) else "default",
            node=rng.choice(self.cluster.world().nodes).name,
        )
        if wanted:
            yield replace(pod, spec=PodSpec(tolerations=(Toleration(DRAINING.key, exists=True),)))
        else:
            yield replace(pod, labels={**pod.labels, **UNWANTED})
        if rng.chance(0.9):
            yield SetPhase(name)

    def _budget(self) -> Iterator[Step]:
        if Feature.DISRUPTION_BUDGETS not in self.features:
            return
        name, app = self.rng.weighted({"b1": 5, "b2": 1}), self.rng.choice(_APPS)
        if self.rng.chance(0.1):
            yield DeleteBudget(name)
        else:
            selector = Selector({"app": app} if self.rng.chance(0.6) else {})
            yield SetBudget(name, selector, self.rng.weighted({0: 3, 1: 3, 2: 1}))
