import os
import signal
import socket
import subprocess
import sys

import pytest

from conformance.cluster import progress
from conformance.cluster.binaries import fetch
from conformance.cluster.sources import CONDA_ETCD_VERSION as ETCD_VERSION
from conformance.errors import HarnessError, InputError

FETCH = f"from conformance.cluster.binaries import fetch; print(fetch('etcd', '{ETCD_VERSION}'))"


def start_fetch(cache):
    return subprocess.Popen(
        [sys.executable, "-c", FETCH],
        env={**os.environ, "SCHEDCHECK_CACHE": str(cache)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_two_at_once_download_once_even_after_a_killed_download(tmp_path, eventually):
    with start_fetch(tmp_path) as killed:
        assert "Fetching etcd" in killed.stderr.readline()
        killed.kill()
    both = [start_fetch(tmp_path) for _ in range(2)]
    (first, said), (second, also_said) = (each.communicate(timeout=600) for each in both)

    assert first == second
    assert (said + also_said).count("Fetching etcd") == 1
    version = subprocess.check_output([f"{first.strip()}/etcd", "--version"], text=True)
    assert ETCD_VERSION in version
    kept = {f"etcd-{ETCD_VERSION}", f"etcd-{ETCD_VERSION}.lock"}
    eventually(lambda: {each.name for each in tmp_path.glob("*/*")} <= kept)


@pytest.mark.parametrize("version", ["", "../1", "1.34.*", ">=1", "latest"])
def test_a_version_is_one_release(version):
    with pytest.raises(InputError, match="is not a version of etcd"):
        fetch("etcd", version)


def test_a_cache_that_cannot_be_written_is_explained(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SCHEDCHECK_CACHE", str(tmp_path / "file"))
    with pytest.raises(HarnessError, match="Set SCHEDCHECK_CACHE to a writable folder"):
        fetch("etcd", ETCD_VERSION)


def test_ctrl_c_during_a_download_leaves_nothing_half_fetched(background, tmp_path):
    run = background("run", env={"SCHEDCHECK_CACHE": str(tmp_path / "cache")})
    run.await_output("Fetching kubernetes-server")
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.finish() == 130
    assert "Traceback" not in run.output
    assert [each.suffix for each in tmp_path.glob("cache/*/*")] == [".lock"]


def test_without_a_network_the_first_run_says_so(schedcheck, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        proxies = {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
        result = schedcheck("run", env={"SCHEDCHECK_CACHE": str(tmp_path / "cache"), **proxies})
    assert result.returncode == 3
    assert "The first run needs the network" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_channel_that_never_answers_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "STALL_SECONDS", 2)
    monkeypatch.setenv("SCHEDCHECK_CACHE", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{silent.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "")
        with pytest.raises(HarnessError, match=r"etcd .* from conda-forge: the download hangs"):
            fetch("etcd", ETCD_VERSION)
