"""The back end that runs a `k3s` program as a process: its apiserver alone, with no engine."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from conformance.cluster.apiserver import ApiServerSettings, Cluster, await_ready
from conformance.cluster.k3s import await_kubeconfig, server_arguments
from conformance.errors import HarnessError, InputError
from conformance.processes import Process, scratch_folder

_LOOPBACK = "127.0.0.1"


@contextmanager
def k3s_binary_cluster(
    executable: str | Path, run: str, wanted: ApiServerSettings | None = None
) -> Iterator[Cluster]:
    """The release is the program's own. All that it writes is in a temporary folder."""
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder())
        except OSError as error:
            raise HarnessError(f"the cluster did not start: {error}") from error
        port = _free_ports()
        k3s = stack.enter_context(_start(Path(executable).absolute(), folder, port, wanted))
        endpoint = await_kubeconfig(lambda: folder / "k3s.yaml", lambda: k3s.failure("k3s"))
        endpoint = replace(endpoint, url=f"https://{_LOOPBACK}:{port}")
        cluster = await_ready(Cluster(endpoint, lambda: k3s.failure("k3s")))
        description = f"k3s {cluster.endpoint.version} as a process"
        yield replace(cluster, endpoint=replace(cluster.endpoint, description=description))


def _start(executable: Path, folder: Path, port: int, wanted: ApiServerSettings | None) -> Process:
    command = [
        str(executable),
        *server_arguments(wanted),
        # Without an agent, this makes no user namespace. It only lifts the demand to be root.
        "--rootless",
        f"--config={os.devnull}",
        f"--data-dir={folder / 'data'}",
        f"--write-kubeconfig={folder / 'k3s.yaml'}",
        *(f"--{flag}={_LOOPBACK}" for flag in ("bind-address", "advertise-address", "node-ip")),
        f"--https-listen-port={port}",
        f"--lb-server-port={port + 2}",
    ]
    # These could join it to a real cluster, or to that cluster's database.
    env = {key: value for key, value in os.environ.items() if not key.startswith("K3S_")}
    try:
        return Process(command, log=folder / "k3s.log", env=env | {"HOME": str(folder)}, cwd=folder)
    except OSError as error:
        raise InputError(
            f"--cluster: {executable} cannot be started: {error.strerror}: "
            "give the path of a k3s program that is built for this machine"
        ) from error


def _free_ports() -> int:
    """The first of three in a row: k3s's own, its apiserver's and its load balancer's."""
    while True:
        with ExitStack() as taken, suppress(OverflowError):
            first = taken.enter_context(socket.create_server((_LOOPBACK, 0))).getsockname()[1]
            with suppress(OSError):
                for port in (first + 1, first + 2):
                    taken.enter_context(socket.create_server((_LOOPBACK, port)))
                return int(first)
