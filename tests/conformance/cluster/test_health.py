import socket
import threading

import psutil
import pytest

from conformance.cluster import health
from conformance.cluster.apiserver import Cluster
from conformance.cluster.backends import Backend
from conformance.cluster.endpoint import Endpoint


def started(name, before):
    return next(p for p in psutil.Process().children() if p not in before and p.name() == name)


@pytest.mark.parametrize("name", ["etcd", "kube-apiserver"])
def test_a_stopped_server_is_named_and_calls_to_it_end(name, monkeypatch):
    monkeypatch.setattr(health, "PATIENCE_SECONDS", 2)
    before = psutil.Process().children()
    with Backend("local").open("run") as cluster:
        assert cluster.failure() is None
        started(name, before).suspend()
        with pytest.raises(OSError) as raised:
            cluster.endpoint.client(600).request("GET", "/api/v1/namespaces/default")
        assert not isinstance(raised.value, TimeoutError)
        assert cluster.failure().startswith(f"{name} hangs")
    assert psutil.Process().children() == before


def test_one_late_answer_is_no_hang(endpoint, monkeypatch, eventually):
    """Time passes while we are suspended, so a time-out is always followed by another try."""
    answers, ask = [], health._fault

    def first_fails(client, path):
        if threading.current_thread() in others:
            return ask(client, path)
        answers.append(ask(endpoint.client(), path) if answers else "timed out")
        return answers[-1]

    others = threading.enumerate()
    monkeypatch.setattr(health, "_fault", first_fails)
    with health.monitored(Cluster(endpoint)) as cluster:
        eventually(lambda: len(answers) > 2)
        assert cluster.failure() is None


def test_an_apiserver_that_is_not_ours_is_watched_too(monkeypatch, eventually):
    monkeypatch.setattr(health, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(health, "_PING_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = Endpoint(f"https://127.0.0.1:{silent.getsockname()[1]}")
        with health.monitored(Cluster(endpoint)) as cluster:
            assert eventually(cluster.failure).startswith("kube-apiserver hangs")
