from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from reference_impl.eviction import Announce, BackgroundEvictor, Cancel, Limits, Start
from tests.reference_impl.builders import catches, pod

A, B = pod("a", node="n"), pod("b", node="n")


@catches("event-before-eviction")
def test_success_is_announced_after_the_answer(parts):
    evictor = parts.evictor()
    assert evictor.evict(A, "why") == [Start(A, "a")]
    assert evictor.answered("a") == [Announce(A, True, "why")]
    assert (evictor.releasing, evictor.evicted) == ({"a"}, [A])
    evictor.gone("a")
    assert evictor.releasing == set()


@catches("silent-eviction-failure")
def test_a_failure_is_reported_and_rolled_back(parts):
    evictor = parts.evictor(Limits(total=1))
    evictor.evict(A, "why")
    assert evictor.answered("a", "429") == [Announce(A, False, "why: 429")]
    assert (evictor.releasing, evictor.evicted) == (set(), [])
    assert evictor.evict(A, "again") == [Start(A, "a")]


@catches()
def test_a_pod_is_evicted_once_at_a_time(parts):
    evictor = parts.evictor()
    evictor.evict(A, "why")
    assert evictor.evict(A, "why") == []
    evictor.answered("a")
    assert evictor.evict(A, "why") == []


@catches("reason-as-format")
def test_the_reason_is_verbatim(parts):
    evictor = parts.evictor()
    evictor.evict(A, "100% full {0}")
    assert evictor.answered("a") == [Announce(A, True, "100% full {0}")]


@catches("evicts-after-shutdown", "stuck-releasing")
def test_shutdown_ends_what_runs_and_starts_nothing(parts):
    evictor = parts.evictor()
    evictor.evict(A, "why")
    assert evictor.shutdown() == [Cancel(A)]
    assert evictor.evict(B, "why") == evictor.answered("a") == []
    assert evictor.releasing == set()


@catches("limit-check-races")
def test_a_call_in_flight_counts_against_the_limits(parts):
    evictor = parts.evictor(Limits(per_node=1))
    evictor.evict(A, "why")
    assert evictor.evict(B, "why") == []
    assert evictor.evict(B.on("m"), "why") == [Start(B.on("m"), "b")]


PODS = [
    pod(f"{place}{ns}{i}", node=place, namespace=ns) for place in "nm" for ns in "xy" for i in "12"
]
LIMIT = st.none() | st.integers(0, 3)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.builds(Limits, LIMIT, LIMIT, LIMIT),
    st.lists(st.tuples(st.sampled_from(PODS), st.booleans()), min_size=20),
)
def test_limits_hold_in_any_interleaving(limits, acts):
    evictor, flying, gone = BackgroundEvictor(limits), [], []
    for victim, succeeds in acts:
        if victim in flying:
            flying.remove(victim)
            evictor.answered(victim.uid, None if succeeds else "500")
            gone += [victim] * succeeds
        elif evictor.evict(victim, "why"):
            flying.append(victim)
        assert evictor.evicted == gone
        assert evictor.releasing == {each.uid for each in flying + gone}
        for limit, groups in (
            (limits.per_node, [each.node for each in flying + gone]),
            (limits.per_namespace, [each.namespace for each in flying + gone]),
            (limits.total, ["all" for _ in flying + gone]),
        ):
            assert limit is None or max(Counter(groups).values(), default=0) <= limit
