"""What a target file can ask for, with the reference scheduler on a real apiserver."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from conformance.drivers.driver import Setting
from conformance.drivers.scheduler import SchedulerDriver
from conformance.errors import InputError, SubjectError
from conformance.lane.lane import open_lane
from conformance.targets import tunnel
from conformance.targets.installation import installed
from conformance.targets.loading import load_target
from conformance.targets.subject import Site, Subject
from reference_impl.objects import PodSpec
from reference_impl.scheduler.kubeconfig import connect
from strategies.steps import AddNode, CreatePod, DeletePod

CHART = json.dumps(str(Path(__file__).parent / "samples" / "gangs.yaml"))
REFERENCE = """
name = "acme"
command = "${python} -m reference_impl.scheduler --kubeconfig ${kubeconfig} --scheduler-name acme"
scheduler_name = "acme"
"""
GANGS = f"""{REFERENCE}
manifests = {CHART}
scoped = ["gangs"]

[[objects]]
apiVersion = "acme.example/v1"
kind = "Gang"
metadata = {{ name = "${{lane}}" }}
status = {{ state = "Open" }}

[pods]
labels = {{ queue = "${{lane}}" }}
annotations = {{ gang = "${{pod}}" }}
owners = [{{ apiVersion = "acme.example/v1", kind = "Gang", name = "${{pod}}" }}]

