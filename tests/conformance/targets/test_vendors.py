"""The built-in targets for programs that schedcheck cannot fetch: give their paths to run these."""

import json
import os
from pathlib import Path

import pytest

from conformance.findings.signature import RACE
from conformance.targets.loading import BUILTIN
from strategies.steps import trace_file

FINDINGS = Path(__file__).parent / "findings"
PATHS = {
    "volcano": {"binary": "SCHEDCHECK_VOLCANO", "crds": "SCHEDCHECK_VOLCANO_CRDS"},
    "yunikorn": {"binary": "SCHEDCHECK_YUNIKORN"},
    "scheduler-plugins": {"binary": "SCHEDCHECK_PLUGINS", "crds": "SCHEDCHECK_PLUGINS_CRDS"},
    "kai": {
        "binary": "SCHEDCHECK_KAI",
        "binder": "SCHEDCHECK_KAI_BINDER",
        "crds": "SCHEDCHECK_KAI_CRDS",
    },
    "kube-scheduler-gangs": {},
    "descheduler": {"binary": "SCHEDCHECK_DESCHEDULER"},
}
TRACES = [path for name in PATHS for path in sorted((BUILTIN / name).glob("known/*.json"))]
# A race within the subject cannot be had at will.
TRACES = [path for path in TRACES if RACE not in trace_file.loads(path.read_bytes()).signature]


def settings(name):
    if not (PATHS[name] or os.environ.get("KUBEBUILDER_ASSETS")):
        pytest.skip(f"NOT RUN: set KUBEBUILDER_ASSETS to a build of 1.37.3 to test {name}")
    if missing := [variable for variable in PATHS[name].values() if not os.environ.get(variable)]:
        pytest.skip(f"NOT RUN: set {' and '.join(missing)} to test a build of {name}")
    return [f"--set={key}={os.path.abspath(os.environ[v])}" for key, v in PATHS[name].items()]


@pytest.mark.parametrize("name", PATHS)
def test_it_keeps_each_declared_promise_once(schedcheck, name):
    done = schedcheck("doctor", name, *settings(name))
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", TRACES, ids=lambda path: f"{path.parents[1].name}/{path.stem}")
def test_a_known_issue_still_shows(schedcheck, tmp_path, path):
    name = path.parents[1].name
    done = schedcheck("replay", path, name, *settings(name), "--out", tmp_path / "out")
    findings = json.loads((tmp_path / "out" / "report.json").read_text())["findings"]
    # Events are sent in the background, so which issue shows first can vary.
    assert [each["known"] for each in findings] == [True]
    assert done.returncode == 0


@pytest.mark.parametrize("path", sorted(FINDINGS.glob("volcano-1.7.0/*")), ids=lambda p: p.stem)
def test_a_bug_of_an_old_volcano_is_gone_from_a_recent_one(schedcheck, tmp_path, path):
    assert trace_file.loads(path.read_bytes()).invariant
    done = schedcheck("replay", path, "volcano", *settings("volcano"), "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
