from reference_impl.scheduler.store import Delta, Store
from tests.reference_impl.builders import raw_pod

A, B, C = raw_pod("a"), raw_pod("b"), raw_pod("c")


def test_only_the_first_list_is_initial():
    store = Store()
    assert not store.synced
    assert store.replace([A]) == [Delta(None, A, initial=True)]
    assert store.replace([A, B]) == [Delta(A, A), Delta(None, B)]


def test_a_relist_finds_deletions_and_merges_a_reused_name():
    store, later = Store(), raw_pod("a", uid="later")
    store.replace([A, B])
    assert store.replace([later]) == [Delta(B, None, missed=True), Delta(A, later)]


def test_watch_events():
    store, bound = Store(), raw_pod("a", nodeName="n")
    assert store.apply({"type": "ADDED", "object": A}) == [Delta(None, A)]
    assert store.apply({"type": "MODIFIED", "object": bound}) == [Delta(A, bound)]
    assert store.apply({"type": "DELETED", "object": bound}) == [Delta(bound, None)]
    assert store.apply({"type": "DELETED", "object": C}) == []
