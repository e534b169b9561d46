import ssl
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from conformance.cluster.apiserver import DEFAULT_VERSION, unready
from conformance.cluster.backends import open_cluster
from conformance.cluster.local import local_cluster, local_programs
from conformance.errors import HarnessError, InputError
from reference_impl.scheduler.client import Client


def test_it_is_ready_and_says_what_it_is(endpoint):
    assert unready(endpoint) is None
    assert endpoint.description == f"kube-apiserver {endpoint.version} on etcd"
    assert endpoint.authorization.removeprefix("Bearer ") not in repr(endpoint)


def test_only_the_apiserver_has_a_port_and_that_is_on_loopback(endpoint):
    servers = [p for p in psutil.Process().children() if p.name() in ("etcd", "kube-apiserver")]
    listening = {
        (server.name(), each.laddr.ip)
        for server in servers
        for each in server.net_connections()
        if each.status == psutil.CONN_LISTEN
    }
    assert {server.name() for server in servers} == {"etcd", "kube-apiserver"}
    assert listening == {("kube-apiserver", "127.0.0.1")}


@pytest.mark.parametrize("authorization", ["", "Bearer guess"])
def test_it_answers_nobody_without_the_token(endpoint, authorization):
    client = replace(endpoint, authorization=authorization).client()
    assert client.request("GET", "/version").status == 401


def test_its_certificate_is_checked(endpoint):
    with pytest.raises(ssl.SSLCertVerificationError):
        replace(endpoint, authority="").client().request("GET", "/version")


def test_a_service_account_has_only_its_own_permissions(endpoint):
    headers = {**endpoint.headers(), "Impersonate-User": "system:serviceaccount:default:nobody"}
    client = Client(endpoint.url, endpoint.ssl_context(), headers)
    assert client.request("GET", "/api/v1/nodes").status == 403


def test_assets_are_used_without_a_fetch(tmp_path, monkeypatch):
    programs = local_programs(DEFAULT_VERSION)
    (tmp_path / "kube-apiserver").symlink_to(programs.apiserver)
    (tmp_path / "etcd").symlink_to(programs.store[0])
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    monkeypatch.setenv("SCHEDCHECK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ETCD_DATA_DIR", str(tmp_path / "the user's"))
    with open_cluster() as endpoint:
        assert endpoint.version == DEFAULT_VERSION
    assert sorted(each.name for each in tmp_path.iterdir()) == ["etcd", "kube-apiserver"]
    assert "does not answer" in unready(endpoint)


def test_assets_without_the_programs_are_bad_input(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    with pytest.raises(InputError, match=r"KUBEBUILDER_ASSETS: .* no executable kube-apiserver"):
        local_programs()


def test_an_apiserver_that_does_not_start_shows_its_log():
    programs = replace(local_programs(), extra_flags=["--no-such-flag"])
    before = psutil.Process().children()
    problem = r"(?s)did not start: kube-apiserver exited with code 1.*unknown flag: --no-such-flag"
    with pytest.raises(HarnessError, match=problem), local_cluster(programs):
        pass
    assert psutil.Process().children() == before


@pytest.mark.parametrize("keep", [1, 2_000_000], ids=["no header", "truncated"])
def test_a_damaged_program_is_named(tmp_path, keep):
    programs = local_programs()
    with programs.apiserver.open("rb") as whole:
        (tmp_path / "kube-apiserver").write_bytes(whole.read(keep))
    (tmp_path / "kube-apiserver").chmod(0o755)
    (tmp_path / "etcd").symlink_to(programs.store[0])
    problem = f"{tmp_path}/kube-apiserver may be damaged"
    with pytest.raises(HarnessError, match=problem), open_cluster(str(tmp_path)):
        pass


def test_an_apiserver_that_runs_out_of_files_is_named(tmp_path):
    programs, limited = local_programs(), tmp_path / "kube-apiserver"
    limited.write_text(f'#!/bin/sh\nulimit -n 16\nexec "{programs.apiserver}" "$@"\n')
    limited.chmod(0o755)
    with (
        pytest.raises(HarnessError, match="kube-apiserver has too many open files"),
        local_cluster(replace(programs, apiserver=limited)),
    ):
        pass


def test_a_low_limit_on_files_is_raised_or_refused():
    code = """if True:
        from resource import RLIMIT_NOFILE, getrlimit, setrlimit
        from conformance.cluster.backends import open_cluster
        from conformance.cluster.open_files import make_room_for_cluster
        setrlimit(RLIMIT_NOFILE, (160, 500))
        make_room_for_cluster()
        print(getrlimit(RLIMIT_NOFILE))
        setrlimit(RLIMIT_NOFILE, (160, 160))
        with open_cluster("local"): pass
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "(500, 500)\n"
    assert "etcd would have too many open files (`ulimit -n` is 160)" in result.stderr