[[pods.companions]]
apiVersion = "acme.example/v1"
kind = "Gang"
metadata = {{ name = "${{pod}}" }}
spec = {{ class = "${{priority_class}}" }}
"""
ALL_GANGS = "/apis/acme.example/v1/gangs"


@pytest.fixture
def target_of(tmp_path):
    def target_of(text):
        (tmp_path / "acme.toml").write_text(text)
        return load_target(str(tmp_path / "acme.toml"))

    return target_of


@pytest.fixture
def host(endpoint, target_of, eventually):
    """Prepare a target in a lane of its own."""
    client = endpoint.client()
    with ExitStack() as cleanup:

        def host(text):
            target = target_of(text)
            cleanup.enter_context(installed(client, target))
            lane = cleanup.enter_context(open_lane(endpoint))
            subject = Subject(target, lane.site)
            cleanup.callback(subject.close)
            subject.prepare()
            lane.host(target, subject.decorate_pod, subject.headers())
            lane.begin("scheduler", frozenset())
            return lane, subject

        yield host
    eventually(lambda: client.request("GET", ALL_GANGS).status == 404)


@pytest.fixture
def shell_subject(target_of, tmp_path):
    """A subject that is a shell script, and needs no cluster."""
    with ExitStack() as cleanup:

        def shell_subject(script, more="", admit=None):
            target = target_of(f'name = "sh"\ncommand = {json.dumps(["sh", "-c", script])}\n{more}')
            (folder := tmp_path / "lane").mkdir()
            site = Site("l1", {}, {"default": "ns"}, folder, folder / "kubeconfig", 1, None, admit)
            subject = Subject(target, site)
            cleanup.callback(subject.stop)
            return subject

        yield shell_subject


@pytest.fixture
def talker(shell_subject, tmp_path, eventually):
    """A subject that logs `started`, and then whatever it is told to."""
    os.mkfifo(fifo := tmp_path / "fifo")
    subject = shell_subject("echo started; exec cat 0<>fifo")

    def say(text):
        fifo.write_text(text)
        eventually(lambda: subject.log().rstrip().endswith(text[-20:].rstrip()), 30)

    subject.start()
    return subject, say


def test_the_log_covers_the_example_in_whole_lines_with_each_process_of_it(talker):
    subject, say = talker
    say("earlier\nhalf")
    assert subject.log() == "started\nearlier\nhalf"
    subject.mark_log()
    say(" a line\n")
    subject.start()
    say("later\n")
    assert subject.log().splitlines() == [
        "--- sh ---",
        "[the lines before this example are left out]",
        "half a line",
        "--- sh, after restart 1 ---",
        "started",
        "later",
    ]
    assert subject.log_tail() == "started\nlater"
    subject.mark_log()
    assert subject.log() == "[the lines before this example are left out]\n"


def test_without_a_mark_the_log_is_that_of_the_last_start(talker, tmp_path):
    subject, say = talker
    say("first\n")
    subject.start()
    say("second\n")
    assert subject.log() == "started\nsecond\n"
    assert len(list(tmp_path.glob("lane/*.log"))) == 1


def test_a_long_log_is_cut_between_lines_and_does_not_stay_on_disk(talker, tmp_path):
    subject, say = talker
    lines = [f"{number:099}" for number in range(50_000)]
    say("\n".join(lines) + "\n")
    note, *kept = subject.log().splitlines()
    assert kept == lines[-10_485:]
    assert note == f"[{8 + 100 * (50_000 - 10_485):,} bytes of lines are left out here]"
    subject.mark_log()
    say("next\n")
    assert subject.log() == "[the lines before this example are left out]\nnext\n"
    assert sum(each.stat().st_size for each in tmp_path.glob("lane/*.log")) == 5


def test_inherited_values_are_masked(shell_subject, monkeypatch, eventually):
    monkeypatch.setenv("LICENCE", "key-4f9a1c77")
    subject = shell_subject('echo "is $LICENCE"', 'inherit_env = ["LICENCE"]')
    subject.start()
    eventually(lambda: subject.exit_code() == 0)
    assert (subject.log(), subject.log_tail()) == ("is ***\n", "is ***")


def test_each_process_gets_the_kubeconfig_that_admits_it(shell_subject, eventually):
    script = 'echo "$KUBECONFIG" ${kubeconfig} $(cat "$HOME/config")'
    side = f"[[side_processes]]\ncommand = {json.dumps(['sh', '-c', script])}"
    more = f'files.config = "${{kubeconfig}}"\n{side}'
    subject = shell_subject(script, more, admit=lambda name: Path("/", name))
    subject.start()
    wanted = "--- sh ---\n/side-1 /side-1 /subject\n--- sh ---\n/subject /subject /subject"
    eventually(lambda: subject.log() == wanted, 30)


def binds(lane, timeout=60):
    lane.take(AddNode("n1", {"cpu": "1", "memory": "1Gi"}))
    lane.take(CreatePod("p1"))
    return lane.wait(lambda: lane.watcher.world().pod("p1").node, timeout)


def gangs(client):
    return {
        each["metadata"]["name"]: each for each in client.request("GET", ALL_GANGS).body["items"]
    }


def test_a_pod_gets_its_labels_owner_and_a_fresh_companion(host):
    lane, subject = host(GANGS)
    client, name = lane.site.client, lane.names.real("p1")
    lane.take(CreatePod("p1"))
    lane.take(DeletePod("p1"))
    lane.take(CreatePod("p1", PodSpec(priority=7), labels={"app": "a"}))
    lane.take(CreatePod("p2", foreign=True))

    pod, companion = lane.watcher.raw("pods", "p1"), gangs(client)[name]
    assert pod["metadata"]["labels"].items() >= {"queue": lane.site.lane, "app": "a"}.items()
    assert pod["metadata"]["annotations"] == {"gang": name}
    assert pod["metadata"]["ownerReferences"][0]["uid"] == companion["metadata"]["uid"]
    assert companion["spec"] == {"class": pod["spec"]["priorityClassName"]}
    assert gangs(client).keys() == {name, lane.site.lane}
    assert gangs(client)[lane.site.lane]["status"] == {"state": "Open"}

    subject.clear()
    assert gangs(client).keys() == {lane.site.lane}
    subject.close()
    assert not gangs(client)


@pytest.mark.parametrize(("running", "phase"), [("true", "Running"), ("false", "Pending")])
def test_the_kubelet_starts_bound_pods_only_if_asked(endpoint, target_of, running, phase):
    target = target_of(f"{REFERENCE}[pods]\nrunning = {running}")
    with (
        open_lane(endpoint) as lane,
        closing(SchedulerDriver(Setting(lane, target, target.features))) as driver,
    ):
        driver.begin()
        driver.take(AddNode("n1", {"cpu": "1", "memory": "1Gi"}))
        driver.take(CreatePod("p1"))
        pod = lane.watcher.world().pod("p1")
    assert (pod.node, pod.phase) == ("n1", phase)


def test_a_subject_sees_only_its_own_lanes_scoped_objects(host):
    (first, _), (second, _) = host(GANGS), host(GANGS)
    assert gangs(first.site.client).keys() == {first.site.lane, second.site.lane}
    assert gangs(connect(first.site.kubeconfig)).keys() == {first.site.lane}


def test_an_installation_removes_what_it_made_and_nothing_else(endpoint, target_of, eventually):
    client, maps = endpoint.client(), "/api/v1/namespaces/default/configmaps"
    account = "/api/v1/namespaces/acme-system/serviceaccounts/acme"
    client.request("POST", maps, {"metadata": {"name": "theirs"}, "data": {"a": "1"}})
    target = target_of(
        f"""{REFERENCE}manifests = {CHART}
