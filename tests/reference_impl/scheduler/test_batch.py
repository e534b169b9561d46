"""The scheduler's decisions about gangs and queues."""

from reference_impl.objects import Gang, Queue
from tests.reference_impl.builders import catches, raw_node
from tests.reference_impl.scheduler.bench import Bench, encoded

PAIR = Gang("g", 2)


def member(name, cpu=1, **traits):
    return encoded(name, cpu, gang="g", **traits)


def having(parts, *objects):
    bench = Bench(parts)
    bench.put(*objects)
    return bench


def queue(name, ceiling, share=None, parent=None):
    return Queue(name, {"cpu": str(ceiling)}, {"cpu": str(share or ceiling)}, parent)


@catches("counts-members-that-exist", "nodes-wake-no-gang")
def test_a_gang_waits_for_room_for_its_quorum_and_holds_none(parts):
    bench = having(parts, PAIR)
    assert bench.pod(member("a", 3), member("b", 3)) == []
    assert bench.pod(encoded("other", 4)) == ["bind other n"]
    assert bench.delete("other") == []
    assert bench.node(raw_node("m")) == ["bind a m", "bind b n"]


@catches("ignores-roles")
def test_each_role_needs_its_own_members(parts):
    bench = having(parts, Gang("g", 2, roles={"chief": 1, "worker": 1}))
    assert bench.pod(member("a", role="worker"), member("b", role="worker")) == []
    assert "bind c n" in bench.pod(member("c", role="chief"))


@catches("quorum-only-once")
def test_a_gang_that_has_lost_its_members_needs_its_quorum_again(parts):
    bench = having(parts, PAIR)
    bench.pod(member("a"), member("b"))
    bench.delete("a"), bench.delete("b")
    assert bench.pod(member("c")) == []


@catches("abandons-gang")
def test_a_members_failed_bind_is_tried_again(parts):
    bench = having(parts, PAIR)
    bench.pod(member("a"), member("b"))
    bench.answer("bind b n", 403)
    assert bench.wait(0.5) == ["bind b n"]


@catches("counts-own-binds-only")
def test_members_that_are_found_bound_or_succeeded_count(parts):
    for phase in ("Running", "Succeeded"):
        bench = having(parts, PAIR)
        assert bench.pod(member("a", node="n", phase=phase), member("b")) == ["bind b n"]


@catches("gangs-wake-nobody")
def test_members_wait_for_their_gangs_object(parts):
    bench = Bench(parts)
    assert bench.pod(member("a"), member("b")) == []
    assert bench.put(PAIR) == ["bind a n", "bind b n"]


@catches("keeps-room-of-deleted-members")
def test_a_waiting_member_leaves_nothing(parts):
    bench = having(parts, PAIR)
    bench.pod(member("a"))
    bench.delete("a")
    assert bench.pod(encoded("probe", 4)) == ["bind probe n"]


@catches("preempts-for-one-member")
def test_a_gang_preempts_only_if_all_of_its_quorum_then_fits(parts):
    for cpu, calls in ((3, []), (2, ["removal low"])):
        bench = having(parts, Gang("g", 2, priority=9))
        members = member("a", cpu, priority=9), member("b", cpu, priority=9)
        assert bench.pod(encoded("low", 4, node="n"), *members) == calls


@catches("gang-takes-one-victim")
def test_a_gang_takes_as_many_victims_as_it_needs(parts):
    bench = having(parts, Gang("g", 2, priority=9))
    bench.pod(encoded("low", 2, node="n"), encoded("lower", 2, node="n"))
    calls = bench.pod(member("a", 2, priority=9), member("b", 2, priority=9))
    assert sorted(calls) == ["removal low", "removal lower"]


@catches("breaks-gangs")
def test_only_a_spare_member_is_a_victim(parts):
    for minimum, victims in ((2, 0), (1, 1)):
        bench = having(parts, Gang("g", minimum))
        members = member("a", 2, node="n"), member("b", 2, node="n")
        assert len(bench.pod(*members, encoded("high", 2, priority=9))) == victims


@catches("never-tears-down")
def test_a_gang_that_stays_below_its_minimum_is_evicted(parts):
    bench = having(parts, PAIR)
    bench.pod(member("a", node="n"), member("b", node="n"))
    assert bench.delete("b") == []
    assert bench.wait(2) == ["removal a"]


@catches("quota-skips-assumed-pods", "queues-wake-nobody")
def test_a_bind_in_flight_counts_against_the_ceiling(parts):
    bench = having(parts, queue("q", 1))
    assert bench.pod(encoded("a", queue="q"), encoded("b", queue="q")) == ["bind a n"]
    assert bench.put(queue("q", 2)) == ["bind b n"]


@catches("ignores-parent-queues")
def test_siblings_share_the_ceiling_of_their_parent(parts):
    bench = having(parts, queue("top", 3), queue("x", 2, 1, "top"), queue("y", 2, 1, "top"))
    assert bench.pod(encoded("a", 2, queue="x", node="n"), encoded("b", 2, queue="y")) == []


@catches("failed-bind-keeps-quota")
def test_a_failed_bind_gives_its_quota_back(parts):
    bench = having(parts, queue("q", 1))
    bench.pod(encoded("a", queue="q"))
    bench.answer("bind a n", 403)
    assert bench.wait(1) == ["bind a n"]


@catches("finished-pod-keeps-quota")
def test_a_finished_pod_gives_its_quota_back(parts):
    bench = having(parts, queue("q", 1))
    assert bench.pod(encoded("a", queue="q", node="n"), encoded("b", queue="q")) == []
    assert bench.pod(encoded("a", queue="q", node="n", phase="Succeeded")) == ["bind b n"]


@catches("never-borrows")
def test_a_queue_borrows_up_to_its_ceiling(parts):
    assert having(parts, queue("q", 3, 1)).pod(encoded("a", 3, queue="q")) == ["bind a n"]


def reclaiming(parts, share, sizes, wanted):
    """The calls when x asks for all of its share, on a node that y uses."""
    bench = having(parts, queue("x", 4, wanted), queue("y", 4, share))
    used = (encoded(f"v{i}", cpu, queue="y", node="n") for i, cpu in enumerate(sizes))
    return bench.pod(*used, encoded("a", wanted, queue="x"))


@catches("reclaims-from-any-queue")
def test_only_what_is_borrowed_is_taken_back(parts):
    assert reclaiming(parts, share=2, sizes=[2, 2], wanted=2) == ["removal v0"]
    assert reclaiming(parts, share=4, sizes=[2, 2], wanted=2) == []


@catches("reclaims-past-the-share")
def test_no_victim_takes_its_queue_below_its_share(parts):
    assert reclaiming(parts, share=2, sizes=[4], wanted=2) == []


@catches("reclaim-ignores-free-room")
def test_free_room_counts_beside_that_of_the_victims(parts):
    assert reclaiming(parts, share=1, sizes=[1, 1], wanted=3) == ["removal v0"]
