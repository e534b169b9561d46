"""How a run is divided among lanes."""

from datetime import date

import pytest

from conformance.cluster.backends import Backend
from conformance.cluster.endpoint import Endpoint
from conformance.run.capacity import LANES_PER_CORE, MAX_DEFAULT_LANES, lanes_for
from conformance.run.messages import Job
from strategies.features import Feature

GIB = 1 << 30
JOB = Job(
    run="abc",
    target="/a folder/caf\udce9.toml",
    variables={"name": "välue"},
    features=frozenset({Feature.PREEMPTION, Feature.NOMINATION}),
    level=None,
    seed=7,
    budget=None,
    examples=10,
    fail_fast=False,
    strict=True,
    today=date(2030, 1, 2),
    machines=["scheduler"],
    corpus=dict.fromkeys("abcde", "{}"),
    backend=Backend("local", "1.31.4"),
    endpoint=Endpoint("https://127.0.0.1:1", authorization="Bearer a"),
)


def test_a_job_survives_the_trip_to_a_worker():
    assert Job.loads(JOB.dumps()) == JOB


@pytest.mark.parametrize("lanes", [1, 3, 12])
def test_the_shares_add_up_to_the_whole(lanes):
    shares = [JOB.share(lane, lanes) for lane in range(lanes)]
    assert sum(each.examples for each in shares) == JOB.examples
    assert sorted(trace for each in shares for trace in each.corpus) == list(JOB.corpus)


def test_no_two_lanes_of_neighbouring_seeds_search_alike():
    jobs = [JOB.model_copy(update={"seed": seed}) for seed in range(5)]
    seeds = [job.share(lane, 8).seed for job in jobs for lane in range(8)]
    assert len(set(seeds)) == 40
    assert seeds[0] == jobs[0].share(0, 8).seed


def test_default_lanes_follow_cores_until_memory_runs_out():
    def lanes(cores, memory, component_only=False, own_apiserver=False):
        return lanes_for(cores, memory, component_only, own_apiserver)

    assert lanes(2, 24 * GIB) == 2 * LANES_PER_CORE
    assert lanes(2, 24 * GIB, component_only=True) < lanes(2, 24 * GIB)
    assert lanes(64, 2 * GIB) == 6
    assert lanes(64, 2 * GIB, own_apiserver=True) == 2
    assert lanes(0.1, GIB // 4) == 1
    assert lanes(256, 1024 * GIB) == MAX_DEFAULT_LANES
