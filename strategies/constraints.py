"""Random hard constraints for a pod, over the range that the API accepts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from reference_impl.constraints.fit import CORDON, Blocker
from reference_impl.objects import (
    HOSTNAME,
    ZONE,
    Container,
    HostPort,
    Labels,
    NodeTerm,
    Operator,
    PodSpec,
    PodTerm,
    Requirement,
    Selector,
    Spread,
    Toleration,
    World,
)
from strategies.dice import Dice
from strategies.features import Feature, Features
from strategies.nodes import EFFECTS, NODE_LABELS, NODE_NAMES, TAINT_KEYS, TAINT_VALUES, label_value

POD_LABELS = {"app": ("a", "b"), "tier": ("x", "y")}
_SET_OPERATORS: dict[Operator, float] = {"In": 4, "NotIn": 2, "Exists": 1.5, "DoesNotExist": 1.5}
_TOPOLOGIES = {ZONE: 5, HOSTNAME: 4, "disk": 1}


def pod_labels(dice: Dice) -> Labels:
    odds = {"app": 0.9, "tier": 0.3}
    return {key: dice.choice(POD_LABELS[key]) for key in POD_LABELS if dice.chance(odds[key])}


def requirement(dice: Dice, key: str, values: Sequence[str]) -> Requirement:
    operator = dice.weighted(_SET_OPERATORS)
    listed = operator in ("In", "NotIn")
    return Requirement(key, operator, dice.some((*values, "absent"), 2) if listed else ())


def selector(
    dice: Dice, own: Labels, vocabulary: Mapping[str, Sequence[str]] = POD_LABELS
) -> Selector | None:
    """Most often one that matches the labels `own`, as those of real workloads do."""
    first = next(iter(vocabulary))
    form = dice.weighted({"own": 10, "labels": 4, "expressions": 5, "empty": 0.6, "absent": 0.4})
    if form == "absent":
        return None
    if form == "own" and first in own:
        return Selector({first: own[first]})
    keys = () if form == "empty" else dice.some(vocabulary, 2) if dice.chance(0.4) else (first,)
    if form == "expressions":
        return Selector(expressions=tuple(requirement(dice, key, vocabulary[key]) for key in keys))
    return Selector({key: dice.choice(vocabulary[key]) for key in keys})


def toleration(dice: Dice) -> Toleration:
    key = dice.weighted({TAINT_KEYS[0]: 4, TAINT_KEYS[1]: 4, "": 1, CORDON.key: 1})
    exists = key not in TAINT_KEYS or dice.chance(0.6)
    value = "" if exists else dice.choice(TAINT_VALUES)
    return Toleration(key, value, dice.weighted(EFFECTS) if dice.chance(0.4) else "", exists)


def node_selector(dice: Dice) -> Labels:
    return {key: label_value(dice, key) for key in dice.some(NODE_LABELS, 2)}


def _node_term(dice: Dice) -> NodeTerm:
    expressions = tuple(
        Requirement(key, dice.choice(("Gt", "Lt")), (dice.choice("0123"),))
        if key == "rank" and dice.chance(0.7)
        else requirement(dice, key, [value for value in NODE_LABELS[key] if value])
        for key in dice.some(NODE_LABELS, 2)
    )
    fields = tuple(
        Requirement("metadata.name", dice.choice(("In", "In", "NotIn")), (name,))
        for name in dice.some(NODE_NAMES, 2)
    )
    forms = {NodeTerm(expressions): 14, NodeTerm((), fields): 4, NodeTerm(expressions, fields): 1.5}
    return dice.weighted({**forms, NodeTerm(): 0.5})


def _pod_terms(dice: Dice, own: Labels) -> tuple[PodTerm, ...]:
    return tuple(
        PodTerm(
            dice.weighted(_TOPOLOGIES),
            selector(dice, own),
            dice.some(("default", "other", "absent"), 2) if dice.chance(0.12) else (),
            selector(dice, {}, {"team": ("a", "b")}) if dice.chance(0.12) else None,
        )
        for _ in range(dice.weighted({1: 4, 2: 1}))
    )


def _spread(dice: Dice, own: Labels) -> tuple[Spread, ...]:
    rules = []
    for key in dict.fromkeys(
        dice.weighted(_TOPOLOGIES) for _ in range(dice.weighted({1: 3, 2: 1}))
    ):
        # The API forbids a key of matchLabelKeys in the selector too.
        alike = dice.chance(0.1)
        chosen = selector(dice, own, {"app": POD_LABELS["app"]} if alike else POD_LABELS)
        hard = dice.chance(0.92)
        rules.append(
            Spread(
                key,
                chosen,
                max_skew=dice.weighted({1: 6, 2: 1}),
                hard=hard,
                min_domains=dice.weighted({1: 8, 2: 1, 3: 1}) if hard else 1,
                honor_affinity=dice.chance(0.8),
                honor_taints=dice.chance(0.25),
                match_label_keys=("tier",) if alike and chosen else (),
            )
        )
    return tuple(rules)


def _with_port(dice: Dice, spec: PodSpec, own: Labels) -> PodSpec:
    """The port goes on any container that keeps running."""
    port = HostPort(
        dice.weighted({8080: 5, 9090: 1}),
        dice.weighted({"TCP": 8, "UDP": 1, "SCTP": 0.5}),
        dice.weighted({"": 6, "0.0.0.0": 1, "127.0.0.1": 1.5, "127.0.0.2": 1}),
    )
    if any(each.host_ports for each in (*spec.containers, *spec.init_containers)):
        return spec
    if dice.chance(0.35):
        sidecar = Container(host_ports=(port,), sidecar=True)
        return replace(spec, init_containers=(*spec.init_containers, sidecar))
    *others, last = spec.containers
    return replace(spec, containers=(*others, replace(last, host_ports=(port,))))


def _with_node_affinity(dice: Dice, spec: PodSpec, own: Labels) -> PodSpec:
    terms = tuple(_node_term(dice) for _ in range(dice.weighted({1: 6, 2: 3, 3: 1})))
    preferred = (_node_term(dice),) if dice.chance(0.15) else ()
    return replace(spec, node_affinity=terms, preferred_nodes=preferred)


def with_fewer_domains(dice: Dice, features: Features, spec: PodSpec, world: World) -> PodSpec:
    """A spread's node policies mean something only beside a choice of nodes, or a toleration."""
    labels = [
        {key: node.labels[key]} for node in world.nodes for key in NODE_LABELS if key in node.labels
    ]
    if not labels or dice.chance(0.2):
        return replace(spec, tolerations=(*spec.tolerations, toleration(dice)))
    if Feature.NODE_AFFINITY in features and dice.chance(0.5):
        other = Requirement("metadata.name", "NotIn", (dice.choice(world.nodes).name,))
        return replace(spec, node_affinity=(NodeTerm(fields=(other,)),))
    return replace(spec, node_selector=dice.choice(labels))


