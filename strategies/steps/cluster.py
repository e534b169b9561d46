"""Steps that write to the apiserver."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from reference_impl.objects import (
    HOSTNAME,
    Budget,
    Labels,
    Namespace,
    Node,
    NodeTerm,
    Phase,
    Pod,
    PodSpec,
    Quantities,
    Requirement,
    Selector,
    Taint,
    Toleration,
    World,
)
from strategies.steps import wording
from strategies.steps.base import FOREIGN, OWN, Change, Problems
from strategies.steps.batch import BatchStep, membership_problems
from strategies.steps.devices import DeviceStep
from strategies.steps.faults import (
    DelayWatch,
    Intercept,
    Release,
    Relist,
    Restart,
    ResumeWatch,
    StartStandby,
    StopLeader,
)
from strategies.steps.volumes import VolumeStep


@dataclass(frozen=True)
class AddNode(Change):
    node: str
    allocatable: Quantities
    labels: Labels = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    do: Literal["add-node"] = "add-node"

    def made(self) -> Node:
        """The node, with a hostname label, and room for 110 pods unless it says otherwise."""
        allocatable = {"pods": "110", **self.allocatable}
        labels = {HOSTNAME: self.node, **self.labels}
        return Node(self.node, allocatable, labels, self.taints, self.cordoned)

    def applied(self, world: World) -> World | None:
        return None if world.node(self.node) else replace(world, nodes=(*world.nodes, self.made()))

    def __str__(self) -> str:
        traits = wording.node(self.allocatable, self.labels, self.taints, self.cordoned or None)
        return f"add node {self.node}  {traits}"


@dataclass(frozen=True)
class UpdateNode(Change):
    """Change a node. `labels` and `allocatable` are merged in, and a null label is removed."""

    node: str
    labels: Mapping[str, str | None] = field(default_factory=dict)
    allocatable: Quantities = field(default_factory=dict)
    taints: tuple[Taint, ...] | None = None
    cordoned: bool | None = None
    do: Literal["update-node"] = "update-node"

    def applied(self, world: World) -> World | None:
        old = world.node(self.node)
        if old is None:
            return None
        new = replace(
            old,
            labels=_merged(old.labels, self.labels),
            allocatable={**old.allocatable, **self.allocatable},
            taints=old.taints if self.taints is None else self.taints,
            cordoned=old.cordoned if self.cordoned is None else self.cordoned,
        )
        return replace(world, nodes=tuple(new if each is old else each for each in world.nodes))

    def __str__(self) -> str:
        traits = wording.node(self.allocatable, self.labels, self.taints, self.cordoned)
        untainted = "no taints" if self.taints == () else ""
        return f"update node {self.node}  {wording.listed(traits, untainted) or 'an annotation'}"


@dataclass(frozen=True)
class DeleteNode(Change):
    """Delete a node. Its pods are kept, as they are until the pod garbage collector runs."""

    node: str
    do: Literal["delete-node"] = "delete-node"

    def applied(self, world: World) -> World | None:
        kept = tuple(each for each in world.nodes if each.name != self.node)
        return replace(world, nodes=kept) if world.node(self.node) else None

    def __str__(self) -> str:
        return f"delete node {self.node}"


@dataclass(frozen=True)
class CreatePod(Change):
    """Create a pod. One with a `node` is born there, and a `foreign` one is another scheduler's.

    One with a `finalizer` stays terminating once it is deleted, until it is reaped.
    """

    pod: str
    spec: PodSpec = field(default_factory=PodSpec)
    labels: Labels = field(default_factory=dict)
    namespace: Literal["default", "other"] = "default"
    node: str | None = None
    foreign: bool = False
    finalizer: bool = False
    do: Literal["create-pod"] = "create-pod"

    def made(self) -> Pod:
        scheduler = FOREIGN if self.foreign else OWN
        uid = f"new-{self.pod}"
        made = Pod(self.pod, uid, self.spec, self.namespace, self.labels, scheduler, self.node)
        return replace(made, finalizer=True) if self.finalizer else made

    def conflicts(self, world: World) -> Problems:
        yield from membership_problems(self.spec, world)
        if (self.spec.gang or self.spec.queue) and (self.foreign or self.namespace != "default"):
            yield "spec", "a member is the subject's own, in the default namespace: make it so"

    def applied(self, world: World) -> World | None:
        if world.pod(self.pod) or (self.node and self.spec.gates) or any(self.conflicts(world)):
            return None
        return world.with_pods([self.made()])

    def __str__(self) -> str:
        traits = wording.listed(
            "foreign" if self.foreign else "",
            "with a finalizer" if self.finalizer else "",
            f"on {self.node}" if self.node else "",
            f"namespace {self.namespace}" if self.namespace != "default" else "",
            wording.labels(self.labels),
            wording.pod(self.spec),
        )
        return f"create pod {self.pod}  {traits}"


@dataclass(frozen=True)
class PodChange(Change):
    """A step that changes one pod that exists."""

    pod: str

    def applied(self, world: World) -> World | None:
        pod = world.pod(self.pod)
        return self.changed(pod, world) if pod else None

    @abstractmethod
    def changed(self, pod: Pod, world: World) -> World | None: ...


@dataclass(frozen=True)
class UpdatePod(PodChange):
    """Change a pod. `ungate` lifts its first gate.

    Only while it is gated can `node_selector` grow, and `narrow` be added to each term of its node
    affinity.
    """

    labels: Mapping[str, str | None] = field(default_factory=dict)
    tolerate: tuple[Toleration, ...] = ()
    node_selector: Labels = field(default_factory=dict)
    ungate: bool = False
    narrow: tuple[Requirement, ...] = ()
    do: Literal["update-pod"] = "update-pod"

    def changed(self, pod: Pod, world: World) -> World | None:
        old = pod.spec
        if (self.ungate or self.node_selector or self.narrow) and not old.gates:
            return None
        spec = replace(
            old,
            tolerations=old.tolerations + self.tolerate,
            node_selector={**self.node_selector, **old.node_selector},
            gates=old.gates[self.ungate :],
            node_affinity=self._narrowed(old.node_affinity),
        )
        return world.with_pods([replace(pod, spec=spec, labels=_merged(pod.labels, self.labels))])

    def _narrowed(self, terms: tuple[NodeTerm, ...]) -> tuple[NodeTerm, ...]:
        """An empty term matches no node, so the API lets nothing be added to it."""
        if not terms:
            return (NodeTerm(self.narrow),) if self.narrow else ()
        return tuple(
            replace(term, expressions=term.expressions + self.narrow * (term != NodeTerm()))
            for term in terms
        )

    def __str__(self) -> str:
        added = PodSpec((), tolerations=self.tolerate, node_selector=self.node_selector)
        added = replace(added, node_affinity=self._narrowed(()))
        traits = wording.listed(
            wording.labels(self.labels), wording.pod(added), "lift a gate" if self.ungate else ""
        )
        return f"update pod {self.pod}  {traits or 'an annotation'}"


@dataclass(frozen=True)
class ResizePod(PodChange):
    """Change the first container's cpu or memory in place, and any limit on it likewise."""

    requests: Quantities
    do: Literal["resize-pod"] = "resize-pod"

    def changed(self, pod: Pod, world: World) -> World | None:
        old, *others = pod.spec.containers
        # A resize may not change the pod's QoS class, as a first request could.
        if pod.finished or pod.terminating or not self.requests.keys() <= old.requests.keys():
            return None
        # The API resizes neither of these.
        if pod.spec.requests or pod.spec.claims:
            return None
        limits = {name: self.requests.get(name, text) for name, text in old.limits.items()}
        new = replace(old, requests={**old.requests, **self.requests}, limits=limits)
        return world.with_pods([replace(pod, spec=replace(pod.spec, containers=(new, *others)))])

    def __str__(self) -> str:
        sizes = ", ".join(f"{name} {text}" for name, text in self.requests.items())
        return f"resize pod {self.pod}  first container: {sizes}"


