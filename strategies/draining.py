"""Examples for a one-shot evictor: nodes to drain, and what goes wrong meanwhile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hypothesis import strategies as st

from reference_impl.objects import PodSpec, Selector, Toleration
from strategies.dice import Dice
from strategies.director import Scene
from strategies.draws import several, weighted
from strategies.features import Feature, Features
from strategies.steps import (
    CreatePod,
    DeleteBudget,
    DeletePod,
    Intercept,
    Outcome,
    ReapPod,
    Release,
    SetBudget,
    SetPhase,
    Step,
)
from strategies.steps.evictor import DRAINING, UNWANTED, RunEvictor, draining_node

_APPS = ("a", "b")
_OUTCOMES: dict[Outcome, int] = {"pass": 5, "fail": 3, "throttle": 2, "apply-then-fail": 1}


@dataclass(frozen=True)
class Fault:
    """What becomes of one eviction; if it is `held`, only after other things may have happened."""

    outcome: Outcome
    held: bool


_limits = weighted({None: 6, 1: 3, 2: 3, 3: 1, 0: 1})
runs = st.builds(RunEvictor, per_node=_limits, per_namespace=_limits, total=_limits)
faults = several(
    st.builds(Fault, weighted(_OUTCOMES), weighted({True: 2, False: 1})), {0: 1, 1: 2, 2: 3, 3: 2}
)


def nodes(count: int) -> Iterator[Step]:
    return (draining_node(f"n{number}") for number in range(1, count + 1))


@dataclass(frozen=True)
class Drainer:
    dice: Dice
    features: Features
    scene: Scene

    def fill(self, victims: int) -> Iterator[Step]:
        """Replace what the last run evicted, under the same names, and perhaps set a budget."""
        for pod in self.scene.world().pods:
            if pod.terminating and self.dice.chance(0.7):
                yield ReapPod(pod.name)
        world = self.scene.world()
        present = sum(not pod.terminating and "evict" in pod.labels for pod in world.pods)
        for _ in range(victims - present):
            yield from self._pod(self._free_name())
        if self.dice.chance(0.3):
            yield from self._pod(self._free_name(), wanted=True)
        if self.dice.chance(0.55):
            yield from self._budget()

    def drain(self, run: RunEvictor, faults: Sequence[Fault]) -> Iterator[Step]:
        for fault in faults:
            yield Intercept("removal", "hold" if fault.held else fault.outcome)
        yield run if Feature.EVICTION_LIMITS in self.features else RunEvictor()
        outcomes = [fault.outcome for fault in faults if fault.held]
        while holds := self.scene.holds():
            pod = self.dice.choice(holds).pod
            if self.dice.chance(0.4):
                yield from self._meanwhile(pod)
            yield Release("removal", pod, outcomes.pop(0) if outcomes else "pass")

    def _meanwhile(self, pod: str) -> Iterator[Step]:
        change = self.dice.choice(("delete", "replace", "finish", "budget"))
        if change == "budget":
            yield from self._budget()
        elif change == "finish":
            yield SetPhase(pod, "Succeeded")
        else:
            yield DeletePod(pod)
            yield from self._pod(pod) if change == "replace" else ()

    def _free_name(self) -> str:
        world = self.scene.world()
        names = (f"p{number}" for number in range(1, len(world.pods) + 2))
        return next(name for name in names if world.pod(name) is None)

    def _pod(self, name: str, wanted: bool = False) -> Iterator[Step]:
        dice = self.dice
        pod = CreatePod(
            name,
            labels={"app": dice.choice(_APPS)},
            namespace="other" if dice.chance(0.3) else "default",
            node=dice.choice(self.scene.world().nodes).name,
        )
        if wanted:
            yield replace(pod, spec=PodSpec(tolerations=(Toleration(DRAINING.key, exists=True),)))
        else:
            yield replace(pod, labels={**pod.labels, **UNWANTED})
        if dice.chance(0.9):
            yield SetPhase(name)

    def _budget(self) -> Iterator[Step]:
        if Feature.DISRUPTION_BUDGETS not in self.features:
            return
        name, app = self.dice.weighted({"b1": 5, "b2": 1}), self.dice.choice(_APPS)
        if self.dice.chance(0.1):
            yield DeleteBudget(name)
        else:
            selector = Selector({"app": app} if self.dice.chance(0.6) else {})
            yield SetBudget(name, selector, self.dice.weighted({0: 3, 1: 3, 2: 1}))
