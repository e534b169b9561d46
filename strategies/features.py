"""What a target may declare beyond the core. Only declared features are generated and judged."""

from enum import StrEnum


class Feature(StrEnum):
    """A promise on which correct schedulers differ."""

    REPORTS_UNSCHEDULABLE = "reports-unschedulable"
    RETRIES_BINDS = "retries-binds"
    RECHECKS_RETRIED_BINDS = "rechecks-retried-binds"
    WORKS_WHILE_HELD = "works-while-held"
    PREEMPTION = "preemption"
    PREEMPTS_ANY_POD = "preempts-any-pod"
    MINIMAL_VICTIMS = "minimal-victims"
    CHEAPEST_VICTIMS = "cheapest-victims"
    NOMINATION = "nomination"
    UID_GUARDED_REMOVAL = "uid-guarded-removal"
    REMOVES_ONCE = "removes-once"
    DISRUPTION_BUDGETS = "disruption-budgets"
    POD_SHAPES = "pod-shapes"
    NODE_AFFINITY = "node-affinity"
    POD_AFFINITY = "pod-affinity"
    TOPOLOGY_SPREAD = "topology-spread"
    SCHEDULING_GATES = "scheduling-gates"
    IN_PLACE_RESIZE = "in-place-resize"
    EVICTION_EVENTS = "eviction-events"
    REPORTS_FAILED_EVICTIONS = "reports-failed-evictions"
    EVICTION_LIMITS = "eviction-limits"

    @property
    def promise(self) -> str:
        """What a target that declares this feature promises."""
        return _PROMISES[self]


Features = frozenset[Feature]

_PROMISES = {
    Feature.REPORTS_UNSCHEDULABLE: (
        "A pod that fits nowhere gets the condition PodScheduled=False. This gives a fast barrier."
    ),
    Feature.RETRIES_BINDS: "A pod whose bind failed is scheduled again.",
    Feature.RECHECKS_RETRIED_BINDS: (
        "A bind that failed is never just sent again: each attempt is a new decision."
    ),
    Feature.WORKS_WHILE_HELD: "A bind that is in flight does not hold up other pods.",
    Feature.PREEMPTION: "A pod that does not fit removes pods of strictly lower priority.",
    Feature.PREEMPTS_ANY_POD: (
        "Preemption also removes other schedulers' pods, and pods that are not running."
    ),
    Feature.MINIMAL_VICTIMS: "Preemption removes no pod that could have been spared.",
    Feature.CHEAPEST_VICTIMS: (
        "Preemption picks the node with the fewest budget violations, then the lowest victims."
    ),
    Feature.NOMINATION: "A preemptor's room is reserved through status.nominatedNodeName.",
    Feature.UID_GUARDED_REMOVAL: "A removal names its pod's UID as a precondition.",
    Feature.REMOVES_ONCE: "A victim whose removal is in flight is not removed again.",
    Feature.DISRUPTION_BUDGETS: "PodDisruptionBudgets steer the choice of victims.",
    Feature.POD_SHAPES: (
        "Init containers, sidecars, overhead, extended resources and host ports are counted."
    ),
    Feature.NODE_AFFINITY: "Required node affinity is a hard constraint.",
    Feature.POD_AFFINITY: "Required pod affinity and anti-affinity are hard constraints.",
    Feature.TOPOLOGY_SPREAD: "DoNotSchedule topology spread is a hard constraint.",
    Feature.SCHEDULING_GATES: "A gated pod is left alone until its last gate is lifted.",
    Feature.IN_PLACE_RESIZE: (
        "A pod's requests may change while it waits or runs. This needs kube-apiserver 1.33."
    ),
    Feature.EVICTION_EVENTS: "Evictions are reported as Events.",
    Feature.REPORTS_FAILED_EVICTIONS: (
        "An eviction that fails is reported, as an Event or to the caller."
    ),
    Feature.EVICTION_LIMITS: "Evictions stay within per-node, per-namespace and total limits.",
}
