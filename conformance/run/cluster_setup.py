"""A cluster that is set up for one target, and what can go wrong under it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from conformance.cluster.apiserver import Cluster
from conformance.cluster.backends import Backend
from conformance.errors import HarnessError, InputError
from conformance.names import LANE_LABEL
from conformance.targets.installation import installed
from conformance.targets.model import Target

_RESERVE_BYTES = 16 << 20


def trouble(cluster: Cluster | None) -> str | None:
    """A fault of the machine or the cluster. While there is one, nothing is the subject's."""
    try:
        folder = tempfile.gettempdir()
        if shutil.disk_usage(folder).free < _RESERVE_BYTES:
            return f"the disk of {folder} is full: make room, or set TMPDIR to another"
    except OSError as error:
        return f"cannot use the folder for temporary files: {error.strerror}"
    return cluster.failure() if cluster else None


@contextmanager
def hosted(backend: Backend, target: Target, run: str) -> Iterator[Cluster]:
    with (
        blaming(None),
        backend.open(run) as cluster,
        blaming(cluster),
        installed(cluster.endpoint.client(), target, {LANE_LABEL: run}),
    ):
        yield cluster


@contextmanager
def blaming(cluster: Cluster | None) -> Iterator[None]:
    """An error that leaves this block is put down to the trouble behind it, if there is any."""
    if problem := trouble(cluster):
        raise HarnessError(problem)
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if problem := trouble(cluster):
            raise HarnessError(problem) from error
        raise
