"""Notices a cluster that still runs but no longer serves."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from conformance.cluster.apiserver import Cluster
from conformance.cluster.endpoint import Endpoint
from reference_impl.scheduler.client import Client

# One answer in this time is enough, however late, so a starved machine raises no alarm.
PATIENCE_SECONDS = 22.0
PAUSE_SECONDS = 1.0
_PING_SECONDS = 4.0
# A read of one object goes to the store. /livez/etcd does too, but gives up after two seconds.
_THROUGH_THE_STORE = "/api/v1/namespaces/default"
_APISERVER_ALONE = "/livez/ping"


@contextmanager
def monitored(cluster: Cluster) -> Iterator[Cluster]:
    """The cluster, with a `failure` that also names a part that hangs, and that never waits."""
    probe = _Probe(cluster)
    # Leaving does not wait for the thread, which may be in a call that hangs.
    threading.Thread(target=probe.run, name="cluster-health", daemon=True).start()
    try:
        yield replace(cluster, failure=lambda: probe.found or cluster.failure())
    finally:
        probe.stop()


class _Probe:
    """Asks the apiserver once a second, until it is stopped or has `found` a fault."""

    def __init__(self, cluster: Cluster) -> None:
        self.found: str | None = None
        self._cluster = cluster
        self._stopped = threading.Event()
        self._lock = threading.Lock()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()

    def run(self) -> None:
        endpoint, long, short = self._cluster.endpoint, PATIENCE_SECONDS * 0.8, PATIENCE_SECONDS / 6
        with closing(endpoint.client(long)) as client:
            while not self._stopped.wait(PAUSE_SECONDS):
                deadline = time.monotonic() + PATIENCE_SECONDS
                if _fault(client, _THROUGH_THE_STORE) and (fault := self._lasting(deadline, short)):
                    self._report(fault, _asked_anew(endpoint, _APISERVER_ALONE, _PING_SECONDS))
                    return

    def _lasting(self, deadline: float, timeout: float) -> str | None:
        """Ask at least once more, since the time may have passed while we were suspended."""
        while fault := _asked_anew(self._cluster.endpoint, _THROUGH_THE_STORE, timeout):
            if time.monotonic() + PAUSE_SECONDS > deadline:
                return fault
            if self._stopped.wait(PAUSE_SECONDS):
                break
        return None

    def _report(self, fault: str, apiserver_fault: str | None) -> None:
        cluster, lasted = self._cluster, f"for {PATIENCE_SECONDS:g} s"
        if apiserver_fault:
            found = f"kube-apiserver hangs or is out of reach: no answer {lasted} ({fault})"
        else:
            found = (
                f"{cluster.store_name} hangs: kube-apiserver answers, "
                f"but could read nothing from it {lasted} ({fault})"
            )
        with self._lock:
            if not self._stopped.is_set():
                self.found = cluster.failure() or found
                cluster.abort()


def _asked_anew(endpoint: Endpoint, path: str, timeout: float) -> str | None:
    try:
        with closing(endpoint.client(timeout)) as client:
            return _fault(client, path)
    except OSError as error:
        return str(error)


def _fault(client: Client, path: str) -> str | None:
    try:
        reply = client.request("GET", path)
    except OSError as error:
        return str(error)
    return f"{reply.status} {reply.message}" if reply.status >= 500 else None
