"""How a pod that came before what it names is taken out of its steps."""

from conformance.findings.edits import edited
from conformance.findings.facts import facts
from conformance.invariants.catalogue import judge
from strategies.steps import DeleteNode
from tests.conformance.invariants.written import Script


def without(fact, script):
    """The steps once the fact is taken out, if there is such a fact."""
    failure = judge(script.pod("own").expire().history).failure
    for edit in (each.without for each in facts(failure) if each.text == fact):
        return [each.do for each in edited(failure.steps, [edit])]
    return None


def test_a_node_is_added_before_its_pod():
    script = Script().pod("a", on="n1").pod("b", on="n1").node()
    assert without("pod-before/nodes", script) == ["add-node", *["create-pod"] * 3]
    assert without("pod-before/nodes", Script().node().pod("a", on="n1")) is None


def test_what_is_made_for_the_second_time_is_moved():
    script = Script().node().do(DeleteNode("n1")).pod("a", on="n1").node()
    assert without("pod-before/nodes", script) == [
        *("add-node", "delete-node", "add-node"),
        *("create-pod", "create-pod"),
    ]
