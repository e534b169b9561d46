"""Fixtures for every test: a real cluster, and the command line as a user runs it."""

import atexit
import base64
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import pytest

from conformance.cluster.backends import open_cluster
from conformance.cluster.endpoint import Endpoint

# No test may ask the real download sites. This port is ours, and refuses every connection.
CLOSED = socket.socket()
CLOSED.bind(("127.0.0.1", 0))
atexit.register(CLOSED.close)
for mirror in ("SCHEDCHECK_KUBERNETES_MIRROR", "SCHEDCHECK_ENVTEST_MIRROR"):
    os.environ.setdefault(mirror, f"http://127.0.0.1:{CLOSED.getsockname()[1]}")

# -P keeps the working directory off the import path, as it is for the installed script.
COMMAND = (sys.executable, "-P", "-m", "conformance.cli")


@pytest.fixture(scope="session")
def endpoint() -> Iterator[Endpoint]:
    """One real etcd and kube-apiserver for the whole session."""
    with open_cluster("local") as endpoint:
        yield endpoint


@pytest.fixture
def schedcheck(tmp_path: Path) -> Callable[..., subprocess.CompletedProcess[str]]:
    """Run the command line in `tmp_path`. `env` is added to this process's environment."""

    def run(
        *arguments: object,
        cwd: Path = tmp_path,
        env: Mapping[str, str] | None = None,
        timeout: float = 600,
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    return run


@pytest.fixture(scope="session")
def missing_tool() -> Callable[[str], NoReturn]:
    """Skip for want of a tool that .ci/run installs. In CI, fail instead."""

    def missing(reason: str) -> NoReturn:
        if os.environ.get("CI"):
            pytest.fail(f"CI must not skip this test: {reason}")
        pytest.skip(f"NOT RUN: {reason}")

    return missing


@pytest.fixture(scope="session")
def eventually() -> Callable[..., Any]:
    """Wait for a condition to give something true, and return that."""

    def wait(condition: Callable[[], Any], timeout: float = 120) -> Any:
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.05)
        return result

    return wait


@pytest.fixture
def kubeconfig_for(tmp_path: Path) -> Callable[[Endpoint], Path]:
    """Write an administrator's kubeconfig, for `--cluster`."""

    def write(endpoint: Endpoint) -> Path:
        authority = base64.b64encode(endpoint.authority.encode()).decode()
        cluster = {"server": endpoint.url, "certificate-authority-data": authority}
        user = {"token": endpoint.authorization.removeprefix("Bearer ")}
        document = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = tmp_path / "admin.kubeconfig"
        path.write_text(json.dumps(document))
        return path

    return write
