"""The features without which a trace's steps cannot be judged."""

from collections.abc import Iterable, Iterator

from strategies.features import Feature, Features
from strategies.steps import CreatePod, ResizePod, SetBudget, Step


def features_used(steps: Iterable[Step]) -> Features:
    """A subject that does not declare one of these may rightly ignore what the steps ask for."""
    return frozenset(feature for step in steps for feature in _used_by(step))


def _used_by(step: Step) -> Iterator[Feature]:
    if isinstance(step, ResizePod):
        yield Feature.IN_PLACE_RESIZE
    if isinstance(step, SetBudget):
        yield Feature.DISRUPTION_BUDGETS
    if not isinstance(step, CreatePod):
        return
    spec = step.spec
    extended = any(
        "/" in name and not name.startswith("schedcheck.dev/")
        for each in spec.containers
        for name in each.requests
    )
    ports = any(each.host_ports for each in spec.containers)
    uses = {
        Feature.POD_SHAPES: spec.init_containers or spec.overhead or extended or ports,
        Feature.NODE_AFFINITY: spec.node_affinity,
        Feature.POD_AFFINITY: spec.affinity or spec.anti_affinity,
        Feature.TOPOLOGY_SPREAD: any(rule.hard for rule in spec.spread),
        Feature.SCHEDULING_GATES: spec.gates,
    }
    yield from (feature for feature, used in uses.items() if used)
