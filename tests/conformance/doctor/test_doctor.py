import json
import re
from pathlib import Path

import pytest

from conformance.cluster.backends import open_cluster
from conformance.doctor import hints
from conformance.doctor.doctor import doctor
from conformance.proxy.server import Refused
from conformance.targets.installation import installed
from conformance.targets.loading import load_target
from strategies.features import Feature

SAMPLES = Path(__file__).parents[1] / "targets" / "samples"
CHART = f"manifests = {json.dumps(str(SAMPLES / 'gangs.yaml'))}"
REFERENCE = """
name = "acme"
command = "${python} -m reference_impl.scheduler --kubeconfig ${kubeconfig} --scheduler-name acme"
"""
# A scheduler that watches pods and gangs, and binds nothing.
WATCHER = '''
name = "acme"
command = ["${python}", "${folder}/watch.py"]
files."watch.py" = """
import os, pathlib, threading, time
from reference_impl.scheduler.kubeconfig import connect
client = connect(pathlib.Path(os.environ["KUBECONFIG"]))
print("E0101 00:00:00 unknown action 'alocate'", *["idle"] * 40, sep="\\\\n", flush=True)
for path in ("/api/v1/pods", "/apis/acme.example/v1/gangs"):
    if client.request("GET", path).ok:
        threading.Thread(target=list, args=(client.watch(path + "?watch=1"),)).start()
"""
'''


@pytest.fixture(scope="module")
def endpoint():
    """What doctor says depends on the CRDs, which other tests leave on the session's cluster."""
    with open_cluster("local") as endpoint:
        yield endpoint


@pytest.fixture
def examine(endpoint, tmp_path, eventually):
    client = endpoint.client()

    def examine(target, **settings):
        if "\n" in target:
            (tmp_path / "acme.toml").write_text(target)
            target = str(tmp_path / "acme.toml")
        loaded, said = load_target(target, {f"timing.{k}": v for k, v in settings.items()}), []
        with installed(client, loaded):
            return doctor(endpoint, loaded, said.append), "\n".join(said)

    yield examine
    eventually(lambda: client.request("GET", "/apis/acme.example/v1/gangs").status == 404)


def test_the_reference_passes_each_check_and_no_feature_goes_unmentioned(examine):
    code, said = examine("reference", slack="50ms", quiet="50ms")
    assert code == 0, said
    passed = {line.split(maxsplit=1)[1] for line in said.splitlines() if line.startswith("ok")}
    unchecked = set(re.findall(r"skip  (.*): not checked", said))
    assert set(Feature) - passed == unchecked
    rest = {"eviction-limits", "failover", "pending-resizes", "pod-finalizers"}
    assert {each for each in unchecked if Feature(each).base is None} == rest
    assert "start the adapter" in said


def test_an_evictor_passes_a_check_of_every_feature(examine):
    code, said = examine(str(SAMPLES / "oneshot.toml"))
    assert (code, said.count("\nok ")) == (0, 4), said


def test_a_subject_that_exits_shows_its_log(schedcheck, tmp_path):
    (tmp_path / "a.toml").write_text("name = 'a'\ncommand = ['sh', '-c', 'echo bad flag; exit 4']")
    done = schedcheck("doctor", "a.toml")
    assert done.returncode == 3
    assert all(text in done.stdout for text in ("FAIL  start", "exited with code 4", "bad flag"))


@pytest.mark.parametrize(
    ("target", "clues"),
    [
        (REFERENCE + 'scheduler_name = "acne"', ["serves the scheduler_name 'acne'"]),
        (
            f'{REFERENCE}scheduler_name = "acme"\n{CHART}\nservice_account = "acme-system/acme"',
            ["acme-system/acme lacks a permission", 'cannot create resource "pods/binding"'],
        ),
        (WATCHER, ["add its CRD", "does not exist:\n  /apis/acme.example/v1/gangs", "'alocate'"]),
        (WATCHER + CHART, ["It watches Gang (acme.example/v1), and there is none"]),
        ('name = "a"\ncommand = "sleep 600"', ["never watched pods", "raise timing.start"]),
    ],
    ids=["scheduler-name", "permission", "missing-crd", "missing-companion", "slow"],
)
def test_a_set_up_mistake_is_traced_to_its_cause(examine, target, clues):
    code, said = examine(target, start="4s")
    assert code == 3
    assert "FAIL  bind one pod" in said
    assert [clue for clue in clues if clue not in said] == [], said


def test_a_feature_that_does_not_work_is_named(examine):
    target = REFERENCE + 'scheduler_name = "acme"\nfeatures = "preemption, eviction-events"'
    code, said = examine(target, deadline="1s")
    assert code == 1
    assert "FAIL  eviction-events" in said
    assert "listed in events.evicted" in said
    assert "observed: event Preempted on low" in said


def test_a_built_in_kind_that_is_not_served_is_a_mismatch_of_versions(examine, endpoint):
    newer = WATCHER.replace("acme.example/v1/gangs", "resource.k8s.io/v9/devicetaintrules")
    code, said = examine(newer, start="4s")
    words = " ".join(said.split())
    assert code == 3
    assert "do not match: it lists devicetaintrules (resource.k8s.io/v9)" in words
    assert f"({endpoint.version}). Under [apiserver], set version" in words
    assert 'runtime_config = ["resource.k8s.io/v9"]' in words
    assert "CRD" not in words


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("/api/v1/widgets", "[apiserver]"),
        ("/apis/policy/v1beta1/namespaces/a/poddisruptionbudgets", "[apiserver]"),
        ("/apis/snapshot.storage.k8s.io/v1/volumesnapshots", "CRD"),
        ("/apis/scheduling.x-k8s.io/v1alpha1/podgroups", "CRD"),
    ],
)
def test_only_a_custom_kind_needs_a_crd(path, advice):
    [hint] = hints.missing_kinds([Refused("GET", path, 404, "")], "1.34.3")
    assert advice in hint


def test_a_call_that_is_forbidden_passes_no_check(examine, tmp_path):
    chart = (SAMPLES / "gangs.yaml").read_text().replace("[pods/status]", "[pods/binding]")
    (tmp_path / "chart.yaml").write_text(chart.replace("[patch]", "[create]"))
    account = 'manifests = "chart.yaml"\nservice_account = "acme-system/acme"\n'
    declared = 'scheduler_name = "acme"\nfeatures = "reports-unschedulable"'
    code, said = examine(REFERENCE + account + declared, deadline="2s")
    assert code == 1
    assert "FAIL  reports-unschedulable" in said
    assert re.search('report p1 unschedulable, answered with 403: .*"pods/status"', said), said
    assert "acme-system/acme lacks a permission" in said
    assert "take that out of features" not in said


SHARES = """
scheduler_name = "acme"
[[resources]]
name = "share"
pod = { annotation = "acme.example/share" }
node = { annotation = "acme.example/share" }
"""


def test_a_resource_that_is_counted_passes(examine):
    script = Path(__file__).with_name("counting_scheduler.py")
    counting = REFERENCE.replace("-m reference_impl.scheduler", f"'{script}'")
    code, said = examine(counting + SHARES)
    assert code == 0, said
    assert "ok    the resource share" in said


def test_a_resource_that_is_ignored_fails(examine):
    code, said = examine(REFERENCE + SHARES, deadline="1s")
    assert code == 1
    assert "FAIL  the resource share" in said
    assert "observed: bind p2 to n1" in said
