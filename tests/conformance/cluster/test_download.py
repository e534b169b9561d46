"""Downloads from a server on loopback, laid out like Kubernetes' and envtest's."""

import hashlib
import io
import os
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from filelock import FileLock

from conformance.cluster import progress
from conformance.cluster.binaries import fetch
from conformance.cluster.local import local_programs
from conformance.cluster.sources import Platform
from conformance.errors import HarnessError, InputError

HERE = Platform.current()
FOLDER = f"/v1.36.2/bin/{HERE.system}/{HERE.architecture}"
SILENT, STALLED = object(), object()

pytestmark = pytest.mark.skipif(HERE.system != "linux", reason="NOT RUN: these are Linux's sources")


def program(says):
    return f"#!/bin/sh\necho {says}\n".encode()


def said(path):
    return subprocess.check_output([path], text=True).strip()


def published():
    files, releases = {}, {}
    for name in ("kube-apiserver", "kube-scheduler"):
        files[f"{FOLDER}/{name}"] = data = program(f"upstream {name}")
        files[f"{FOLDER}/{name}.sha256"] = hashlib.sha256(data).hexdigest().encode()
    for release in ("v1.36.10", "v1.36.9", "v1.37.0"):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for name in ("etcd", "kube-apiserver", "kubectl"):
                data = program(f"{release} {name}")
                member = tarfile.TarInfo(f"controller-tools/envtest/{name}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        name = f"envtest-{release}-{HERE}.tar.gz"
        files[f"/{name}"] = packed.getvalue()
        checksum = hashlib.sha512(packed.getvalue()).hexdigest()
        releases[release] = {name: {"hash": checksum, "selfLink": f"http://127.0.0.1:0/{name}"}}
    return {**files, "/envtest-releases.yaml": yaml.safe_dump({"releases": releases}).encode()}


@pytest.fixture
def files(tmp_path, monkeypatch):
    """What the server has, by path."""
    files, over = published(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            data = files.get(self.path)
            if data is not SILENT:
                self.send_response(404 if data is None else 200)
                self.send_header("Content-Length", 10**6 if data is STALLED else len(data or b""))
                self.end_headers()
                self.wfile.write(bytes(100_000) if data is STALLED else data or b"")
            if data in (SILENT, STALLED):
                over.wait()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for mirror in ("SCHEDCHECK_KUBERNETES_MIRROR", "SCHEDCHECK_ENVTEST_MIRROR"):
            monkeypatch.setenv(mirror, f"http://me:hunter2@127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SCHEDCHECK_CACHE", str(tmp_path))
        monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
        yield files
        over.set()
        server.shutdown()


def kept(cache):
    return [each.name for each in cache.glob("*/*") if each.suffix != ".lock"]


def test_a_new_release_is_fetched_once_with_the_newest_etcd_of_its_line(files, capsys):
    programs = local_programs("1.36.2")
    assert "Fetching kubernetes-server 1.36.2 from the Kubernetes" in capsys.readouterr().err
    files.clear()
    assert local_programs("1.36.2") == programs
    assert said(programs.apiserver) == "upstream kube-apiserver"
    assert said(programs.store[0]) == "v1.36.10 etcd"
    scheduler = fetch("kubernetes-server", "1.36.2") / "kube-scheduler"
    assert said(scheduler) == "upstream kube-scheduler"


def test_envtest_gives_the_very_release_if_it_has_that(files):
    assert said(fetch("envtest", "1.36.9") / "kube-apiserver") == "v1.36.9 kube-apiserver"


@pytest.mark.parametrize(
    ("package", "why"),
    [("kubernetes-server", "there is no http"), ("envtest", "has 1.36.9, 1.36.10, 1.37.0")],
)
def test_a_release_that_does_not_exist_is_bad_input(files, tmp_path, package, why):
    with pytest.raises(InputError, match=f"unknown version '1.99.0' .*{why}.*own build") as raised:
        fetch(package, "1.99.0")
    assert "hunter2" not in str(raised.value)
    assert kept(tmp_path) == []


@pytest.mark.parametrize(
    ("package", "path", "problem"),
    [
        ("kubernetes-server", f"{FOLDER}/kube-scheduler", "kube-scheduler has the wrong checksum"),
        ("envtest", f"/envtest-v1.36.10-{HERE}.tar.gz", "tar.gz has the wrong checksum"),
        ("envtest", "/envtest-releases.yaml", "is not envtest's list of releases"),
    ],
)
def test_nothing_is_kept_of_a_wrong_file(files, tmp_path, package, path, problem):
    files[path] = b"<html>Sign in</html>"
    with pytest.raises(HarnessError, match=problem):
        fetch(package, "1.36.2")
    assert kept(tmp_path) == []


@pytest.mark.parametrize("how", [SILENT, STALLED], ids=["silent", "stalled"])
def test_a_download_that_hangs_shows_progress_and_ends(files, how, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "STALL_SECONDS", 2)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.5)
    files[f"{FOLDER}/kube-apiserver"] = how
    with pytest.raises(HarnessError, match=r"kubernetes-server 1\.36\.2 .*the download hangs"):
        fetch("kubernetes-server", "1.36.2")
    assert "kubernetes-server 1.36.2: 0 MB after" in capsys.readouterr().err
    assert kept(tmp_path) == []


def test_a_download_that_grows_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "STALL_SECONDS", 0)
    file = tmp_path / "file"

    def finished(_):
        with file.open("ab") as growing:
            growing.write(b"x")
        return file.stat().st_size == 5

    progress.await_download("it", tmp_path, finished)
    with pytest.raises(HarnessError, match="hangs"):
        progress.await_download("it", tmp_path, lambda _: False)


@pytest.mark.parametrize("damage", ["truncated", "overwritten", "deleted"])
def test_a_damaged_program_is_fetched_again(files, capsys, damage):
    path = fetch("kubernetes-server", "1.36.2") / "kube-apiserver"
    if damage == "deleted":
        path.unlink()
    else:
        path.write_bytes(bytes(5 if damage == "truncated" else path.stat().st_size))
    fetch("kubernetes-server", "1.36.2")
    assert f"{path} is damaged" in capsys.readouterr().err
    assert said(path) == "upstream kube-apiserver"


def test_a_copied_cache_and_one_without_a_record_are_used_as_they_are(files):
    folder = fetch("kubernetes-server", "1.36.2")
    files.clear()
    os.utime(folder / "kube-apiserver", (1, 1))
    assert fetch("kubernetes-server", "1.36.2") == folder
    next(folder.parent.glob("*.json")).unlink()
    assert fetch("kubernetes-server", "1.36.2") == folder


def test_another_process_that_hangs_with_the_lock_is_named(files, monkeypatch):
    folder = fetch("kubernetes-server", "1.36.2").parents[1]
    monkeypatch.setattr(progress, "STALL_SECONDS", 0)
    with (
        FileLock(folder / "envtest-1.37.0.lock"),
        pytest.raises(HarnessError, match=r"Another process holds .*envtest-1\.37\.0\.lock"),
    ):
        fetch("envtest", "1.37.0")


def test_an_own_scheduler_is_used_for_its_release_only(files, tmp_path, monkeypatch):
    (tmp_path / "kube-scheduler").write_bytes(program("Kubernetes v1.37.2"))
    (tmp_path / "kube-scheduler").chmod(0o755)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    assert fetch("kubernetes-server", "1.37.2") == tmp_path
    other = fetch("kubernetes-server", "1.36.2")
    assert said(other / "kube-scheduler") == "upstream kube-scheduler"
