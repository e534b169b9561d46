"""A subject that runs from its image, on a real Docker engine."""

import json
import signal
import socket
from contextlib import ExitStack

import psutil
import pytest

from conformance.cluster.binaries import fetch
from conformance.cluster.local import local_programs
from conformance.errors import HarnessError, InputError
from conformance.run.capacity import default_workers
from conformance.targets import image
from conformance.targets.loading import load_target
from conformance.targets.subject import Site, Subject
from tests.conformance.docker_engine import own_engine, tools

SCHEDULER = """
name = "acme"
extends = "kube-scheduler@1.34.3"
image = "scheduler:1"
command = ["/bin/kube-scheduler", "--config=${folder}/config.yaml", "--leader-elect=true"]
"""


@pytest.fixture(scope="module")
def engine(missing_tool):
    with own_engine(missing_tool) as engine:
        changes = ["USER 65532", "ENV OWN=image", 'ENTRYPOINT ["/bin/false"]', 'CMD ["unwanted"]']
        engine.import_image("shell:1", tools("bash", "cat", "sleep", "mkdir"), changes)
        yield engine


@pytest.fixture(scope="module")
def scheduler_image(engine):
    """It holds the scheduler and its libraries, and no shell."""
    # Nothing can be downloaded from the engine's network.
    local_programs("1.34.3")
    program = fetch("kubernetes-server", "1.34.3") / "kube-scheduler"
    engine.import_image("scheduler:1", {"/bin/kube-scheduler": program}, ["USER 65532"])


