"""An export's commands, run as they stand by the real kubectl against a real apiserver."""

import json
import os
import re
import subprocess
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from conformance.cluster.backends import open_cluster
from conformance.cluster.binaries import fetch
from conformance.findings import export
from conformance.findings.export_commands import start_bound_pods
from conformance.processes import Process
from reference_impl.devices import DEVICES
from reference_impl.objects import (
    Container,
    DeviceOption,
    DeviceRequest,
    PodSpec,
    Selector,
    Taint,
    Toleration,
    World,
)
from reference_impl.objects.kinds import KINDS
from strategies import steps
from strategies.steps.devices import GenerateClaim
from strategies.steps.trace import Trace


@pytest.fixture
def shell(kubeconfig_for, tmp_path):
    """Run a script in the export's folder, as the administrator of a cluster."""
    programs = fetch("kubernetes-client", "1.34.3")

    def run(endpoint, script):
        env = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(tmp_path),
            "KUBECONFIG": str(kubeconfig_for(endpoint)),
        }
        done = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path / "export", env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def blocks(folder):
    tokens = MarkdownIt().parse((folder / "export" / export.REPORT).read_text())
    return [each.content for each in tokens if each.info == "sh"]


REFUSED = r'code="422".*subresource="status",verb="PATCH"'


@pytest.mark.parametrize(
    ("apiserver", "signs"),
    [
        # The victim's status patch is refused, so the victim stays and the preemptor waits.
        ("1.34.3", [REFUSED, r"^p1 +n1 +Pending +Burstable +<none> +<none> ", "^p2 +<none> "]),
        # This release takes the patch, and the victim has the preemptor's QoS class.
        ("1.30.3", ["^p1 +n1 +Pending +Guaranteed "]),
    ],
    ids=["refused", "taken"],
)
def test_the_export_of_126644_reproduces_on_kube_scheduler_1_30_3(
    apiserver, signs, schedcheck, shell, kubeconfig_for, eventually, pytestconfig, tmp_path
):
    trace = pytestconfig.rootpath / "tests/conformance/bugs/upstream/126644.json"
    done = schedcheck("export", trace)
    assert done.returncode == 0, done.stderr
    *reproduction, look, _ = blocks(tmp_path)
    with open_cluster(f"local@{apiserver}") as endpoint:
        command = [
            fetch("kubernetes-server", "1.30.3") / "kube-scheduler",
            f"--kubeconfig={kubeconfig_for(endpoint)}",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        with Process(command, log=tmp_path / "scheduler.log"):
            shell(endpoint, "".join(reproduction))
            eventually(lambda: "FailedScheduling" in shell(endpoint, "kubectl get events"))
            seen = shell(endpoint, look)
    assert [each for each in signs if not re.search(each, seen, re.MULTILINE)] == [], seen


def test_every_kind_of_change_leaves_the_cluster_as_its_step_says(shell, tmp_path):
    sized = PodSpec((Container({"cpu": "1"}),))
    every = (
        steps.AddNode("n1", {"cpu": "4"}, {"rack": "y", "row": "1e3"}, (Taint("a"),)),
        steps.AddNode("n2", {"cpu": "1"}),
        steps.UpdateNode("n1", {"row": None}, {"cpu": "8"}, (), cordoned=True),
        steps.UpdateNode("n1"),
        steps.DeleteNode("n2"),
        steps.CreatePod("p1", replace(sized, gates=("a",), priority=-3), {"x": "n"}, "other"),
        steps.UpdatePod("p1", {"x": None}, (Toleration("a"),), {"rack": "y"}, ungate=True),
        steps.PlacePod("p1", "n1"),
        steps.SetPhase("p1"),
        steps.ResizePod("p1", {"cpu": "2"}),
        steps.CreatePod("p2", replace(sized, overhead={"cpu": "1"}), node="n1"),
        steps.DeletePod("p2", graceful=True),
        steps.ReapPod("p2"),
        steps.CreatePod("p2", sized, node="n1"),
        steps.DeletePod("p2", graceful=True),
        steps.CreatePod("p3", node="n1"),
        steps.DeletePod("p3"),
        steps.SetBudget("b1", Selector({"x": "a"}), 1),
        steps.SetBudget("b1", Selector({"z": "b"}), 2),
        steps.SetBudget("b2"),
        steps.DeleteBudget("b2"),
    )
    export.write(export.prepare(Trace(every), tmp_path)[1], tmp_path / "export")
    expected = steps.INITIAL
    for step in every:
        expected = step.applied(expected)
    set_up, *changes, closing = blocks(tmp_path)
    # With no scheduler, there is nothing to wait for.
    hurried = "sleep() { :; }\n"
    listing = "kubectl get nodes,pods,poddisruptionbudgets -A -o json"
    with open_cluster("local") as endpoint:
        shell(endpoint, set_up + hurried + "".join(changes))
        items = json.loads(shell(endpoint, listing))["items"]
        after = shell(endpoint, hurried + closing)
        shell(endpoint, "\n".join(["kubectl create -f *-pod-p3.yaml", *start_bound_pods()]))
        started = shell(endpoint, "kubectl get pod p3 -o jsonpath={.status.phase}")
    decode = {kind.kind: kind.decode for kind in KINDS}
    world = World.of(decode[each["kind"]](each, str) for each in items)

    def facts(pod):
        spec = pod.spec
        own = [each for each in spec.tolerations if each.key == "a"]
        state = pod.name, pod.namespace, pod.labels, pod.node, pod.phase, pod.terminating
        return state, spec.containers, spec.gates, spec.priority, spec.node_selector, own

    assert [facts(world.pod(each.name)) for each in expected.pods] == [*map(facts, expected.pods)]
    assert [replace(each, uid="") for each in world.nodes] == list(expected.nodes)
    assert [replace(each, uid="") for each in world.budgets] == list(expected.budgets)
    assert items[-1]["status"]["observedGeneration"] == items[-1]["metadata"]["generation"] == 2
    assert re.findall(r"^p\d", after, re.MULTILINE) == ["p1"]
    assert started == "Running"


def test_a_claim_from_a_template_is_made_for_its_pod(shell, tmp_path):
    made = (
        steps.CreatePod("p1", PodSpec(claims=("c1",), templated=True)),
        GenerateClaim("p1", (DeviceRequest((DeviceOption("gpu"),), admin=True),)),
    )
    export.write(export.prepare(Trace(made), tmp_path)[1], tmp_path / "export")
    with open_cluster("local") as endpoint:
        shell(endpoint, "sleep() { :; }\n" + "".join(blocks(tmp_path)[:3]))
        items = json.loads(shell(endpoint, "kubectl get pods,resourceclaims -o json"))["items"]
    decode = {kind.kind: kind.decode for kind in KINDS}
    world = World.of(decode[each["kind"]](each, str) for each in items)
    assert DEVICES.claims_of(world.pod("p1"), world)["c1"].requests == made[1].requests
