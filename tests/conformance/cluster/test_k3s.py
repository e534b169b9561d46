"""Only the last test runs k3s. The others check our use of testcontainers and the Docker API."""

import io
import json
import os
import socketserver
import tarfile
import threading
from base64 import b64encode
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import docker
import pytest
import trustme

from conformance.cluster.apiserver import apiserver_flags
from conformance.cluster.backends import Backend
from conformance.cluster.k3s import image
from conformance.cluster.local import local_cluster, local_programs
from conformance.errors import HarnessError, InputError
from conformance.processes import scratch_folder


class Engine(socketserver.ThreadingUnixStreamServer):
    """Answers as Docker would for one container, whose port is that of a real apiserver."""

    daemon_threads = True

    def __init__(self, path, port, kubeconfig):
        super().__init__(str(path), EngineCalls)
        self.port, self.kubeconfig = port, kubeconfig
        self.status = "running"
        self.has_image = True
        self.created, self.removed = [], []
        self.copies = 0

    def answer(self, method, path, query, body):
        port = {"6443/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(self.port)}]}
        match method, path:
            case "GET", ["version"]:
                return 200, {"ApiVersion": "1.44"}
            case "GET", ["_ping"]:
                return 200, b"OK"
            case _, ["images", *_]:
                return (200, {"Id": "i"}) if self.has_image else (404, {"message": "no such image"})
            case "POST", ["containers", "create"]:
                self.created.append({"Name": query["name"][0], **json.loads(body)})
                return 201, {"Id": "c"}
            case "GET", ["containers", "c", "json"]:
                state = {"Status": self.status, "ExitCode": 1}
                settings = {"Config": {"Tty": True}, "NetworkSettings": {"Ports": port}}
                return 200, {"Id": "c", "State": state, **settings}
            case "POST", ["containers", "c", "start"]:
                return 204, b""
            case "GET", ["containers", "c", "archive"]:
                self.copies += 1
                return (404, {"message": "not yet"}) if self.copies == 1 else (200, self._archive())
            case "GET", ["containers", "c", "logs"]:
                return 200, b"level=fatal msg=out of luck\n"
            case "DELETE", ["containers", name]:
                self.removed.append((name, query["force"], query["v"]))
                return 204, b""
        return 501, {"message": f"unexpected {method} {path}"}

    def _archive(self):
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
            member = tarfile.TarInfo("k3s.yaml")
            member.size = len(self.kubeconfig)
            archive.addfile(member, io.BytesIO(self.kubeconfig))
        return buffer.getvalue()


class EngineCalls(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        path = url.path.removeprefix("/v1.44").strip("/").split("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self.command, path, parse_qs(url.query), body)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(data)

    do_GET = do_POST = do_DELETE = respond


@pytest.fixture(scope="module")
def apiserver(tmp_path_factory):
    """The port and kubeconfig of an apiserver that, like k3s's, takes a client certificate."""
    authority, file = trustme.CA(), tmp_path_factory.mktemp("k3s") / "clients.pem"
    authority.cert_pem.write_to_path(file)
    admin = authority.issue_cert("admin", common_name="admin", organization_name="system:masters")
    programs = replace(local_programs(), extra_flags=[f"--client-ca-file={file}"])
    with local_cluster(programs) as cluster:
        trusted = b64encode(cluster.endpoint.authority.encode()).decode()
        kubeconfig = f"""
            current-context: default
            contexts: [{{name: default, context: {{cluster: default, user: default}}}}]
            clusters:
            - name: default
              cluster:
                server: https://127.0.0.1:6443
                certificate-authority-data: {trusted}
            users:
            - name: default
              user:
                client-certificate-data: {b64encode(admin.cert_chain_pems[0].bytes()).decode()}
                client-key-data: {b64encode(admin.private_key_pem.bytes()).decode()}
        """
        yield urlsplit(cluster.endpoint.url).port, kubeconfig.encode()


@pytest.fixture
def engine(apiserver, monkeypatch):
    with scratch_folder() as folder, Engine(folder / "engine.sock", *apiserver) as server:
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/engine.sock")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("version", "tag"),
    [(None, "v1.34.3-k3s1"), ("1.31.4", "v1.31.4-k3s1"), ("v1.30.3+k3s2", "v1.30.3-k3s2")],
)
def test_the_image_is_pinned(version, tag):
    assert image(version) == f"rancher/k3s:{tag}"


def test_one_unprivileged_container_is_published_on_loopback_and_removed(engine):
    with Backend.named("k3s").open("abc") as cluster:
        assert cluster.endpoint.description == "k3s (rancher/k3s:v1.34.3-k3s1)"
        assert cluster.endpoint.client().request("GET", "/api/v1/nodes").ok
        assert cluster.failure() is None
        assert engine.removed == []
        engine.status = "exited"
        assert "k3s exited with code 1" in cluster.failure()
    (container,) = engine.created
    host = container["HostConfig"]
    assert host["PortBindings"] == {"6443/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]}
    assert not host.get("Privileged") and not host.get("Binds")
    assert container["Cmd"][:2] == ["server", "--disable-agent"]
    assert {f"--kube-apiserver-arg={flag}" for flag in apiserver_flags()} <= set(container["Cmd"])
    assert engine.removed == [(container["Name"], ["True"], ["True"])]


def test_a_container_that_exits_shows_its_log(engine):
    engine.status = "exited"
    with (
        pytest.raises(HarnessError, match=r"(?s)did not start.*out of luck"),
        Backend.named("k3s").open("abc"),
    ):
        pass
    assert len(engine.removed) == 1


def test_a_version_without_an_image_is_bad_input(engine):
    engine.has_image = False
    with (
        pytest.raises(InputError, match=r"cannot find the image rancher/k3s:v9\.9\.9-k3s1"),
        Backend.named("k3s@9.9.9").open("abc"),
    ):
        pass


def test_the_container_is_removed_after_sigkill(engine, background, eventually):
    run = background("run", "reference", "--cluster=k3s", "--workers=1", "--level=black-box")
    run.await_search()
    run.process.kill()
    eventually(lambda: engine.removed)
    assert engine.removed[0][0] == engine.created[0]["Name"]
    run.await_nothing_left()


def test_without_docker_there_is_one_message_and_no_verdict(schedcheck, tmp_path):
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    result = schedcheck("run", "reference", "--cluster", "k3s", env=nowhere)
    assert result.returncode == 3
    (message,) = result.stderr.splitlines()
    assert message.startswith("schedcheck: k3s needs a Docker engine")


def test_the_suite_passes_on_real_k3s(schedcheck, tmp_path):
    if not os.environ.get("DOCKER_HOST"):
        pytest.skip("NOT RUN on real k3s: set DOCKER_HOST to a Docker engine's socket")
    try:
        docker.from_env().ping()
    except (docker.errors.DockerException, OSError):
        pytest.skip("NOT RUN on real k3s: no engine answers at DOCKER_HOST")
    result = schedcheck("run", "reference", "--cluster=k3s", "--examples=30", "--workers=3")
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads((tmp_path / "results/report.json").read_text())
    assert "+k3s" in report["runs"][0]["versions"]["kube-apiserver"]
