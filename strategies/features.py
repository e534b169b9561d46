"""What a target may declare beyond the core. Only declared features are generated and judged."""

from collections.abc import Container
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
    MARKS_VICTIMS = "marks-victims"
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
    GANGS = "gangs"
    GANGS_HOLD_NOTHING = "gangs-hold-nothing"
    GANG_TIMEOUT = "gang-timeout"
    GANG_ROLES = "gang-roles"
    GANG_UNLIKE_MEMBERS = "gang-unlike-members"
    GANG_REQUORUM = "gang-requorum"
    GANG_COUNTS_SUCCEEDED = "gang-counts-succeeded"
    GANG_EDITS = "gang-edits"
    GANG_PREEMPTION = "gang-preemption"
    GANG_DISPLACES = "gang-displaces"
    GANG_VICTIMS = "gang-victims"
    GANG_TEARDOWN = "gang-teardown"
    QUEUES = "queues"
    QUEUE_BORROWING = "queue-borrowing"
    QUEUE_RECLAIM = "queue-reclaim"
    SHARE_FLOOR = "share-floor"
    QUEUE_TREE = "queue-tree"
    QUEUE_EDITS = "queue-edits"
    POD_LEVEL_RESOURCES = "pod-level-resources"
    PENDING_RESIZES = "pending-resizes"
    POD_FINALIZERS = "pod-finalizers"
    DEVICES = "devices"
    CLAIM_TEMPLATES = "claim-templates"
    VOLUMES = "volumes"
    VOLUME_BINDING = "volume-binding"
    SINGLE_POD_VOLUMES = "single-pod-volumes"
    COUNTS_ATTACHMENTS = "counts-attachments"
    FAILOVER = "failover"
    FRESH_TAKEOVER = "fresh-takeover"

    @property
    def promise(self) -> str:
        """What a target that declares this feature promises."""
        return _PROMISES[self]

    @property
    def base(self) -> "Feature | None":
        """The feature that this one adds to, and without which it means nothing."""
        return next((base for base, further in AREAS.items() if self in further), None)


Features = frozenset[Feature]

