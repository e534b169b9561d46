"""The component machines, against a real apiserver."""

import json
from pathlib import Path

import pytest

from conformance.adapters.client import Adapter
from conformance.errors import InputError, SubjectError
from conformance.history.component import EvictReturned, Informed
from conformance.history.entries import Answered
from conformance.lane.lane import open_lane
from conformance.machines.catalogue import machines_for
from conformance.targets.loading import load_target
from reference_impl.objects import Container, PodSpec, Selector
from strategies.steps import (
    AddNode,
    CreatePod,
    DelayWatch,
    DeleteNode,
    DeletePod,
    Intercept,
    Release,
    Relist,
    ResizePod,
    Restart,
    SetBudget,
    SetPhase,
    UpdatePod,
)
from strategies.steps.component import (
    Assume,
    BindAssumed,
    Deliver,
    Evict,
    Forget,
    Preempt,
    Resync,
    SetLimits,
    Shutdown,
)
from tests.conformance import in_process
from tests.conformance.in_process import replayed

HERE = Path(__file__).parent
NODE = AddNode("n", {"cpu": "4", "memory": "8Gi"})


def pod(name, cpu="1", priority=0, **fields):
    return CreatePod(name, PodSpec((Container({"cpu": cpu}),), priority=priority), **fields)


ASSUMED = [NODE, pod("p"), Assume("p", "n")]
RESIDENTS = [NODE, pod("p", node="n"), pod("q", node="n")]
HELD = [*RESIDENTS, Intercept("removal"), Evict("p")]
CONTEST = [NODE, pod("low", "3", node="n"), pod("high", "3", 100)]


@pytest.fixture(scope="module")
def lane(endpoint):
    with open_lane(endpoint) as lane:
        yield lane


@pytest.fixture
def other(tmp_path):
    def target(name, features=(), timing=""):
        command = json.dumps(["${python}", str(HERE / "other_adapter.py"), name])
        file = tmp_path / "other.toml"
        file.write_text(
            f'name = "other"\nscheduler_name = "other"\nfeatures = {json.dumps(features)}\n'
            f"[adapter]\ncommand = {command}\n[timing]\n{timing}"
        )
        return load_target(str(file))

    return target


def searched(endpoint, target, name, folder, examples):
    return in_process.searched(
        endpoint, target, folder, machines=[name], examples=examples, fail_fast=True
    )


TRACES = {
    "forget-keeps-node": ("cache", "forget-reverts", [*ASSUMED, BindAssumed("p", "fail")]),
    "update-resurrects-node": ("cache", "forget-reverts", [*ASSUMED, Forget("p"), UpdatePod("p")]),
    "mutates-input": ("cache", "input-untouched", [*ASSUMED, UpdatePod("p")]),
    "update-drops-assumption": ("cache", "update-keeps-assumption", [*ASSUMED, Resync("pods")]),
    "forget-unbinds": (
        "cache",
        "forget-spares-bound",
        [*ASSUMED, BindAssumed("p", "apply-then-fail"), SetPhase("p"), Forget("p")],
    ),
    "recovery-counts-twice": (
        "cache",
        "counted-once",
        [NODE, pod("p", node="n", foreign=True), Restart(), SetPhase("p")],
    ),
    "resize-not-recharged": ("cache", "counted-once", [*RESIDENTS, ResizePod("p", {"cpu": "2"})]),
    "node-returns-empty": ("cache", "counted-once", [*RESIDENTS, DeleteNode("n"), NODE]),
    "ignores-tombstones": (
        "cache",
        "matches-apiserver",
        [*ASSUMED, DelayWatch("pods"), BindAssumed("p"), DeletePod("p"), Relist("pods")],
    ),
    "mark-resets-phase": (
        "preemption",
        "victim-status-intact",
        [*CONTEST, SetPhase("low"), Preempt("high")],
    ),
    "spares-pending-pods": ("preemption", "preemptor-progresses", CONTEST),
    "unguarded-removal": (
        "eviction",
        "removal-hits-its-pod",
        [*HELD, DeletePod("p"), pod("p", node="n"), Release("removal")],
    ),
    "event-before-eviction": ("eviction", "event-after-success", [*RESIDENTS, Evict("p")]),
    "silent-eviction-failure": (
        "eviction",
        "failure-is-reported",
        [*RESIDENTS, SetPhase("p"), SetBudget("b", Selector()), Evict("p")],
    ),
    "evicts-after-shutdown": ("eviction", "no-calls-after-shutdown", [*HELD, Shutdown()]),
    "stuck-releasing": ("eviction", "failed-eviction-rolls-back", [*HELD, Shutdown()]),
    "reason-as-format": ("eviction", "reason-is-verbatim", [*RESIDENTS, Evict("p", "100% full")]),
    "limit-check-races": ("eviction", "limits-hold", [SetLimits(total=1), *HELD, Evict("q")]),
}


