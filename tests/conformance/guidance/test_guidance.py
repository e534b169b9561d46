import sqlite3
from contextlib import closing

import pytest

from conformance.guidance import store
from conformance.guidance.between_runs import carried_over
from conformance.guidance.guide import Guide
from conformance.guidance.observations import observations
from conformance.history.calls import StatusWrite
from conformance.targets.loading import load_target
from strategies.features import Feature
from strategies.steps import DeletePod
from tests.conformance.in_process import searched
from tests.conformance.invariants.written import Script

NONE = frozenset()


def bound(pod="a"):
    return Script().node().pod(pod).bind(pod)


def refused(message):
    script = Script().node().pod("a")
    return script.call(StatusWrite("a", unschedulable=True, message=message)).history


@pytest.fixture
def lanes(tmp_path):
    warnings, file = [], tmp_path / store.FILE
    with closing(Guide(file, warnings.append)) as one, closing(Guide(file, warnings.append)) as two:
        yield one, two
    assert warnings == []


def test_names_and_numbers_make_nothing_new_and_a_reason_does():
    assert observations(bound("a").history) == observations(bound("b").history)
    full = observations(refused("0/2 nodes are available: 2 Insufficient cpu."))
    assert full == observations(refused("0/3 nodes are available: 3 Insufficient cpu."))
    assert full != observations(refused("0/3 nodes are available: 3 Insufficient memory."))


def test_a_lane_is_given_what_another_reached_most_seldom(lanes):
    one, two = lanes
    rare = bound().do(DeletePod("a")).history
    for history in (bound().history, rare, bound().history):
        one.learn(history, NONE, varied=False, passed=True)
    original = two.original(NONE)
    assert (list(original.steps), original.rare) == (rare.steps(), 2)


@pytest.mark.parametrize(
    ("features", "passed"), [(NONE, False), ({Feature.FAILOVER}, True), ({Feature.GANGS}, True)]
)
def test_an_example_that_failed_is_slow_or_needs_other_features_is_not_varied(
    lanes, features, passed
):
    one, two = lanes
    one.learn(bound().history, frozenset(features), varied=False, passed=passed)
    assert two.original(frozenset({Feature.FAILOVER})) is None


def test_lanes_add_up_what_they_have_aimed_at(lanes):
    one, two = lanes
    one.seen["taint", "node-added"] += 2
    two.seen["taint", "node-added"] += 1
    for lane in (one, two, one):
        lane.share_aims()
    assert one.seen["taint", "node-added"] == two.seen["taint", "node-added"] == 3


def test_variations_that_reach_nothing_new_are_made_least_often(lanes):
    one, _ = lanes
    for _ in range(10):
        one.learn(bound().history, NONE, varied=False, passed=True)
    untried = one.variations_due()
    for _ in range(10):
        one.learn(bound().history, NONE, varied=True, passed=True)
    assert untried > one.variations_due() == 1


def test_the_file_stays_within_its_bound(tmp_path):
    file = tmp_path / store.FILE
    with closing(store.GuidanceFile(file)) as kept:
        for number in range(2 * store.MOST_EXAMPLES):
            new = {f"{number}/{each}": each for each in range(80)}
            assert kept.add(new, "x" * store.MOST_TRACE_BYTES) == 80
    assert store.MOST_BYTES / 2 < file.stat().st_size < store.MOST_BYTES


def night(corpus, folder, history=None):
    """The warnings, and what the night's lane is given first."""
    folder.mkdir()
    warnings = []
    with (
        carried_over(corpus, folder, warnings.append),
        closing(Guide(folder / store.FILE, warnings.append)) as lane,
    ):
        lane.share_aims()
        given = lane.original(NONE), lane.seen["avoided"]
        lane.seen["avoided"] += 1
        lane.share_aims()
        lane.learn(history or bound().history, NONE, varied=False, passed=True)
    return warnings, given


def test_the_next_run_gets_the_examples_and_not_what_was_avoided(tmp_path):
    (tmp_path / "finding.json").write_text("{}")
    assert night(tmp_path, tmp_path / "first") == ([], (None, 0))
    warnings, (original, avoided) = night(tmp_path, tmp_path / "second")
    assert (warnings, list(original.steps), avoided) == ([], bound().history.steps(), 0)
    files = {each.name for each in tmp_path.iterdir() if each.is_file()}
    assert files == {"finding.json", store.FILE}


def outdated(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:5000]), "is damaged"),
        (lambda file: file.write_text("<<<<<<< HEAD\n" * 100), "is damaged"),
        (lambda file: file.write_bytes(b""), "is not a guidance file of version 1"),
        (lambda file: file.write_bytes(bytes(store.MOST_BYTES + 1)), "is larger than 24 MiB"),
        (outdated, "is not a guidance file of version 1"),
    ],
)
def test_a_spoilt_file_is_named_and_replaced(tmp_path, spoil, problem):
    night(tmp_path, tmp_path / "first")
    spoil(tmp_path / store.FILE)
    [warning], (original, _) = night(tmp_path, tmp_path / "second")
    assert (warning.startswith(f"{tmp_path / store.FILE} {problem}"), original) == (True, None)
    assert night(tmp_path, tmp_path / "third")[0] == []


def test_a_file_that_fails_in_a_run_costs_only_the_guidance(tmp_path):
    warnings = []
    with closing(Guide(tmp_path / store.FILE, warnings.append)) as lane:
        (tmp_path / store.FILE).write_bytes(b"?" * 20_000)
        lane.seen["cell"] += 1
        lane.learn(bound().history, NONE, varied=False, passed=True)
        lane.share_aims()
        assert (len(warnings), lane.variations_due(), lane.seen["cell"]) == (1, 0, 1)


@pytest.mark.parametrize("guided", [True, False])
def test_a_search_varies_its_examples_only_with_guidance(endpoint, tmp_path, guided):
    options = {"level": "black-box", "examples": 10, "features": NONE, "guided": guided}
    found = searched(endpoint, load_target("reference"), tmp_path, **options)
    assert (found.findings, found.stats.examples) == ([], 10)
    assert (found.stats.varied > 0, (tmp_path / store.FILE).exists()) == (guided, guided)
