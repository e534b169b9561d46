from conformance.history import History
from conformance.history.calls import Bind
from conformance.history.entries import Arrived, Delivered, Restarted, Stored
from conformance.history.timeline import timeline
from reference_impl.objects import Pod

BIND = Bind("a", "n")


def test_a_process_is_one_name_between_two_restarts():
    calls = [
        Arrived(number, BIND, process=name) for number, name in enumerate(["subject", "x"] * 2)
    ]
    line = timeline(History([*calls[:2], Restarted(), *calls[2:]]))
    assert len({each.process for each in line.every_exchange()}) == 4
    assert [each.position for each in line.own(Bind, line.now)] == [3, 4]
    assert [each.position for each in line.own(Bind, line.now, "x")] == [4]


def test_a_call_is_meant_for_the_pod_that_its_own_process_was_told_of():
    old, new = Pod("a", "old"), Pod("a", "new")
    entries = [
        Stored.of(old, 1),
        Stored.of(old, 2, deleted=True),
        Stored.of(new, 3),
        Delivered("pods", 1, "lagging"),
        Delivered("pods", 3),
        Arrived(1, BIND),
        Arrived(2, BIND, process="lagging"),
        Arrived(3, BIND, process="without-a-watch"),
    ]
    line = timeline(History(entries))
    assert [line.uid_of(each) for each in line.every_exchange()] == ["new", "old", "new"]
