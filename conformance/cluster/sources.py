"""Where each program is fetched from, by platform and release."""

import platform
import sys
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from conformance.cluster.versions import is_before

KUBERNETES = "kubernetes-server"
ENVTEST = "envtest"
# The newest that conda-forge has. It is too old for streaming lists, which clients use from 1.35.
CONDA_ETCD_VERSION = "3.4.16"
OLDEST_RELEASE = "1.29"
_FIRST_NOT_ON_CONDA = "1.35"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class Source(StrEnum):
    """A place that publishes programs."""

    CONDA = "conda-forge"
    UPSTREAM = "the Kubernetes downloads"
    ENVTEST = "the envtest downloads"


@dataclass(frozen=True)
class Platform:
    """An operating system and an architecture, as Go names them."""

    system: str
    architecture: str

    @classmethod
    def of(cls, system: str, machine: str) -> Self:
        return cls(system, _ARCHITECTURES.get(machine, machine))

    @classmethod
    def current(cls) -> Self:
        return cls.of(sys.platform, platform.machine())

    def __str__(self) -> str:
        return f"{self.system}-{self.architecture}"


# Who has Kubernetes for a platform, the preferred first. envtest has no scheduler.
_KUBERNETES_FROM = {
    Platform("linux", "amd64"): (Source.CONDA, Source.UPSTREAM, Source.ENVTEST),
    Platform("linux", "arm64"): (Source.UPSTREAM, Source.ENVTEST),
    Platform("linux", "ppc64le"): (Source.UPSTREAM, Source.ENVTEST),
    Platform("linux", "s390x"): (Source.UPSTREAM, Source.ENVTEST),
    Platform("darwin", "arm64"): (Source.CONDA, Source.ENVTEST),
    Platform("darwin", "amd64"): (Source.ENVTEST,),
}


def sources(package: str, version: str, where: Platform) -> list[Source]:
    """Whom to ask for a package, in order. The next is asked only if one lacks the release."""
    if package not in (KUBERNETES, ENVTEST):
        return [Source.CONDA]
    suits = {
        Source.CONDA: package == KUBERNETES and is_before(version, _FIRST_NOT_ON_CONDA),
        Source.UPSTREAM: package == KUBERNETES and not is_before(version, OLDEST_RELEASE),
        Source.ENVTEST: package == ENVTEST,
    }
    return [each for each in _KUBERNETES_FROM.get(where, ()) if suits[each]]


def apiserver_package(version: str, where: Platform) -> tuple[str, str]:
    """The package that holds kube-apiserver, with its version."""
    return KUBERNETES if where.system == "linux" else ENVTEST, version


def etcd_package(version: str, where: Platform) -> tuple[str, str]:
    """The package that holds the etcd for a release of Kubernetes, with its version."""
    if where == Platform("linux", "amd64") and is_before(version, _FIRST_NOT_ON_CONDA):
        return "etcd", CONDA_ETCD_VERSION
    return ENVTEST, version
