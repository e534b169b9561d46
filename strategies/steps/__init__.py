"""Steps: what the harness does to a cluster, as frozen data that names its objects.

A step whose object is not there does nothing, so any part of a trace is a trace.
"""

from strategies.steps.base import (
    FOREIGN,
    INITIAL,
    NAMESPACES,
    OWN,
    Change,
    Outcome,
    Step,
    Watch,
    Write,
)
from strategies.steps.batch import DeleteGang, DeleteQueue, SetGang, SetQueue
from strategies.steps.cluster import (
    AddNode,
    ClusterStep,
    CreatePod,
    DeleteBudget,
    DeleteNode,
    DeletePod,
    PlacePod,
    PodChange,
    ReapPod,
    ResizePod,
    SetBudget,
    SetPhase,
    UpdateNode,
    UpdatePod,
)
from strategies.steps.faults import (
    DelayWatch,
    Hold,
    Intercept,
    Release,
    Relist,
    Restart,
    ResumeWatch,
)

__all__ = [
    "FOREIGN",
    "INITIAL",
    "NAMESPACES",
    "OWN",
    "AddNode",
    "Change",
    "ClusterStep",
    "CreatePod",
    "DelayWatch",
    "DeleteBudget",
    "DeleteGang",
    "DeleteNode",
    "DeletePod",
    "DeleteQueue",
    "Hold",
    "Intercept",
    "Outcome",
    "PlacePod",
    "PodChange",
    "ReapPod",
    "Release",
    "Relist",
    "ResizePod",
    "Restart",
    "ResumeWatch",
    "SetBudget",
    "SetGang",
    "SetPhase",
    "SetQueue",
    "Step",
    "UpdateNode",
    "UpdatePod",
    "Watch",
    "Write",
]
