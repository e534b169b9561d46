"""What `export` writes, with no cluster."""

import json
import lzma
import os
import shutil
import subprocess
from dataclasses import dataclass, replace

import pytest
import yaml
from markdown_it import MarkdownIt

from conformance.errors import InputError
from conformance.findings import export
from conformance.findings.export_commands import Kubectl
from conformance.findings.export_manifests import Manifests, as_yaml
from conformance.findings.export_steps import Instructions
from conformance.history import History
from conformance.history import file as history_file
from conformance.history.calls import Bind
from conformance.history.entries import Answered, Arrived, Delivered, Stepped, Stored
from conformance.invariants.catalogue import judge
from reference_impl.objects import Container, PodSpec, Taint
from strategies.steps import (
    AddNode,
    Change,
    CreatePod,
    DelayWatch,
    Intercept,
    ReapPod,
    Restart,
    SetPhase,
    UpdateNode,
)
from strategies.steps.component import Assume
from strategies.steps.trace import Trace

NODE = AddNode("n1", {"cpu": "1"})
POD = CreatePod("p1", PodSpec((Container({"cpu": "2"}),)))
HOSTILE = "a'b\"c $(touch ran) `touch ran`\n```\n# <script>*x*</script> \x1b[2J: [y](z)"


@pytest.fixture
def exported(tmp_path):
    def files(*steps, **fields):
        return export.prepare(Trace(steps, **fields), tmp_path)[1]

    return files


def commands(files):
    tokens = MarkdownIt().parse(files[export.REPORT])
    return "".join(each.content for each in tokens if each.info == "sh")


def test_a_pod_is_as_its_target_wants_it(exported, tmp_path):
    (tmp_path / "acme.toml").write_text(
        """
        name = "acme"
        command = ["./not-built"]
        scheduler_name = "acme"
        variables = { queue = { help = "a queue" } }
        [pods]
        labels = { group = "${pod_id}", queue = "${queue}" }
        companions = [{ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "${pod_id}" } }]
        """
    )
    files = exported(POD, CreatePod("p2", foreign=True), target=str(tmp_path / "acme.toml"))
    companion, pod = yaml.safe_load_all(files["01-pod-p1.yaml"])
    assert pod["metadata"] == {
        "name": "p1",
        "namespace": "default",
        "labels": {"group": companion["metadata"]["name"], "queue": "${queue}"},
    }
    assert pod["spec"]["schedulerName"] == "acme"
    assert "had no value" in files[export.REPORT]
    [foreign] = yaml.safe_load_all(files["02-pod-p2.yaml"])
    assert foreign["spec"]["schedulerName"] != "acme"
    assert "labels" not in foreign["metadata"]


def test_a_resource_of_the_targets_own_is_written_where_it_looks_for_it(exported, tmp_path):
    (tmp_path / "acme.toml").write_text(
        """
        name = "acme"
        command = ["./not-built"]
        [[resources]]
        name = "share"
        pod = { annotation = "acme.example/share" }
        node = { label = "acme.example/shares" }
        """
    )
    key = "schedcheck.dev/share"
    pod = CreatePod("p1", PodSpec((Container({key: "3"}, {key: "3"}),)))
    grow = UpdateNode("n1", allocatable={key: "9"})
    files = exported(AddNode("n1", {key: "8"}), pod, grow, target=str(tmp_path / "acme.toml"))
    assert 'acme.example/shares: "8"' in files["01-node-n1.yaml"]
    assert 'acme.example/share: "3"' in files["02-pod-p1.yaml"]
    assert '{"labels": {"acme.example/shares": "9"}}' in commands(files)
    assert [name for name, text in files.items() if "schedcheck.dev" in text] == ["trace.json"]


def test_a_finding_in_its_results_folder_has_what_the_report_says(pytestconfig, tmp_path):
    shutil.copy(pytestconfig.rootpath / "tests/reports/samples/format-1/report.json", tmp_path)
    trace = Trace((NODE,), invariant="no-overcommit")
    page, _ = export.prepare(trace, tmp_path / "findings/no-overcommit-1")
    assert "**Found on:** local" in page.render()
    assert "**Observed:** b is bound to n1" in page.render()
    assert export.prepare(trace, tmp_path / "findings/no-overcommit-2")[0].record == {}


def test_a_target_that_cannot_be_read_is_said_to_be_missing(exported):
    files = exported(POD, target="gone.toml")
    assert "gone.toml: no such target file" in files[export.REPORT]
    assert "schedcheck replay trace.json TARGET" in files[export.REPORT]
    assert "schedulerName: default-scheduler" in files["01-pod-p1.yaml"]


@pytest.mark.parametrize(
    ("step", "fields", "phrase"),
    [
        (Intercept("bind"), {}, "a held or failed call"),
        (DelayWatch("pods"), {}, "delayed or cut"),
        (Restart(), {}, "killed and started again"),
        (POD, {"earlier": ((POD,), (POD,))}, "has run 2 earlier examples"),
        (Assume("p1", "n1"), {"machine": "cache"}, "a component adapter"),
    ],
)
def test_what_kubectl_cannot_do_is_said_with_the_replay_line(exported, step, fields, phrase):
    text = exported(NODE, step, target="reference", **fields)[export.REPORT]
    assert phrase in text.split("kubectl alone cannot reproduce this")[1].split("##")[0]
    assert "schedcheck replay trace.json\n" in text
    assert "cannot reproduce" not in exported(NODE, POD)[export.REPORT]


