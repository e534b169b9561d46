"""The names that a lane's objects have on the apiserver.

Steps and histories use short names. Each example gets fresh real ones, since held calls and late
writes outlive an example.
"""

from dataclasses import dataclass

from strategies.steps import NAMESPACES, Watch

LANE_LABEL = "schedcheck.dev/lane"
RESOURCES: dict[Watch, str] = {
    "pods": "pods",
    "nodes": "nodes",
    "budgets": "poddisruptionbudgets",
}


@dataclass(frozen=True)
class Names:
    lane: str
    example: int = 0

    def real(self, short: str) -> str:
        return f"{self.lane}-{self.example}-{short}"

    def namespace(self, short: str) -> str:
        return f"{self.lane}-{short}"

    def owns(self, real: str) -> bool:
        """Whether the name belongs to this example."""
        return real.startswith(self.real(""))

    def short(self, real: str) -> str:
        """The short name of one of this example's objects or of a namespace; others are kept."""
        namespace = real.removeprefix(self.namespace(""))
        return namespace if namespace in NAMESPACES else real.removeprefix(self.real(""))

    def sentinel(self, number: int | str) -> str:
        return f"{self.lane}-sentinel-{number}"

    def priority_class(self, priority: int, may_preempt: bool) -> str:
        sign = "minus-" if priority < 0 else ""
        return f"{self.lane}-{sign}{abs(priority)}{'' if may_preempt else '-never'}"


def path(watch: Watch, namespace: str | None = None, name: str | None = None) -> str:
    """The API path of a collection, or of one of its objects, from real names."""
    group = "/apis/policy/v1" if watch == "budgets" else "/api/v1"
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{group}{scope}/{RESOURCES[watch]}" + (f"/{name}" if name else "")
