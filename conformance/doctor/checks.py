"""What `doctor` tries: one plain case of the core, of each feature and of each resource."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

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
    Step,
    UpdateNode,
    UpdatePod,
)
from strategies.steps.evictor import PLAIN_EVICTION, UNWANTED, RunEvictor


@dataclass(frozen=True)
class Expect:
    """A line of a script that waits until the history shows `what`."""

    what: str
    shown: Callable[[Timeline], bool]


@dataclass(frozen=True)
class Pause:
    """A line of a script that gives the subject the time to do something wrong."""


@dataclass(frozen=True)
class DoctorCheck:
    """A script of steps and of what must follow from them.

    One that `preempts` is tried only if plain preemption has worked. `advice` is shown if it fails.
    """

    name: str
    script: tuple[Step | Expect | Pause, ...]
    feature: Feature | None = None
    preempts: bool = False
    advice: str | None = None


def _of(feature: Feature, *script: Step | Expect | Pause, preempts: bool = False) -> DoctorCheck:
    advice = f"If it does not promise {feature}, take that out of features."
    return DoctorCheck(feature.value, script, feature, preempts, advice)


def _node(name: str, cpu: int = 4, **labels: str) -> AddNode:
    return AddNode(name, {"cpu": str(cpu), "memory": "8Gi"}, labels)


def _pod(name: str, cpu: int = 1, node: str | None = None, **spec: Any) -> CreatePod:
    containers = (Container({"cpu": str(cpu), "memory": "1Gi"}),)
    return CreatePod(name, PodSpec(containers, **spec), {"app": name}, node=node)


def _call(what: str, wanted: Callable[[Call], object]) -> Expect:
    """Only a call that the apiserver has accepted counts."""
    return Expect(
        what, lambda line: any(each.applied and wanted(each.call) for each in line.every_exchange())
    )


def _event(means: str) -> Expect:
    what = f"an Event whose reason is listed in events.{means.replace('-', '_')}"
    return _call(what, lambda call: isinstance(call, Event) and call.means == means)


def _bound(pod: str, node: str) -> Expect:
    def shown(line: Timeline) -> bool:
        binds = (each.call for each in line.exchanges(Bind) if each.applied)
        return any((bind.pod, bind.node) == (pod, node) for bind in binds)

    return Expect(f"{pod} is bound to {node}", shown)


def _gone(line: Timeline) -> set[str]:
    return {each.call.pod for each in line.exchanges(Removal) if each.applied}


def _removed(pod: str) -> Expect:
    return Expect(f"{pod}, and no other pod, is removed", lambda line: _gone(line) == {pod})


def _only_later(pod: CreatePod, node: AddNode) -> tuple[Step | Expect | Pause, ...]:
    """The pod may go on none of the nodes so far, and then on a new one."""
    return pod, Pause(), node, _bound(pod.pod, node.node)


def of_resource(resource: Resource) -> DoctorCheck:
    """One pod takes all that a node offers, and the next has to wait for another node."""
    offered = resource.node.capacity or 4

    def node(name: str) -> AddNode:
        plain = _node(name)
        return replace(plain, allocatable={**plain.allocatable, resource.key: str(offered)})

    def pod(name: str, amount: int) -> CreatePod:
        asked = {resource.key: str(amount)}
        return CreatePod(name, PodSpec((Container({"cpu": "1", **asked}, asked),)))

    script = (node("n1"), pod("p1", offered), _bound("p1", "n1"))
    return DoctorCheck(
        f"the resource {resource.name}",
        (*script, *_only_later(pod("p2", 1), node("n2"))),
        advice=f"Check that it counts {resource.name}, and that `pod` and `node` under "
        "[[resources]] say where it reads the amounts.",
    )


_APP = Selector({"app": "p1"})
_HIGH = _pod("high", 4, priority=100)
_CONTEST = (_node("n1"), _pod("low", 4, "n1"), _HIGH)
_TWO_NODES = (_node("n1"), _node("n2"), _pod("low", 4, "n1"), _pod("mid", 4, "n2", priority=10))
_IN_POOL = (NodeTerm((Requirement("pool", "In", ("b",)),)),)
_BIND_HELD = Expect("a bind of p1, which is held", lambda line: bool(line.exchanges(Bind)))
_UNBOUND = Expect("no pod is bound yet", lambda line: not line.exchanges(Bind))

SCHEDULER = (
    DoctorCheck("bind one pod", (_node("n1"), _pod("p1"), _bound("p1", "n1"))),
    DoctorCheck(
        "room, node selectors and taints",
        (
            _node("n1", pool="b"),
            _pod("p1", 4, "n1"),
            _node("n2", pool="a"),
            replace(_node("n3", pool="b"), taints=(Taint("reserved"),)),
            *_only_later(_pod("p2", node_selector={"pool": "b"}), _node("n4", pool="b")),
        ),
    ),
    _of(
        Feature.REPORTS_UNSCHEDULABLE,
        _node("n1"),
        _pod("p1", 5),
        _call(
            "p1 is called unschedulable", lambda c: isinstance(c, StatusWrite) and c.unschedulable
        ),
    ),
    _of(
        Feature.RETRIES_BINDS,
        _node("n1"),
        Intercept("bind", "fail"),
        _pod("p1"),
        _bound("p1", "n1"),
    ),
    _of(
        Feature.RECHECKS_RETRIED_BINDS,
        _node("n1"),
        Intercept("bind"),
        _pod("p1"),
        _BIND_HELD,
        UpdateNode("n1", taints=(Taint("reserved"),)),
        Pause(),
        Release("bind", outcome="fail"),
        _node("n2"),
        _bound("p1", "n2"),
    ),
    _of(
        Feature.WORKS_WHILE_HELD,
        _node("n1"),
        Intercept("bind"),
        _pod("p1"),
        _BIND_HELD,
        _pod("p2"),
        _bound("p2", "n1"),
    ),
    _of(
        Feature.POD_SHAPES,
        _node("n1"),
        *_only_later(_pod("p1", init_containers=(Container({"cpu": "6"}),)), _node("n2", 8)),
    ),
    _of(
        Feature.NODE_AFFINITY,
        _node("n1", pool="a"),
        *_only_later(_pod("p1", node_affinity=_IN_POOL), _node("n2", pool="b")),
    ),
    _of(
        Feature.POD_AFFINITY,
        _node("n1"),
        _pod("p1", 1, "n1"),
        *_only_later(_pod("p2", anti_affinity=(PodTerm(HOSTNAME, _APP),)), _node("n2")),
    ),
    _of(
        Feature.TOPOLOGY_SPREAD,
        _node("n1"),
        _node("n2", 1),
        _pod("p1", 1, "n1"),
        *_only_later(
            replace(_pod("p2", 2, spread=(Spread(HOSTNAME, _APP),)), labels=_APP.labels),
            _node("n3"),
        ),
    ),
    _of(
        Feature.SCHEDULING_GATES,
        _node("n1"),
        _pod("p1", gates=("example.com/gate",)),
        Pause(),
        _UNBOUND,
        UpdatePod("p1", ungate=True),
        _bound("p1", "n1"),
    ),
    _of(
        Feature.IN_PLACE_RESIZE,
        _node("n1"),
        _pod("p1", 4, "n1"),
        _pod("p2"),
        Pause(),
        _UNBOUND,
        ResizePod("p1", {"cpu": "3"}),
        _bound("p2", "n1"),
    ),
    _of(Feature.PREEMPTION, *_CONTEST, _removed("low"), _bound("high", "n1")),
    _of(
        Feature.MINIMAL_VICTIMS,
        _node("n1", 5),
        _pod("small", 1, "n1"),
        _pod("big", 4, "n1", priority=10),
        _HIGH,
        _bound("high", "n1"),
        _removed("big"),
        preempts=True,
    ),
    _of(
        Feature.PREEMPTS_ANY_POD,
        _node("n1"),
        replace(_pod("low", 4, "n1"), foreign=True),
        _HIGH,
        _removed("low"),
        preempts=True,
    ),
    _of(Feature.CHEAPEST_VICTIMS, *_TWO_NODES, _HIGH, _removed("low"), preempts=True),
    _of(
        Feature.DISRUPTION_BUDGETS,
        *_TWO_NODES,
        SetBudget("b1", Selector({"app": "low"})),
        _HIGH,
        _removed("mid"),
        preempts=True,
    ),
    _of(
        Feature.NOMINATION,
        *_CONTEST,
        _call("high is nominated to n1", lambda c: isinstance(c, StatusWrite) and c.nominates),
        preempts=True,
    ),
    _of(
        Feature.UID_GUARDED_REMOVAL,
        *_CONTEST,
        _call("a removal that names low's UID", lambda c: isinstance(c, Removal) and c.uid),
        preempts=True,
    ),
    _of(
        Feature.REMOVES_ONCE,
        Intercept("removal"),
        *_CONTEST,
        Expect("a removal of low, which is held", lambda line: bool(line.exchanges(Removal))),
        Pause(),
        Expect("no second removal of low", lambda line: len(line.exchanges(Removal)) == 1),
        preempts=True,
    ),
    _of(Feature.EVICTION_EVENTS, *_CONTEST, _event("evicted"), preempts=True),
    _of(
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
    _of(Feature.EVICTION_LIMITS, *_TWO_VICTIMS, RunEvictor(total=1), *_ONE_GOES),
    _of(
        Feature.DISRUPTION_BUDGETS,
        *_TWO_VICTIMS,
        SetBudget("b1", Selector(UNWANTED), allowed=1),
        RunEvictor(),
        *_ONE_GOES,
    ),
    # An evictor may exit before its Events are sent, so its second call is held.
    _of(
        Feature.EVICTION_EVENTS,
        *_TWO_VICTIMS,
        Intercept("removal", "pass"),
        Intercept("removal"),
        RunEvictor(),
        _event("evicted"),
    ),
)
