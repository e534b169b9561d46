"""The k3s back end: its apiserver alone, in a container.

This builds on testcontainers' plain container. Its K3SContainer is privileged, mounts the host's
cgroups, publishes on every interface and waits for a log line that only a k3s agent prints.
"""

import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from docker.errors import APIError, NotFound
from testcontainers.core.container import DockerContainer

from conformance.cluster.apiserver import (
    DEFAULT_VERSION,
    START_SECONDS,
    ApiServerSettings,
    Cluster,
    apiserver_flags,
    await_ready,
)
from conformance.cluster.endpoint import Endpoint
from conformance.cluster.engine import ANSWER_SECONDS, ENGINE_ERRORS, connect, owning, reason
from conformance.cluster.kubeconfig import read_kubeconfig
from conformance.errors import HarnessError, InputError
from conformance.masking import masked
from conformance.processes import scratch_folder

_PORT = 6443
_KUBECONFIG = "/etc/rancher/k3s/k3s.yaml"
_VERSION = re.compile(r"v?(\d+\.\d+\.\d+)(?:[+-](k3s\d+))?")
_DATA = "/var/lib/rancher/k3s"
_RESERVE_KIB = 64 << 10
_DISK_SECONDS = 5
_APISERVER_ALONE = (
    "--disable-agent",
    "--disable-scheduler",
    "--disable-controller-manager",
    "--disable-cloud-controller",
    "--disable-helm-controller",
    "--disable-kube-proxy",
    "--disable-network-policy",
    "--disable=coredns,servicelb,traefik,local-storage,metrics-server",
    "--egress-selector-mode=disabled",
    # Otherwise it looks for a network plugin's programs, even without an agent.
    "--flannel-backend=none",
)


def image(version: str | None) -> str:
    match = _VERSION.fullmatch(version or DEFAULT_VERSION)
    if not match:
        raise InputError(f"--cluster k3s@{version}: write the version like 1.34.3 or 1.34.3+k3s1")
    return f"rancher/k3s:v{match[1]}-{match[2] or 'k3s1'}"


def server_arguments(wanted: ApiServerSettings | None) -> list[str]:
    passed_on = [f"--kube-apiserver-arg={flag}" for flag in apiserver_flags(wanted)]
    return ["server", *_APISERVER_ALONE, *passed_on]


def await_kubeconfig(fetch: Callable[[], Path], failure: Callable[[], str | None]) -> Endpoint:
    """The administrator's credentials, from the file that k3s writes as it starts."""
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        if failed := failure():
            raise HarnessError(f"the cluster did not start: {failed}")
        # At first the file is missing, and then for a moment it is incomplete.
        with suppress(NotFound, InputError):
            return read_kubeconfig(fetch())
        time.sleep(0.25)
    raise HarnessError(f"the cluster did not start: k3s wrote no kubeconfig in {START_SECONDS} s")


@contextmanager
def k3s_cluster(
    version: str | None, run: str, wanted: ApiServerSettings | None = None
) -> Iterator[Cluster]:
    name = image(version or (wanted.version if wanted else None))
    connect("k3s", "use --cluster local").client.close()
    with ExitStack() as stack:
        labels = stack.enter_context(owning(run))
        try:
            container = DockerContainer(
                name, {"timeout": ANSWER_SECONDS}, name=f"schedcheck-{run}", labels=labels
            )
            stack.callback(container.get_docker_client().client.close)
            container.with_command(server_arguments(wanted))
            container.with_tmpfs_mount("/run").with_tmpfs_mount("/var/run")
            # with_bind_ports takes no address, but docker-py, which gets this mapping, does.
            container.ports[f"{_PORT}/tcp"] = ("127.0.0.1", None)  # type: ignore[assignment]
            container.start()
            health = _Health(container)
            endpoint = replace(_credentials(container, health), url=_address(container, health))
        except ENGINE_ERRORS as error:
            # The engine passes some registries' "not found" on as an error of its own.
            if isinstance(error, NotFound) or "manifest unknown" in reason(error):
                raise InputError(
                    f"--cluster k3s: cannot find the image {name}: {reason(error)}; "
                    "name a released version"
                ) from error
            raise HarnessError(f"k3s did not start: {reason(error)}") from error
        endpoint = replace(endpoint, description=f"k3s ({container.image})")
        yield await_ready(Cluster(endpoint, health.failure))


class _Health:
    """Watches the container, and the engine's disk, where kine's database grows.

    kine ignores the apiserver's compaction, and compacts by a slower clock of its own.
    """

    def __init__(self, container: DockerContainer) -> None:
        self._running = container.get_wrapped_container()
        self._next_look = 0.0
        self._full = False

    def failure(self) -> str | None:
        running = self._running
        try:
            running.reload()
            if running.status not in ("exited", "dead"):
                return self._full_disk()
            log = masked(running.logs(tail=8).decode(errors="replace").rstrip())
        except ENGINE_ERRORS as error:
            return f"the k3s container is out of reach: {reason(error)}"
        code = running.attrs["State"]["ExitCode"]
        return f"k3s exited with code {code}. The end of its log:\n{log}"

    def _full_disk(self) -> str | None:
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _DISK_SECONDS
            # The engine refuses if the container has just ended, which the next call tells.
            with suppress(APIError):
                _, table = self._running.exec_run(["df", "-Pk", _DATA])
                free = re.search(rb"(\d+) +\d+%", table) if isinstance(table, bytes) else None
                self._full = free is not None and int(free[1]) < _RESERVE_KIB
        if not self._full:
            return None
        return "the Docker engine's disk, which holds k3s's database, is full: make room there"


def _credentials(container: DockerContainer, health: _Health) -> Endpoint:
    with scratch_folder() as folder:

        def fetch() -> Path:
            container.copy_from_container(_KUBECONFIG, folder / "k3s.yaml")
            return folder / "k3s.yaml"

        return await_kubeconfig(fetch, health.failure)


def _address(container: DockerContainer, health: _Health) -> str:
    """k3s's certificate names both 127.0.0.1 and the container's own address."""
    engine, id = container.get_docker_client(), container.get_container_id()
    try:
        port = int(engine.port(id, _PORT))
    except ConnectionError as error:
        # A container that has ended has no port.
        raise HarnessError(f"the cluster did not start: {health.failure() or error}") from error
    try:
        socket.create_connection(("127.0.0.1", port), timeout=5).close()
    except ConnectionRefusedError:
        # We are in a container ourselves, so the engine's loopback is not ours.
        return f"https://{engine.bridge_ip(id)}:{_PORT}"
    return f"https://127.0.0.1:{port}"
