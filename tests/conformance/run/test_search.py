"""The whole black-box level, through the command line."""

import json
import sys

import pytest

from conformance.invariants.catalogue import INVARIANTS

CORDONED = {
    "schema_version": 1,
    "steps": [
        {"do": "add-node", "node": "n1", "allocatable": {"cpu": "4"}},
        {"do": "update-node", "node": "n1", "cordoned": True},
        {"do": "create-pod", "pod": "a"},
    ],
}


@pytest.fixture
def run(schedcheck, tmp_path):
    def run(*arguments, code):
        result = schedcheck(*arguments)
        assert result.returncode == code, result.stdout + result.stderr
        return json.loads((tmp_path / "results" / "report.json").read_text())

    return run


def test_kubernetes_126644_is_found_reduced_and_gone_in_the_next_release(run, tmp_path):
    options = ["--features", "preemption", "--fail-fast", "--seed", 1, "--budget", "5m"]
    report = run("run", "kube-scheduler@1.30.3", *options, "--workers", 3, code=1)
    # With equal QoS classes the same patch is accepted, and overwrites the victim's status.
    signs = ("writes-are-valid", "victim-status-intact")
    finding = min(
        (f for f in report["findings"] if f["invariant"] in signs), key=lambda f: f["steps"]
    )
    assert finding["steps"] <= 8
    assert finding["reproduced"]["failed"] > 1
    trace = tmp_path / "results" / finding["trace"]
    assert run("replay", trace, code=1)["findings"][0]["invariant"] == finding["invariant"]
    assert run("replay", trace, "kube-scheduler@1.31.4", code=0)["findings"] == []


def test_the_reference_passes_and_every_kind_of_action_happens(run):
    options = ["--level", "black-box", "--examples", 60, "--seed", 1, "--workers", 4]
    report = run("run", "reference", *options, code=0)
    assert report["findings"] == []
    actions = {"assume", "bind-fail", "forget", "update-while-assumed", "evict"}
    assert report["stats"]["actions"].keys() >= actions
    idle = {each["id"] for each in report["invariants"] if each["status"] == "not-exercised"}
    assert not idle & {each.id for each in INVARIANTS if each.area == "scheduling"} - {"settles"}


def test_the_smallest_target_file_works_with_a_quiet_period(run, tmp_path):
    command = [sys.executable, "-m", "reference_impl.scheduler", "--kubeconfig", "${kubeconfig}"]
    target = 'name = "acme"\nscheduler_name = "reference"\ncommand = {}\n'
    (tmp_path / "good.toml").write_text(target.format(json.dumps(command)))
    report = run("run", "good.toml", "--examples", 8, "--seed", 1, "--workers", 4, code=0)
    assert report["stats"]["exercised"]["no-phantom-usage"] > 0

    (tmp_path / "trace.json").write_text(json.dumps(CORDONED))
    flawed = json.dumps([*command, "--flaw", "misses-cordon"])
    (tmp_path / "bad.toml").write_text(target.format(flawed))
    [finding] = run("replay", "trace.json", "bad.toml", code=1)["findings"]
    assert (finding["invariant"], finding["cause"]) == ("constraints-hold", "cordon")
