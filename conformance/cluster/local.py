"""The local back end: real etcd and kube-apiserver processes on this machine."""

import errno
import os
import secrets
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import psutil
import trustme

from conformance.cluster.apiserver import (
    DEFAULT_VERSION,
    ApiServerSettings,
    Cluster,
    apiserver_flags,
    await_ready,
)
from conformance.cluster.binaries import ASSETS, assets_folder, cache_folder, fetch_published
from conformance.cluster.endpoint import Endpoint
from conformance.cluster.open_files import make_room_for_cluster, too_many_open_files
from conformance.cluster.sources import Platform, apiserver_package, etcd_package
from conformance.errors import HarnessError, InputError
from conformance.processes import Process, scratch_folder

# A socket file in the cluster's private folder, since etcd has no token. etcd wants the name to
# look like host:port, and a relative one stays within the limit on a socket's path.
STORE_SOCKET = "unix://store:0"
_PORT_ATTEMPTS = 3
_LOG_LINES_SEARCHED = 200
_MIB_PER_CORE = 512
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGTRAP)


@dataclass(frozen=True)
class Programs:
    """An apiserver, and the command of a store that listens on STORE_SOCKET."""

    apiserver: Path
    store: Sequence[str]
    store_name: str = "etcd"
    extra_flags: Sequence[str] = ()


def local_programs(version: str | None = None) -> Programs:
    """A version that is asked for is always fetched; otherwise KUBEBUILDER_ASSETS comes first."""
    if version is None and (assets := assets_folder()):
        return own_programs(assets, ASSETS)
    version, where = version or DEFAULT_VERSION, Platform.current()
    apiserver = fetch_published(*apiserver_package(version, where)) / "kube-apiserver"
    return _with_etcd(apiserver, fetch_published(*etcd_package(version, where)) / "etcd")


def own_programs(folder: Path, named_by: str) -> Programs:
    """The programs in a folder of the user's. `named_by` is the flag or variable that gave it."""
    apiserver, etcd = folder / "kube-apiserver", folder / "etcd"
    for path in (apiserver, etcd):
        if not (path.is_file() and os.access(path, os.X_OK)):
            raise InputError(
                f"{named_by}: {folder} holds no executable {path.name}: name a folder with "
                "etcd and kube-apiserver, or none to have them fetched"
            )
    return _with_etcd(apiserver, etcd)


def _with_etcd(apiserver: Path, etcd: Path) -> Programs:
    flags = [
        "data-dir=data",
        f"listen-client-urls={STORE_SOCKET}",
        f"advertise-client-urls={STORE_SOCKET}",
        "listen-peer-urls=unix://peer:0",
        "unsafe-no-fsync",
        "snapshot-count=5000",
        "max-wals=1",
        "heartbeat-interval=20",
        "election-timeout=200",
        "logger=zap",
        "log-level=error",
    ]
    return Programs(apiserver, [str(etcd), *(f"--{flag}" for flag in flags)])


@contextmanager
def local_cluster(programs: Programs, wanted: ApiServerSettings | None = None) -> Iterator[Cluster]:
    flags = [f"--{flag}" for flag in apiserver_flags(wanted)]
    programs = replace(programs, extra_flags=[*flags, *programs.extra_flags])
    make_room_for_cluster()
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder())
            credentials = _write_credentials(folder)
            store = stack.enter_context(_start(programs.store, folder, "store"))
            cluster = _serve(stack, programs, folder, credentials, store)
        except OSError as error:
            why = _if_damaged(Path(error.filename)) if error.errno == errno.ENOEXEC else error
            raise HarnessError(f"the cluster did not start: {why}") from error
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
        servers = (
            _Server(programs.store_name, Path(programs.store[0]), store),
            _Server("kube-apiserver", programs.apiserver, apiserver),
        )
        endpoint = replace(credentials, url=f"https://127.0.0.1:{port}")
        try:
            ready = await_ready(Cluster(endpoint, partial(_start_failure, servers)))
        except HarnessError:
            if not attempts or "address already in use" not in apiserver.log_tail():
                raise
        else:
            failure = partial(_failure, servers)
            return Cluster(ready.endpoint, failure, servers[1].kill, programs.store_name)


@dataclass(frozen=True)
class _Server:
    """One of the cluster's two processes."""

    name: str
    program: Path
    process: Process

    def failure(self) -> str | None:
        if "too many open files" in self.process.log_tail(_LOG_LINES_SEARCHED):
            return too_many_open_files(f"{self.name} has")
        ended = self.process.failure(self.name)
        if ended and -(self.process.exit_code() or 0) in _CRASHES:
            return f"{ended}: {_if_damaged(self.program)}"
        return ended

    def is_stopped(self) -> bool:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED
        return False

    def kill(self) -> None:
        if self.process.exit_code() is None:
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, signal.SIGKILL)


def _failure(servers: Sequence[_Server]) -> str | None:
    return next(filter(None, (server.failure() for server in servers)), None)


def _start_failure(servers: Sequence[_Server]) -> str | None:
    """A start may be slow, so no time limit can tell early that it hangs."""
    stopped = (f"{each.name} hangs: a signal stopped it" for each in servers if each.is_stopped())
    return _failure(servers) or next(stopped, None)


def _if_damaged(program: Path) -> str:
    if program.is_relative_to(cache_folder()):
        return f"{program} may be damaged; delete {program.parents[1]} to have it fetched again"
    return f"{program} may be damaged, or built for another platform"


def _start(command: Sequence[str], folder: Path, name: str) -> Process:
    # etcd reads any flag from ETCD_*, and refuses one that is also on its command line.
    env = {key: value for key, value in os.environ.items() if not key.startswith("ETCD_")}
    # A small heap is seldom collected, to spare the cores. The watch caches grow with the rate of
    # writes, and so with the cores, and must not take four times their size.
    limit = _MIB_PER_CORE * max(os.cpu_count() or 1, 2)
    env = {"GOGC": "300", "GOMEMLIMIT": f"{limit}MiB", **env}
    return Process(command, log=folder / f"{name}.log", env=env, cwd=folder)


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
