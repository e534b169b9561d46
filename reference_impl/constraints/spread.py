"""Topology spread, which limits how unevenly a group of pods lies over the domains."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from reference_impl.constraints.constraint import (
    ARRIVAL,
    DEPARTURE,
    ITSELF,
    Blocker,
    Constraint,
    Obstacle,
)
from reference_impl.constraints.node_affinity import NODE_AFFINITY, NODE_SELECTOR
from reference_impl.constraints.taints import TAINTS
from reference_impl.objects import Node, Pod, Requirement, Spread, World


def domain_counts(pod: Pod, rule: Spread, world: World) -> Counter[str]:
    """The selected pods in each eligible domain."""
    counts: Counter[str] = Counter()
    for node in world.nodes:
        if _eligible(pod, rule, node, world):
            counts[node.labels[rule.topology_key]] += sum(
                _selects(pod, rule, other) for other in world.pods_on(node.name)
            )
    return counts


def skews(
    pod: Pod,
    node: Node,
    world: World,
    counts: Callable[[Pod, Spread, World], Counter[str]] = domain_counts,
) -> Iterator[Obstacle]:
    for rule in pod.spec.spread:
        if not rule.hard:
            continue
        if rule.topology_key not in node.labels:
            yield Obstacle(Blocker.SPREAD, f"it has no label {rule.topology_key}")
            continue
        if _is_outdated(pod, rule):
            yield Obstacle(Blocker.SPREAD, "a label that its spread matches on has changed", True)
            continue
        # The API does not say whether terminating pods count.
        leaving = [other for other in world.pods if other.terminating]
        worlds = [world, world.without(leaving)] if leaving else [world]
        found = [_skew(pod, rule, node, counts(pod, rule, each)) for each in worlds]
        if max(found) > rule.max_skew:
            # By the API an empty selector counts every pod; kube-scheduler counts none.
            empty = rule.selector is not None and rule.selector.empty
            yield Obstacle(
                Blocker.SPREAD,
                f"the skew over {rule.topology_key} would be {max(found)}",
                disputed=empty or min(found) <= rule.max_skew,
            )


def with_labels_lacked(pod: Pod, born: Pod) -> Pod:
    """The pod, with each of `match_label_keys` that it has gained since birth noted as absent.

    The apiserver merges only the labels that a pod is born with into its selectors, so the rule
    would not otherwise be seen to be outdated.
    """

    def marked(rule: Spread) -> Spread:
        gained = [key for key in rule.match_label_keys if key in pod.labels.keys() - born.labels]
        if not (rule.selector and gained):
            return rule
        terms = (*rule.selector.expressions, *(Requirement(key, "DoesNotExist") for key in gained))
        return replace(rule, selector=replace(rule.selector, expressions=terms))

    return replace(pod, spec=replace(pod.spec, spread=tuple(map(marked, pod.spec.spread))))


def _is_outdated(pod: Pod, rule: Spread) -> bool:
    """From 1.34 the selector gets the values of `match_label_keys` that the pod is born with."""
    fixed = rule.selector.expressions if rule.selector else ()
    return any(each.key in rule.match_label_keys and not each.matches(pod.labels) for each in fixed)


def _skew(pod: Pod, rule: Spread, node: Node, counts: Counter[str]) -> int:
    least = min(counts.values()) if len(counts) >= rule.min_domains else 0
    return counts[node.labels[rule.topology_key]] + _selects(pod, rule, pod) - least


def _eligible(pod: Pod, rule: Spread, node: Node, world: World) -> bool:
    honored = (NODE_SELECTOR, NODE_AFFINITY) * rule.honor_affinity + (TAINTS,) * rule.honor_taints
    keyed = all(each.topology_key in node.labels for each in pod.spec.spread if each.hard)
    return keyed and not any(any(each.obstacles(pod, node, world)) for each in honored)


def _selects(pod: Pod, rule: Spread, other: Pod) -> bool:
    if rule.selector is None or other.namespace != pod.namespace:
        return False
    alike = {key: pod.labels[key] for key in rule.match_label_keys if key in pod.labels}
    return rule.selector.matches(other.labels) and alike.items() <= other.labels.items()


SPREAD = Constraint(
    Blocker.SPREAD,
    skews,
    {
        ITSELF: ("spread", "labels", "tolerations", "node_selector", "node_affinity"),
        "pods": (DEPARTURE, ARRIVAL, "labels", "terminating"),
        "nodes": (DEPARTURE, "labels", "taints"),
    },
    "topology-spread",
    only_with="spread",
)
