"""What a lane's pods need around them: namespaces, priority classes and runtime classes."""

from conformance.cluster.client import Admin
from conformance.names import LANE_LABEL, Names
from reference_impl.objects import Json, Labels, PodSpec
from reference_impl.objects.device import ADMIN_LABEL
from strategies.steps import NAMESPACES

_NAMESPACES = "/api/v1/namespaces"
_PRIORITY_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
_RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"


class Fixtures:
    """The objects that last as long as a lane, and that only the harness creates."""

    def __init__(self, admin: Admin, names: Names) -> None:
        self._admin = admin
        self._names = names
        self._made: list[tuple[str, str]] = []
        self._overheads: dict[frozenset[tuple[str, str]], str] = {}

    def build(self) -> None:
        for short in NAMESPACES:
            self.namespace(short)

    def namespace(self, short: str) -> str:
        """The real name of a namespace, which is made at its first use."""
        name = self._names.namespace(short)
        labels = {**NAMESPACES.get(short, {}), ADMIN_LABEL: "true"}
        self._make(_NAMESPACES, {"metadata": self._metadata(name, labels)})
        # Admission may want the account, and no controller need be there to make it.
        self._make(f"{_NAMESPACES}/{name}/serviceaccounts", {"metadata": self._metadata("default")})
        return name

    def classes_for(self, spec: PodSpec) -> Json:
        """The fields of a pod's spec that name its classes, which are made at their first use."""
        fields = {}
        if spec.priority or not spec.may_preempt:
            fields["priorityClassName"] = self.priority_class(spec.priority, spec.may_preempt)
        if spec.overhead:
            fresh = f"{self._names.lane}-overhead-{len(self._overheads)}"
            name = self._overheads.setdefault(frozenset(spec.overhead.items()), fresh)
            body = {"handler": "none", "overhead": {"podFixed": dict(spec.overhead)}}
            self._make(_RUNTIME_CLASSES, {"metadata": self._metadata(name), **body})
            fields["runtimeClassName"] = name
        return fields

    def priority_class(self, priority: int, may_preempt: bool) -> str:
        name = self._names.priority_class(priority, may_preempt)
        body = {
            "metadata": self._metadata(name),
            "value": priority,
            "preemptionPolicy": "PreemptLowerPriority" if may_preempt else "Never",
        }
        self._make(_PRIORITY_CLASSES, body)
        return name

    def teardown(self) -> None:
        while self._made:
            collection, name = self._made.pop()
            self._admin.call("DELETE", f"{collection}/{name}", tolerate=(404, 409))

    def _metadata(self, name: str, labels: Labels | None = None) -> Json:
        return {"name": name, "labels": {**(labels or {}), LANE_LABEL: self._names.lane}}

    def _make(self, collection: str, body: Json) -> None:
        key = (collection, body["metadata"]["name"])
        if key not in self._made:
            self._admin.call("POST", collection, body, tolerate=(409,))
            self._made.append(key)