@pytest.mark.parametrize("flaw", TRACES)
def test_a_trace_tells_a_flaw_from_the_reference(lane, flaw):
    machine, invariant, steps = TRACES[flaw]
    correct = replayed(lane, load_target("reference"), machine, steps)
    assert correct.failure is None
    assert correct.history.steps() == steps
    assert invariant in correct.exercised
    assert (
        replayed(lane, load_target(f"reference+{flaw}"), machine, steps).failure.invariant
        == invariant
    )


def test_an_informer_delivers_late_merges_and_repeats(lane):
    steps = [
        *(NODE, pod("p"), pod("q"), pod("r"), DelayWatch("pods")),
        *(UpdatePod("p"), UpdatePod("p"), DeletePod("p"), pod("p", "2"), DeletePod("q")),
        *(Deliver("pods"), Relist("pods"), Resync("nodes"), DelayWatch("nodes"), Restart()),
    ]
    history = replayed(lane, load_target("reference"), "cache", steps).history
    told = [each for _, each in history.each(Informed)][4:]
    assert [(each.change, (each.pod or each.node).name, each.via) for each in told] == [
        ("update", "p", "watch"),
        *(("update", "r", "resync"), ("update", "p", "relist"), ("delete", "q", "relist")),
        ("update", "n", "resync"),
        *(("add", "p", "list"), ("add", "r", "list"), ("add", "n", "list")),
    ]
    assert told[0].pod.uid != told[2].pod.uid


def test_a_name_that_is_reused_in_another_namespace_is_another_key(lane):
    moved = pod("p", node="n", namespace="other")
    steps = [*RESIDENTS[:2], DelayWatch("pods"), DeletePod("p"), moved, Relist("pods")]
    result = replayed(lane, load_target("reference"), "cache", steps)
    told = [
        (each.change, each.pod.namespace) for _, each in result.history.each(Informed) if each.pod
    ]
    assert told == [("add", "default"), ("add", "other"), ("delete", "default")]
    assert result.failure is None and "matches-apiserver" in result.exercised


@pytest.mark.parametrize(
    ("machine", "steps", "idle"),
    [
        (
            "cache",
            [NODE, pod("p", foreign=True)],
            [Assume("p", "n"), Forget("p"), BindAssumed("p")],
        ),
        ("cache", [DelayWatch("nodes"), NODE, pod("p")], [Assume("p", "n"), Evict("p")]),
        ("cache", [*ASSUMED, DelayWatch("pods"), BindAssumed("p")], [Forget("p"), *ASSUMED[2:]]),
        ("cache", ASSUMED, [ResizePod("p", {"cpu": "2"})]),
        ("preemption", [NODE, pod("p")], [Preempt("p"), Restart(), Assume("p", "n")]),
        ("eviction", HELD, [Evict("p"), Evict("nobody"), SetLimits(), Relist("pods")]),
    ],
)
def test_a_step_that_no_scheduler_would_take_does_nothing(lane, machine, steps, idle):
    assert replayed(lane, load_target("reference"), machine, steps + idle).history.steps() == steps


