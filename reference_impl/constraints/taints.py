"""Taints and cordons, which keep off the pods that do not tolerate them."""

from collections.abc import Iterator

from reference_impl.constraints.constraint import ITSELF, Blocker, Constraint, Obstacle
from reference_impl.objects import Node, Pod, Taint, World

CORDON_TAINT = Taint("node.kubernetes.io/unschedulable")


def tolerates(pod: Pod, taint: Taint) -> bool:
    return any(toleration.tolerates(taint) for toleration in pod.spec.tolerations)


def _cordon(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    if node.cordoned:
        yield Obstacle(Blocker.CORDON, "it is cordoned", disputed=tolerates(pod, CORDON_TAINT))


def _taints(pod: Pod, node: Node, world: World) -> Iterator[Obstacle]:
    for taint in node.taints:
        if taint.effect != "PreferNoSchedule" and not tolerates(pod, taint):
            yield Obstacle(Blocker.TAINT, f"its taint {taint.key} is not tolerated")


CORDON = Constraint(Blocker.CORDON, _cordon, {"nodes": ("cordoned",)})
TAINTS = Constraint(Blocker.TAINT, _taints, {ITSELF: ("tolerations",), "nodes": ("taints",)})
