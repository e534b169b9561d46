"""PodDisruptionBudgets."""

from dataclasses import dataclass

from reference_impl.objects.pod import Pod
from reference_impl.objects.selectors import Selector, decode_selector, encode_selector
from reference_impl.objects.values import Json, RealNames, Rename, Uid


@dataclass(frozen=True)
class Budget:
    """A PodDisruptionBudget.

    `allowed` is its status.disruptionsAllowed, and `disrupted` names its status.disruptedPods:
    those whose eviction has already been taken off `allowed`.
    """

    name: str
    selector: Selector | None = None
    allowed: int = 0
    namespace: str = "default"
    uid: Uid = ""
    disrupted: tuple[str, ...] = ()

    def covers(self, pod: Pod) -> bool:
        return (
            pod.namespace == self.namespace
            and self.selector is not None
            and self.selector.matches(pod.labels)
        )


def decode_budget(raw: Json, rename: Rename = str) -> Budget:
    meta, status = raw["metadata"], raw.get("status", {})
    return Budget(
        name=rename(meta["name"]),
        selector=decode_selector(raw["spec"].get("selector")),
        allowed=status.get("disruptionsAllowed", 0),
        namespace=rename(meta.get("namespace", "default")),
        uid=meta.get("uid", ""),
        disrupted=tuple(sorted(map(rename, status.get("disruptedPods") or ()))),
    )


def encode_budget(budget: Budget, names: RealNames) -> Json:
    """The budget, but for its status, which depends on the generation that the apiserver gives."""
    return {
        "metadata": {
            "name": names.real(budget.name),
            "namespace": names.namespace(budget.namespace),
        },
        "spec": {"selector": encode_selector(budget.selector), "minAvailable": 1},
    }
