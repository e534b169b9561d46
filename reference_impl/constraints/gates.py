"""Scheduling gates. A gate keeps a pod out of the queue, so it is no obstacle on any one node."""

from reference_impl.constraints.constraint import ITSELF, Blocker, Constraint

GATES = Constraint(
    Blocker.GATE, lambda pod, node, world: (), {ITSELF: ("gates",)}, "scheduling-gates"
)
