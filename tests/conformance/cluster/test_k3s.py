"""The two k3s back ends, with a stand-in for k3s on a real Docker engine and as a process.

Only the last test runs real k3s.
"""

import json
import os
import shutil
import sys
from base64 import b64encode
from pathlib import Path

import psutil
import pytest
import trustme

from conformance.cluster.apiserver import ApiServerSettings
from conformance.cluster.k3s import image
from conformance.cluster.k3s_binary import k3s_binary_cluster
from conformance.cluster.local import local_programs
from conformance.errors import InputError
from conformance.processes import Process
from tests.conformance.docker_engine import own_engine, tools

REAL_ENGINE = os.environ.get("SCHEDCHECK_TEST_K3S_ENGINE")
EMPTY_REGISTRY = """
from wsgiref.simple_server import make_server

def answer(request, respond):
    status = "200 OK" if request["PATH_INFO"] == "/v2/" else "404 Not Found"
    respond(status, [("Content-Type", "application/json")])
    return [b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}']

server = make_server("127.0.0.1", 5000, answer)
print("listening", flush=True)
server.serve_forever()
"""
RUN = ("run", "reference", "--cluster=k3s", "--workers=1", "--level=black-box", "--budget=10m")


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """Like k3s, it gives its administrator a client certificate."""
    folder = tmp_path_factory.mktemp("k3s")
    (kit := folder / "kit").mkdir()
    programs, authority = local_programs(), trustme.CA()
    (kit / "kube-apiserver").symlink_to(programs.apiserver)
    (kit / "etcd").symlink_to(programs.store[0])
    authority.cert_pem.write_to_path(kit / "authority.pem")
    trustme.CA().private_key_pem.write_to_path(kit / "accounts.key")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        kit / "serving.pem"
    )
    admin = authority.issue_cert("admin", common_name="admin", organization_name="system:masters")
    (kit / "k3s.yaml").write_text(f"""
        current-context: default
        contexts: [{{name: default, context: {{cluster: default, user: default}}}}]
        clusters:
        - name: default
          cluster:
            server: https://127.0.0.1:6443
            certificate-authority-data: {b64encode(authority.cert_pem.bytes()).decode()}
        users:
        - name: default
          user:
            client-certificate-data: {b64encode(admin.cert_chain_pems[0].bytes()).decode()}
            client-key-data: {b64encode(admin.private_key_pem.bytes()).decode()}
    """)
    return Path(shutil.copy(Path(__file__).with_name("k3s_stand_in.sh"), folder / "k3s"))


@pytest.fixture(scope="module")
def engine(missing_tool, stand_in):
    with own_engine(missing_tool) as engine:
        files = {f"/opt/kit/{each.name}": each for each in stand_in.with_name("kit").iterdir()}
        files |= {"/opt/k3s": stand_in, **tools("bash", "cat", "mkdir", "df")}
        changes = ['ENTRYPOINT ["/opt/k3s"]', "VOLUME /var/lib/rancher/k3s"]
        engine.import_image(image(None), files, changes)
        yield engine


@pytest.mark.parametrize(
    ("version", "tag"),
    [(None, "v1.34.3-k3s1"), ("1.31.4", "v1.31.4-k3s1"), ("v1.30.3+k3s2", "v1.30.3-k3s2")],
)
def test_the_image_is_pinned(version, tag):
    assert image(version) == f"rancher/k3s:{tag}"


def test_one_unprivileged_container_on_loopback_serves_until_its_disk_is_full(engine, background):
    run = background(*RUN, under=engine.inside)
    run.await_search()
    (container,) = engine.client.containers.list()
    host = container.attrs["HostConfig"]
    assert [each["HostIp"] for each in container.ports["6443/tcp"]] == ["127.0.0.1"]
    assert not host["Privileged"] and not host["Binds"]
    assert {"--disable-agent", "--flannel-backend=none"} <= set(container.attrs["Args"])

    volumes = Path(f"/proc/{engine.pid}/root{engine.folder}/data/volumes")
    assert shutil.disk_usage(volumes).total <= 400 << 20, "this would fill the machine's own disk"
    with (volumes / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(volumes).free - (30 << 20))
    try:
        assert run.finish() == 3
    finally:
        (volumes / "filler").unlink()
    assert "the Docker engine's disk, which holds k3s's database, is full" in run.output
    assert engine.leftovers() == []


