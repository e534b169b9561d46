"""Names the limit on open files, whose effects look like other faults."""

import errno
import resource

import psutil

from conformance.errors import HarnessError

# Sockets come and go, so a process that has just been refused one may hold a few less.
_MARGIN = 4
# etcd keeps 150 files for itself, and silently leaves waiting the connections that exceed the
# rest. The apiserver opens one for each resource, about 80.
_CLUSTER_NEEDS = 256
_COMFORTABLE = 1024


def make_room_for_cluster() -> None:
    """Raise a low limit, which our children inherit, or refuse one that cannot be raised."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _COMFORTABLE if hard == resource.RLIM_INFINITY else min(hard, _COMFORTABLE)
    if most < _CLUSTER_NEEDS:
        raise HarnessError(too_many_open_files("etcd would have"))
    if 0 <= soft < most:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def too_many_open_files(who_has: str) -> str:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return (
        f"{who_has} too many open files (`ulimit -n` is {limit}): "
        "raise that to 4096, or use fewer --workers"
    )


def is_out_of_files() -> bool:
    """Whether this process is at its limit."""
    try:
        held = psutil.Process().num_fds()
    except OSError as error:
        return lacked_files(error)
    return 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[0] <= held + _MARGIN


def lacked_files(error: BaseException | None) -> bool:
    """Whether an error, or one that led to it, was for want of a file descriptor."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
            return True
        error = error.__cause__ or error.__context__
    return False
