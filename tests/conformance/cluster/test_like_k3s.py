"""The two ways in which k3s differs: a finalizer on every Node, and kine with SQLite for etcd."""

import json
import os
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from conformance.cluster.local import STORE_SOCKET, local_cluster, local_programs
from reference_impl.scheduler.client import MERGE_PATCH

FINALIZER = "wrangler.cattle.io/node"
SQLITE = (
    "sqlite://state.db?_journal_mode=WAL&_busy_timeout=30000&_synchronous=OFF&_txlock=immediate"
)


@contextmanager
def finalizing_nodes(endpoint):
    """Do as k3s's node controller does, and give the nodes that had to wait for it."""
    held_up = set()

    def control():
        client = endpoint.client()
        with suppress(OSError):
            for event in client.watch("/api/v1/nodes?watch=1&resourceVersion=0"):
                node = event["object"]["metadata"]
                dying, marked = "deletionTimestamp" in node, bool(node.get("finalizers"))
                if event["type"] in ("ADDED", "MODIFIED") and dying == marked:
                    if dying:
                        held_up.add(node["uid"])
                    change = {"uid": node["uid"], "finalizers": None if dying else [FINALIZER]}
                    path = f"/api/v1/nodes/{node['name']}"
                    client.request("PATCH", path, {"metadata": change}, MERGE_PATCH)

    threading.Thread(target=control, daemon=True).start()
    yield held_up


def programs_on(store):
    if store == "etcd":
        return local_programs()
    if not (kine := os.environ.get("SCHEDCHECK_TEST_KINE")):
        pytest.skip("NOT RUN on kine: set SCHEDCHECK_TEST_KINE to a kine executable")
    flags = [f"--listen-address={STORE_SOCKET}", "--metrics-bind-address=0", f"--endpoint={SQLITE}"]
    return replace(local_programs(), store=[kine, *flags], store_name="kine")


@pytest.mark.parametrize("store", ["etcd", "kine"])
def test_the_suite_passes_with_a_finalizer_on_each_node(
    store, schedcheck, kubeconfig_for, tmp_path
):
    target = os.environ.get("SCHEDCHECK_TEST_TARGET", "reference")
    examples = int(os.environ.get("SCHEDCHECK_TEST_EXAMPLES", 12))
    with local_cluster(programs_on(store)) as cluster:
        with finalizing_nodes(cluster.endpoint) as held_up:
            kubeconfig = kubeconfig_for(cluster.endpoint)
            options = [f"--cluster={kubeconfig}", f"--examples={examples}", "--workers=4"]
            options += ["--level=black-box", "--seed=1"]
            result = schedcheck("run", target, *options, timeout=3600)
        nodes = cluster.endpoint.client().request("GET", "/api/v1/nodes").body["items"]

    print(result.stdout)
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads((tmp_path / "results/report.json").read_text())["stats"]["steps"] > examples
    assert held_up
    assert nodes == []
