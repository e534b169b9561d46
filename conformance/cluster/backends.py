"""Which back end a `--cluster` value names."""

import os
import re
import secrets
import shutil
import string
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, Self

from conformance.cluster.apiserver import ApiServerSettings, Cluster
from conformance.cluster.binaries import assets_folder
from conformance.cluster.endpoint import Endpoint
from conformance.cluster.health import monitored
from conformance.cluster.settings import checking, refuse_for_external
from conformance.errors import InputError

_NAMES = ("local", "k3s", "k3s-binary")


def run_name() -> str:
    """A fresh prefix for the names of one run's lanes."""
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(8))


@dataclass(frozen=True)
class Backend:
    """Where a run's apiserver comes from.

    `detail` is a version for `local` and `k3s`, and otherwise an absolute path.
    """

    kind: Literal["local", "k3s", "k3s-binary", "folder", "kubeconfig"]
    detail: str | None = None

    @classmethod
    def named(cls, spec: str | None) -> Self:
        if spec is None:
            return cls("local")
        name, at, version = spec.partition("@")
        if name in ("local", "k3s"):
            if at and not version:
                raise InputError(f"--cluster {spec}: put a version after the @, or leave it out")
            return cls("local" if name == "local" else "k3s", version.removeprefix("v") or None)
        if name == "k3s-binary":
            if not (program := shutil.which(os.path.expanduser(version) if at else "k3s")):
                lack = f"{version!r} is not a program" if at else "there is no k3s on PATH"
                raise InputError(f"--cluster {spec}: {lack}: write k3s-binary@/path/to/k3s")
            return cls("k3s-binary", os.path.abspath(program))
        path = os.path.expanduser(spec)
        if os.path.isdir(path):
            return cls("folder", os.path.abspath(path))
        if os.path.isfile(path):
            return cls("kubeconfig", os.path.abspath(path))
        close = get_close_matches(name, _NAMES, n=1)
        fix = (
            "give local[@VERSION], k3s[@VERSION], k3s-binary[@PATH], "
            "a folder with kube-apiserver and etcd, or the path of a kubeconfig"
        )
        raise InputError(
            f"--cluster: {spec!r} is neither a back end nor a file: "
            + (f"did you mean {close[0]!r}?" if close else fix)
        )

    def replay_argument(self) -> str | None:
        """The `--cluster` value that gives the same cluster in any folder and environment.

        It is None where the target alone decides.
        """
        if self.kind in ("folder", "kubeconfig"):
            return self.detail
        if self.detail:
            return f"{self.kind}@{self.detail}"
        if self.kind == "local":
            return str(assets) if (assets := assets_folder()) else None
        return self.kind

    @contextmanager
    def open(self, run: str, wanted: ApiServerSettings | None = None) -> Iterator[Cluster]:
        """Start the cluster, and watch its health for as long as it is open."""
        wanted = wanted or ApiServerSettings()
        if self.kind in ("local", "k3s") and self.detail:
            wanted = replace(wanted, version=self.detail)
        with ExitStack() as stack:
            with checking(wanted):
                cluster = stack.enter_context(self._start(run, wanted))
            if self.kind != "kubeconfig":
                _mention_other_release(cluster.endpoint, wanted)
            yield stack.enter_context(monitored(cluster))

    def _start(self, run: str, wanted: ApiServerSettings) -> AbstractContextManager[Cluster]:
        """The imports are here because most workers start no cluster."""
        match self.kind:
            case "local":
                from conformance.cluster.local import local_cluster, local_programs

                overridden = assets_folder() and not self.detail
                with _naming_field(wanted, given=bool(self.detail)):
                    programs = local_programs(None if overridden else wanted.version)
                return local_cluster(programs, wanted)
            case "folder":
                from conformance.cluster.local import local_cluster, own_programs

                return local_cluster(own_programs(Path(str(self.detail)), "--cluster"), wanted)
            case "k3s":
                from conformance.cluster.k3s import k3s_cluster

                return k3s_cluster(wanted.version, run, wanted)
            case "k3s-binary":
                from conformance.cluster.k3s_binary import k3s_binary_cluster

                return k3s_binary_cluster(str(self.detail), run, wanted)
            case "kubeconfig":
                from conformance.cluster.external import external_cluster

                refuse_for_external(wanted)
                return external_cluster(Path(str(self.detail)), run)


@contextmanager
def _naming_field(wanted: ApiServerSettings, given: bool) -> Iterator[None]:
    """Say who asked for a release that cannot be had."""
    try:
        yield
    except InputError as error:
        if given:
            raise InputError(f"--cluster local@{wanted.version}: {error}") from error
        if wanted.version and not assets_folder():
            field = "apiserver.version (by default the subject's release)"
            raise InputError(f"{wanted.file}: {field}: {error}") from error
        raise


def _release(version: str) -> str:
    return re.split(r"\+|-k3s", version)[0]


def _mention_other_release(endpoint: Endpoint, wanted: ApiServerSettings) -> None:
    if wanted.version and _release(endpoint.version) != _release(wanted.version):
        print(
            f"schedcheck: the apiserver is {endpoint.version}, in place of {wanted.version}",
            file=sys.stderr,
        )


@contextmanager
def open_cluster(spec: str | None = None, run: str | None = None) -> Iterator[Endpoint]:
    """`run` starts the name of every lane that will use the cluster."""
    with Backend.named(spec).open(run or run_name()) as cluster:
        yield cluster.endpoint
