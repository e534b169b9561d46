"""The scheduler as a process, against the real apiserver."""

import base64
import json
import ssl
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from conformance.processes import Process

COMMAND = [sys.executable, "-m", "reference_impl.scheduler", "--kubeconfig"]


def kubeconfig(endpoint) -> dict:
    authorities = endpoint.ssl_context().get_ca_certs(binary_form=True)
    pem = "".join(map(ssl.DER_cert_to_PEM_cert, authorities))
    cluster = {
        "server": endpoint.url,
        "certificate-authority-data": base64.b64encode(pem.encode()).decode(),
    }
    token = endpoint.headers()["Authorization"].removeprefix("Bearer ")
    return {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": {"token": token}}],
    }


def eventually(condition, scheduler):
    deadline = time.monotonic() + 60
    while not condition():
        assert scheduler.exit_code() is None and time.monotonic() < deadline, scheduler.log_tail()
        time.sleep(0.02)


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_it_binds_and_preempts(endpoint, sandbox, tmp_path, dump):
    path = tmp_path / "kubeconfig"
    path.write_text(dump(kubeconfig(endpoint)))
    argv = [*COMMAND, str(path), "--scheduler-name", sandbox.name]

    def reasons():
        events = sandbox.client.request("GET", sandbox.path("events")).body["items"]
        return [(event["involvedObject"]["name"], event["reason"]) for event in events]

    sandbox.create_pod("low", 3)
    with Process(argv, log=tmp_path / "log", env={}, cwd=Path.cwd()) as scheduler:
        eventually(lambda: sandbox.pod("low")["spec"].get("nodeName"), scheduler)
        sandbox.create_pod("high", 3, priorityClassName=sandbox.name)
        eventually(reasons, scheduler)
        assert reasons() == [("low", "Preempted")]
        assert "deletionTimestamp" in sandbox.pod("low")["metadata"]
        eventually(lambda: sandbox.pod("high")["status"].get("nominatedNodeName"), scheduler)
        assert "nodeName" not in sandbox.pod("high")["spec"]
        sandbox.delete_pod("low")
        eventually(lambda: sandbox.pod("high")["spec"].get("nodeName") == sandbox.name, scheduler)


@pytest.mark.parametrize(
    ("text", "more", "complaint"),
    [
        (None, [], "No such file"),
        ("", [], "is not a usable kubeconfig"),
        ("a: [", [], "neither JSON nor YAML"),
        ("{}", [], "'current-context' is missing"),
        ("{}", ["--flaw", "forget-keeps-nod"], "did you mean 'forget-keeps-node'?"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, text, more, complaint):
    path = tmp_path / "kubeconfig"
    if text is not None:
        path.write_text(text)
    result = subprocess.run([*COMMAND, path, *more], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert complaint in result.stderr
    assert len(result.stderr.splitlines()) == 1
