"""Makes single steps that suit the cluster as it is at that moment."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.constraints.requests import amounts, quantity
from reference_impl.objects import HOSTNAME, Labels, Node, Phase, Pod, Toleration, World
from strategies import constraints, nodes, shapes
from strategies.dice import Dice
from strategies.features import Feature, Features
from strategies.shapes import Demand
from strategies.steps import (
    AddNode,
    Change,
    CreatePod,
    DeleteBudget,
    DeleteNode,
    DeletePod,
    Hold,
    PlacePod,
    ReapPod,
    ResizePod,
    SetBudget,
    SetPhase,
    UpdatePod,
    Watch,
)
from strategies.vocabulary import PRIORITIES as PRIORITIES

MOST_PODS = 12
_MEBIBYTE = 1 << 20
_PHASES: dict[Phase, float] = {"Running": 8, "Succeeded": 2, "Failed": 2, "Unknown": 0.5}


class Scene(Protocol):
    """What can be seen of a running example."""

    def world(self) -> World:
        """The cluster, with each assumed pod on its node."""

    def holds(self) -> Sequence[Hold]: ...


class Director:
    """`seen` outlives the example, and steers later ones towards the rarer situations.

    Each example has a style of its own: real workloads are alike within, and some bugs hide
    behind others until every pod is of one kind.
    """

    def __init__(
        self, dice: Dice, features: Features, scene: Scene, seen: Counter[Hashable]
    ) -> None:
        self.dice = dice
        self.features = features
        self.scene = scene
        self.seen = seen
        self.delayed: set[Watch] = set()
        self.starts = dice.choice((0.0, 0.0, 0.5, 1.0))
        self._guaranteed = dice.choice((0.0, 0.0, 0.5, 0.5))
        self._ranked = dice.choice((0.0, 0.0, 0.3, 0.8)) if Feature.PREEMPTION in features else 0.0
        self._fussy = dice.choice((0.0, 0.15, 0.5))

    def pod_name(self, world: World) -> str:
        """The first name that is free, so that names are reused as often as can be."""
        names = (f"p{number}" for number in range(1, len(world.pods) + 2))
        return next(name for name in names if world.pod(name) is None)

    def add_node(self, world: World, plain: bool = False) -> AddNode | None:
        free = next((name for name in nodes.NODE_NAMES if world.node(name) is None), None)
        return nodes.add_node(self.dice, self.features, free, plain) if free else None

    def small(self) -> Demand:
        dice = self.dice
        demand = {"cpu": dice.weighted({100: 4, 500: 3, 1000: 1, 1: 0.5})}
        return {} if dice.chance(0.04) else demand

    def share(self, node: Node, world: World, over: bool = False) -> Demand:
        """A demand at or near the edge of a node's free room; with `over`, just past it."""
        dice, free = self.dice, FIT.free(node, world)
        options = {"cpu": 7.0, "memory": 2.0, nodes.GPU: 2.0 * (nodes.GPU in node.allocatable)}
        resource = dice.weighted(options)
        room, whole = max(free[resource], 0), amounts(node.allocatable)[resource]
        edges = [room + 1, max(whole, room + 1)] if over else [room, room, room // 2, room // 2 + 1]
        return {**self.small(), resource: min(dice.choice(edges), room + over * (whole + 1))}

    def pod(
        self, world: World, demand: Demand | None = None, trait: Blocker | None = None
    ) -> CreatePod:
        """One of the subject's pods, with `trait` and perhaps other constraints."""
        dice = self.dice
        demand = self.small() if demand is None else demand
        guaranteed = dice.chance(self._guaranteed)
        if guaranteed:
            demand = {"cpu": 100, "memory": 128 * _MEBIBYTE, **demand}
        spec = shapes.shaped(dice, self.features, demand, guaranteed)
        labels = constraints.pod_labels(dice)
        traits = constraints.traits(self.features)
        chosen = dice.some(traits, 2) if dice.chance(self._fussy) else ()
        for blocker in dict.fromkeys((*chosen, trait)):
            if blocker in traits and (blocker is not Blocker.GATE or trait is Blocker.GATE):
                spec = traits[blocker](dice, spec, labels)
        if spec.spread and dice.chance(0.35):
            spec = constraints.with_fewer_domains(dice, self.features, spec, world)
        if dice.chance(self._ranked):
            spec = replace(spec, priority=dice.choice(PRIORITIES), may_preempt=dice.chance(0.85))
        elsewhere = dice.chance(0.08)
        return CreatePod(self.pod_name(world), spec, labels, "other" if elsewhere else "default")

    def ranked(self, world: World, cpu: int, priority: int) -> CreatePod:
        pod = self.pod(world, {"cpu": cpu})
        return replace(pod, spec=replace(pod.spec, priority=priority, may_preempt=True))

    def resident(self, pod: CreatePod, node: Node) -> CreatePod:
        """The pod, born on a node."""
        spec = replace(pod.spec, gates=())
        return replace(pod, spec=spec, node=node.name, foreign=self.dice.chance(0.4))

    def pinned(self, pod: CreatePod, node: Node) -> CreatePod:
        selector = {**pod.spec.node_selector, HOSTNAME: node.name}
        return replace(pod, spec=replace(pod.spec, node_selector=selector))

    def twin(self, world: World, pod: Pod) -> CreatePod:
        """Another replica of a pod, wanting just what it wants."""
        spec = replace(pod.spec, gates=(), tolerations=_own_tolerations(pod))
        if any(rule.match_label_keys for rule in spec.spread):
            spec = replace(spec, spread=())  # The apiserver has rewritten their selectors.
        elsewhere = pod.namespace == "other"
        return CreatePod(
            self.pod_name(world), spec, own_labels(pod), "other" if elsewhere else "default"
        )

    def budget(self) -> SetBudget:
        dice = self.dice
        selector = constraints.selector(dice, constraints.pod_labels(dice))
        return SetBudget(
            dice.weighted({"b1": 4, "b2": 1}), selector, dice.weighted({0: 5, 1: 2, 2: 1})
        )

    def pod_updates(self, pod: Pod) -> list[UpdatePod]:
        """One random change to each field of a pod that may change."""
        dice, name = self.dice, pod.name
        updates = [UpdatePod(name), UpdatePod(name, tolerate=(constraints.toleration(dice),))]
        # Kubernetes does not say what becomes of a spread whose matchLabelKeys are relabelled.
        fixed = {key for rule in pod.spec.spread for key in rule.match_label_keys}
        for key, values in constraints.POD_LABELS.items():
            if key in fixed:
                continue
            others = [each for each in (*values, *values, None) if each != pod.labels.get(key)]
            updates.append(UpdatePod(name, labels={key: dice.choice(others)}))
        if pod.spec.gates:
            narrowed = UpdatePod(name, node_selector=constraints.node_selector(dice))
            updates += [UpdatePod(name, ungate=True), replace(narrowed, ungate=dice.chance(0.5))]
        return updates

    def resizes(self, pod: Pod, world: World) -> list[ResizePod]:
        """A request shrinks, or grows up to all that is free: a kubelet would refuse more."""
        if Feature.IN_PLACE_RESIZE not in self.features:
            return []
        first, node = pod.spec.containers[0], world.node(pod.node)
        found = []
        for name, now in (+amounts(first.requests)).items():
            room = max(FIT.free(node, world)[name], 0) if node else now
            # Before 1.34 the API lets no memory limit fall.
            if name == "cpu" or (name == "memory" and name not in first.limits):
                sizes = sorted({1, now // 2, now - 1, now + room // 2, now + room} - {0, now})
                found += [ResizePod(pod.name, {name: quantity(name, size)}) for size in sizes]
        return found

    def pod_changes(self, pod: Pod, world: World) -> dict[str, Sequence[Change]]:
        """What can happen to a pod, by kind."""
        name = pod.name
        roomy = [node for node in world.nodes if FIT.fits(pod.on(None), node, world.without([pod]))]
        return {
            "update": self.pod_updates(pod),
            "resize": self.resizes(pod, world),
            "phase": [SetPhase(name, self.dice.weighted(_PHASES))] if pod.charged else [],
            "finish": [SetPhase(name, "Succeeded")] if pod.charged else [],
            "delete": [ReapPod(name) if pod.terminating else DeletePod(name)],
            "terminate": [DeletePod(name, graceful=True)] if pod.charged else [],
            "place": [PlacePod(name, node.name) for node in roomy] if pod.waiting else [],
        }

    def node_changes(self, node: Node) -> dict[str, Sequence[Change]]:
        updates = nodes.node_updates(self.dice, self.features, node)
        return {"update-node": updates, "delete-node": [DeleteNode(node.name)]}

    def arrivals(self, world: World) -> dict[str, Sequence[Change]]:
        """What can be added to the cluster, by kind."""
        dice, node = self.dice, self.add_node(world)
        found: dict[str, Sequence[Change]] = {"add-node": [node] if node else []}
        if len(world.pods) < MOST_PODS:
            home = dice.choice(world.nodes) if world.nodes else None
            pod = self.pod(world, self.share(home, world) if home and dice.chance(0.5) else None)
            found["create"] = [replace(pod, foreign=dice.chance(0.08))]
            found["resident"] = [self.resident(pod, home)] if home else []
        if Feature.DISRUPTION_BUDGETS in self.features:
            found["budget"] = [self.budget(), *(DeleteBudget(each.name) for each in world.budgets)]
        return found

    def change(self, world: World, focus: Iterable[str] = ()) -> Change | None:
        """Any one change, most likely to a pod in `focus` or to its node."""
        dice = self.dice
        near = [pod for name in focus if (pod := world.pod(name))]
        options = self.arrivals(world) if dice.chance(0.3 if world.pods else 1) else {}
        if not options:
            pod = dice.choice(near if near and dice.chance(0.8) else world.pods)
            options = self.pod_changes(pod, world)
            node = world.node(pod.node or pod.nominated) if dice.chance(0.8) else None
            if node := node or (dice.choice(world.nodes) if world.nodes else None):
                options |= self.node_changes(node)
        weights = {kind: _WEIGHTS.get(kind, 1.0) for kind, steps in options.items() if steps}
        return dice.choice(options[dice.weighted(weights)]) if weights else None


_WEIGHTS = {"update": 2.0, "phase": 2.0, "delete": 2.0, "update-node": 3.0, "create": 4.0}


def own_labels(pod: Pod) -> Labels:
    """Without those that a target adds to every pod, which may name this very example."""
    return {key: value for key, value in pod.labels.items() if key in constraints.POD_LABELS}


def _own_tolerations(pod: Pod) -> tuple[Toleration, ...]:
    """Without those that admission adds to every pod."""
    added = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    return tuple(each for each in pod.spec.tolerations if each.key not in added)
