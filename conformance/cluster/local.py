"""The local back end: real etcd and kube-apiserver processes on this machine."""

import os
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import trustme

from conformance.cluster.apiserver import (
    DEFAULT_VERSION,
    ApiServerSettings,
    Cluster,
    apiserver_flags,
    await_ready,
)
from conformance.cluster.binaries import fetch
from conformance.cluster.endpoint import Endpoint
from conformance.errors import HarnessError, InputError
from conformance.processes import Process, scratch_folder

ETCD_VERSION = "3.4.16"
# A socket file in the cluster's private folder, since etcd has no token. etcd wants the name to
# look like host:port, and a relative one stays within the limit on a socket's path.
STORE_SOCKET = "unix://store:0"
_PORT_ATTEMPTS = 3


@dataclass(frozen=True)
class Programs:
    """An apiserver, and the command of a store that listens on STORE_SOCKET."""

    apiserver: Path
    store: Sequence[str]
    store_name: str = "etcd"
    extra_flags: Sequence[str] = ()


def local_programs(version: str | None = None) -> Programs:
    """A version that is asked for is always fetched; otherwise KUBEBUILDER_ASSETS comes first."""
    if version is None and (assets := os.environ.get("KUBEBUILDER_ASSETS")):
        apiserver, etcd = (_asset(assets, name) for name in ("kube-apiserver", "etcd"))
    else:
        apiserver = fetch("kubernetes-server", version or DEFAULT_VERSION) / "kube-apiserver"
        etcd = fetch("etcd", ETCD_VERSION) / "etcd"
    flags = [
        "data-dir=data",
        f"listen-client-urls={STORE_SOCKET}",
        f"advertise-client-urls={STORE_SOCKET}",
        "listen-peer-urls=unix://peer:0",
        "unsafe-no-fsync",
        "snapshot-count=5000",
        "max-wals=1",
        "max-snapshots=1",
        "heartbeat-interval=20",
        "election-timeout=200",
        "logger=zap",
        "log-level=error",
    ]
    return Programs(apiserver, [str(etcd), *(f"--{flag}" for flag in flags)])


def _asset(folder: str, name: str) -> Path:
    path = Path(folder).expanduser().absolute() / name
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise InputError(
            f"KUBEBUILDER_ASSETS: {folder} holds no executable {name}: point it at a folder with "
            "etcd and kube-apiserver, or unset it to have them fetched"
        )
    return path


@contextmanager
def local_cluster(programs: Programs, wanted: ApiServerSettings | None = None) -> Iterator[Cluster]:
    flags = [f"--{flag}" for flag in apiserver_flags(wanted)]
    programs = replace(programs, extra_flags=[*flags, *programs.extra_flags])
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder())
            credentials = _write_credentials(folder)
            store = stack.enter_context(_start(programs.store, folder, "store"))
            cluster = _serve(stack, programs, folder, credentials, store)
        except OSError as error:
            raise HarnessError(f"the cluster did not start: {error}") from error
        description = f"kube-apiserver {cluster.endpoint.version} on {programs.store_name}"
        yield replace(cluster, endpoint=replace(cluster.endpoint, description=description))


def _serve(
    stack: ExitStack, programs: Programs, folder: Path, credentials: Endpoint, store: Process
) -> Cluster:
    """Start the apiserver, again if another program takes its port before it listens."""
    attempts = _PORT_ATTEMPTS
    while True:
        attempts -= 1
        port = _free_port()
        command = [*_apiserver_command(programs.apiserver, port), *programs.extra_flags]
        apiserver = stack.enter_context(_start(command, folder, f"apiserver-{port}"))
        processes = _Processes({programs.store_name: store, "kube-apiserver": apiserver})
        endpoint = replace(credentials, url=f"https://127.0.0.1:{port}")
        try:
            return await_ready(Cluster(endpoint, processes.failure))
        except HarnessError:
            if not attempts or "address already in use" not in apiserver.log_tail():
                raise


@dataclass(frozen=True)
class _Processes:
    by_name: dict[str, Process]

    def failure(self) -> str | None:
        for name, process in self.by_name.items():
            if (code := process.exit_code()) is not None:
                how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
                tail = process.log_tail(8) if code >= 0 else ""
                return f"{name} {how}" + (f". The end of its log:\n{tail}" if tail else "")
        return None


def _start(command: Sequence[str], folder: Path, name: str) -> Process:
    # etcd reads any flag from ETCD_*, and refuses one that is also on its command line.
    env = {key: value for key, value in os.environ.items() if not key.startswith("ETCD_")}
    # The heaps are small and the cores few, so trade memory for fewer collections.
    return Process(command, log=folder / f"{name}.log", env={"GOGC": "300", **env}, cwd=folder)


def _write_credentials(folder: Path) -> Endpoint:
    authority = trustme.CA()
    serving = authority.issue_cert("127.0.0.1", "localhost")
    serving.cert_chain_pems[0].write_to_path(folder / "serving.crt")
    serving.private_key_pem.write_to_path(folder / "serving.key")
    trustme.CA().private_key_pem.write_to_path(folder / "accounts.key")
    token = secrets.token_hex(24)
    (folder / "tokens.csv").write_text(f"{token},schedcheck,schedcheck,system:masters\n")
    return Endpoint(
        url="", authority=authority.cert_pem.bytes().decode(), authorization=f"Bearer {token}"
    )


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def _apiserver_command(apiserver: Path, port: int) -> list[str]:
    flags = [
        f"etcd-servers={STORE_SOCKET}",
        "bind-address=127.0.0.1",
        "advertise-address=127.0.0.1",
        f"secure-port={port}",
        "tls-cert-file=serving.crt",
        "tls-private-key-file=serving.key",
        "cert-dir=.",
        "token-auth-file=tokens.csv",
        "anonymous-auth=false",
        "authorization-mode=RBAC",
        "service-account-issuer=https://kubernetes.default.svc",
        "service-account-key-file=accounts.key",
        "service-account-signing-key-file=accounts.key",
        "service-cluster-ip-range=10.0.0.0/24",
        "profiling=false",
    ]
    return [str(apiserver), *(f"--{flag}" for flag in flags)]