def test_without_a_history_a_step_waits_for_what_the_subject_must_have_done(exported):
    script = commands(exported(NODE, POD, SetPhase("p1"), ReapPod("p1"), POD, SetPhase("p9")))
    verbs = [line.split()[1] for line in script.splitlines() if "p1" in line]
    assert verbs == ["create", "wait", "patch", "wait", "delete", "create"]
    assert "p9" not in script


def test_a_kind_of_step_that_export_does_not_know_follows_from_its_change():
    @dataclass(frozen=True)
    class CordonAll(Change):
        def applied(self, world):
            return replace(world, nodes=tuple(replace(n, cordoned=True) for n in world.nodes))

        def __str__(self):
            return "cordon every node"

    _, cordon, *_ = Instructions(Kubectl(Manifests(None)), None).assumed([NODE, CordonAll()])
    patch = """kubectl patch node/n1 --type=merge -p '{"spec": {"unschedulable": true}}'"""
    assert cordon.commands == [patch, "sleep 2"]


@pytest.fixture
def overcommit(tmp_path):
    """Write the history in which POD is bound to NODE."""
    entries = [
        Stepped(NODE),
        Stored.of(NODE.made(), 1),
        Delivered("nodes", 1),
        Stepped(POD),
        Stored.of(POD.made(), 2),
        Delivered("pods", 2),
        Arrived(1, Bind("p1", "n1")),
        Stored.of(POD.made().on("n1"), 3),
        Answered(1, 201, True),
    ]
    (tmp_path / "history.json").write_text(history_file.dumps(History(entries)))


@pytest.mark.usefixtures("overcommit")
def test_a_history_gives_what_was_expected_and_observed(exported):
    text = exported(NODE, POD, invariant="no-overcommit")[export.REPORT]
    assert all(each in text for each in ("**Expected:**", "**Observed:**", "p1 is bound to n1"))
    edited = exported(NODE, replace(POD, pod="p2"), invariant="no-overcommit")[export.REPORT]
    assert "**Observed:**" not in edited
    assert "does not show this trace's violation" in edited


def test_a_finding_that_a_probe_showed_is_exported_with_its_probes(
    exported, pytestconfig, tmp_path
):
    samples = pytestconfig.rootpath / "tests/released/samples"
    histories = json.loads(lzma.decompress((samples / "histories.json.xz").read_bytes()))
    verdicts = json.loads((samples / "verdicts.json").read_text())
    name = next(name for name in verdicts if verdicts[name]["invariant"] == "no-phantom-usage")
    (tmp_path / "history.json").write_text(json.dumps(histories[name]))
    history = history_file.loads(json.dumps(histories[name]))
    files = exported(*history.steps(), invariant=judge(history).failure.invariant)
    probes = [name for name in files if "-pod-probe-" in name]
    closing = files[export.REPORT].split("### After the last step")[1]
    assert probes
    assert all(f"kubectl create -f {name}" in closing for name in probes)


@pytest.mark.parametrize("content", [b"{", b"\xff\xd8", b'{"entries": [{"kind": "x"}]}'])
def test_a_damaged_history_is_bad_input(exported, tmp_path, content):
    (tmp_path / "history.json").write_bytes(content)
    with pytest.raises(InputError, match=r"history\.json: "):
        exported(NODE)


def test_text_from_a_trace_stays_text(exported, tmp_path):
    def files_with(text):
        node = replace(NODE, labels={text: text}, taints=(Taint(text, text),))
        change = UpdateNode("n1", {"key": text})
        return exported(node, change, invariant=text, cause=text, target=text, machine="scheduler")

    def shape(files):
        tokens = MarkdownIt().parse(files[export.REPORT])
        return [(each.type, [part.type for part in each.children or ()]) for each in tokens]

    files = files_with(HOSTILE)
    assert shape(files) == shape(files_with("plain"))
    assert all(line.isprintable() for text in files.values() for line in text.split("\n"))
    assert yaml.safe_load(files["01-node-n1.yaml"])["metadata"]["labels"][HOSTILE] == HOSTILE
    echo = """sleep() { :; }; kubectl() { [ "$1" != patch ] || printf '%s\\n' "$5"; }\n"""
    said = subprocess.check_output(["sh", "-ec", echo + commands(files)], cwd=tmp_path, text=True)
    assert json.loads(said.splitlines()[1]) == {"metadata": {"labels": {"key": HOSTILE}}}
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("text", ["y", "n", "no", "null", "1e3", "0o17", "1_000", "~", ""])
def test_a_string_that_some_yaml_reads_otherwise_is_quoted(text):
    assert as_yaml([{"key": text}]).replace("'", '"') == f'key: "{text}"\n'


def test_no_file_is_overwritten_and_none_is_left_by_a_failure(tmp_path):
    export.write({"a": "first"}, tmp_path / "out")
    with pytest.raises(InputError, match="it is not empty"):
        export.write({"a": "second"}, tmp_path / "out")
    assert (tmp_path / "out/a").read_text() == "first"
    with pytest.raises(OSError, match="too long"):
        export.write({"a": "first", "b" * 300: ""}, tmp_path / "other")
    assert list((tmp_path / "other").iterdir()) == []
