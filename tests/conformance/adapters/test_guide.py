"""docs/adapters.md, followed as a new user would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conformance import check

ROOT = Path(__file__).parents[3]
GUIDE = (ROOT / "docs" / "adapters.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


@pytest.fixture
def shell(tmp_path, missing_tool):
    """Runs the guide's commands but for the last, the run itself, whose arguments it returns."""
    if not shutil.which("go"):
        missing_tool("go is not on PATH")

    def run(script):
        commands, _, arguments = script.partition("schedcheck run ")
        env = {**os.environ, "SCHEDCHECK": str(tmp_path / "checkout")}
        subprocess.run(["sh", "-ec", commands], cwd=tmp_path / "acme", env=env, check=True)
        return arguments

    (tmp_path / "acme").mkdir()
    ignored = shutil.ignore_patterns("kube-scheduler-cache")
    shutil.copytree(ROOT / "adapters", tmp_path / "checkout" / "adapters", ignore=ignored)
    return run


def passes(schedcheck, target, out, examples):
    limits = ("--examples", examples, "--workers", 1, "--seed", 1)
    done = schedcheck("run", target, *limits, "--out", out)
    assert done.returncode == 0, done.stdout + done.stderr
    statuses = json.loads((out / "report.json").read_text())["invariants"]
    passed = {each["id"] for each in statuses if each["status"] == "pass"}
    assert {"counted-once", "forget-reverts", "input-untouched", "matches-apiserver"} <= passed


def test_the_go_cache_is_short_and_passes(shell, schedcheck, tmp_path):
    setup, build, _ = blocks("sh")
    (source,) = blocks("go")
    assert len(source.splitlines()) < 150
    shell(setup)
    (tmp_path / "acme" / "main.go").write_text(source)
    (tmp_path / "acme" / "acme.toml").write_text(blocks("toml")[0])
    assert shell(build).startswith("acme.toml ")
    passes(schedcheck, tmp_path / "acme" / "acme.toml", tmp_path / "out", 20)


def test_the_real_cache_of_kube_scheduler_passes(shell, schedcheck, tmp_path):
    target = shell(blocks("sh")[2]).strip('"\n').replace("$SCHEDCHECK", str(tmp_path / "checkout"))
    passes(schedcheck, target, tmp_path / "out", 40)


@pytest.fixture
def acme(tmp_path):
    (tmp_path / "acme.py").write_text(blocks("python")[0])
    (tmp_path / "acme.toml").write_text(blocks("toml")[1])
    return tmp_path


def test_the_python_cache_passes_from_a_pytest_file(acme):
    (acme / "test_acme.py").write_text(blocks("python")[1].replace("=100", "=20"))
    command = [sys.executable, "-m", "pytest", "-q", "test_acme.py"]
    done = subprocess.run(command, cwd=acme, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
    assert json.loads((acme / "results" / "report.json").read_text())["stats"]["examples"] == 20


def test_check_raises_with_the_reduced_steps(acme):
    source = (acme / "acme.py").read_text()
    (acme / "acme.py").write_text(source.replace("self.assumed.pop(uid(pod), None)", "pass"))
    with pytest.raises(AssertionError, match=r"(?s)FAIL forget-reverts.*schedcheck replay"):
        check(acme / "acme.toml", "cache", seed=1, out=acme / "out")
    (finding,) = json.loads((acme / "out" / "report.json").read_text())["findings"]
    assert finding["steps"] <= 4


def test_check_names_the_machines_that_there_are(tmp_path):
    with pytest.raises(AssertionError, match="unknown machine 'evictor': did you mean 'eviction'"):
        check("reference", "evictor", out=tmp_path)