# The features that only some examples are about, with those that add to each.
AREAS: dict[Feature, tuple[Feature, ...]] = {
    Feature.GANGS: (
        Feature.GANGS_HOLD_NOTHING,
        Feature.GANG_TIMEOUT,
        Feature.GANG_ROLES,
        Feature.GANG_UNLIKE_MEMBERS,
        Feature.GANG_REQUORUM,
        Feature.GANG_COUNTS_SUCCEEDED,
        Feature.GANG_EDITS,
        Feature.GANG_PREEMPTION,
        Feature.GANG_DISPLACES,
        Feature.GANG_VICTIMS,
        Feature.GANG_TEARDOWN,
    ),
    Feature.QUEUES: (
        Feature.QUEUE_BORROWING,
        Feature.QUEUE_RECLAIM,
        Feature.SHARE_FLOOR,
        Feature.QUEUE_TREE,
        Feature.QUEUE_EDITS,
    ),
    Feature.PENDING_RESIZES: (),
    Feature.POD_FINALIZERS: (),
    Feature.DEVICES: (Feature.CLAIM_TEMPLATES,),
    Feature.VOLUMES: (
        Feature.VOLUME_BINDING,
        Feature.SINGLE_POD_VOLUMES,
        Feature.COUNTS_ATTACHMENTS,
    ),
    Feature.FAILOVER: (Feature.FRESH_TAKEOVER,),
}
# The first release of the apiserver that has what a feature needs, on by default.
APISERVER_SINCE = {
    Feature.PENDING_RESIZES: "1.33",
    Feature.POD_LEVEL_RESOURCES: "1.34",
    Feature.DEVICES: "1.34",
    Feature.CLAIM_TEMPLATES: "1.34",
}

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
        "Preemption also removes other schedulers' pods and pods that are not running, and also "
        "serves a pod that asks for no resource."
    ),
    Feature.MINIMAL_VICTIMS: "Preemption removes no pod that could have been spared.",
    Feature.CHEAPEST_VICTIMS: (
        "Preemption picks the node with the fewest budget violations, then the lowest victims."
    ),
    Feature.NOMINATION: "A preemptor's room is reserved through status.nominatedNodeName.",
    Feature.UID_GUARDED_REMOVAL: "A removal names its pod's UID as a precondition.",
    Feature.REMOVES_ONCE: "A victim whose removal is in flight is not removed again.",
    Feature.MARKS_VICTIMS: "A victim gets the condition DisruptionTarget before it is deleted.",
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
    Feature.GANGS: "No member of a gang is bound until its minimum of members can be placed.",
    Feature.GANGS_HOLD_NOTHING: "A gang that cannot start sets no room aside.",
    Feature.GANG_TIMEOUT: (
        "Room that is set aside for a gang that cannot start goes to others within the deadline."
    ),
    Feature.GANG_ROLES: "Each role of a gang has a minimum of its own.",
    Feature.GANG_UNLIKE_MEMBERS: (
        "A gang whose members differ, but not within one role, is bound if they all fit in "
        "whatever order they are tried."
    ),
    Feature.GANG_REQUORUM: (
        "A later member is bound if, and only if, it makes a quorum with those that are placed."
    ),
    Feature.GANG_COUNTS_SUCCEEDED: "A member that has succeeded still counts towards the quorum.",
    Feature.GANG_EDITS: "A gang's minimum and roles may change.",
    Feature.GANG_PREEMPTION: "A gang takes no victim unless its whole minimum would then fit.",
    Feature.GANG_DISPLACES: (
        "A gang whose minimum fits without the pods of lower priority removes some, and is bound."
    ),
    Feature.GANG_VICTIMS: "Preemption leaves a gang its quorum, or none of its members.",
    Feature.GANG_TEARDOWN: "A gang that has lost its quorum is evicted within the deadline.",
    Feature.QUEUES: "A queue stays within its ceiling, and gets and keeps its share.",
    Feature.QUEUE_BORROWING: "A queue can use idle room beyond its share, up to its ceiling.",
    Feature.QUEUE_RECLAIM: "A pod within its queue's share gets room back from queues over theirs.",
    Feature.SHARE_FLOOR: "No victim takes its queue below its share.",
    Feature.QUEUE_TREE: "A queue's ceiling also holds for all the queues below it together.",
    Feature.QUEUE_EDITS: "A queue's ceiling and share may change.",
    Feature.POD_LEVEL_RESOURCES: (
        "A pod's own `spec.resources` count in place of its containers'. This needs kube-apiserver "
        "1.34."
    ),
    Feature.PENDING_RESIZES: (
        "A resized pod counts with the larger size until the kubelet reports the new one, or with "
        "the old one if it refuses. This needs `in-place-resize`."
    ),
    Feature.POD_FINALIZERS: (
        "A deleted pod that a finalizer keeps holds its room if it is bound, and none if it is not."
    ),
    Feature.DEVICES: (
        "Claims of `resource.k8s.io/v1` are allocated and reserved before their pods are bound. "
        "This needs kube-apiserver 1.34."
    ),
    Feature.CLAIM_TEMPLATES: "A pod whose claim comes from a template waits until that is made.",
    Feature.VOLUMES: "A pod goes only where its volumes can be reached and attached.",
    Feature.VOLUME_BINDING: (
        "For a WaitForFirstConsumer claim, a volume or a node is chosen, and the bind waits for it."
    ),
    Feature.SINGLE_POD_VOLUMES: "No two pods use one ReadWriteOncePod claim.",
    Feature.COUNTS_ATTACHMENTS: (
        "A volume counts against a node's limit for as long as its VolumeAttachment stays."
    ),
    Feature.FAILOVER: "Of two instances, only the one that has the Lease acts.",
    Feature.FRESH_TAKEOVER: (
        "A new leader knows all that the old one did, however late its watches were as a standby."
    ),
}


def within_areas(features: Features, areas: Container[Feature] = ()) -> Features:
    """The features, but for those of every other area."""
    area_of = {each: each if each in AREAS else each.base for each in features}
    return frozenset(each for each, area in area_of.items() if area is None or area in areas)