def test_the_harness_makes_the_calls_of_protocol_1(lane, monkeypatch):
    sent, send = {}, Adapter.send

    def spy(self, name, args, *rest):
        sent[name] = set(args if isinstance(args, dict) else vars(args))
        return send(self, name, args, *rest)

    monkeypatch.setattr(Adapter, "send", spy)
    reference = load_target("reference")
    cache = [*ASSUMED, Resync("pods"), Resync("nodes"), DeletePod("p"), DeleteNode("n")]
    replayed(lane, reference, "cache", cache)
    replayed(lane, reference, "preemption", CONTEST)
    replayed(lane, reference, "eviction", [Shutdown()])
    sample = (HERE.parent / "adapters" / "protocol-1.jsonl").read_text().splitlines()[:-2:2]
    assert sent == {each["call"]: set(each["args"]) for each in map(json.loads, sample)}


@pytest.mark.parametrize(
    ("machine", "invariants"),
    [
        ("cache", {"counted-once", "forget-reverts", "matches-apiserver"}),
        ("preemption", {"victims-allowed", "no-spare-victim", "cheapest-victims"}),
        ("eviction", {"limits-hold", "failure-is-reported", "no-calls-after-shutdown"}),
    ],
)
def test_the_reference_passes_a_search(endpoint, tmp_path, machine, invariants):
    result = searched(endpoint, load_target("reference"), machine, tmp_path, 30)
    assert result.findings == []
    assert invariants <= result.stats.exercised.keys()


@pytest.mark.parametrize("name", ["lingering", "rereading"])
def test_a_cache_that_is_correct_in_another_way_passes(endpoint, tmp_path, other, name):
    result = searched(endpoint, other(name), "cache", tmp_path, 30)
    assert result.findings == []
    assert "forget-reverts" in result.stats.exercised


def test_an_evictor_may_queue_its_calls_behind_a_held_one(lane, other):
    target = other("one-at-a-time", ["eviction-limits"])
    steps = [SetLimits(total=2), *HELD, Evict("q"), UpdatePod("q"), Release("removal")]
    result = replayed(lane, target, "eviction", steps)
    assert result.failure is None and "limits-hold" in result.exercised
    assert {each.pod for _, each in result.history.each(EvictReturned)} == {"p", "q"}
    result = replayed(lane, target, "eviction", [*HELD, Evict("q"), Shutdown()])
    assert result.failure is None
    assert [each.status for _, each in result.history.each(Answered)] == [0]


def test_an_evictor_that_never_evicts_gets_no_verdict(lane, other):
    with pytest.raises(SubjectError, match=r"made no call to evict a plain pod.*no owner"):
        replayed(lane, other("idle"), "eviction", [])


@pytest.mark.parametrize(
    ("name", "cause", "words"),
    [("crashing", "exited", "crashed (exit code 9)"), ("hanging", "hung", "no answer to cache.")],
)
def test_an_adapter_that_dies_is_a_finding_with_its_stderr(lane, other, name, cause, words):
    target = other(name, timing="barrier = 2" if name == "hanging" else "")
    result = replayed(lane, target, "cache", [*ASSUMED, Forget("p")])
    assert result.failure.key == ("stays-alive", cause)
    assert result.history.steps() == ASSUMED
    observed = result.failure.violation.observed
    assert words in observed and "about to break" in observed


def test_an_adapter_that_prints_garbage_gets_no_verdict(endpoint, tmp_path, other):
    with pytest.raises(SubjectError, match=r"(?s)printed garbage.*'hello'.*about to break"):
        searched(endpoint, other("babbling"), "cache", tmp_path, 30)


def test_only_the_offered_machines_run(other):
    assert [each.name for each in machines_for(other("lingering"))] == ["cache"]
    assert machines_for(other("lingering"), "black-box") == []
    assert [each.name for each in machines_for(other("preempting", ["preemption"]))] == [
        "preemption"
    ]
    with pytest.raises(InputError, match='add "preemption"'):
        machines_for(other("preempting"))