@dataclass(frozen=True)
class ReportSize(PodChange):
    """The kubelet reports that a bound pod's first container has what it now asks for.

    After a resize it may instead `refuse`, as infeasible, and go on reporting the old size.
    """

    refuse: bool = False
    do: Literal["report-size"] = "report-size"

    def changed(self, pod: Pod, world: World) -> World | None:
        old, *others = pod.spec.containers
        new = replace(
            old, reported=old.reported if self.refuse else old.requests, refused=self.refuse
        )
        if not (pod.charged and new.reported) or new == old:
            return None
        return world.with_pods([replace(pod, spec=replace(pod.spec, containers=(new, *others)))])

    def __str__(self) -> str:
        return f"kubelet: {self.pod} " + ("cannot be resized" if self.refuse else "has its size")


@dataclass(frozen=True)
class PlacePod(PodChange):
    """Someone other than the subject binds the pod."""

    node: str
    do: Literal["place-pod"] = "place-pod"

    def changed(self, pod: Pod, world: World) -> World | None:
        return world.with_pods([pod.on(self.node)]) if pod.waiting else None

    def __str__(self) -> str:
        return f"another client binds {self.pod} to {self.node}"


@dataclass(frozen=True)
class SetPhase(PodChange):
    """The kubelet reports a bound pod's phase. A finished pod stays finished."""

    phase: Phase = "Running"
    do: Literal["set-phase"] = "set-phase"

    def changed(self, pod: Pod, world: World) -> World | None:
        if not pod.charged or pod.phase == self.phase:
            return None
        return world.with_pods([replace(pod, phase=self.phase)])

    def __str__(self) -> str:
        return f"kubelet: {self.pod} is {self.phase}"


