"""What `doctor` tries: one plain case of the core, of each feature and of each resource."""

from collections.abc import Callable
from dataclasses import replace

from conformance.doctor.script import (
    DoctorCheck,
    Expect,
    Pause,
    bound,
    node,
    of_feature,
    only_later,
    pod,
)
from conformance.history.calls import Bind, Call, Event, Removal, StatusWrite
from conformance.history.timeline import Timeline
from conformance.targets.model import Resource
from reference_impl.objects import (
    HOSTNAME,
    Container,
    NodeTerm,
    PodSpec,
    PodTerm,
    Requirement,
    Selector,
    Spread,
    Taint,
)
from strategies.features import Feature
from strategies.steps import (
    AddNode,
    CreatePod,
    Intercept,
    Release,
    ResizePod,
    SetBudget,
    SetPhase,
    UpdateNode,
    UpdatePod,
)
from strategies.steps.evictor import PLAIN_EVICTION, UNWANTED, RunEvictor


def _call(what: str, wanted: Callable[[Call], object]) -> Expect:
    """Only a call that the apiserver has accepted counts."""
    return Expect(
        what, lambda line: any(each.applied and wanted(each.call) for each in line.every_exchange())
    )


def _event(means: str) -> Expect:
    what = f"an Event whose reason is listed in events.{means.replace('-', '_')}"
    return _call(what, lambda call: isinstance(call, Event) and call.means == means)


def _gone(line: Timeline) -> set[str]:
    return {each.call.pod for each in line.exchanges(Removal) if each.applied}


def _removed(pod: str) -> Expect:
    return Expect(f"{pod}, and no other pod, is removed", lambda line: _gone(line) == {pod})


def of_resource(resource: Resource) -> DoctorCheck:
    """One pod takes all that a node offers, and the next has to wait for another node."""
    offered = resource.node.capacity or 4

    def offering(name: str) -> AddNode:
        plain = node(name)
        return replace(plain, allocatable={**plain.allocatable, resource.key: str(offered)})

    def asking(name: str, amount: int) -> CreatePod:
        asked = {resource.key: str(amount)}
        return CreatePod(name, PodSpec((Container({"cpu": "1", **asked}, asked),)))

    script = (offering("n1"), asking("p1", offered), bound("p1", "n1"))
    return DoctorCheck(
        f"the resource {resource.name}",
        (*script, *only_later(asking("p2", 1), offering("n2"))),
        advice=f"Check that it counts {resource.name}, and that `pod` and `node` under "
        "[[resources]] say where it reads the amounts.",
    )


_APP = Selector({"app": "p1"})
_HIGH = pod("high", 4, priority=100)
_CONTEST = (node("n1"), pod("low", 4, "n1"), _HIGH)
_TWO_NODES = (node("n1"), node("n2"), pod("low", 4, "n1"), pod("mid", 4, "n2", priority=10))
_IN_POOL = (NodeTerm((Requirement("pool", "In", ("b",)),)),)
_BIND_HELD = Expect("a bind of p1, which is held", lambda line: bool(line.exchanges(Bind)))
_UNBOUND = Expect("no pod is bound yet", lambda line: not line.exchanges(Bind))

