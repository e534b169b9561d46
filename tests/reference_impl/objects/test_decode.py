from reference_impl.objects import (
    Budget,
    Container,
    HostPort,
    Node,
    NodeTerm,
    Pod,
    PodSpec,
    PodTerm,
    Requirement,
    Selector,
    Spread,
    Taint,
    Toleration,
    decode_budget,
    decode_node,
    decode_pod,
)

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
WEB = {"matchLabels": {"app": "web"}}


def spec(**raw):
    return decode_pod({"metadata": {"name": "p"}, "spec": raw}, str.upper).spec


def test_a_pod_with_its_status_and_every_name_renamed():
    raw = {
        "metadata": {
            "name": "p",
            "namespace": "ns",
            "uid": "u",
            "labels": {"a": "b"},
            "deletionTimestamp": "2026-01-01T00:00:00Z",
        },
        "spec": {"schedulerName": "s", "nodeName": "n", "priority": 7, "containers": [{}]},
        "status": {
            "phase": "Running",
            "nominatedNodeName": "m",
            "qosClass": "Burstable",
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }
    assert decode_pod(raw, str.upper) == Pod(
        "P",
        "u",
        PodSpec(priority=7),
        namespace="NS",
        labels={"a": "b"},
        scheduler="s",
        node="N",
        phase="Running",
        terminating=True,
        nominated="M",
        conditions={"Ready": "True"},
        other_status={"qosClass": '"Burstable"'},
    )
    assert set(raw["status"]) == {"phase", "nominatedNodeName", "qosClass", "conditions"}


def test_containers():
    ports = [{"containerPort": 1}, {"hostPort": 53, "protocol": "UDP", "hostIP": "10.0.0.1"}]
    decoded = spec(
        containers=[{"resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}}}],
        initContainers=[{"restartPolicy": "Always", "ports": ports}],
        overhead={"cpu": "1m"},
    )
    assert decoded == PodSpec(
        (Container({"cpu": "1"}, {"cpu": "2"}),),
        (Container(host_ports=(HostPort(53, "UDP", "10.0.0.1"),), sidecar=True),),
        {"cpu": "1m"},
    )


def test_policy_gates_and_tolerations():
    decoded = spec(
        preemptionPolicy="Never",
        schedulingGates=[{"name": "g"}],
        tolerations=[{"operator": "Exists"}, {"key": "k", "value": "v", "effect": "NoExecute"}],
    )
    tolerations = (Toleration(exists=True), Toleration("k", "v", "NoExecute"))
    assert decoded == PodSpec((), may_preempt=False, gates=("g",), tolerations=tolerations)


def test_node_affinity_renames_nodes_but_not_labels():
    term = {
        "matchExpressions": [{"key": "k", "operator": "In", "values": ["v"]}],
        "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}],
    }
    nodes = {REQUIRED: {"nodeSelectorTerms": [term]}, PREFERRED: [{"preference": {}}]}
    decoded = spec(affinity={"nodeAffinity": nodes})
    by_label, by_name = Requirement("k", "In", ("v",)), Requirement("metadata.name", "In", ("N",))
    assert decoded.node_affinity == (NodeTerm((by_label,), (by_name,)),)
    assert decoded.preferred_nodes == (NodeTerm(),)


def test_an_absent_selector_is_not_an_empty_one():
    near = {"topologyKey": "z", "labelSelector": WEB, "namespaces": ["ns"]}
    apart = {"topologyKey": "z", "namespaceSelector": {}}
    decoded = spec(
        affinity={"podAffinity": {REQUIRED: [near]}, "podAntiAffinity": {REQUIRED: [apart]}}
    )
    assert decoded.affinity == (PodTerm("z", Selector({"app": "web"}), ("NS",), None),)
    assert decoded.anti_affinity == (PodTerm("z", None, (), Selector()),)


def test_spread_and_its_defaults():
    plain = {"topologyKey": "z", "maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway"}
    full = {
        **plain,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": WEB,
        "minDomains": 3,
        "nodeAffinityPolicy": "Ignore",
        "nodeTaintsPolicy": "Honor",
        "matchLabelKeys": ["v"],
    }
    assert spec(topologySpreadConstraints=[plain, full]).spread == (
        Spread("z", None, 2, hard=False, honor_affinity=True, honor_taints=False),
        Spread("z", Selector({"app": "web"}), 2, True, 3, False, True, ("v",)),
    )


def test_a_node_offers_its_allocatable_not_its_capacity():
    raw = {
        "metadata": {"name": "n", "uid": "u", "labels": {"a": "b"}},
        "spec": {"unschedulable": True, "taints": [{"key": "k", "effect": "NoExecute"}]},
        "status": {"allocatable": {"cpu": "1"}, "capacity": {"cpu": "2"}},
    }
    taints = (Taint("k", "", "NoExecute"),)
    assert decode_node(raw) == Node("n", {"cpu": "1"}, {"a": "b"}, taints, True, "u")


def test_a_budget_without_a_status_allows_nothing():
    raw = {"metadata": {"name": "b", "namespace": "ns"}, "spec": {"selector": WEB}}
    assert decode_budget(raw) == Budget("b", Selector({"app": "web"}), 0, "ns")
    assert decode_budget({**raw, "status": {"disruptionsAllowed": 2}}).allowed == 2


def test_a_budget_names_the_pods_that_it_has_already_counted():
    status = {"disruptedPods": {"x-b": "2024-01-01T00:00:00Z", "x-a": "2024-01-01T00:00:01Z"}}
    raw = {"metadata": {"name": "x-budget"}, "spec": {}, "status": status}
    assert decode_budget(raw, lambda name: name.removeprefix("x-")).disrupted == ("a", "b")