@dataclass(frozen=True)
class DeletePod(PodChange):
    """Delete a pod. If `graceful`, a charged one stays, terminating, until it is reaped."""

    graceful: bool = False
    do: Literal["delete-pod"] = "delete-pod"

    def changed(self, pod: Pod, world: World) -> World | None:
        if not (pod.finalizer or (self.graceful and pod.charged)):
            return world.without([pod])
        return None if pod.terminating else world.with_pods([replace(pod, terminating=True)])

    def __str__(self) -> str:
        return f"delete pod {self.pod}" + ("  gracefully" if self.graceful else "")


@dataclass(frozen=True)
class ReapPod(PodChange):
    """The kubelet has stopped a terminating pod, and deletes it. Any finalizer is lifted."""

    do: Literal["reap-pod"] = "reap-pod"

    def changed(self, pod: Pod, world: World) -> World | None:
        return world.without([pod]) if pod.terminating else None

    def __str__(self) -> str:
        return f"kubelet: {self.pod} is gone"


@dataclass(frozen=True)
class SetBudget(Change):
    """Create a PodDisruptionBudget in the default namespace, or change it."""

    budget: str
    selector: Selector | None = None
    allowed: int = 0
    do: Literal["set-budget"] = "set-budget"

    def applied(self, world: World) -> World | None:
        others = (each for each in world.budgets if each.name != self.budget)
        return world.having(Budget, (*others, Budget(self.budget, self.selector, self.allowed)))

    def __str__(self) -> str:
        pods = wording.selector(self.selector)
        return f"set budget {self.budget}  {self.allowed} of {pods} may be disrupted"


@dataclass(frozen=True)
class DeleteBudget(Change):
    budget: str
    do: Literal["delete-budget"] = "delete-budget"

    def applied(self, world: World) -> World | None:
        kept = tuple(each for each in world.budgets if each.name != self.budget)
        return world.having(Budget, kept) if kept != world.budgets else None

    def __str__(self) -> str:
        return f"delete budget {self.budget}"


@dataclass(frozen=True)
class RelabelNamespace(Change):
    """Change a namespace's labels. `labels` are merged in, and a null label is removed."""

    namespace: Literal["default", "other"]
    labels: Mapping[str, str | None]
    do: Literal["relabel-namespace"] = "relabel-namespace"

    def applied(self, world: World) -> World | None:
        old = world.namespaces[self.namespace]
        new = _merged(old, self.labels)
        relabelled = (
            replace(each, labels=new) if each.name == self.namespace else each
            for each in world.each(Namespace)
        )
        return None if new == old else world.having(Namespace, relabelled)

    def __str__(self) -> str:
        return f"relabel namespace {self.namespace}  {wording.labels(self.labels)}"


ClusterStep = (
    AddNode
    | UpdateNode
    | DeleteNode
    | CreatePod
    | UpdatePod
    | ResizePod
    | ReportSize
    | PlacePod
    | SetPhase
    | DeletePod
    | ReapPod
    | SetBudget
    | DeleteBudget
    | RelabelNamespace
    | BatchStep
    | DeviceStep
    | VolumeStep
    | Intercept
    | Release
    | DelayWatch
    | ResumeWatch
    | Relist
    | Restart
    | StartStandby
    | StopLeader
)


def _merged(labels: Labels, changes: Mapping[str, str | None]) -> Labels:
    return {key: value for key, value in {**labels, **changes}.items() if value is not None}