@pytest.fixture
def proxy():
    """Stands where a lane's proxy would listen."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield listener


@pytest.fixture
def prepared(engine, proxy, tmp_path):
    """A subject that is a shell script in an image, and needs no cluster."""
    (folder := tmp_path / "lane").mkdir(mode=0o700)
    (folder / "ca.pem").write_text("the authority\n")
    kubeconfig = {"clusters": [{"cluster": {"certificate-authority": str(folder / "ca.pem")}}]}
    (folder / "kubeconfig").touch(mode=0o600)
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    port = proxy.getsockname()[1]
    site = Site("l1", {}, {"default": "ns"}, folder, folder / "kubeconfig", port, None)
    with ExitStack() as cleanup:

        def prepared(script, more="", program="/bin/bash", name="shell:1"):
            command = json.dumps([program, "-c", script.replace("PORT", str(port))])
            text = f'name = "acme"\nimage = "{name}"\ncommand = {command}\n{more}'
            (tmp_path / "acme.toml").write_text(text)
            subject = Subject(load_target(str(tmp_path / "acme.toml")), site)
            cleanup.callback(subject.close)
            subject.prepare()
            return subject

        yield prepared
    assert engine.leftovers() == []


def test_a_user_who_is_not_root_gets_the_files_and_the_environment(
    prepared, eventually, monkeypatch, tmp_path
):
    monkeypatch.setenv("LICENCE", "key-4f9a1c77")
    monkeypatch.setenv("TZ", "ours")
    script = (
        'echo $UID $OWN $SET "[$TZ]" $LICENCE; cat "$HOME/config" >&2; '
        f'cat "$KUBECONFIG" >"$HOME/copy" && cat {tmp_path}/lane/ca.pem >&2; exit 7'
    )
    more = 'inherit_env = ["LICENCE"]\nenv.SET = "${lane}"\nfiles.config = "for ${lane}\\n"'
    subject = prepared(script, more)
    subject.start()
    assert eventually(subject.exit_code) == 7
    assert sorted(subject.log().splitlines()) == [
        "65532 image l1 [] ***",
        "for l1",
        "the authority",
    ]


def test_each_start_reaches_the_proxy_at_once_and_nothing_else(prepared, proxy, eventually):
    subject = prepared("cat /proc/net/dev; echo hello >/dev/tcp/127.0.0.1/PORT; exec sleep 600")
    subject.mark_log()
    for _ in range(2):
        subject.start()
        with proxy.accept()[0] as connection:
            assert connection.recv(100) == b"hello\n"
        assert subject.exit_code() is None
    subject.stop()
    assert subject.exit_code() == -signal.SIGKILL
    assert subject.log().count(" lo:") == 2
    assert "--- bash, after restart 1 ---" in subject.log()
    assert "eth0" not in subject.log()


def test_restarts_leave_neither_containers_nor_open_files(prepared, engine, eventually):
    subject = prepared("exec sleep 600")

    def open_files_after(restarts):
        for _ in range(restarts):
            subject.start()
        eventually(lambda: len(engine.client.api.containers(all=True)) == 2, 60)
        return psutil.Process().num_fds()

    # The client keeps a connection for each of its last 25 URLs.
    assert open_files_after(8) + 3 >= open_files_after(6)


def test_a_side_process_shares_the_folder_and_the_network(prepared, eventually):
    side = 'mkdir "$HOME/d"; open=$(cat /proc/net/tcp); echo "$open" >"$HOME/d/sockets"'
    subject = prepared(
        'until [ -s "$HOME/d/sockets" ]; do sleep 0.05; done; cat "$HOME/d/sockets"; sleep 600',
        f"[[side_processes]]\ncommand = {json.dumps(['bash', '-c', f'{side}; exit 5'])}",
    )
    subject.start()
    assert eventually(subject.exit_code) == 5
    eventually(lambda: "0100007F:" in subject.log(), 60)


def test_a_program_that_is_not_in_the_image_is_bad_input(prepared):
    with pytest.raises(InputError, match=r"acme.toml: command: shell:1 has no program /absent "):
        prepared("", program="/absent").start()


def test_a_program_of_this_machine_is_refused_at_once(prepared):
    with pytest.raises(InputError, match=r"acme.toml: command: \$\{python} is on this machine"):
        prepared("", program="${python}")


def test_an_engine_that_cannot_run_our_python_is_refused(prepared, monkeypatch):
    monkeypatch.setattr(image, "_SYSTEM", ())
    with pytest.raises(HarnessError, match=r"acme.toml: image: no container could be connected"):
        prepared("")


def test_the_lanes_go_by_the_engines_cores_if_it_has_fewer(engine, monkeypatch):
    monkeypatch.setattr("conformance.run.capacity._cores", lambda: 1000)
    lanes = default_workers(component_only=True, own_apiserver=False, in_engine=True)
    assert 1 <= lanes <= 1.5 * engine.client.info()["NCPU"] + 1


def test_a_missing_image_is_bad_input(engine, schedcheck, tmp_path):
    # The engine has a loopback of its own, on which no registry listens.
    (tmp_path / "acme.toml").write_text(SCHEDULER.replace("scheduler:1", "127.0.0.1:5000/acme:1"))
    result = schedcheck("run", "acme.toml", "--workers=1")
    assert result.returncode == 2, result.stdout + result.stderr
    assert "acme.toml: image: the engine does not have 127.0.0.1:5000/acme:1" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_missing_engine_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    (tmp_path / "acme.toml").write_text(SCHEDULER)
    with pytest.raises(HarnessError, match=r"acme.toml: image: it needs a Docker engine.*Start"):
        image.pull_image(load_target(str(tmp_path / "acme.toml")))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_kube_scheduler_is_searched_and_leaves_nothing(
    ending, engine, scheduler_image, background, eventually, tmp_path
):
    """Its own port is left open and leader election on, which the two lanes must not share."""
    (tmp_path / "acme.toml").write_text(SCHEDULER)
    run = background("run", "acme.toml", "--workers=2", "--seed=1", under=engine.inside)
    run.await_search()
    assert engine.leftovers()
    run.process.send_signal(ending)
    run.finish()
    if ending == signal.SIGINT:
        assert engine.leftovers() == []
        assert run.report()["stats"]["steps"] > 0
    run.await_nothing_left()
    assert engine.leftovers() == []
