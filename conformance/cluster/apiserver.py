"""What every back end asks of its apiserver, and how to tell that one is up."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from conformance.cluster.endpoint import Endpoint
from conformance.errors import HarnessError

DEFAULT_VERSION = "1.34.3"
START_SECONDS = 180
# Nothing would create a namespace's default account, or lift a new node's taint.
ADMISSION_FLAG = "disable-admission-plugins=ServiceAccount,TaintNodesByCondition"


@dataclass(frozen=True)
class Cluster:
    """A running back end.

    `failure` says which of its parts has failed, if one has. `abort` is for a cluster that hangs:
    it kills the apiserver if that is ours, so that the calls which wait for it end.
    """

    endpoint: Endpoint
    failure: Callable[[], str | None] = lambda: None
    abort: Callable[[], None] = lambda: None
    store_name: str = "the apiserver's store"


@dataclass(frozen=True)
class ApiServerSettings:
    """What a target asks of its apiserver.

    `version` is a release, or None for the back end's default. `file` names the target in messages.
    """

    version: str | None = None
    feature_gates: Mapping[str, bool] = field(default_factory=dict)
    runtime_config: tuple[str, ...] = ()
    file: str = ""


def apiserver_flags(wanted: ApiServerSettings | None = None) -> list[str]:
    """Flags, without their dashes, for an apiserver that has no controllers around it."""
    flags = [
        ADMISSION_FLAG,
        "endpoint-reconciler-type=none",
        "enable-priority-and-fairness=false",
        "max-requests-inflight=0",
        "max-mutating-requests-inflight=0",
        # These keep the database from growing through a long run.
        "etcd-compaction-interval=30s",
        "event-ttl=1m",
    ]
    if wanted and wanted.feature_gates:
        gates = (f"{name}={str(on).lower()}" for name, on in wanted.feature_gates.items())
        flags.append(f"feature-gates={','.join(gates)}")
    if wanted and wanted.runtime_config:
        flags.append(f"runtime-config={','.join(wanted.runtime_config)}")
    return flags


def unready(endpoint: Endpoint, timeout: float = 10) -> str | None:
    """Why the apiserver cannot serve, or None if it can."""
    client = endpoint.client(timeout)
    try:
        reply = client.request("GET", "/readyz")
    except OSError as error:
        return f"the apiserver does not answer: {error}"
    finally:
        client.close()
    if reply.ok:
        return None
    failed = [line for line in reply.message.splitlines() if line.startswith("[-]")]
    return f"the apiserver is not ready: {'; '.join(failed) or reply.message}"


def with_version(endpoint: Endpoint) -> Endpoint:
    """The endpoint, with the version that its server reports."""
    client = endpoint.client(10)
    try:
        reported = client.request("GET", "/version").body.get("gitVersion", "unknown")
    except OSError as error:
        raise HarnessError(f"the apiserver does not answer: {error}") from error
    finally:
        client.close()
    return replace(endpoint, version=str(reported).removeprefix("v"))


def await_ready(cluster: Cluster) -> Cluster:
    deadline = time.monotonic() + START_SECONDS
    while problem := unready(cluster.endpoint):
        if failure := cluster.failure():
            raise HarnessError(f"the cluster did not start: {failure}")
        if time.monotonic() > deadline:
            raise HarnessError(f"the cluster did not start in {START_SECONDS} s: {problem}")
        time.sleep(0.1)
    return replace(cluster, endpoint=with_version(cluster.endpoint))
