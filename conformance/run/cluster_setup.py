"""A cluster that is set up for one target, and what can go wrong under it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from conformance.cluster.apiserver import ApiServerSettings, Cluster
from conformance.cluster.backends import Backend
from conformance.cluster.open_files import is_out_of_files, lacked_files, too_many_open_files
from conformance.cluster.sources import KUBERNETES, OLDEST_RELEASE
from conformance.cluster.versions import is_before
from conformance.errors import HarnessError, InputError
from conformance.names import LANE_LABEL
from conformance.targets.installation import install
from conformance.targets.inventory import Inventory
from conformance.targets.model import Target

_RESERVE_BYTES = 16 << 20


def trouble(cluster: Cluster | None) -> str | None:
    """A fault of the machine or the cluster. While there is one, nothing is the subject's."""
    if is_out_of_files():
        return too_many_open_files("schedcheck has")
    try:
        folder = tempfile.gettempdir()
        if shutil.disk_usage(folder).free < _RESERVE_BYTES:
            return f"the disk of {folder} is full: make room, or set TMPDIR to another"
    except OSError as error:
        return f"cannot use the folder for temporary files: {error.strerror}"
    return cluster.failure() if cluster else None


def apiserver_settings(target: Target) -> ApiServerSettings:
    """What a target asks of its apiserver, whose release is by default the subject's."""
    followed = target.release if target.package == KUBERNETES else None
    if followed and is_before(followed, OLDEST_RELEASE):
        followed = None
    return ApiServerSettings(
        version=(target.apiserver.version or followed or "").removeprefix("v") or None,
        feature_gates=target.apiserver.feature_gates,
        runtime_config=target.apiserver.runtime_config,
        file=target.spec,
    )


@contextmanager
def hosted(backend: Backend, target: Target, run: str) -> Iterator[Cluster]:
    """A cluster with the target installed. The back end removes what is labelled with the run."""
    with blaming(None), backend.open(run, apiserver_settings(target)) as cluster, blaming(cluster):
        install(Inventory(cluster.endpoint.client(), {LANE_LABEL: run}), target)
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
        if lacked_files(error):
            raise HarnessError(too_many_open_files("schedcheck has")) from error
        if problem := trouble(cluster):
            raise HarnessError(problem) from error
        raise