SCHEDULER = (
    DoctorCheck("bind one pod", (node("n1"), pod("p1"), bound("p1", "n1"))),
    DoctorCheck(
        "room, node selectors and taints",
        (
            node("n1", pool="b"),
            pod("p1", 4, "n1"),
            node("n2", pool="a"),
            replace(node("n3", pool="b"), taints=(Taint("reserved"),)),
            *only_later(pod("p2", node_selector={"pool": "b"}), node("n4", pool="b")),
        ),
    ),
    of_feature(
        Feature.REPORTS_UNSCHEDULABLE,
        node("n1"),
        pod("p1", 5),
        _call(
            "p1 is called unschedulable", lambda c: isinstance(c, StatusWrite) and c.unschedulable
        ),
    ),
    of_feature(
        Feature.RETRIES_BINDS,
        node("n1"),
        Intercept("bind", "fail"),
        pod("p1"),
        bound("p1", "n1"),
    ),
    of_feature(
        Feature.RECHECKS_RETRIED_BINDS,
        node("n1"),
        Intercept("bind"),
        pod("p1"),
        _BIND_HELD,
        UpdateNode("n1", taints=(Taint("reserved"),)),
        Pause(),
        Release("bind", outcome="fail"),
        node("n2"),
        bound("p1", "n2"),
    ),
    of_feature(
        Feature.WORKS_WHILE_HELD,
        node("n1"),
        Intercept("bind"),
        pod("p1"),
        _BIND_HELD,
        pod("p2"),
        bound("p2", "n1"),
    ),
    of_feature(
        Feature.POD_SHAPES,
        node("n1"),
        *only_later(pod("p1", init_containers=(Container({"cpu": "6"}),)), node("n2", 8)),
    ),
    of_feature(
        Feature.NODE_AFFINITY,
        node("n1", pool="a"),
        *only_later(pod("p1", node_affinity=_IN_POOL), node("n2", pool="b")),
    ),
    of_feature(
        Feature.POD_AFFINITY,
        node("n1"),
        pod("p1", 1, "n1"),
        *only_later(pod("p2", anti_affinity=(PodTerm(HOSTNAME, _APP),)), node("n2")),
    ),
    of_feature(
        Feature.TOPOLOGY_SPREAD,
        node("n1"),
        node("n2", 1),
        pod("p1", 1, "n1"),
        *only_later(
            replace(pod("p2", 2, spread=(Spread(HOSTNAME, _APP),)), labels=_APP.labels),
            node("n3"),
        ),
    ),
    of_feature(
        Feature.SCHEDULING_GATES,
        node("n1"),
        pod("p1", gates=("example.com/gate",)),
        Pause(),
        _UNBOUND,
        UpdatePod("p1", ungate=True),
        bound("p1", "n1"),
    ),
    of_feature(
        Feature.IN_PLACE_RESIZE,
        node("n1"),
        pod("p1", 4, "n1"),
        pod("p2"),
        Pause(),
        _UNBOUND,
        ResizePod("p1", {"cpu": "3"}),
        bound("p2", "n1"),
    ),
    of_feature(
        Feature.POD_LEVEL_RESOURCES,
        node("n1"),
        *only_later(pod("p1", requests={"cpu": "5"}), node("n2", 8)),
    ),
    of_feature(Feature.PREEMPTION, *_CONTEST, _removed("low"), bound("high", "n1")),
    of_feature(
        Feature.MINIMAL_VICTIMS,
        node("n1", 5),
        pod("small", 1, "n1"),
        pod("big", 4, "n1", priority=10),
        _HIGH,
        bound("high", "n1"),
        _removed("big"),
        preempts=True,
    ),
    of_feature(
        Feature.PREEMPTS_ANY_POD,
        node("n1"),
        replace(pod("low", 4, "n1"), foreign=True),
        _HIGH,
        _removed("low"),
        preempts=True,
    ),
    of_feature(Feature.CHEAPEST_VICTIMS, *_TWO_NODES, _HIGH, _removed("low"), preempts=True),
    of_feature(
        Feature.DISRUPTION_BUDGETS,
        *_TWO_NODES,
        SetBudget("b1", Selector({"app": "low"})),
        _HIGH,
        _removed("mid"),
        preempts=True,
    ),
    of_feature(
        Feature.NOMINATION,
        *_CONTEST,
        _call("high is nominated to n1", lambda c: isinstance(c, StatusWrite) and c.nominates),
        preempts=True,
    ),
    of_feature(
        Feature.MARKS_VICTIMS,
        *_CONTEST,
        _call("low is marked as a victim", lambda c: isinstance(c, StatusWrite) and c.marks_victim),
        preempts=True,
    ),
    of_feature(
        Feature.UID_GUARDED_REMOVAL,
        *_CONTEST,
        _call("a removal that names low's UID", lambda c: isinstance(c, Removal) and c.uid),
        preempts=True,
    ),
    of_feature(
        Feature.REMOVES_ONCE,
        Intercept("removal"),
        *_CONTEST,
        Expect("a removal of low, which is held", lambda line: bool(line.exchanges(Removal))),
        Pause(),
        Expect("no second removal of low", lambda line: len(line.exchanges(Removal)) == 1),
        preempts=True,
    ),
    of_feature(Feature.EVICTION_EVENTS, *_CONTEST, _event("evicted"), preempts=True),
    of_feature(
        Feature.REPORTS_FAILED_EVICTIONS,
        Intercept("removal", "fail"),
        *_CONTEST,
        _event("eviction-failed"),
        preempts=True,
    ),
)

_TWO_VICTIMS = (*PLAIN_EVICTION[:-1], CreatePod("p2", labels=UNWANTED, node="n2"), SetPhase("p2"))
_ONE_GOES = (
    Expect("one of the two pods is removed", lambda line: bool(_gone(line))),
    Pause(),
    Expect("the other pod stays", lambda line: len(_gone(line)) == 1),
)

EVICTOR = (
    DoctorCheck("evict one pod", (*PLAIN_EVICTION, _removed("p1"))),
    of_feature(Feature.EVICTION_LIMITS, *_TWO_VICTIMS, RunEvictor(total=1), *_ONE_GOES),
    of_feature(
        Feature.DISRUPTION_BUDGETS,
        *_TWO_VICTIMS,
        SetBudget("b1", Selector(UNWANTED), allowed=1),
        RunEvictor(),
        *_ONE_GOES,
    ),
    # An evictor may exit before its Events are sent, so its second call is held.
    of_feature(
        Feature.EVICTION_EVENTS,
        *_TWO_VICTIMS,
        Intercept("removal", "pass"),
        Intercept("removal"),
        RunEvictor(),
        _event("evicted"),
    ),
)