Trait = Callable[[Dice, PodSpec, Labels], PodSpec]

# For each blocker that a pod's own spec has a part in: the feature it needs, and how to add it.
_TRAITS: dict[Blocker, tuple[Feature | None, Trait]] = {
    Blocker.TAINT: (
        None,
        lambda dice, spec, own: replace(spec, tolerations=(*spec.tolerations, toleration(dice))),
    ),
    Blocker.NODE_SELECTOR: (
        None,
        lambda dice, spec, own: replace(spec, node_selector=node_selector(dice)),
    ),
    Blocker.NODE_AFFINITY: (Feature.NODE_AFFINITY, _with_node_affinity),
    Blocker.HOST_PORT: (Feature.POD_SHAPES, _with_port),
    Blocker.SPREAD: (
        Feature.TOPOLOGY_SPREAD,
        lambda dice, spec, own: replace(spec, spread=_spread(dice, own)),
    ),
    Blocker.POD_AFFINITY: (
        Feature.POD_AFFINITY,
        lambda dice, spec, own: replace(spec, affinity=_pod_terms(dice, own)),
    ),
    Blocker.ANTI_AFFINITY: (
        Feature.POD_AFFINITY,
        lambda dice, spec, own: replace(spec, anti_affinity=_pod_terms(dice, own)),
    ),
    Blocker.GATE: (
        Feature.SCHEDULING_GATES,
        lambda dice, spec, own: replace(
            spec, gates=dice.some(("example.com/a", "example.com/b"), 2)
        ),
    ),
}


def traits(features: Features) -> dict[Blocker, Trait]:
    return {
        blocker: trait
        for blocker, (feature, trait) in _TRAITS.items()
        if feature is None or feature in features
    }


def blockers(features: Features) -> list[Blocker]:
    """The blockers that an example with these features can set up."""
    always = [Blocker.RESOURCES, Blocker.POD_COUNT, Blocker.CORDON]
    repelled = [Blocker.REPELLED] if Feature.POD_AFFINITY in features else []
    return [*always, *traits(features), *repelled]
