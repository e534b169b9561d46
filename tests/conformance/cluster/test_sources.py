import pytest

from conformance.cluster.sources import Platform, Source, apiserver_package, etcd_package, sources
from conformance.cluster.versions import is_before

CONDA, UPSTREAM, ENVTEST = Source


@pytest.mark.parametrize(
    ("system", "machine", "version", "scheduler", "apiserver", "etcd"),
    [
        ("linux", "x86_64", "1.28.2", [CONDA], [CONDA], [CONDA]),
        ("linux", "x86_64", "1.34.3", [CONDA, UPSTREAM], [CONDA, UPSTREAM], [CONDA]),
        ("linux", "x86_64", "1.35.0", [UPSTREAM], [UPSTREAM], [ENVTEST]),
        ("linux", "aarch64", "1.34.3", [UPSTREAM], [UPSTREAM], [ENVTEST]),
        ("linux", "s390x", "1.37.2", [UPSTREAM], [UPSTREAM], [ENVTEST]),
        ("darwin", "arm64", "1.34.3", [CONDA], [ENVTEST], [ENVTEST]),
        ("darwin", "arm64", "1.37.2", [], [ENVTEST], [ENVTEST]),
        ("darwin", "x86_64", "1.34.3", [], [ENVTEST], [ENVTEST]),
        ("freebsd14", "amd64", "1.34.3", [], [], []),
    ],
)
def test_each_program_comes_from_one_who_has_it(
    system, machine, version, scheduler, apiserver, etcd
):
    where = Platform.of(system, machine)
    assert sources("kubernetes-server", version, where) == scheduler
    assert sources(*apiserver_package(version, where), where) == apiserver
    assert sources(*etcd_package(version, where), where) == etcd


@pytest.mark.parametrize(
    ("version", "other", "before"),
    [
        ("1.9.0", "1.33", True),
        ("v1.32.3+k3s1", "1.33", True),
        ("1.33.0-rc.1", "1.33", False),
        ("1.33.4-eks.2", "1.33.5", True),
        ("1.33", "1.33.5", False),
        ("main", "1.33", False),
    ],
)
def test_releases_are_ordered_by_their_numbers(version, other, before):
    assert is_before(version, other) == before
