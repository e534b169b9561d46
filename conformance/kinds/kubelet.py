"""The status that the simulated kubelet reports.

It acts only when a step says so: it never starts, admits, rejects, readies or reaps a pod by
itself, and it sends no heartbeats.
"""

from datetime import UTC, datetime

from reference_impl.objects import Json, Phase, Quantities


def status(phase: Phase, before: Json) -> Json:
    """A strategic merge patch that takes the status `before` to a new phase."""
    ready = "True" if phase == "Running" else "False"
    return {
        "phase": phase,
        "startTime": before.get("startTime", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"),
        "conditions": [{"type": kind, "status": ready} for kind in ("Ready", "ContainersReady")],
    }


def size(container: str, requests: Quantities, refused: bool) -> Json:
    """A strategic merge patch that says what a container has, and whether it can have no other."""
    pending = {"status": "True", "reason": "Infeasible"} if refused else {"$patch": "delete"}
    has = {"allocatedResources": dict(requests), "resources": {"requests": dict(requests)}}
    return {
        "containerStatuses": [{"name": container, "image": "never-pulled", **has}],
        "conditions": [{"type": "PodResizePending", **pending}],
    }
