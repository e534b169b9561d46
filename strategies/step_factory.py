"""Makes single steps that suit the cluster as it is at that moment."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.requests import amounts
from reference_impl.objects import Labels, Node, Phase, Pod, World
from strategies.constraints import catalogue
from strategies.features import Feature
from strategies.objects import nodes, pods
from strategies.objects.shapes import Demand, shaped
from strategies.rng import Rng, Seen
from strategies.steps import (
    AddNode,
    Change,
    CreatePod,
    DeleteNode,
    DeletePod,
    Hold,
    PlacePod,
    ReapPod,
    ReportSize,
    ResizePod,
    SetPhase,
    UpdateNode,
    UpdatePod,
    Watch,
)
from strategies.vocabulary import EDGES, GPU, NODE_NAMES, Vocabulary

MOST_PODS = 12
TRIES = 6
_PHASES: dict[Phase, float] = {"Running": 8, "Succeeded": 2, "Failed": 2, "Unknown": 0.5}
_WEIGHTS = {"update": 2.0, "phase": 2.0, "delete": 2.0, "update-node": 3.0, "create": 4.0}
_ADMISSION_TOLERATES = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


class ClusterView(Protocol):
    """What can be seen of a running example."""

    def world(self) -> World:
        """The cluster, with each assumed pod on its node."""

    def holds(self) -> Sequence[Hold]: ...


class StepFactory:
    """Makes the steps of one example, in a style of that example's own.

    `seen` outlives the example, and steers later ones towards the rarer situations. `own` has the
    vendor's resources that this example's pods compete for, and `starts` is the share of pods that
    the kubelet starts.
    """

    def __init__(self, rng: Rng, vocabulary: Vocabulary, cluster: ClusterView, seen: Seen) -> None:
        self.rng = rng
        self.vocabulary = vocabulary
        self.features = vocabulary.features
        self.cluster = cluster
        self.seen = seen
        self.delayed: set[Watch] = set()
        self.starts = rng.choice((0.0, 0.0, 0.5, 1.0))
        self.own = vocabulary.own_keys if rng.chance(0.9) else ()
        self.blockers = list(catalogue.generations(vocabulary))
        self._named: Counter[str] = Counter()
        self._style = pods.Style.random(rng, vocabulary)

    @staticmethod
    def after(world: World, steps: Iterable[Change]) -> World:
        """The world as it would be after the steps."""
        for step in steps:
            world = step.applied(world) or world
        return world

    pod_name = staticmethod(pods.free_name)
    pinned = staticmethod(pods.pinned)

    def new_name(self, prefix: str) -> str:
        """A name new to the example, since schedulers keep a deleted gang or queue for a time."""
        self._named[prefix] += 1
        return f"{prefix}{self._named[prefix]}"

    def plain_pod(self, world: World, demand: Demand, **fields: Any) -> CreatePod:
        """A pod in the default namespace with no constraint, and with these fields in its spec."""
        spec = shaped(self.rng, self.vocabulary, demand)
        return CreatePod(self.pod_name(world), replace(spec, **fields))

    def held(self, write: str) -> list[str]:
        """The pods for which a write of this kind is held."""
        return [hold.pod for hold in self.cluster.holds() if hold.write == write]

    def add_node(self, world: World, plain: bool = False) -> AddNode | None:
        free = next((name for name in NODE_NAMES if world.node(name) is None), None)
        return nodes.add_node(self.rng, self.vocabulary, free, plain) if free else None

    def share(self, node: Node, world: World, over: bool = False) -> Demand:
        """A demand at or near the edge of a node's free room; with `over`, just past it."""
        rng, free = self.rng, FIT.free(node, world)
        options = {"cpu": 7.0, "memory": 2.0, GPU: 2.0 * (GPU in node.allocatable)}
        options |= {key: 40.0 * (over or free[key] > 0) for key in self.own}
        resource = rng.weighted(options)
        if (
            over
            and resource in ("cpu", "memory")
            and Feature.POD_SHAPES in self.features
            and rng.chance(0.04)
        ):
            return {resource: rng.choice(EDGES[2:])}
        room, whole = max(free[resource], 0), amounts(node.allocatable)[resource]
        edges = [room + 1, max(whole, room + 1)] if over else [room, room, room // 2, room // 2 + 1]
        return {**pods.small(rng), resource: min(rng.choice(edges), room + over * (whole + 1))}

    def pod(
        self, world: World, demand: Demand | None = None, blocker: Blocker | None = None
    ) -> CreatePod:
        """One of the subject's pods, with the constraint of `blocker` and perhaps others."""
        if demand is None:
            demand = {
                **pods.small(self.rng),
                **{key: 1 for key in self.own if self.rng.chance(0.3)},
            }
        return pods.create_pod(self.rng, self.vocabulary, self._style, world, demand, blocker)

    def fitting(self, world: World) -> CreatePod | None:
        """A pod that fits somewhere, often only just."""
        rng = self.rng
        for _ in range(TRIES if world.nodes else 0):
            demand = self.share(rng.choice(world.nodes), world) if rng.chance(0.7) else None
            pod = self.pod(world, demand, rng.choice(self.blockers) if rng.chance(0.4) else None)
            if not pod.spec.gates and FIT.nodes_for(pod.made(), world):
                return pod
        return None

    def ranked(self, world: World, cpu: int, priority: int) -> CreatePod:
        pod = self.pod(world, {"cpu": cpu})
        return replace(pod, spec=replace(pod.spec, priority=priority, may_preempt=True))

    def resident(self, pod: CreatePod, node: Node) -> CreatePod:
        """The pod, born on a node. Only a scheduler could have reserved its claims."""
        spec, foreign = (
            replace(pod.spec, gates=(), claims=(), templated=False),
            self.rng.chance(0.4),
        )
        return replace(pod, spec=spec, node=node.name, foreign=foreign and not pod.made().member)

    def peer(self, pod: CreatePod, other: CreatePod, node: Node) -> CreatePod:
        """The pod, born on a node with the priority of `other`, which then cannot preempt it."""
        spec = replace(pod.spec, priority=other.spec.priority)
        return self.resident(replace(pod, spec=spec), node)

    def twin(self, world: World, pod: Pod) -> CreatePod:
        """Another replica of a pod, wanting just what it wants."""
        own = tuple(each for each in pod.spec.tolerations if each.key not in _ADMISSION_TOLERATES)
        containers = (replace(each, reported={}, refused=False) for each in pod.spec.containers)
        spec = replace(pod.spec, gates=(), tolerations=own, containers=tuple(containers))
        spec = replace(spec, templated=False)  # That claim is made already, or is for the other.
        if pods.fixed_labels(pod):
            spec = replace(spec, spread=())  # The apiserver has rewritten their selectors.
        elsewhere = pod.namespace == "other"
        return CreatePod(
            self.pod_name(world), spec, self.labels_of(pod), "other" if elsewhere else "default"
        )

    def labels_of(self, pod: Pod) -> Labels:
        """A pod's labels, without those that a target adds, which may name this very example."""
        return {key: text for key, text in pod.labels.items() if key in self.vocabulary.pod_labels}

    def pod_updates(self, pod: Pod) -> list[UpdatePod]:
        return pods.pod_updates(self.rng, self.vocabulary, pod)

    def resizes(self, pod: Pod, world: World) -> list[ResizePod]:
        return pods.resizes(self.vocabulary, pod, world)

    def node_updates(self, node: Node) -> list[UpdateNode]:
        return nodes.node_updates(self.rng, self.vocabulary, node)

    def pod_changes(self, pod: Pod, world: World) -> dict[str, Sequence[Change]]:
        """What can happen to a pod, by kind."""
        name = pod.name
        roomy = (node for node in world.nodes if FIT.fits(pod, node, world))
        return {
            "update": self.pod_updates(pod),
            "resize": self.resizes(pod, world),
            "phase": [SetPhase(name, self.rng.weighted(_PHASES))] if pod.charged else [],
            "finish": [SetPhase(name, "Succeeded")] if pod.charged else [],
            "delete": [ReapPod(name) if pod.terminating else DeletePod(name)],
            "terminate": [DeletePod(name, graceful=True)] if pod.charged else [],
            "place": [PlacePod(name, node.name) for node in roomy] if pod.waiting else [],
            "report": [ReportSize(name)] * (Feature.PENDING_RESIZES in self.features),
        }

    def node_changes(self, node: Node) -> dict[str, Sequence[Change]]:
        return {"update-node": self.node_updates(node), "delete-node": [DeleteNode(node.name)]}

    def other_changes(self, world: World) -> dict[str, Sequence[Change]]:
        """What can happen but to an existing pod or node, by kind."""
        rng, node = self.rng, self.add_node(world)
        found: dict[str, Sequence[Change]] = {"add-node": [node] if node else []}
        if len(world.pods) < MOST_PODS:
            home = rng.choice(world.nodes) if world.nodes else None
            pod = self.pod(world, self.share(home, world) if home and rng.chance(0.5) else None)
            found["create"] = [replace(pod, foreign=rng.chance(0.08))]
            found["resident"] = [self.resident(pod, home)] if home else []
        for edit in catalogue.edits(self.vocabulary):
            found[edit.watch] = [*found.get(edit.watch, ()), *edit.make(rng, world)]
        return found

    def change(self, world: World, focus: Iterable[str] = ()) -> Change | None:
        """Any one change, most likely to a pod in `focus` or to its node."""
        rng = self.rng
        near = [pod for name in focus if (pod := world.pod(name))]
        options = self.other_changes(world) if rng.chance(0.3 if world.pods else 1) else {}
        if not options:
            pod = rng.choice(near if near and rng.chance(0.8) else world.pods)
            options = self.pod_changes(pod, world)
            node = world.node(pod.node or pod.nominated) if rng.chance(0.8) else None
            if node := node or (rng.choice(world.nodes) if world.nodes else None):
                options |= self.node_changes(node)
        weights = {kind: _WEIGHTS.get(kind, 1.0) for kind, steps in options.items() if steps}
        return rng.choice(options[rng.weighted(weights)]) if weights else None
