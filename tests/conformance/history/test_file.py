import json

import pytest

from conformance.history import History, entries
from conformance.history import file as history_file
from conformance.history.calls import Bind, OtherWrite, StatusWrite, Undecoded
from conformance.history.component import Assumed, Informed
from conformance.history.entries import Answered, Arrived, Delivered, Stepped, Stored
from conformance.history.file import HistoryError, dumps, loads
from reference_impl.objects import Budget, Node, Pod, Selector
from strategies.steps import Release

POD = Pod("a", "u")
ENTRIES = [
    Stored.of(POD, 1),
    Stored.of(Node("n", {"cpu": "1"}), 2),
    Stored.of(Budget("b", Selector()), 3),
    Delivered("pods", 1, "binder"),
    Arrived(1, Bind("a", "n"), process="binder"),
    Stepped(Release("bind", outcome="refuse")),
    Answered(1, 403, False, "refuse"),
    Arrived(2, StatusWrite("a", message="no room: größer")),
    Arrived(3, Undecoded("POST", "/path", "a")),
    Arrived(4, OtherWrite("PUT", "/path", "nodes", "n")),
    Stored.of(POD, 4, deleted=True),
]
TEXT = dumps(History(ENTRIES))


def complaint(text):
    with pytest.raises(HistoryError) as raised:
        loads(text)
    assert raised.value.exit_code == 2
    return str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_history_reads_back_however_it_was_saved(encoding):
    saved = json.dumps(json.loads(TEXT), indent=2, ensure_ascii=False).replace("\n", "\r\n")
    read = loads(saved.encode(encoding)).entries
    assert read == ENTRIES
    assert read[7].call.message == "no room: größer"


def test_a_kind_without_a_key_of_its_own_reads_back(monkeypatch):
    monkeypatch.setattr(entries, "_KEYS", {})
    stored = Stored.of(POD, 1)
    assert (stored.pod, stored.other) == (None, POD)
    assert loads(dumps(History([stored]))).entries[0].object == POD


def test_an_unknown_kind_is_an_error():
    with pytest.raises(KeyError):
        Stored.of("a string", 1)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"schema_version": 1', '"schema_version": 2', "schema_version: 2 is not 1: upgrade"),
        ('"schema_version": 1,', "", "schema_version: null is not 1: use the history.json"),
        ('"entries"', '"steps"', "entries: missing"),
        ("\n]}", "", "not JSON, or cut short"),
        ('"at": 0.0', '"at": NaN', "NaN is not a number"),
        ('"version": 1', '"version": ' + "1" * 5000, "too many digits"),
        ('"version": 1', '"version": "one"', "entry 1: version: it must be a valid integer"),
        (
            '"watch": "nodes"',
            '"watch": "secrets"',
            'entry 2: watch: "secrets" is not known: upgrade',
        ),
        ('"watch": "nodes"', '"watch": "pods"', "entry 2: watch: it must hold one of the pods"),
        ('"kind": "delivered"', '"kind": "sent"', 'entry 4: kind: "sent" is not known'),
        ('"kind": "bind"', '"sort": "bind"', "entry 5: call.kind: missing"),
        ('"status": 403,', "", "entry 7: status: missing"),
    ],
)
def test_a_damaged_history_is_refused_by_its_field(old, new, expected):
    assert expected in complaint(TEXT.replace(old, new, 1))


def test_what_is_no_history_is_refused(monkeypatch):
    assert "nested too deeply" in complaint("[" * 100_000)
    assert "save it as UTF-8" in complaint(b'{"entries": "\xff"}')
    assert "line 1, column 1" in complaint(b"")
    monkeypatch.setattr(history_file, "MAX_BYTES", 1 << 20)
    assert "larger than 1 MiB" in complaint(TEXT.ljust(2 << 20))


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ([Answered(7, 200, True)], "entry 1: id: it answers call 7, which has not arrived"),
        ([ENTRIES[4], ENTRIES[4]], "entry 2: id: an earlier call is also number 1"),
        ([Stored.of(POD, 1, deleted=True)], "entry 1: deleted: 'a' is not there"),
        ([Informed("add", POD), Assumed("other", "n")], "entry 2: uid: the cache was not informed"),
        ([Informed("delete", POD)], "entry 1: change: the cache has no pod 'a' to delete"),
        ([Stored.of(Node("n", {"cpu": "a lot"}), 1)], "entry 1: node.allocatable: 'a lot' is not"),
        ([Informed("add")], "entry 1: pod: it must hold a pod or a node"),
    ],
)
def test_an_inconsistent_history_is_refused(listed, expected):
    assert expected in complaint(dumps(History(listed)))
