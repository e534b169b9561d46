"""Runs whose colour must be right, through the command line and on real schedulers."""

import json
import shutil
from pathlib import Path

import pytest

from conformance.targets.loading import BUILTIN
from tests.conformance.with_known_issues import with_known_issues

CASES = Path(__file__).parent / "cases"
KNOWN = BUILTIN / "kube-scheduler" / "known"
RELEASED = Path(__file__).parents[2] / "released" / "samples" / "run"
QUICK = ("--set", "timing.deadline=3s")
BROKEN_TAINTS = """
name = "fork"
extends = "kube-scheduler@1.34.3"
[files]
"config.yaml" = '''
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: "${kubeconfig}"}
profiles:
- plugins: {multiPoint: {disabled: [{name: TaintToleration}]}}
'''
"""
TAINTED = [
    {"do": "add-node", "node": "n1", "allocatable": {"cpu": "4"}, "taints": [{"key": "spot"}]},
    {"do": "create-pod", "pod": "a"},
]


@pytest.fixture
def run(schedcheck, tmp_path):
    def run(*arguments, code):
        result = schedcheck(*arguments)
        assert result.returncode == code, result.stdout + result.stderr
        return json.loads((tmp_path / "results" / "report.json").read_text())

    return run


def statuses(report):
    return [(each["status"], each["invariant"], each["cause"]) for each in report["findings"]]


def write_trace(file, steps):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"schema_version": 1, "steps": steps}))
    return file


def test_a_known_issue_does_not_excuse_a_leak_beside_its_trigger(run, tmp_path):
    target = with_known_issues("reference+ignores-tombstones", tmp_path / "target.toml")
    report = run("replay", CASES / "leak-beside-reused-name.json", target, *QUICK, code=1)
    assert statuses(report) == [("fail", "no-phantom-usage", "after-relist")]


def test_a_known_issue_does_not_excuse_a_release_that_lacks_it(run):
    trace = CASES / "spread-wakeup-with-idle-term.json"
    report = run("replay", trace, "kube-scheduler@1.30.3", *QUICK, code=1)
    assert statuses(report) == [("fail", "fits-gets-bound", "spread/pod-bound")]
    assert "topology spread" in report["findings"][0]["subject_said"]


def test_a_fork_inherits_upstreams_bug_and_fails_for_its_own(run, tmp_path):
    (tmp_path / "fork.toml").write_text(BROKEN_TAINTS)
    report = run("replay", KNOWN / "host-port-once-shared.json", "fork.toml", code=0)
    assert statuses(report) == [("inherited", "constraints-hold", "host-port")]
    report = run("replay", write_trace(tmp_path / "t.json", TAINTED), "fork.toml", code=1)
    assert statuses(report) == [("fail", "constraints-hold", "taint")]
    assert report["runs"][0]["baseline"] == "kube-scheduler 1.34.3"


def test_a_baseline_that_cannot_be_judged_excuses_nothing(run, schedcheck, tmp_path):
    core = 'name = "core"\nextends = "kube-scheduler"\nfeatures = ["reports-unschedulable"]\n'
    (tmp_path / "core.toml").write_text(core)
    options = ["--strict", "--baseline", "core.toml"]
    [finding] = run("replay", KNOWN / "host-port-once-shared.json", *options, code=1)["findings"]
    assert "could not be judged: it does not declare pod-shapes" in finding["notes"][0]

    (tmp_path / "dead.toml").write_text('name = "dead"\ncommand = ["false"]\n')
    result = schedcheck("run", "reference", "--workers=1", "--baseline", "dead.toml")
    assert (result.returncode, "the baseline did not start" in result.stderr) == (3, True)


def test_a_replay_that_does_nothing_has_no_verdict_and_keeps_its_history(run, tmp_path):
    report = run("replay", CASES / "nothing-applies.json", "reference", code=3)
    [only] = report["runs"]
    assert only["reasons"] == ["no step did anything"]
    assert json.loads((tmp_path / "results" / only["histories"][0]).read_text())["entries"]


