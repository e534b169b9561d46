import subprocess
import sys

import pytest

from conformance.cluster.backends import Backend
from conformance.errors import HarnessError, InputError
from conformance.run.cluster_setup import apiserver_settings, blaming, hosted
from conformance.targets.loading import load_target

OWN = 'name = "acme"\ncommand = ["${python}"]\n'
FORK = 'extends = "kube-scheduler@1.32.3"\nversion = "7.0"\n' + OWN


@pytest.fixture(autouse=True)
def no_assets(monkeypatch):
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)


@pytest.fixture
def target(tmp_path):
    def load(text):
        (tmp_path / "acme.toml").write_text(text)
        return load_target(str(tmp_path / "acme.toml"))

    return load


@pytest.mark.parametrize(
    ("text", "version"),
    [
        (OWN + 'version = "1.30.3"', None),
        (FORK, "1.32.3"),
        (FORK.replace("1.32.3", "1.28.0"), None),
        (FORK + '[apiserver]\nversion = "1.33.4"', "1.33.4"),
    ],
)
def test_the_release_follows_the_subject_unless_it_is_chosen(target, text, version):
    assert apiserver_settings(target(text)).version == version


def test_the_release_gates_and_apis_reach_the_apiserver(target):
    table = """[apiserver]
    feature_gates = { DynamicResourceAllocation = true }
    runtime_config = ["resource.k8s.io/v1beta1"]
    """
    with hosted(Backend.named(None), target(FORK + table), "run") as cluster:
        served = cluster.endpoint.client().request("GET", "/apis/resource.k8s.io/v1beta1")
    assert cluster.endpoint.version == "1.32.3"
    assert "resourceclaims" in [each["name"] for each in served.body["resources"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("feature_gates = { Nope = true }", "feature_gates: .* has no gate 'Nope'"),
        ("feature_gates = { SidecarContainers = false }", "feature_gates: .* locked Sidecar"),
        ('feature_gates = { "A=true,B" = true }', "feature_gates"),
        ('runtime_config = ["nope.example/v1"]', "runtime_config: .* has no API 'nope.example"),
        ('runtime_config = ["apps/v9"]', "runtime_config: .* has no API 'apps/v9'"),
        ('runtime_config = ["apps/v1,batch/v1"]', "runtime_config"),
        ('version = "1.34"', "version.* write it like 1.34.3"),
    ],
)
def test_a_wrong_setting_is_bad_input(target, line, message):
    with (
        pytest.raises(InputError, match=rf"acme\.toml.*apiserver\.{message}"),
        hosted(Backend.named(None), target(f"{OWN}[apiserver]\n{line}"), "run"),
    ):
        pass


def test_settings_are_refused_for_an_apiserver_that_is_not_ours(target, endpoint, kubeconfig_for):
    gated = target(OWN + "[apiserver]\nfeature_gates = { WatchList = true }")
    with (
        pytest.raises(InputError, match="feature_gates: cannot be set on an apiserver that you"),
        hosted(Backend.named(str(kubeconfig_for(endpoint))), gated, "run"),
    ):
        pass


def test_a_replay_is_given_the_cluster_that_was_used(tmp_path, monkeypatch):
    def spelt(spec):
        return Backend.named(spec).replay_argument()

    monkeypatch.chdir(tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "config").touch()
    assert [spelt(each) for each in (None, "k3s", "bin", "config")] == [
        None,
        "k3s",
        f"{tmp_path}/bin",
        f"{tmp_path}/config",
    ]
    monkeypatch.setenv("KUBEBUILDER_ASSETS", "bin")
    assert spelt(None) == spelt("local") == f"{tmp_path}/bin"
    assert spelt("local@v1.33.4") == "local@1.33.4"


def test_a_k3s_program_is_found_on_the_path_or_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="there is no k3s on PATH"):
        Backend.named("k3s-binary")
    (tmp_path / "k3s").write_text("#!/bin/sh\nexit 7\n")
    (tmp_path / "k3s").chmod(0o755)
    spelt = Backend.named("k3s-binary").replay_argument()
    assert spelt == f"k3s-binary@{tmp_path}/k3s"
    with (
        pytest.raises(HarnessError, match="k3s exited with code 7"),
        Backend.named(spelt).open("run"),
    ):
        pass


def test_a_platform_without_programs_is_told_so(tmp_path, monkeypatch):
    monkeypatch.setenv("SCHEDCHECK_CACHE", str(tmp_path))
    monkeypatch.setattr("platform.machine", lambda: "riscv64")
    with (
        pytest.raises(InputError, match=r"nobody publishes it for .*riscv64"),
        Backend.named(None).open("run"),
    ):
        pass


def test_an_error_for_want_of_files_is_named():
    with pytest.raises(HarnessError, match="schedcheck has too many open files"), blaming(None):
        raise HarnessError("no answer") from OSError(24, "Too many open files")


def python(*lines):
    return subprocess.check_output([sys.executable, "-c", "\n".join(lines)], text=True)


def test_a_process_at_its_limit_of_files_is_in_trouble():
    said = python(
        "import os, resource",
        "from conformance.run.cluster_setup import trouble",
        "resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))",
        "assert not trouble(None)",
        "while os.dup(1) < 31: pass",
        "print(trouble(None))",
    )
    assert "too many open files (`ulimit -n` is 32)" in said


def test_a_worker_masks_the_token_that_it_gets_and_imports_no_big_client():
    said = python(
        "import sys, pydantic, conformance.run.worker",
        "from conformance.cluster.endpoint import Endpoint",
        "from conformance.masking import masked",
        "from conformance.targets.inventory import Inventory",
        "sent = {'url': 'https://127.0.0.1:1', 'authorization': 'Bearer s3cret-token'}",
        "Inventory(pydantic.TypeAdapter(Endpoint).validate_python(sent).client()).clear()",
        "print(masked('s3cret-token'), 'kubernetes' in sys.modules)",
    )
    assert said == "*** False\n"
