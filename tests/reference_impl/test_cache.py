from copy import deepcopy
from dataclasses import replace
from threading import Thread

from hypothesis import given, settings
from hypothesis import strategies as st

from reference_impl.cache import SchedulerCache
from reference_impl.flaws import Parts
from tests.reference_impl.builders import catches, node, pod, raw_node, raw_pod


def assumed(parts):
    cache = parts.cache("ours")
    cache.set_node(node("n"))
    cache.set_pod(pod("a"))
    cache.assume("a", "n")
    return cache


def on(cache, place="n"):
    return [each.uid for each in cache.pods_on(place)]


@catches()
def test_a_confirmed_pod_is_charged_once_where_it_really_is(parts):
    cache = assumed(parts)
    assert cache.used("n") == {"cpu": 1000, "pods": 1}
    cache.set_pod(pod("a", node="m"))
    assert (on(cache), on(cache, "m"), cache.is_assumed("a")) == ([], ["a"], False)


@catches("resize-not-recharged")
def test_a_resized_pod_is_charged_at_its_new_size(parts):
    cache = parts.cache("ours")
    cache.set_pod(pod("a", 3, node="n"))
    cache.set_pod(pod("a", 2, node="n"))
    assert cache.used("n") == {"cpu": 2000, "pods": 1}


@catches("update-drops-assumption")
def test_an_update_keeps_the_assumption(parts):
    cache = assumed(parts)
    cache.set_pod(pod("a", labels={"new": "label"}))
    assert cache.pods_on("n") == [pod("a", labels={"new": "label"}, node="n")]


@catches("forget-keeps-node", "update-resurrects-node")
def test_a_forgotten_pod_stays_off_its_node(parts):
    cache = assumed(parts)
    cache.forget("a")
    cache.forget("a")
    assert cache.world().pods == (pod("a"),)
    cache.set_pod(pod("a"))
    assert on(cache) == []


@catches("forget-unbinds")
def test_a_bound_pod_is_neither_forgotten_nor_assumed(parts):
    cache = assumed(parts)
    cache.set_pod(pod("a", node="n"))
    cache.assume("a", "m")
    cache.forget("a")
    assert (on(cache), on(cache, "m")) == (["a"], [])


@catches()
def test_a_pod_deleted_during_its_bind_frees_its_room_at_once(parts):
    cache = assumed(parts)
    cache.remove_pod("a")
    cache.forget("a")
    cache.assume("a", "n")
    assert cache.world().pods == ()


@catches("recovery-counts-twice")
def test_a_recovered_pod_is_charged_once_until_it_finishes(parts):
    cache, foreign = parts.cache("ours"), pod("a", node="n", scheduler="theirs")
    cache.recover(foreign)
    cache.set_pod(replace(foreign, phase="Running"))
    assert on(cache) == ["a"]
    cache.set_pod(replace(foreign, phase="Succeeded"))
    assert on(cache) == []


@catches("recovers-finished-pods")
def test_a_finished_pod_is_not_recovered(parts):
    handlers = parts.handlers(parts.cache("ours"))
    handlers.add_pod(raw_pod("a", nodeName="n", status={"phase": "Failed"}), initial=True)
    assert on(handlers.cache) == []


@catches("node-returns-empty", "node-removal-confirms")
def test_charges_and_assumptions_outlive_their_node(parts):
    cache = assumed(parts)
    cache.remove_node("n")
    assert cache.nodes() == []
    cache.set_node(node("n"))
    assert on(cache) == ["a"]
    cache.forget("a")
    assert on(cache) == []


@catches("reused-name-leaks")
def test_a_new_uid_replaces_the_pod_of_that_name_and_namespace(parts):
    cache = assumed(parts)
    cache.set_pod(pod("a", uid="elsewhere", namespace="other", node="n"))
    cache.set_pod(pod("a", uid="later"))
    assert on(cache) == ["elsewhere"]


@catches("ignores-tombstones")
def test_a_missed_deletion_counts_however_stale_its_copy(parts):
    handlers = parts.handlers(assumed(parts))
    handlers.delete_pod(raw_pod("a"), missed=True)
    assert on(handlers.cache) == []


@catches("mutates-input")
def test_handlers_only_read_the_informers_objects(parts):
    raw = raw_pod("a")
    copy = deepcopy(raw)
    parts.handlers(assumed(parts)).update_pod(raw, raw)
    assert raw == copy


@catches("misses-cordon")
def test_a_cordon_is_an_update(parts):
    handlers = parts.handlers(parts.cache("ours"))
    handlers.add_node(raw_node("n"))
    handlers.update_node(raw_node("n"), raw_node("n", unschedulable=True))
    assert handlers.cache.nodes()[0].cordoned


@catches("panics-on-overcommit")
def test_a_node_may_be_overcommitted_by_others(parts):
    cache = assumed(parts)
    try:
        cache.set_pod(pod("big", 4, node="n"))
    except ArithmeticError as error:
        raise AssertionError from error
    assert cache.used("n")["cpu"] == 5000


@catches("deadlocks-on-node-removal")
def test_a_node_can_go_during_a_bind(parts):
    removal = Thread(target=assumed(parts).remove_node, args=["n"], daemon=True)
    removal.start()
    removal.join(60 if parts == Parts() else 0.1)
    assert not removal.is_alive()


ACTS = ["update", "bind", "finish", "delete", "reuse", "assume", "forget", "drop-node", "add-node"]


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.lists(
        st.tuples(st.sampled_from(ACTS), st.sampled_from("ab"), st.sampled_from("nm")), min_size=15
    )
)
def test_the_charges_are_always_those_of_a_recount(acts):
    cache, told, assumptions = SchedulerCache(), {}, {}
    for serial, (act, name, place) in enumerate(acts):
        if name not in told or act == "reuse":
            told[name] = pod(name, uid=str(serial))
            cache.set_pod(told[name])
        known = told[name]
        match act:
            case "update" | "bind" | "finish":
                if act == "bind" and not known.node:
                    known = known.on(place)
                elif act == "finish" and known.node:
                    known = replace(known, phase="Failed")
                told[name] = replace(known, labels={"serial": str(serial)})
                cache.set_pod(told[name])
            case "delete":
                cache.remove_pod(told.pop(name).uid)
            case "assume":
                assumptions[known.uid] = place
                cache.assume(known.uid, place)
            case "forget":
                assumptions.pop(known.uid, None)
                cache.forget(known.uid)
            case "drop-node":
                cache.remove_node(place)
            case "add-node":
                cache.set_node(node(place))
        believed = [each.on(each.node or assumptions.get(each.uid)) for each in told.values()]
        for where in "nm":
            expected = [each.uid for each in believed if each.charged and each.node == where]
            assert sorted(on(cache, where)) == sorted(expected)