def test_the_container_is_removed_after_sigkill(engine, background, eventually):
    run = background(*RUN, under=engine.inside)
    eventually(engine.leftovers)
    run.process.kill()
    run.await_nothing_left()
    assert engine.leftovers() == []


def test_a_container_that_exits_shows_its_log(engine):
    script = (
        "from conformance.cluster.k3s import *\n"
        "with k3s_cluster(None, 'abc', ApiServerSettings(feature_gates={'Absent': True})): pass"
    )
    with Process([*engine.inside(), sys.executable, "-c", script], log=engine.folder / "x") as run:
        assert run.wait(120) == 1
    assert "the cluster did not start: k3s exited with code 1" in run.log_tail(12)
    assert "unrecognized feature gate: Absent" in run.log_tail(12)
    assert engine.leftovers() == []


def test_a_version_without_an_image_is_bad_input(engine, schedcheck):
    with Process([*engine.inside(), sys.executable, "-c", EMPTY_REGISTRY], pipes=True) as registry:
        registry.stdout.readline()
        prefix = {"TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX": "127.0.0.1:5000/"}
        result = schedcheck("run", "reference", "--cluster=k3s@1.34.99", env=prefix)
    assert result.returncode == 2, result.stderr
    assert "cannot find the image rancher/k3s:v1.34.99-k3s1" in result.stderr


def test_without_docker_there_is_one_message_and_no_verdict(schedcheck, tmp_path):
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    result = schedcheck("run", "reference", "--cluster", "k3s", env=nowhere)
    assert result.returncode == 3
    (message,) = result.stderr.splitlines()
    assert message.startswith("schedcheck: k3s needs a Docker engine")


def test_the_program_serves_on_loopback_from_a_folder_that_is_removed(
    stand_in, monkeypatch, eventually
):
    monkeypatch.setenv("K3S_DATASTORE_ENDPOINT", "of a real cluster")
    wanted = ApiServerSettings(runtime_config=("scheduling.k8s.io/v1alpha1",))
    before = set(psutil.Process().children())
    with k3s_binary_cluster(stand_in, "abc", wanted) as cluster:
        assert cluster.endpoint.client().request("GET", "/api/v1/nodes").ok
        assert cluster.failure() is None
        (k3s,) = (each for each in set(psutil.Process().children()) - before if each.children())
        home = Path(k3s.environ()["HOME"])
        assert "K3S_DATASTORE_ENDPOINT" not in k3s.environ()
        assert {"--rootless", f"--data-dir={home}/data"} <= set(k3s.cmdline())
        apiserver = next(each for each in k3s.children() if each.name() == "kube-apiserver")
        assert "--runtime-config=scheduling.k8s.io/v1alpha1" in apiserver.cmdline()
        listening = [each for each in apiserver.net_connections() if each.status == "LISTEN"]
        assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
        apiserver.kill()
        assert eventually(cluster.failure).startswith("k3s exited with code 137")
    assert not home.exists()


def test_a_program_that_cannot_be_run_is_bad_input(tmp_path):
    (tmp_path / "k3s").touch(mode=0o755)
    with (
        pytest.raises(InputError, match=r"--cluster: .*k3s cannot be started: Exec format error"),
        k3s_binary_cluster(tmp_path / "k3s", "abc"),
    ):
        pass


def test_the_suite_passes_on_real_k3s(schedcheck, tmp_path):
    if not REAL_ENGINE:
        pytest.skip("NOT RUN on real k3s: set SCHEDCHECK_TEST_K3S_ENGINE to an engine's address")
    options = ("--cluster=k3s", "--examples=30", "--workers=3")
    result = schedcheck("run", "reference", *options, env={"DOCKER_HOST": REAL_ENGINE})
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads((tmp_path / "results/report.json").read_text())
    assert "+k3s" in report["runs"][0]["versions"]["kube-apiserver"]
