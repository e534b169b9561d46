"""PodDisruptionBudgets."""

from dataclasses import dataclass

from reference_impl.objects.pod import Pod
from reference_impl.objects.selectors import Selector, decode_selector
from reference_impl.objects.values import Json, Rename, Uid


@dataclass(frozen=True)
class Budget:
    """A PodDisruptionBudget; `allowed` is its status.disruptionsAllowed."""

    name: str
    selector: Selector | None = None
    allowed: int = 0
    namespace: str = "default"
    uid: Uid = ""

    def covers(self, pod: Pod) -> bool:
        return (
            pod.namespace == self.namespace
            and self.selector is not None
            and self.selector.matches(pod.labels)
        )


def decode_budget(raw: Json, rename: Rename = str) -> Budget:
    meta = raw["metadata"]
    return Budget(
        name=rename(meta["name"]),
        selector=decode_selector(raw["spec"].get("selector")),
        allowed=raw.get("status", {}).get("disruptionsAllowed", 0),
        namespace=rename(meta.get("namespace", "default")),
        uid=meta.get("uid", ""),
    )