def test_a_trace_that_needs_an_undeclared_feature_is_not_judged(run, tmp_path):
    (tmp_path / "core.toml").write_text('name = "core"\nextends = "reference"\nfeatures = []\n')
    report = run("replay", CASES / "undeclared-feature.json", "core.toml", code=3)
    assert "its steps use pod-affinity" in report["runs"][0]["reasons"][0]


def test_the_corpus_takes_nothing_from_the_search(run, tmp_path):
    (tmp_path / "core.toml").write_text('name = "core"\nextends = "reference"\nfeatures = []\n')
    write_trace(tmp_path / "corpus" / "harmless.json", TAINTED)
    shutil.copy(CASES / "undeclared-feature.json", tmp_path / "corpus")
    options = ["--level=black-box", "--workers=1", "--examples=2", "--seed=1", "--corpus=corpus"]
    report = run("run", "core.toml", *options, code=0)
    assert (report["stats"]["examples"], report["stats"]["corpus_examples"]) == (2, 3)
    assert "undeclared-feature.json is not judged" in report["runs"][0]["warnings"][0]


@pytest.mark.parametrize(
    "command",
    [
        "replay corpus/old.json fork.toml",
        "run fork.toml --corpus=corpus --workers=1 --examples=1 --seed=1 --fail-fast",
    ],
)
def test_a_known_issue_in_an_earlier_example_does_not_hide_the_steps(run, tmp_path, command):
    (tmp_path / "fork.toml").write_text(BROKEN_TAINTS)
    trace = json.loads((KNOWN / "host-port-once-shared.json").read_text())
    written = {"schema_version": 1, "earlier": [trace["steps"]], "steps": TAINTED}
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "old.json").write_text(json.dumps(written))
    report = run(*command.split(), "--baseline=none", code=1)
    found = {(each["cause"], each["status"]) for each in report["findings"]}
    assert found == {("host-port/once-shared", "known"), ("taint", "fail")}


def test_a_level_that_never_ran_leaves_no_verdict(run):
    report = run("run", "reference", "--workers=1", "--examples=1", "--seed=2", code=3)
    assert report["runs"][0]["reasons"][0].startswith("no example ran at the component level")


def test_what_the_first_release_wrote_is_judged_again_and_compared(run, schedcheck):
    [finding] = RELEASED.glob("findings/*")
    report = run("judge", finding, code=1)
    assert statuses(report) == [("fail", "writes-are-valid", "victim-mark")]
    assert schedcheck("diff", RELEASED, "results").returncode == 0


def test_a_damaged_history_is_named(schedcheck, tmp_path):
    [file] = RELEASED.glob("findings/*/history.json")
    (tmp_path / "cut.json").write_bytes(file.read_bytes()[:900])
    result = schedcheck("judge", "cut.json")
    assert (result.returncode, result.stderr.startswith("schedcheck: cut.json: ")) == (2, True)


def test_secrets_that_a_subject_logs_are_masked_in_all_that_is_written(schedcheck, tmp_path):
    script = 'env; cat "$KUBECONFIG"; exec "$@"'
    flawed = ["${python}", "-m", "reference_impl.scheduler", "--flaw", "misses-cordon"]
    command = ["sh", "-c", script, "sh", *flawed, "--kubeconfig", "${kubeconfig}"]
    (tmp_path / "loud.toml").write_text(
        f'name = "loud"\nscheduler_name = "reference"\ninherit_env = ["LICENCE"]\n'
        f"command = {json.dumps(command)}\n"
    )
    cordon = {"do": "update-node", "node": "n1", "cordoned": True}
    steps = [{**TAINTED[0], "taints": []}, {"do": "restart"}, cordon, TAINTED[1]]
    write_trace(tmp_path / "t.json", steps)
    result = schedcheck("replay", "t.json", "loud.toml", env={"LICENCE": "hunter2hunter2"})
    files = (each for each in (tmp_path / "results").rglob("*") if each.is_file())
    written = "".join(each.read_text() for each in files) + result.stdout
    assert (result.returncode, "hunter2" in written) == (1, False)
    assert ("LICENCE=***" in written, '"token": "***' in written) == (True, True)
