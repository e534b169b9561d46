import pytest

from conformance.errors import InputError
from conformance.findings.corpus import Corpus
from reports.model import Finding, Reproduced
from strategies.steps import DeleteNode, trace_file
from strategies.steps.trace import Trace


def found(*nodes, cause="cpu", known=False, target="acme"):
    steps = tuple(map(DeleteNode, nodes))
    trace = Trace(steps, target=target, invariant="no-overcommit", cause=cause)
    finding = Finding(
        invariant="no-overcommit",
        cause=cause,
        known=known,
        steps=len(steps),
        reproduced=Reproduced(failed=1, of=1),
    )
    return finding, trace_file.dumps(trace)


def nodes(folder):
    return [[step.node for step in trace.steps] for trace in Corpus(folder).traces.values()]


def test_kept_traces_come_back_shortest_first(tmp_path):
    folder = tmp_path / "new corpus"
    assert len(Corpus(folder).keep([found("n1", "n2"), found("n3", cause="memory")])) == 2
    assert nodes(folder) == [["n3"], ["n1", "n2"]]


def test_the_same_steps_are_kept_once_whatever_the_file_or_target(tmp_path):
    (file,) = Corpus(tmp_path).keep([found("n1")])
    (tmp_path / "mine.JSON").write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    file.unlink()
    assert Corpus(tmp_path).keep([found("n1", target="acme 2")]) == []
    assert nodes(tmp_path) == [["n1"]]


def test_a_known_cause_does_not_add_a_trace_every_night(tmp_path):
    for node in ("n1", "n2"):
        Corpus(tmp_path).keep([found(node, known=True)])
    assert nodes(tmp_path) == [["n1"]]
    assert len(Corpus(tmp_path).keep([found("n3")])) == 1


def test_an_edited_trace_is_not_overwritten(tmp_path):
    (file,) = Corpus(tmp_path).keep([found("n1")])
    file.write_text(file.read_text().replace("n1", "n2"))
    Corpus(tmp_path).keep([found("n1")])
    assert sorted(nodes(tmp_path)) == [["n1"], ["n2"]]


def test_two_runs_that_find_one_trace_leave_one_file(tmp_path):
    for corpus in [Corpus(tmp_path), Corpus(tmp_path)]:
        corpus.keep([found("n1")])
    assert len(list(tmp_path.iterdir())) == 1


def test_other_files_are_left_alone(tmp_path):
    for name in ("README.md", "._trace.json"):
        (tmp_path / name).write_text("not a trace")
    assert nodes(tmp_path) == []


def test_a_bad_trace_is_named_and_kept(tmp_path):
    text = found("n1")[1].replace("delete-node", "delete-nod")
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=r"bad\.json: .*delete-nod.*move it out"):
        Corpus(tmp_path)
    assert (tmp_path / "bad.json").read_text() == text
    with pytest.raises(InputError, match=r"--corpus .*bad\.json: it is not a folder"):
        Corpus(tmp_path / "bad.json")
