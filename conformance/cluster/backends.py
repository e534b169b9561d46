"""Which back end a `--cluster` value names."""

import os
import secrets
import string
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, Self

from conformance.cluster.apiserver import ApiServerSettings, Cluster
from conformance.cluster.endpoint import Endpoint
from conformance.errors import InputError


def run_name() -> str:
    """A fresh prefix for the names of one run's lanes."""
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(8))


@dataclass(frozen=True)
class Backend:
    """`detail` is a version, or the path of a kubeconfig.

    The default is `local`, or `k3s` where the local programs are not built for this platform.
    """

    kind: Literal["default", "local", "k3s", "kubeconfig"]
    detail: str | None = None

    @classmethod
    def named(cls, spec: str | None) -> Self:
        if spec is None:
            return cls("default")
        name, at, version = spec.partition("@")
        if name in ("local", "k3s"):
            if at and not version:
                raise InputError(f"--cluster {spec}: put a version after the @, or leave it out")
            return cls("local" if name == "local" else "k3s", version.removeprefix("v") or None)
        path = os.path.expanduser(spec)
        if not os.path.isfile(path):
            close = get_close_matches(name, ("local", "k3s"), n=1)
            fix = "give local[@VERSION], k3s[@VERSION] or the path of a kubeconfig"
            raise InputError(
                f"--cluster: {spec!r} is neither a back end nor a file: "
                + (f"did you mean {close[0]!r}?" if close else fix)
            )
        return cls("kubeconfig", os.path.abspath(path))

    def open(
        self, run: str, wanted: ApiServerSettings | None = None
    ) -> AbstractContextManager[Cluster]:
        """Start the cluster. The imports are here because most workers start none."""
        match self.kind:
            case "default":
                from conformance.cluster.binaries import NotBuiltError

                try:
                    return Backend("local").open(run, wanted)
                except NotBuiltError:
                    return Backend("k3s").open(run, wanted)
            case "local":
                from conformance.cluster.local import local_cluster, local_programs

                return local_cluster(local_programs(self.detail), wanted)
            case "k3s":
                from conformance.cluster.k3s import k3s_cluster

                return k3s_cluster(self.detail, run)
            case "kubeconfig":
                from conformance.cluster.external import external_cluster

                return external_cluster(Path(str(self.detail)), run)


@contextmanager
def open_cluster(spec: str | None = None, run: str | None = None) -> Iterator[Endpoint]:
    """`run` starts the name of every lane that will use the cluster."""
    with Backend.named(spec).open(run or run_name()) as cluster:
        yield cluster.endpoint
