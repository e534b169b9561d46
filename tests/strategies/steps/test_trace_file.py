import json
from pathlib import Path
from typing import get_args

import pytest

from strategies.steps import AddNode, ClusterStep, trace_file
from strategies.steps.trace import Trace
from strategies.steps.trace_file import TraceError

SAMPLE = (Path(__file__).parents[1] / "samples" / "trace-v1.json").read_text()
# The steps and keys that format 1 gained after its first release.
LATER = (Path(__file__).parents[1] / "samples" / "trace-v1-later.json").read_text()


def with_steps(*steps, **head):
    return json.dumps({"schema_version": 1, "steps": steps, **head})


@pytest.mark.parametrize("text", [SAMPLE, LATER], ids=["first", "later"])
def test_a_sample_of_format_1_opens_whole(text):
    assert json.loads(trace_file.dumps(trace_file.loads(text))) == json.loads(text)


def test_the_samples_have_every_step():
    steps = (step for text in (SAMPLE, LATER) for step in trace_file.loads(text).steps)
    assert {type(step) for step in steps} == set(get_args(ClusterStep))


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n").encode(),
    ],
    ids=["bom", "utf-16", "crlf"],
)
def test_it_opens_as_editors_save_it(saved):
    assert trace_file.loads(saved) == trace_file.loads(SAMPLE)


def test_a_signature_and_earlier_examples_are_written_one_item_a_line():
    first, second = AddNode("n1", {"cpu": "1"}), AddNode("n2", {"cpu": "2"})
    trace = Trace((first,), signature=("a", "b"), earlier=((first, second), (), (second,)))
    text = trace_file.dumps(trace)
    assert trace_file.loads(text) == trace
    assert [line.count('"do"') for line in text.splitlines() if '"do"' in line] == [1] * 4
    assert json.loads(trace_file.dumps(Trace(()))).keys() == {"schema_version", "machine", "steps"}


def test_a_quantity_may_be_a_number():
    text = with_steps({"do": "add-node", "node": "n1", "allocatable": {"cpu": 4}})
    assert trace_file.loads(text).steps == (AddNode("n1", {"cpu": "4"}),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "line 1, column 2"),
        ("[]", "steps: missing"),
        (b"\xff\xfe\xfa", "not text"),
        ("[" * 100_000, "nested too deeply"),
        ('{"steps": [], "steps": []}', "steps: it is given twice"),
        ('{"steps": []}', 'write "schema_version": 1'),
        (with_steps(schema_version=2), "upgrade schedcheck"),
        (with_steps(featurs=[]), "featurs: unknown key: did you mean 'features'?"),
        (with_steps({"do": "add-nod"}), "step 1: do: unknown step 'add-nod': did you mean"),
        (with_steps({"do": "restart"}, {"pod": "a"}), "step 2: do: missing"),
        (with_steps({"do": "delete-pod"}), "step 1: pod: missing"),
        (with_steps({"do": "delete-pod", "pdo": "a"}), "pdo: unknown key: did you mean 'pod'?"),
        (with_steps({"do": "delete-pod", "pod": "../a"}), "step 1: pod: '../a' is no name"),
        (with_steps({"do": "relist", "watch": "x"}), "step 1: watch: it must be 'pods'"),
        (
            with_steps({"do": "create-pod", "pod": "a", "spec": {"priorty": 1}}),
            "spec.priorty: unknown key: did you mean 'priority'?",
        ),
        (
            with_steps({"do": "add-node", "node": "n", "allocatable": {"cpu": "4 cores"}}),
            "step 1: allocatable: '4 cores' is not a quantity",
        ),
        (with_steps(machine="schedular"), "machine: unknown machine 'schedular': did you mean"),
        (with_steps(1), "step 1: it must be an object"),
        (with_steps(earlier=[1]), "earlier example 1: it must be a list"),
        (with_steps(name="a"), "name: unknown key: choose from cause, earlier, features, inv"),
        (
            with_steps({"do": "add-node", "name": "n"}),
            "name: unknown key: choose from allocatable, cordoned, hurry, labels, node, taints",
        ),
        (
            with_steps({"do": "create-pod", "pod": "a", "spec": {"image": []}}),
            "spec.image: unknown key: choose from affinity, anti_affinity, claims, containers",
        ),
        (
            with_steps({"do": "create-pod", "pod": "a", "spec": {"containers": [{"name": "a"}]}}),
            "spec.containers.0.name: unknown key: choose from host_ports, limits, refused, repo",
        ),
        (
            with_steps({"do": "set-budget", "budget": "a", "selector": {"name": "a"}}),
            "selector.name: unknown key: choose from expressions, labels",
        ),
        (with_steps(*[{"do": "restart"}] * 1001), "over 1000"),
        (" " * (trace_file.MAX_BYTES + 1), "larger than 8 MiB"),
        (with_steps(earlier=[[], [{"do": "delete-pod"}]]), "earlier example 2: step 1: pod: miss"),
        (with_steps(earlier=[[{"do": "delete-pod", "pod": "A"}]]), "example 1: step 1: pod: 'A'"),
        (with_steps(earlier=[[{"do": "restart"}] * 1000] * 21), "earlier: there are over 20000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_fix(text, message):
    with pytest.raises(TraceError) as error:
        trace_file.loads(text)
    assert message in str(error.value)
