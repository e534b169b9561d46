"""The k3s back end: its apiserver alone, in a container.

This builds on testcontainers' plain container. Its K3SContainer is privileged, mounts the host's
cgroups, publishes on every interface and waits for a log line that only a k3s agent prints.

Run as a module, with a container's name, to remove that container after its run was killed.
"""

import re
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from docker.errors import DockerException, NotFound
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer
from testcontainers.core.docker_client import DockerClient

from conformance.cluster.apiserver import (
    DEFAULT_VERSION,
    START_SECONDS,
    Cluster,
    apiserver_flags,
    await_ready,
)
from conformance.cluster.endpoint import Endpoint
from conformance.cluster.kubeconfig import read_kubeconfig
from conformance.errors import HarnessError, InputError
from conformance.processes import last_will, scratch_folder

_PORT = 6443
_KUBECONFIG = "/etc/rancher/k3s/k3s.yaml"
_VERSION = re.compile(r"v?(\d+\.\d+\.\d+)(?:[+-](k3s\d+))?")
_ENGINE_ERRORS = (DockerException, OSError)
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
)


def image(version: str | None) -> str:
    match = _VERSION.fullmatch(version or DEFAULT_VERSION)
    if not match:
        raise InputError(f"--cluster k3s@{version}: write the version like 1.34.3 or 1.34.3+k3s1")
    return f"rancher/k3s:v{match[1]}-{match[2] or 'k3s1'}"


@contextmanager
def k3s_cluster(version: str | None, run: str) -> Iterator[Cluster]:
    name = f"schedcheck-{run}"
    container = _define(image(version), name)
    with ExitStack() as stack:
        stack.enter_context(last_will(__name__, name))
        stack.callback(_remove, name)
        try:
            container.start()
            endpoint = replace(_credentials(container), url=_address(container))
        except NotFound as error:
            raise InputError(
                f"--cluster k3s: cannot find the image {container.image}: {error.explanation}; "
                "name a released version"
            ) from error
        except _ENGINE_ERRORS as error:
            raise HarnessError(f"k3s did not start: {error}") from error
        endpoint = replace(endpoint, description=f"k3s ({container.image})")
        yield await_ready(Cluster(endpoint, lambda: _failure(container)))


def _define(image: str, name: str) -> DockerContainer:
    # Ryuk, which removes containers after a crash, takes orders on every interface.
    testcontainers_config.ryuk_disabled = True
    try:
        container = DockerContainer(image, name=name)
        container.get_docker_client().client.ping()
    except _ENGINE_ERRORS as error:
        raise HarnessError(
            f"k3s needs a Docker engine, and none answers ({error}). "
            "Start Docker or set DOCKER_HOST, or use --cluster local."
        ) from error
    if (host := container.get_docker_client().host()) not in ("localhost", "127.0.0.1", "::1"):
        raise HarnessError(
            f"the Docker engine is on {host}, but k3s is published on loopback only. "
            "Use an engine on this machine, or --cluster local."
        )
    passed_on = [f"--kube-apiserver-arg={flag}" for flag in apiserver_flags()]
    container.with_command(["server", *_APISERVER_ALONE, *passed_on])
    container.with_tmpfs_mount("/run").with_tmpfs_mount("/var/run")
    # with_bind_ports takes no address, but docker-py, which gets this mapping, does.
    container.ports[f"{_PORT}/tcp"] = ("127.0.0.1", None)  # type: ignore[assignment]
    return container


def _credentials(container: DockerContainer) -> Endpoint:
    deadline = time.monotonic() + START_SECONDS
    with scratch_folder() as folder:
        while time.monotonic() < deadline:
            if failure := _failure(container):
                raise HarnessError(f"the cluster did not start: {failure}")
            # At first the file is missing, and then for a moment it is incomplete.
            with suppress(NotFound, InputError):
                container.copy_from_container(_KUBECONFIG, folder / "k3s.yaml")
                return read_kubeconfig(folder / "k3s.yaml")
            time.sleep(0.5)
    raise HarnessError(f"the cluster did not start: k3s wrote no kubeconfig in {START_SECONDS} s")


def _address(container: DockerContainer) -> str:
    """k3s's certificate names both 127.0.0.1 and the container's own address."""
    engine, id = container.get_docker_client(), container.get_container_id()
    port = int(engine.port(id, _PORT))
    try:
        socket.create_connection(("127.0.0.1", port), timeout=5).close()
    except ConnectionRefusedError:
        # We are in a container ourselves, so the engine's loopback is not ours.
        return f"https://{engine.bridge_ip(id)}:{_PORT}"
    return f"https://127.0.0.1:{port}"


def _failure(container: DockerContainer) -> str | None:
    running = container.get_wrapped_container()
    try:
        running.reload()
        if running.status not in ("exited", "dead"):
            return None
        log = running.logs(tail=8).decode(errors="replace").rstrip()
    except _ENGINE_ERRORS as error:
        return f"the k3s container is out of reach: {error}"
    return f"k3s exited with code {running.attrs['State']['ExitCode']}. The end of its log:\n{log}"


def _remove(name: str) -> None:
    with suppress(*_ENGINE_ERRORS), DockerClient().client.api as engine:
        engine.remove_container(name, force=True, v=True)


if __name__ == "__main__":
    _remove(sys.argv[1])
