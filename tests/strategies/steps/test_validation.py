"""A trace is refused for a value just when the real apiserver refuses that value."""

import pytest

from conformance.errors import RejectedStepError
from conformance.lane.lane import open_lane
from reference_impl.objects import (
    Container,
    HostPort,
    NodeTerm,
    PodSpec,
    PodTerm,
    Requirement,
    Selector,
    Spread,
    Taint,
    Toleration,
)
from strategies.steps import AddNode, CreatePod, SetBudget, UpdateNode, trace_file
from strategies.steps.trace import Trace

ALL = Selector()
GPU = "example.com/gpu"


def node(allocatable=None, **more):
    return AddNode("n2", allocatable or {"cpu": "1"}, **more)


def pod(**spec):
    return CreatePod("p", PodSpec(**spec))


def asking(requests, limits=None):
    return pod(containers=(Container(requests, limits or {}),))


def ports(*numbers):
    return Container(host_ports=tuple(HostPort(number) for number in numbers))


def near(*requirement):
    return pod(node_affinity=(NodeTerm((Requirement(*requirement),)),))


def named(*requirement):
    return pod(node_affinity=(NodeTerm(fields=(Requirement(*requirement),)),))


def beside(*requirement):
    return pod(affinity=(PodTerm("zone", Selector(expressions=(Requirement(*requirement),))),))


REFUSED = [
    ("labels", node(labels={"not a label": "a"})),
    ("labels", node(labels={"Example.com/a": "a"})),
    ("labels", node(labels={"/a": "a"})),
    ("labels.a", node(labels={"a": "b" * 64})),
    ("labels.a", UpdateNode("n1", {"a": "-b"})),
    ("labels.a", CreatePod("p", labels={"a": "é"})),
    ("taints.0.key", node(taints=(Taint(""),))),
    ("taints.0.value", node(taints=(Taint("a", "b c"),))),
    ("taints", node(taints=(Taint("a", "b"), Taint("a", "c")))),
    ("allocatable.pods", node({"pods": "1.5"})),
    ("spec.containers", pod(containers=())),
    ("spec.node_selector.a", pod(node_selector={"a": "b/c"})),
    ("spec.tolerations.0.key", pod(tolerations=(Toleration(),))),
    ("spec.tolerations.0.key", pod(tolerations=(Toleration("a b"),))),
    ("spec.tolerations.0.value", pod(tolerations=(Toleration("a", "b", exists=True),))),
    ("spec.priority", pod(priority=1_000_000_001)),
    ("spec.gates", pod(gates=("a", "a"))),
    ("spec.gates", pod(gates=("a b",))),
    ("spec.overhead", pod(overhead={"gpu": "1"})),
    ("spec.containers.0.requests", asking({"gpu": "1"})),
    ("spec.containers.0.requests.cpu", asking({"cpu": "2"}, {"cpu": "1"})),
    (f"spec.containers.0.limits.{GPU}", asking({GPU: "1"})),
    (f"spec.containers.0.limits.{GPU}", asking({GPU: "1"}, {GPU: "2"})),
    (f"spec.containers.0.requests.{GPU}", asking({GPU: "500m"}, {GPU: "500m"})),
    ("spec.containers.0.host_ports.0.port", pod(containers=(ports(65536),))),
    ("spec.containers", pod(containers=(ports(80), ports(80)))),
    ("spec.init_containers.0.host_ports", pod(init_containers=(ports(80, 80),))),
    ("spec.node_affinity.0.expressions.0.values", near("a", "In")),
    ("spec.node_affinity.0.expressions.0.values", near("a", "Exists", ("b",))),
    ("spec.node_affinity.0.expressions.0.values", near("a", "Gt", ("1", "2"))),
    ("spec.node_affinity.0.fields.0", named("name", "In", ("n1",))),
    ("spec.node_affinity.0.fields.0", named("metadata.name", "In", ("N1",))),
    ("spec.affinity.0.selector.expressions.0.operator", beside("a", "Gt", ("1",))),
    ("spec.affinity.0.selector.expressions.0.values", beside("a", "In", ("b c",))),
    ("spec.affinity.0.topology_key", pod(affinity=(PodTerm(""),))),
    ("spec.affinity.0.namespaces", pod(affinity=(PodTerm("zone", ALL, ("a.b",)),))),
    ("spec.spread.0.max_skew", pod(spread=(Spread("zone", ALL, 0),))),
    ("spec.spread.0.min_domains", pod(spread=(Spread("zone", ALL, hard=False, min_domains=2),))),
    ("spec.spread.0.match_label_keys", pod(spread=(Spread("zone", match_label_keys=("a",)),))),
    ("spec.spread.0.selector.labels.a", pod(spread=(Spread("zone", Selector({"a": "b c"})),))),
    ("spec.spread", pod(spread=(Spread("zone", ALL), Spread("zone", ALL, 2)))),
    ("selector.labels", SetBudget("b", Selector({"": "a"}))),
    ("allowed", SetBudget("b", ALL, -1)),
]
ACCEPTED = [
    node(labels={"a.b-c/D_e.f": "", "a": "B" * 63}),
    node({"any name": "1", "cpu": "0.0001", "memory": "7Ei"}),
    node(taints=(Taint("a"), Taint("a", effect="NoExecute"))),
    UpdateNode("n1", {"not a label": None}),
    pod(tolerations=(Toleration(exists=True), Toleration("a"), Toleration("a"))),
    pod(priority=1_000_000_000),
    pod(priority=-(2**31)),
    pod(containers=(ports(80),), init_containers=(ports(80), ports(80))),
    asking({"memory": "100m", GPU: "1000m"}, {GPU: "1"}),
    asking({}, {GPU: "1"}),
    near("a", "Gt", ("many",)),
    named("metadata.name", "NotIn", ("-a.b",)),
    beside("a", "In", ("",)),
    pod(affinity=(PodTerm("zone", None, ("absent",)),)),
    pod(spread=(Spread("any key", min_domains=0), Spread("any key", hard=False))),
    SetBudget("b", None, 2**31 - 2),
]


def written(step):
    return trace_file.dumps(Trace((step,)))


@pytest.mark.parametrize(("field", "step"), REFUSED, ids=[field for field, _ in REFUSED])
def test_a_value_that_the_api_refuses_is_refused_by_its_field(field, step):
    with pytest.raises(trace_file.TraceError) as error:
        trace_file.loads(written(step))
    assert str(error.value).startswith(f"step 1: {field}: ")


@pytest.mark.parametrize("step", ACCEPTED, ids=range(len(ACCEPTED)))
def test_an_odd_value_that_the_api_accepts_is_read(step):
    assert trace_file.loads(written(step)).steps == (step,)


def test_the_apiserver_agrees(endpoint):
    def accepts(lane, step):
        lane.begin("scheduler", frozenset())
        try:
            return lane.take(AddNode("n1", {"cpu": "1"})) and lane.take(step)
        except RejectedStepError:
            return False
        finally:
            lane.clear()

    with open_lane(endpoint) as lane:
        assert [step for _, step in REFUSED if accepts(lane, step)] == []
        assert [step for step in ACCEPTED if not accepts(lane, step)] == []
