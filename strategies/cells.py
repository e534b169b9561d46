"""The cells of the two situation tables that a search can reach, and so has to.

They follow from what each constraint reads and from what each step changes, and from no bug.
"""

from typing import NamedTuple, get_args

from reference_impl.constraints.fit import Blocker
from strategies import constraints
from strategies.features import Feature, Features
from strategies.situations import WITHDRAWN, Unblocking
from strategies.steps import ClusterStep, Watch, Write

# These two happen only to an assumed pod.
UNASSUMED = ("bind-failed", "pod-bound-elsewhere")
_DEPARTURES = ("pod-deleted", "pod-finished", *UNASSUMED)
_TOPOLOGY = (*_DEPARTURES, "node-deleted", "node-relabelled")
_MORE_ROOM = ("node-resized", "pod-resized", "own-requests-changed")

# A new node lifts every one of these as well.
_LIFTED_BY = {
    Blocker.CORDON: ("cordon-changed",),
    Blocker.TAINT: ("taints-changed", "own-tolerations-changed"),
    Blocker.NODE_SELECTOR: ("node-relabelled",),
    Blocker.NODE_AFFINITY: ("node-relabelled",),
    Blocker.HOST_PORT: _DEPARTURES,
    Blocker.RESOURCES: (*_DEPARTURES, *_MORE_ROOM),
    Blocker.POD_COUNT: (*_DEPARTURES, "node-resized"),
    Blocker.SPREAD: (
        *_TOPOLOGY,
        "pod-bound",
        "pod-relabelled",
        "own-labels-changed",
        "taints-changed",
    ),
    Blocker.POD_AFFINITY: (*_TOPOLOGY, "pod-bound", "pod-relabelled", "own-labels-changed"),
    Blocker.ANTI_AFFINITY: (*_TOPOLOGY, "pod-relabelled"),
    Blocker.REPELLED: (*_TOPOLOGY, "own-labels-changed"),
    Blocker.NOMINATION: (
        "pod-deleted",
        "pod-finished",
        "node-resized",
        "nominee-deleted",
        "nominee-bound",
        "nominee-resized",
        WITHDRAWN,
    ),
}
_NEEDS = {
    Feature.IN_PLACE_RESIZE: ("pod-resized", "own-requests-changed", "nominee-resized"),
    Feature.WORKS_WHILE_HELD: UNASSUMED,
}


def unblockings(features: Features) -> list[Unblocking]:
    """Each blocker, with each kind of change that can lift it."""
    blockers = constraints.blockers(features)
    if {Feature.PREEMPTION, Feature.NOMINATION} <= features:
        blockers.append(Blocker.NOMINATION)
    lacking = {change for each in _NEEDS.keys() - features for change in _NEEDS[each]}
    return [
        Unblocking(blocker, change)
        for blocker in blockers
        for change in (
            ("gate-lifted",) if blocker is Blocker.GATE else (*_LIFTED_BY[blocker], "node-added")
        )
        if change not in lacking
    ]


class Meanwhile(NamedTuple):
    """A kind of step, taken while a fault lasts."""

    fault: str
    step: str


def held(write: Write) -> str:
    return f"{write} held"


def delayed(watch: Watch) -> str:
    return f"{watch} watch delayed"


def meanwhiles(features: Features) -> list[Meanwhile]:
    """Any step can come during any fault."""
    faults = [held("bind"), delayed("pods"), delayed("nodes")]
    steps = [kind.do for kind in get_args(ClusterStep)]
    if Feature.REPORTS_UNSCHEDULABLE in features:
        faults.append(held("status"))
    if Feature.PREEMPTION in features:
        faults.append(held("removal"))
    if Feature.DISRUPTION_BUDGETS in features:
        faults.append(delayed("budgets"))
    else:
        steps = [step for step in steps if not step.endswith("-budget")]
    if Feature.IN_PLACE_RESIZE not in features:
        steps.remove("resize-pod")
    return [Meanwhile(fault, step) for fault in faults for step in steps]
