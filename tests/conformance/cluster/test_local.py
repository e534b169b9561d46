import ssl
from dataclasses import replace

import psutil
import pytest

from conformance.cluster import binaries
from conformance.cluster.apiserver import DEFAULT_VERSION, unready
from conformance.cluster.backends import Backend, open_cluster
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


def test_k3s_is_the_default_where_the_programs_are_not_built(tmp_path, monkeypatch):
    def not_built(*_):
        raise binaries.NotBuiltError("it has none")

    monkeypatch.setattr(binaries, "_download", not_built)
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    monkeypatch.setenv("SCHEDCHECK_CACHE", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with pytest.raises(HarnessError, match="k3s needs a Docker engine"), open_cluster():
        pass
    with pytest.raises(InputError, match="it has none"):
        Backend.named("local").open("run")
