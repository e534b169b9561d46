import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from conformance.processes import Process

SOCKET_SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver

socketserver.execmodel = get_execmodel("main_thread_only")
listener = socketserver.bind_and_listen("127.0.0.1:0", socketserver.execmodel)
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener)
"""


@pytest.fixture
def run_pytest(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-P", "-m", "pytest", "-p", "conformance.plugin", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    return run


def test_each_worker_of_pytest_n_is_a_lane(run_pytest, tmp_path):
    (tmp_path / "test_theirs.py").write_text("def test_theirs(): assert False")
    suite = "--schedcheck=reference --level component --examples 3 --out 'my results'"
    result = run_pytest("-n", "2", suite, "--junitxml=pytest.xml")

    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads((tmp_path / "my results/report.json").read_text())
    assert (report["stats"]["examples"], report["runs"][0]["workers"]) == (3, 2)
    assert len(ElementTree.parse(tmp_path / "pytest.xml").findall(".//testcase")) == 2


def test_a_remote_worker_starts_its_own_cluster_and_sends_its_findings(run_pytest, tmp_path):
    (remote := tmp_path / "remote").mkdir()
    (temporary := tmp_path / "remote temporary").mkdir()
    env = {**os.environ, "TMPDIR": str(temporary)}
    with Process([sys.executable, "-c", SOCKET_SERVER], env=env, cwd=remote, pipes=True) as server:
        worker = f"socket=127.0.0.1:{int(server.stdout.readline())}"
        suite = "reference+forget-keeps-node --level component --fail-fast --budget 5m --seed 1"
        result = run_pytest("--tx", worker, f"--schedcheck={suite}")

    assert result.returncode == 1, result.stdout + result.stderr
    report = json.loads((tmp_path / "results/report.json").read_text())
    trace = tmp_path / "results" / report["findings"][0]["trace"]
    assert json.loads(trace.read_text())["steps"]
    assert report["runs"][0]["cluster"].startswith("kube-apiserver")
    assert f"{report['findings'][0]['invariant']} is violated" in result.stdout
    assert not list(remote.rglob("trace.json"))
    assert not list(temporary.glob("schedcheck-*"))


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ("reference --bugdet 5s", "--budget"),
        ("refrence", "did you mean 'reference'?"),
        ("'reference", "No closing quotation"),
    ],
)
def test_bad_arguments_exit_2(run_pytest, suite, message):
    result = run_pytest(f"--schedcheck={suite}")
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_without_its_option_the_plugin_does_nothing(run_pytest, tmp_path):
    (tmp_path / "test_theirs.py").write_text("def test_theirs(): pass")
    assert "1 passed" in run_pytest().stdout
    assert not (tmp_path / "results").exists()
