"""Fixtures for every test: a real cluster, and the command line as a user runs it."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NoReturn

import pytest

from conformance.cluster.backends import open_cluster
from conformance.cluster.endpoint import Endpoint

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
