"""A vendor's rule: loading it, its mistakes, and the verdicts with the guide's example."""

import json
import re
from pathlib import Path

import pytest

from conformance.errors import InputError
from conformance.lane.lane import open_lane
from conformance.machines.scheduler import SCHEDULER
from conformance.targets.loading import load_target
from conformance.targets.rule import load_rule, rule_in_force
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Node, Pod, World
from strategies import coverage
from strategies.vocabulary import Vocabulary
from tests.conformance.machines.generated import generated
from tests.strategies.rehearsal import Rehearsal
from tests.strategies.test_aiming import planned_for

GUIDE = (Path(__file__).parents[3] / "docs" / "own-rules.md").read_text()
TENANTS = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]
TENANT = "acme.example/tenant"
POOLS = """
from conformance import Rule
def check(pod, node, neighbours):
    return "another pool" if pod.get("pool", node.get("pool")) != node.get("pool") else None
RULE = Rule("pools", check, {"pool": ["a", "b"]}, {"pool": ["a", "b"]})
"""
KEEPER = """
import runpy
from reference_impl.constraints.rule import RULE_IN_FORCE
from reference_impl.scheduler.__main__ import main
RULE_IN_FORCE.set(runpy.run_path("rule.py")["RULE"])
main()
"""


@pytest.fixture
def target(tmp_path):
    def write(text, program=("-m", "reference_impl.scheduler")):
        (tmp_path / "rule.py").write_bytes(text if isinstance(text, bytes) else text.encode())
        command = ["${python}", *program, "--kubeconfig", "${kubeconfig}"]
        (tmp_path / "acme.toml").write_text(
            f'name = "acme"\nscheduler_name = "reference"\nrule = "rule.py"\n'
            f'features = ["reports-unschedulable", "retries-binds", "works-while-held"]\n'
            f"command = {json.dumps(command)}\n"
        )
        return load_target(str(tmp_path / "acme.toml"))

    return write


def obstacles(tenant, other):
    node = Node("n", {"pods": "9"})
    world = World((node,), (Pod("q", "q", labels={TENANT: other}, node="n"),))
    found = FIT.obstacles(Pod("p", "p", labels={TENANT: tenant}), node, world)
    return [(each.blocker.value, each.detail) for each in found]


@pytest.mark.parametrize("text", [TENANTS, "\ufeff" + TENANTS.replace("\n", "\r\n")])
def test_a_rule_holds_only_while_it_is_in_force(target, text):
    assert len(TENANTS.splitlines()) < 40
    with rule_in_force(load_rule(target(text))):
        assert obstacles("a", "b") == [("tenants", "it has a pod of tenant b")]
        assert obstacles("a", "a") == []
        with rule_in_force(None):
            assert obstacles("a", "b") == []
    assert obstacles("a", "b") == []
    assert load_rule(load_target("reference")) is None


DEPARTURES = {"pod-deleted", "pod-finished", "bind-failed", "pod-bound-elsewhere"}


@pytest.mark.parametrize(
    ("text", "changes"),
    [(TENANTS, {*DEPARTURES, "pod-relabelled"}), (POOLS, {"node-relabelled"})],
    ids=["tenants", "pools"],
)
def test_the_wakeups_follow_from_the_rule_and_can_be_reached(target, text, changes):
    rule = load_rule(target(text))
    with rule_in_force(rule):
        cells = [each for each in coverage.unblockings(Vocabulary()) if each.blocker == rule.name]
        assert {each.change for each in cells} == {*changes, "own-labels-changed", "node-added"}
        assert [cell for cell in cells if not any(planned_for(cell, Vocabulary(), 10))] == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("from conformance", "from nowhere", "does not import: ModuleNotFoundError.* at line 1"),
        ("def check", "deff check", "does not import: SyntaxError"),
        ("RULE = ", "raise SystemExit(1)\n", "does not import: SystemExit"),
        ("RULE = ", "", "gives 0 rules"),
        ("RULE = ", "OTHER = Rule('x', check)\nRULE = ", "gives 2 rules"),
        ('"tenants"', '"My rule"', "name: 'My rule' is no name"),
        ('"tenants"', '"taint"', "name: 'taint' is a built-in"),
        ('{TENANT: ["a", "b"]}', "[TENANT]", "pod_labels: give a dict"),
        ('["a", "b"]', '"ab"', "pod_labels: .*give a list"),
        ('["a", "b"]', '["a", "b c"]', "pod_labels: .*'b c' is no label value"),
        ('"acme.example/tenant"', '"a tenant"', "pod_labels: 'a tenant' is no label key"),
        ('["a", "b"]', '["a"]', "check: it refuses nothing"),
        ("pod.get(TENANT)", "pod[TENANT]", "check: it raised KeyError.* at line 8, given pod {}"),
        ("return None", "return False", "check: it returned False"),
        ("return None", "return 'never'", "check: it refuses a pod without labels"),
    ],
)
def test_a_mistake_names_the_file_and_the_field(target, old, new, message):
    with pytest.raises(InputError, match=rf"acme\.toml: rule: .*rule\.py: .*{message}"):
        load_rule(target(TENANTS.replace(old, new)))


def test_a_missing_file_is_named(target, tmp_path):
    acme = target(TENANTS)
    (tmp_path / "rule.py").unlink()
    with pytest.raises(InputError, match=r"rule\.py: there is no such file"):
        load_rule(acme)


def test_a_rule_that_raises_during_generation_is_bad_input(target):
    late = TENANTS.replace("    others =", "    assert 'app' not in pod\n    others =")
    rule = load_rule(target(late))
    with rule_in_force(rule), pytest.raises(InputError, match="raised AssertionError"):
        Rehearsal().run(frozenset(), examples=8, seed=1)


def test_a_subject_that_keeps_the_rule_passes(endpoint, target):
    acme = target(TENANTS, ("-c", KEEPER))
    with rule_in_force(load_rule(acme)), open_lane(endpoint) as lane:
        results = generated(lane, acme, "scheduler", 10)
        cells = [cell for each in results for cell in SCHEDULER.coverage(each.history).situations]
    assert [each.failure for each in results] == [None] * 10
    assert "tenants" in {row for _, row, _ in cells}


def test_a_subject_that_ignores_the_rule_is_caught(endpoint, target):
    acme = target(TENANTS)
    with rule_in_force(load_rule(acme)), open_lane(endpoint) as lane:
        failure = generated(lane, acme, "scheduler", 30)[-1].failure
    assert failure.key == ("constraints-hold", "tenants")
