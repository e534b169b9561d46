import signal
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from conformance.cluster.backends import open_cluster
from conformance.cluster.local import local_cluster, local_programs
from conformance.errors import HarnessError, InputError
from conformance.names import LANE_LABEL
from conformance.targets.inventory import Inventory

COLLECTIONS = (
    "/api/v1/namespaces",
    "/api/v1/nodes",
    "/api/v1/pods",
    "/api/v1/events",
    "/api/v1/configmaps",
    "/apis/policy/v1/poddisruptionbudgets",
    "/apis/scheduling.k8s.io/v1/priorityclasses",
)
SPEC = {"containers": [{"name": "main", "image": "none"}]}


@pytest.fixture(scope="module")
def theirs():
    """A user's apiserver, with a pod of theirs and a node of somebody else's run."""
    with open_cluster("local") as endpoint:
        client = endpoint.client()
        pod = {"metadata": {"name": "theirs"}, "spec": {**SPEC, "schedulerName": "reference"}}
        node = {"metadata": {"name": "neighbour", "labels": {LANE_LABEL: "otherrun-1"}}}
        assert client.request("POST", "/api/v1/namespaces/default/pods", pod).ok
        assert client.request("POST", "/api/v1/nodes", node).ok
        yield endpoint


def contents(endpoint):
    client = endpoint.client()
    return {
        (collection, each["metadata"]["name"], each["metadata"]["resourceVersion"])
        for collection in COLLECTIONS
        for each in client.request("GET", collection).body["items"]
        if each["metadata"].get("namespace") != "kube-system"
    }


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL", "dead worker"])
def test_the_cluster_is_left_as_it_was(ending, theirs, kubeconfig_for, background):
    before = contents(theirs)
    options = ["--workers=1", "--level=black-box", "--budget=1h", "--seed=1"]
    run = background("run", "reference", "--cluster", kubeconfig_for(theirs), *options)
    run.await_search()
    assert contents(theirs) > before
    if ending == "dead worker":
        run.find("conformance.run.fork_server").kill()
    else:
        run.process.send_signal(getattr(signal, ending))
    assert run.finish() == {"SIGTERM": 143, "SIGKILL": -9, "dead worker": 3}[ending]
    run.await_nothing_left()
    assert contents(theirs) == before


def test_all_in_a_lanes_namespace_goes_with_it(theirs, kubeconfig_for):
    before = contents(theirs)
    with open_cluster(str(kubeconfig_for(theirs)), run="ourrun") as endpoint:
        client = endpoint.client()
        space = {"metadata": {"name": "ours", "labels": {LANE_LABEL: "ourrun-1"}}}
        pod = {"metadata": {"name": "unlabelled"}, "spec": {**SPEC, "nodeName": "n"}}
        assert client.request("POST", "/api/v1/namespaces", space).ok
        assert client.request("POST", "/api/v1/namespaces/ours/pods", pod).ok
    assert contents(theirs) == before


def test_a_targets_kinds_and_objects_go_whatever_their_finalizers(theirs, kubeconfig_for):
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object"}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "things.acme.example"},
        "spec": {
            "group": "acme.example",
            "scope": "Namespaced",
            "names": {"plural": "things", "kind": "Thing"},
            "versions": [version],
        },
    }
    held = {"name": "held", "finalizers": ["acme.example/hold"]}
    before = contents(theirs)
    with open_cluster(str(kubeconfig_for(theirs)), run="ourrun") as endpoint:
        inventory = Inventory(endpoint.client(), {LANE_LABEL: "ourrun"})
        inventory.add(definition, "")
        inventory.resource("acme.example/v1", "Thing", timeout=120)
        inventory.add({"apiVersion": "acme.example/v1", "kind": "Thing", "metadata": held}, "acme")
        inventory.add({"apiVersion": "v1", "kind": "ConfigMap", "metadata": held}, "default")
        assert contents(theirs) > before
    assert contents(theirs) == before
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    assert theirs.client().request("GET", definitions).body["items"] == []


def refusal(kubeconfig):
    with pytest.raises(InputError) as raised, open_cluster(str(kubeconfig)):
        pass
    return str(raised.value)


def test_a_cluster_with_nodes_of_its_own_is_refused(theirs, kubeconfig_for, schedcheck):
    client = theirs.client()
    assert client.request("POST", "/api/v1/nodes", {"metadata": {"name": "prod-1"}}).ok
    before = contents(theirs)
    try:
        result = schedcheck("run", "reference", "--cluster", kubeconfig_for(theirs))
        assert contents(theirs) == before
    finally:
        client.request("DELETE", "/api/v1/nodes/prod-1")
    assert result.returncode == 2
    assert "has nodes of its own, such as prod-1" in result.stderr


def test_a_cluster_with_a_scheduler_of_its_own_is_refused(theirs, kubeconfig_for):
    leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    spec = {"holderIdentity": "a", "leaseDurationSeconds": 3600, "renewTime": now}
    client = theirs.client()
    assert client.request("POST", leases, {"metadata": {"name": "kube-scheduler"}, "spec": spec}).ok
    try:
        assert "its kube-scheduler is running" in refusal(kubeconfig_for(theirs))
    finally:
        client.request("DELETE", f"{leases}/kube-scheduler")


def test_wrong_credentials_are_bad_input(theirs, kubeconfig_for):
    stranger = replace(theirs, authorization="Bearer guess")
    assert "cannot list nodes (401" in refusal(kubeconfig_for(stranger))


def test_a_stock_apiserver_is_told_its_flag_and_a_stopped_one_gives_no_verdict(
    kubeconfig_for, monkeypatch
):
    monkeypatch.setattr("conformance.cluster.apiserver.ADMISSION_FLAG", "profiling=false")
    with local_cluster(local_programs()) as stock:
        kubeconfig = kubeconfig_for(stock.endpoint)
        assert "--disable-admission-plugins=ServiceAccount,Taint" in refusal(kubeconfig)
    with pytest.raises(HarnessError, match="does not answer"), open_cluster(str(kubeconfig)):
        pass
