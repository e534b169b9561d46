"""How many lanes this machine can carry."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

# A black-box lane mostly waits for its subject's backoff. A component lane computes.
LANES_PER_CORE = 6
COMPONENT_LANES_PER_CORE = 1.5
# Past this, one apiserver is the limit.
MAX_DEFAULT_LANES = 48

_MIB = 1 << 20
_LANE_BYTES = 200 * _MIB
_CLUSTER_BYTES = 800 * _MIB
_CGROUP = Path("/sys/fs/cgroup")


def default_workers(*, component_only: bool, own_apiserver: bool, in_engine: bool = False) -> int:
    """`in_engine` says that the apiserver or the subject runs in containers."""
    cores, memory = _cores(), _memory()
    if in_engine:
        from conformance.cluster import engine

        if size := engine.size():
            cores, memory = min(cores, size[0]), min(memory, size[1])
    return lanes_for(cores, memory, component_only, own_apiserver)


def lanes_for(cores: float, memory: int, component_only: bool, own_apiserver: bool) -> int:
    per_core = COMPONENT_LANES_PER_CORE if component_only or own_apiserver else LANES_PER_CORE
    if own_apiserver:
        fit = memory // (_LANE_BYTES + _CLUSTER_BYTES)
    else:
        fit = (memory - _CLUSTER_BYTES) // _LANE_BYTES
    return max(1, min(math.ceil(cores * per_core), fit, MAX_DEFAULT_LANES))


def _cores() -> float:
    """A container's quota can be far below the number of cores that it sees."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        return min(seen, quota / period)
    return seen


def _memory() -> int:
    available = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        return min(available, int((_CGROUP / "memory.max").read_text()))
    return available