[[objects]]
apiVersion = "v1"
kind = "ConfigMap"
metadata.name = "theirs"
data.a = "2"
[[objects]]
apiVersion = "v1"
kind = "ServiceAccount"
metadata = {{ name = "acme", namespace = "acme-system", labels.patched = "yes" }}
"""
    )
    with installed(client, target, {"run": "r1"}):
        labels = client.request("GET", account).body["metadata"]["labels"]
        assert labels == {"patched": "yes", "run": "r1", "schedcheck.dev/seen-by": "all"}
        assert not client.request("GET", "/apis/apps/v1/deployments").body["items"]
    assert client.request("GET", account).status == 404
    assert client.request("GET", "/api/v1/namespaces/acme-system").status == 404
    eventually(lambda: client.request("GET", ALL_GANGS).status == 404)
    assert client.request("GET", f"{maps}/theirs").body["data"] == {"a": "1"}
    client.request("DELETE", f"{maps}/theirs")


def test_an_object_that_the_apiserver_refuses_is_named(host):
    broken = '[[objects]]\napiVersion = "v1"\nkind = "ConfigMap"\nmetadata.name = "Not_A_Name"'
    with pytest.raises(
        SubjectError, match=r"refused the target's ConfigMap Not_A_Name: .*RFC 1123"
    ):
        host(REFERENCE + broken)


def test_an_object_without_its_crd_is_named(host):
    lost = '[[objects]]\napiVersion = "absent.example/v1"\nkind = "Queue"\nmetadata.name = "q"'
    with pytest.raises(SubjectError, match=r"no kind Queue in absent.example/v1: add its CRD"):
        host(REFERENCE + lost)


def test_an_object_that_no_lane_would_see_is_refused(host):
    shared = '[[objects]]\napiVersion = "v1"\nkind = "ConfigMap"\nmetadata.name = "shared"'
    with pytest.raises(InputError, match=r"put \${lane} in its name"):
        host(f'{REFERENCE}scoped = ["configmaps"]\n{shared}')


def test_a_permission_that_its_account_lacks_is_refused(host):
    lane, subject = host(f'{REFERENCE}manifests = {CHART}\nservice_account = "acme-system/acme"')
    subject.start()
    assert not binds(lane, timeout=0)

    def refused_binds():
        return [each for each in list(lane.proxy.refused) if each.path.endswith("/binding")]

    assert lane.wait(refused_binds, 60)
    assert refused_binds()[0].status == 403
    assert "system:serviceaccount:acme-system:acme" in refused_binds()[0].message


def test_a_side_process_shares_the_subjects_files_and_fate(host, eventually):
    lane, subject = host(
        REFERENCE
        + """
[files]
greeting = "hello ${lane}"
[[side_processes]]
command = ["sh", "-c", 'cat "$HOME/greeting"; echo " $ROLE $$"; exec sleep 600']
env.ROLE = "controller"
"""
    )
    subject.start()
    assert binds(lane)
    eventually(lambda: f"hello {lane.site.lane} controller" in subject.log_tail())
    assert subject.exit_code() is None
    os.kill(int(subject.log().split("controller")[1].split()[0]), 9)
    eventually(lambda: subject.exit_code() == -9)


def test_isolated_subjects_reach_the_proxy_and_share_no_port(host, eventually):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        listen = (
            f"import socket, time; s = socket.create_server({ours.getsockname()}); "
            "print('listening', socket.if_nameindex()[0], flush=True); time.sleep(600)"
        )
        before = set(psutil.Process().children(recursive=True))
        lane, subject = host(
            f'{REFERENCE}isolate_network = true\n[[side_processes]]\ncommand = ["${{python}}", '
            f'"-c", "{listen}"]'
        )
        subject.start()
        assert binds(lane)
        eventually(lambda: "listening (1, 'lo')" in subject.log())
    started = set(psutil.Process().children(recursive=True)) - before
    pythons = [each for each in started if "python" in each.name()]
    subject.close()
    eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in pythons))


def test_a_user_who_is_not_root_gets_a_namespace_too(tmp_path):
    """The tunnel drops root itself, since another user may not be able to read this Python."""
    prelude = (
        "import ctypes, encodings.idna, array, os, runpy, sys\n"
        f"tunnel = runpy.run_path({tunnel.__file__!r})\n"
        "if os.geteuid() == 0:\n"
        "    os.setgid(65534); os.setuid(65534); ctypes.CDLL(None).prctl(4, 1)\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        port = proxy.getsockname()[1]
        opening = [sys.executable, "-c", f"{prelude}tunnel['open_tunnel']({port})"]
        with subprocess.Popen(opening, stdout=subprocess.PIPE, text=True) as opened:
            try:
                holder = opened.stdout.readline().strip()
                if not holder.isdigit():
                    pytest.skip(f"NOT RUN: this machine has no user namespaces: {holder}")
                script = f"echo $(id -u) $(readlink /proc/self/ns/net) >/dev/tcp/127.0.0.1/{port}"
                entering = f"{prelude}tunnel['enter']('{holder}', ['/bin/bash', '-c', {script!r}])"
                subprocess.run([sys.executable, "-c", entering], check=True, cwd="/")
                proxy.settimeout(30)
                with proxy.accept()[0] as connection:
                    user, network = connection.recv(100).decode().split()
            finally:
                opened.kill()
    assert user != "0"
    assert network != os.readlink("/proc/self/ns/net")
