"""The back end for an apiserver that the user started: check it first, and leave it as it was."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from conformance.cluster import cleanup
from conformance.cluster.apiserver import ADMISSION_FLAG, Cluster, with_version
from conformance.cluster.kubeconfig import read_kubeconfig
from conformance.errors import HarnessError, InputError
from conformance.names import LANE_LABEL
from conformance.processes import last_will
from reference_impl.scheduler.client import Client

_PROBE = {"generateName": "schedcheck-probe-"}


@contextmanager
def external_cluster(kubeconfig: Path, run: str) -> Iterator[Cluster]:
    endpoint = read_kubeconfig(kubeconfig)
    client = endpoint.client(30)
    try:
        if objection := next(_objections(client), None):
            raise InputError(f"--cluster {kubeconfig}: {objection}")
    except OSError as error:
        raise HarnessError(
            f"--cluster {kubeconfig}: the apiserver at {endpoint.url} does not answer: {error}"
        ) from error
    finally:
        client.close()
    with last_will(cleanup.__name__, str(kubeconfig.absolute()), run):
        try:
            yield Cluster(with_version(endpoint))
        finally:
            if problem := cleanup.sweep(endpoint, run):
                print(
                    f"schedcheck: objects whose label {LANE_LABEL} starts with {run} "
                    f"may remain in the cluster: {problem}",
                    file=sys.stderr,
                )


def _objections(client: Client) -> Iterator[str]:
    """Why this cluster cannot be used. The writes here are dry runs."""
    nodes = client.request("GET", f"/api/v1/nodes?limit=1&labelSelector=!{LANE_LABEL}")
    if not nodes.ok:
        yield f"cannot list nodes ({nodes.status} {nodes.message}); use an administrator's account"
    for node in nodes.body.get("items") or ():
        yield (
            f"the cluster has nodes of its own, such as {node['metadata']['name']}; "
            "use an apiserver without nodes, or leave --cluster out"
        )
    for component in ("kube-scheduler", "kube-controller-manager"):
        if _leads(client, component):
            yield f"its {component} is running and would act on the test's objects; stop it"
    created = client.request("POST", "/api/v1/nodes?dryRun=All", {"metadata": _PROBE})
    if not created.ok:
        yield f"cannot create nodes ({created.message}); use an administrator's account"
    pod = {"metadata": _PROBE, "spec": {"containers": [{"name": "main", "image": "none"}]}}
    admitted = client.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod)
    if (
        created.body["spec"].get("taints")
        or "serviceaccount" in admitted.message
        or admitted.body.get("spec", {}).get("serviceAccountName")
    ):
        yield f"it expects controllers that are not there; start it with --{ADMISSION_FLAG}"


def _leads(client: Client, component: str) -> bool:
    path = f"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{component}"
    lease = client.request("GET", path).body.get("spec", {})
    if not (lease.get("holderIdentity") and lease.get("renewTime")):
        return False
    lasts = timedelta(seconds=lease.get("leaseDurationSeconds", 0))
    return datetime.fromisoformat(lease["renewTime"]) + lasts > datetime.now(UTC)
